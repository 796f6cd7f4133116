/* snnrun predict: answers each row of a table, as it arrives. */
#include <stdlib.h>

#include "tools/cli/output.h"
#include "tools/cli/system.h"
#include "tools/cli/text.h"
#include "tools/snnrun/answer_file.h"
#include "tools/snnrun/answers.h"
#include "tools/snnrun/commands.h"
#include "tools/snnrun/sample.h"

/* A block of rows holds about this many values, 2 MiB of them, whatever the model's widths. */
enum { BLOCK_VALUES = 1 << 18 };

static snn_status answer_rows(snn_reader *reader, snn_predictor *predictor, struct answers *answers,
                              const struct output *output)
{
    const size_t input_width = snn_model_inputs(answers->model),
                 output_width = snn_model_outputs(answers->model);
    const size_t capacity = BLOCK_VALUES / (input_width + output_width) + 1;
    double *inputs = resize(NULL, capacity * input_width, sizeof *inputs);
    double *outputs = resize(NULL, capacity * output_width, sizeof *outputs);

    snn_status status = SNN_OK;
    for (size_t rows = capacity; status == SNN_OK && rows;) {
        status = flush_results(output->file, output->name);
        if (status == SNN_OK)
            status = snn_reader_next(reader, inputs, capacity, &rows);
        if (status != SNN_OK)
            break;
        status = snn_predict_f64(predictor, inputs, rows, outputs);
        if (status == SNN_OK || status == SNN_ERROR_DATA) /* the rows that overflowed are told one by one */
            status = answers_write(answers, inputs, outputs, rows);
    }
    free(outputs);
    free(inputs);
    return status;
}

static snn_status answer_table(const struct call *call, const snn_model *model, const char *path)
{
    const char *output_path = call_flag(call, "output", NULL);
    snn_predictor *predictor = NULL;
    snn_reader *reader = NULL;
    struct output output = {0};
    struct answers answers = {0};

    keep_outputs_as_private_as(path);
    snn_status status = check_answer_file(call, output_path, model);
    if (status == SNN_OK)
        status = snn_predictor_create(model, call->settings, &predictor);
    if (status == SNN_OK)
        status = snn_reader_open(model, path, call->settings, &reader);
    if (status == SNN_OK)
        status = output_open(&output, output_path);
    if (status == SNN_OK)
        status = answers_begin(&answers, call, model, reader, output.file);
    if (status == SNN_OK)
        status = answer_rows(reader, predictor, &answers, &output);
    if (status == SNN_OK)
        status = check_not_erased(output_path, reader, answers.rows);
    status = output_close(&output, status);
    if (status == SNN_OK && output_path)
        say("wrote %s to %s", format_counted(answers.rows, "answer").text, output.name);

    answers_free(&answers);
    snn_reader_free(reader);
    snn_predictor_free(predictor);
    return status;
}

static snn_status predict(const struct call *call)
{
    const char *path = call_flag(call, "data", is_terminal(stdin) ? NULL : "-");
    snn_model *model = NULL;
    snn_status status = snn_settings_set(call->settings, "precision", call_flag(call, "precision", "fp32"));
    if (status == SNN_OK)
        status = check_operand(call, snn_model_load(call->operand, &model));
    if (status == SNN_OK && !snn_model_trained(model))
        say("%s is untrained, so its answers mean nothing yet; \"snnrun train\" trains it", call->operand);
    if (status == SNN_OK)
        status = path ? answer_table(call, model, path) : show_sample(call, model);
    snn_model_free(model);
    return status;
}

static const argparse_flag flags[] = {
    {.name = "data", .type = "FILE", .help = "a dataset or a table, if not standard input"},
    {.name = "output", .letter = 'o', .type = "FILE", .help = "where to write, if not to standard output"},
    {.name = "force", .help = "let -o replace a file that holds no answers"},
    {.name = "probabilities", .help = "append a column for each class"},
    {.name = "threshold",
     .type = "X",
     .help = "the probability from which the second of two classes, or a label, is the answer"},
    {.name = "interval",
     .type = "SHARE",
     .help = "append `low` and `high`, which hold this share of true values, such as 0.9"},
    {.name = "raw", .help = "print only the numbers that the network returns"},
    {.name = "keep", .type = "COLS", .help = "copy these columns of the input, in front"},
    {.name = "row-number", .type = "NAME", .help = "count the rows from 1, in a first column of this name"},
    {.name = "as", .type = "NAMES", .help = "name the answer's columns, and write a header in any case"},
    {.name = "precision",
     .type = "fp32|tf32|bf16|fp16",
     .help = "of a GPU's products, whatever the model was trained in",
     .default_value = "fp32"},
    {.name = "spreadsheet",
     .help = "put an apostrophe before text that a spreadsheet would take for a formula",
     .default_value = "on with -o NAME.csv"},
    {0},
};

const struct command predict_command = {
    .name = "predict",
    .usage = "[MODEL] [--data FILE] [-o OUT]",
    .summary = "Answers each row of a table, as CSV",
    .operand = "a model",
    .default_operand = DEFAULT_MODEL,
    .flags = flags,
    .setting_groups = SNN_SETTING_TABLE | SNN_SETTING_RUN | SNN_SETTING_PLAN,
    .with = "--bad-rows ",
    .without = TRAINING_ONLY,
    .run = predict,
};
