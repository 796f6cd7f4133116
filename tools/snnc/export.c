/* snnc export: a model becomes ONNX, safetensors or C, by the name of the output. */
#include <string.h>

#include "tools/cli/output.h"
#include "tools/cli/text.h"
#include "tools/snnc/commands.h"
#include "tools/snnc/exchange.h"

static const struct signature C_SIGNATURE = {.words = "/* A neural network, exported by snn"},
                              ONNX_SIGNATURE = {.words = "\x12\x03snn" /* the field producer_name */},
                              SAFETENSORS_SIGNATURE = {.words = "\"snn."};

static snn_status export_c(const struct call *call, const snn_model *model, const char *path)
{
    struct path header;
    snprintf(header.text, sizeof header.text, "%.*sh", (int)strlen(path) - 1, path);
    snn_status status = check_own_output(call, path, C_SIGNATURE);
    if (status == SNN_OK)
        status = check_output(call, header.text, model);
    if (status == SNN_OK)
        status = check_own_output(call, header.text, C_SIGNATURE);
    return status == SNN_OK ? snn_export_c(model, path, call->settings) : status;
}

static snn_status write_as_named(const struct call *call, const snn_model *model, const char *path)
{
    if (ends_with(path, ".c"))
        return export_c(call, model, path);
    const bool onnx = ends_with(path, ".onnx");
    if (!onnx && !ends_with(path, ".safetensors"))
        return refuse(SNN_ERROR_ARGUMENT, "%s names no format: end it in .onnx, .safetensors or .c", path);
    const snn_status status = check_own_output(call, path, onnx ? ONNX_SIGNATURE : SAFETENSORS_SIGNATURE);
    if (status != SNN_OK)
        return status;
    return IF_EXCHANGE((onnx ? snn_export_onnx : snn_export_safetensors)(model, path, call->settings));
}

static snn_status export_model(const struct call *call)
{
    const char *path = call_flag(call, "output", NULL);
    if (!path)
        return refuse(SNN_ERROR_ARGUMENT, "export needs -o FILE, ending in .onnx, .safetensors or .c");

    snn_model *model = NULL;
    snn_status status = check_output(call, path, NULL);
    if (status == SNN_OK)
        status = snn_model_load(call->operand, &model);
    if (status == SNN_OK)
        status = write_as_named(call, model, path);
    if (status == SNN_OK) {
        say("wrote %s%s", path, ends_with(path, ".c") ? " and its header" : "");
        print_written(call, path, true);
    }
    snn_model_free(model);
    return status;
}

static const argparse_flag flags[] = {
    {.name = "output",
     .letter = 'o',
     .type = "FILE",
     .help = "NAME.onnx, NAME.safetensors, or NAME.c with its NAME.h"},
    {.name = "force", .help = "replace the file, even if snn did not write it"},
    {0},
};

const struct command export_command = {
    .name = "export",
    .usage = "MODEL [-o] OUT",
    .summary = "Writes a model as ONNX, as safetensors, or as C that needs no library",
    .operand = "a model",
    .output_may_follow = true,
    .flags = flags,
    .setting_groups = SNN_SETTING_EXPORT,
    .run = export_model,
};
