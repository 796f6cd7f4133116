/* snnc export: a model becomes ONNX, safetensors or C, by the name of the output. */
#include <math.h>
#include <string.h>

#include "tools/cli/jsonl.h"
#include "tools/cli/output.h"
#include "tools/cli/text.h"
#include "tools/snnc/commands.h"
#include "tools/snnc/exchange.h"

static const struct signature C_SIGNATURE = {.words = "/* A neural network, exported by snn"},
                              ONNX_SIGNATURE = {.words = "\x12\x03snn" /* the field producer_name */},
                              SAFETENSORS_SIGNATURE = {.words = "\"snn."};

/* Without --data: what the model was trained on. */
static snn_status load_data(const struct call *call, const snn_model *model, snn_dataset **data)
{
    const char *given = call_flag(call, "data", NULL), *path = given ? given : snn_model_data_path(model);
    if (!path)
        return refuse(SNN_ERROR_ARGUMENT,
                      "--integer needs data for its ranges, and %s does not say what it was trained on; "
                      "name a table with --data FILE",
                      call->operand);
    if (!given && !has_contents(path))
        return refuse(SNN_ERROR_IO,
                      "--integer needs data for its ranges, and %s, which %s was trained on, is gone; "
                      "name a table with --data FILE",
                      path, call->operand);
    if (!given)
        say("data: %s", path);
    keep_outputs_as_private_as(path);
    return snn_dataset_load_for(model, path, call->settings, data);
}

static snn_status export_with_data(const struct call *call, const snn_model *model, const char *path,
                                   snn_export_loss **loss)
{
    snn_dataset *data = NULL;
    snn_status status = load_data(call, model, &data);
    if (status == SNN_OK)
        status = snn_export_c_with_data(model, path, data, call->settings, loss);
    snn_dataset_free(data);
    return status;
}

static snn_status export_c(const struct call *call, const snn_model *model, const char *path,
                           snn_export_loss **loss)
{
    struct path header;
    snprintf(header.text, sizeof header.text, "%.*sh", (int)strlen(path) - 1, path);
    snn_status status = check_own_output(call, path, C_SIGNATURE);
    if (status == SNN_OK)
        status = check_output(call, header.text, model);
    if (status == SNN_OK)
        status = check_own_output(call, header.text, C_SIGNATURE);
    if (status != SNN_OK)
        return status;
    return call_switch(call, "integer") || call_flag(call, "data", NULL)
               ? export_with_data(call, model, path, loss)
               : snn_export_c(model, path, call->settings);
}

static snn_status write_as_named(const struct call *call, const snn_model *model, const char *path,
                                 snn_export_loss **loss)
{
    if (ends_with(path, ".c"))
        return export_c(call, model, path, loss);
    const bool onnx = ends_with(path, ".onnx");
    if (!onnx && !ends_with(path, ".safetensors"))
        return refuse(SNN_ERROR_ARGUMENT, "%s names no format: end it in .onnx, .safetensors or .c", path);
    if (call_switch(call, "integer") || call_flag(call, "data", NULL))
        return refuse(SNN_ERROR_ARGUMENT, "--integer and --data are for C, and %s does not end in .c", path);
    const snn_status status = check_own_output(call, path, onnx ? ONNX_SIGNATURE : SAFETENSORS_SIGNATURE);
    if (status != SNN_OK)
        return status;
    return IF_EXCHANGE((onnx ? snn_export_onnx : snn_export_safetensors)(model, path, call->settings));
}

static void print_loss_json(const char *path, const snn_export_loss *loss)
{
    struct jsonl json = jsonl_line(stdout);
    jsonl_text(&json, "file", path);
    jsonl_bool(&json, "written", true);
    jsonl_count(&json, "rows", loss->rows);
    jsonl_figure(&json, "accuracy", loss->accuracy);
    jsonl_figure(&json, "exported_accuracy", loss->exported_accuracy);
    jsonl_figure(&json, "rmse", loss->rmse);
    jsonl_figure(&json, "exported_rmse", loss->exported_rmse);
    jsonl_figure(&json, "changed", loss->changed);
    jsonl_figure(&json, "largest_difference", loss->largest_difference);
    jsonl_close(&json);
}

static void print_loss(const snn_export_loss *loss)
{
    printf("on %s, ", format_counted(loss->rows, "row").text);
    if (!isnan(loss->accuracy))
        printf("accuracy goes from %s to %s; ", format_percent(loss->accuracy).text,
               format_percent(loss->exported_accuracy).text);
    if (!isnan(loss->rmse))
        printf("RMSE goes from %s to %s; ", format_score(loss->rmse).text,
               format_score(loss->exported_rmse).text);
    if (!isnan(loss->changed))
        printf("%s get another class; ", format_percent(loss->changed).text);
    printf("no output moves by more than %s\n", format_score(loss->largest_difference).text);
}

static snn_status export_model(const struct call *call)
{
    const char *path = call_flag(call, "output", NULL);
    if (!path)
        return refuse(SNN_ERROR_ARGUMENT, "export needs -o FILE, ending in .onnx, .safetensors or .c");
    if (call_flag(call, "bits", NULL) && !call_switch(call, "integer"))
        return refuse(SNN_ERROR_ARGUMENT, "--bits goes with --integer; other exports take --weights");

    snn_model *model = NULL;
    snn_export_loss *loss = NULL;
    snn_status status = check_output(call, path, NULL);
    if (status == SNN_OK)
        status = snn_model_load(call->operand, &model);
    if (status == SNN_OK)
        status = write_as_named(call, model, path, &loss);
    if (status == SNN_OK) {
        say("wrote %s%s", path, ends_with(path, ".c") ? " and its header" : "");
        if (!loss)
            print_written(call, path, true);
        else if (call->json)
            print_loss_json(path, loss);
        else
            print_loss(loss);
    }
    snn_export_loss_free(loss);
    snn_model_free(model);
    return status;
}

static const argparse_flag flags[] = {
    {.name = "output",
     .letter = 'o',
     .type = "FILE",
     .help = "NAME.onnx, NAME.safetensors, or NAME.c with its NAME.h"},
    {.name = "data",
     .type = "FILE",
     .help = "for C: rows to measure the loss on; --integer takes its ranges from them, or else from the "
             "model's data"},
    {.name = "force", .help = "replace the file, even if snn did not write it"},
    {0},
};

const struct command export_command = {
    .name = "export",
    .usage = "MODEL [-o] OUT [--weights fp16|int8] [--integer] [--data FILE]",
    .summary = "Writes a model as ONNX, as safetensors, or as C that needs no library",
    .operand = "a model",
    .output_may_follow = true,
    .flags = flags,
    .setting_groups = SNN_SETTING_EXPORT | SNN_SETTING_TABLE,
    .run = export_model,
};
