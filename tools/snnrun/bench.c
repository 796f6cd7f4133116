/* snnrun bench: times training or prediction for a model or a network of given widths, on random data. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "tools/snnrun/commands.h"
#include "tools/snnrun/plan.h"

#define DEFAULT_TRAINING_ROWS "25600"

/* How each --loss ends the network, in the words of a .net file. */
static const struct ending {
    const char *flag, *activation, *loss;
} endings[] = {
    {"mse", "", "mse"},
    {"huber", "", "huber"},
    {"ce", " softmax", "cross_entropy"},
    {"cross_entropy", " softmax", "cross_entropy"},
    {"bce", " sigmoid", "binary_cross_entropy"},
    {"binary_cross_entropy", " sigmoid", "binary_cross_entropy"},
};

/* Reads a positive number and moves past it. Returns 0 where there is none. */
static size_t take_count(const char **text)
{
    if (!isdigit((unsigned char)**text))
        return 0;
    char *end = NULL;
    const unsigned long long count = strtoull(*text, &end, 10);
    *text = end;
    return count <= UINT32_MAX ? (size_t)count : 0;
}

static snn_status write_net(const struct call *call, const char *widths, const struct ending *ending,
                            struct text *net)
{
    const char *dropout = call_flag(call, "dropout", "0");
    const char *at = widths;
    size_t width = take_count(&at), layers = 0;
    text_append(net, "input %zu\n", width);
    for (; width && (*at == 'x' || *at == ','); layers++) {
        at++;
        width = take_count(&at);
        if (!*at)
            text_append(net, "dense %zu%s\nloss %s\n", width, ending->activation, ending->loss);
        else
            text_append(net, "dense %zu %s\n", width, call_flag(call, "activation", "relu"));
        if (*at && strtod(dropout, NULL) > 0)
            text_append(net, "dropout %s\n", dropout);
    }
    if (!width || !layers || *at)
        return refuse(SNN_ERROR_ARGUMENT, "--widths runs from inputs to outputs, like 784x320x10, not \"%s\"",
                      widths);
    return SNN_OK;
}

static snn_status load_model(const struct call *call, snn_model **model)
{
    static const char *const shape_flags[] = {"widths", "loss", "activation", "dropout"};
    for (size_t i = 0; i < COUNT_OF(shape_flags); i++)
        if (call_flag(call, shape_flags[i], NULL))
            return refuse(SNN_ERROR_ARGUMENT, "--%s describes a network, and %s has its own", shape_flags[i],
                          call->operand);
    return check_operand(call, snn_model_load(call->operand, model));
}

static snn_status make_model(const struct call *call, snn_model **model)
{
    const char *widths = call_flag(call, "widths", NULL), *loss = call_flag(call, "loss", "mse");
    const struct ending *ending = NULL;
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (strcmp(endings[i].flag, loss) == 0)
            ending = &endings[i];
    if (!widths)
        return refuse(SNN_ERROR_ARGUMENT, "bench needs a model or --widths, such as --widths 784x320x160x10");
    if (!ending)
        return refuse(SNN_ERROR_ARGUMENT, "--loss is mse, ce, bce or huber, not \"%s\"", loss);

    struct text net = {0};
    snn_status status = write_net(call, widths, ending, &net);
    if (status == SNN_OK)
        status = snn_model_parse(net.bytes, model);
    free(net.bytes);
    return status;
}

static void print_result(const struct call *call, const snn_plan_info *plan, size_t rows, size_t models)
{
    const bool predicts = call_switch(call, "predict");
    const double rows_per_second =
        (double)(predicts ? rows : models * plan->batch) / plan->microseconds * 1e6;
    if (call->json) {
        struct jsonl json = jsonl_line(stdout);
        jsonl_number(&json, predicts ? "us_per_call" : "us_per_step", plan->microseconds);
        jsonl_number(&json, "rows_per_second", rows_per_second);
        jsonl_plan(&json, plan);
        jsonl_bool(&json, "specialized", plan->specialized);
        jsonl_close(&json);
    } else {
        printf("%s µs a %s, %s rows a second\non %s\n", format_score(plan->microseconds).text,
               predicts     ? "call"
               : models > 1 ? "step of all models"
                            : "step",
               format_count((size_t)rows_per_second).text, format_plan(plan).text);
    }
}

/* Returns 0 where the flag is not a count, and has then said so. */
static size_t count_flag(const struct call *call, const char *name, const char *otherwise)
{
    const char *given = call_flag(call, name, otherwise), *end = given;
    const size_t count = take_count(&end);
    if (count && !*end)
        return count;
    record_failure("--%s is a whole number from 1 to 4294967295, not \"%s\"", name, given);
    return 0;
}

static snn_status bench(const struct call *call)
{
    const bool predicts = call_switch(call, "predict");
    const size_t rows = count_flag(call, "rows", predicts ? "1" : DEFAULT_TRAINING_ROWS);
    const size_t models = rows ? count_flag(call, "models", "1") : 0;
    if (!models)
        return SNN_ERROR_ARGUMENT;
    if (models > 1 && predicts)
        return refuse(SNN_ERROR_ARGUMENT, "--models times training, so it does not go with --predict");
    const bool on_device = call_switch(call, "on-device");
    if (on_device && !predicts)
        return refuse(SNN_ERROR_ARGUMENT, "--on-device goes with --predict");

    snn_model *model = NULL;
    snn_plan_info *plan = NULL;
    snn_status status = (*call->operand ? load_model : make_model)(call, &model);
    if (status == SNN_OK && models > 1)
        status = snn_bench_sweep(model, rows, models, call->settings, &plan);
    else if (status == SNN_OK)
        status = (on_device  ? snn_bench_predict_cuda
                  : predicts ? snn_bench_predict
                             : snn_bench_train)(model, rows, call->settings, &plan);
    if (status == SNN_OK)
        print_result(call, plan, rows, models);
    snn_plan_free(plan);
    snn_model_free(model);
    return status;
}

static const argparse_flag flags[] = {
    {.name = "widths", .type = "WIDTHS", .help = "of the inputs, the hidden layers and the outputs"},
    {.name = "loss", .type = "mse|ce|bce|huber", .help = "ce is cross-entropy", .default_value = "mse"},
    {.name = "rows",
     .type = "N",
     .help = "in an epoch, or in a call with --predict",
     .default_value = DEFAULT_TRAINING_ROWS ", or 1"},
    {.name = "models", .type = "N", .help = "that a GPU trains at once, as in a sweep", .default_value = "1"},
    {.name = "predict", .help = "time prediction, not training"},
    {.name = "on-device", .help = "with --predict, from and to arrays in a GPU's memory"},
    {0},
};

const struct command bench_command = {
    .name = "bench",
    .usage = "MODEL | --widths 784x320x10 [--loss L] [--rows N] [--predict [--on-device]]",
    .summary = "Times training or prediction on random data",
    .operand = "a model",
    .default_operand = "",
    .flags = flags,
    .setting_groups = SNN_SETTING_RECIPE | SNN_SETTING_SHAPE | SNN_SETTING_RUN | SNN_SETTING_PLAN,
    .with = "--freeze ",
    .without = TRAINING_ONLY "--loss --hidden ",
    .run = bench,
};
