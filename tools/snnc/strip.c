/* snnc strip: a checkpoint becomes a model that only predicts. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tools/cli/output.h"
#include "tools/cli/text.h"
#include "tools/snnc/commands.h"

/* The weights of a layer, to be freed. NULL if it has none yet. */
static float *layer_weights(const snn_model *model, size_t layer, size_t *count)
{
    const bool dense = strcmp(snn_model_layer_kind(model, layer), "dense") == 0;
    *count = snn_model_layer_outputs(model, layer) * (dense ? snn_model_layer_inputs(model, layer) : 1);
    float *weights = resize(NULL, *count, sizeof *weights);
    if (snn_model_get_layer(model, layer, weights, NULL) == SNN_OK)
        return weights;
    free(weights);
    return NULL;
}

/* Whether `copy` has the weights of `model`, to within the rounding of fp16, or of int8 if it is that. */
static bool has_weights_of(const snn_model *copy, const snn_model *model)
{
    const bool is_int8 = snn_model_int8_weights(copy) > 0;
    bool same = snn_model_layers(copy) == snn_model_layers(model);
    for (size_t layer = 0, count = 0, copied = 0; same && layer < snn_model_layers(model); layer++) {
        float *want = layer_weights(model, layer, &count), *got = layer_weights(copy, layer, &copied);
        same = want && got && count == copied;
        float half_step = 0;
        for (size_t i = 0; same && is_int8 && i < count; i++)
            half_step = fmaxf(half_step, fabsf(want[i]) / 254);
        for (size_t i = 0; same && i < count; i++)
            same = fabsf(got[i] - want[i]) <= fabsf(want[i]) * 0x1p-11F + 0x1p-25F + half_step;
        free(want);
        free(got);
    }
    return same;
}

/* Without --force, only a model that can be made again is replaced: an untrained one, or a stripped copy. */
static snn_status check_replaceable(const struct call *call, const char *path, const snn_model *model)
{
    if (!has_contents(path))
        return SNN_OK;
    if (kind_of_file(path) != SNN_FILE_MODEL)
        return refuse_output(path, "is no model");
    if (call_switch(call, "force"))
        return SNN_OK;
    if (same_file(path, call->operand))
        return refuse(SNN_ERROR_MISMATCH, "%s is the input; --force strips it in place", path);
    snn_model *old = NULL;
    const snn_status status = snn_model_load(path, &old);
    if (status != SNN_OK)
        return refuse(status, "%s; --force replaces it", snn_last_error());
    const bool is_copy = !snn_model_epochs_done(old) && has_weights_of(old, model);
    const bool is_loss = snn_model_trained(old) && !is_copy;
    snn_model_free(old);
    return is_loss ? refuse(SNN_ERROR_MISMATCH, "%s holds other training; --force replaces it", path)
                   : SNN_OK;
}

static snn_status strip(const struct call *call)
{
    const char *path = call_flag(call, "output", NULL);
    if (!path)
        return refuse(SNN_ERROR_ARGUMENT, "strip needs -o FILE, the name of the stripped model");

    const struct phrase size_before = format_bytes(file_bytes(call->operand));
    snn_model *model = NULL;
    snn_status status = snn_model_load(call->operand, &model);
    if (status == SNN_OK)
        status = check_replaceable(call, path, model);
    if (status == SNN_OK)
        status = snn_model_save_stripped(model, path, call->settings);
    if (status == SNN_OK) {
        say("wrote %s: %s, from %s", path, format_bytes(file_bytes(path)).text, size_before.text);
        print_written(call, path, true);
    }
    snn_model_free(model);
    return status;
}

static const argparse_flag flags[] = {
    {.name = "output", .letter = 'o', .type = "FILE", .help = "where to write"},
    {.name = "force", .help = "replace the file, even if it is MODEL or holds other trained weights"},
    {0},
};

const struct command strip_command = {
    .name = "strip",
    .usage = "MODEL -o OUT [--weights fp16|int8]",
    .summary = "Copies a model without its training state",
    .operand = "a model",
    .flags = flags,
    .with = "--weights ",
    .run = strip,
};
