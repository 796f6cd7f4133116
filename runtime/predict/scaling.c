#include "runtime/predict/scaling.h"

#include <string.h>

#include "format/model/stage.h"
#include "kernels/cpu/kernels.h"

void snni_scaler_build(struct scaler *scaler, const struct model_view *view,
                       const struct cpu_kernels *kernels, struct workspace *workspace)
{
    const size_t columns = view->stage.columns, inputs = view->stage.width;
    const size_t outputs = graph_output(view->graph)->width, scaled = columns == inputs ? inputs : 0;
    *scaler = (struct scaler){.kernels = kernels, .columns = columns, .inputs = inputs, .outputs = outputs};
    scaler->stage_room = inputs * sizeof *scaler->ops + stage_table_words(&view->stage) * sizeof(float);
    scaler->ops = take(workspace, scaler->stage_room, 1);
    scaler->offset = take(workspace, scaled, sizeof(double));
    scaler->scale = take(workspace, scaled, sizeof(double));
    scaler->fill = take(workspace, scaled, sizeof(double));
    scaler->limit = take(workspace, scaled, sizeof(float));
    scaler->target_scales = take(workspace, outputs, sizeof *scaler->target_scales);
}

snn_status snni_scaler_load(struct scaler *scaler, const struct model_view *view)
{
    scaler->scales_targets = view->target_scales != NULL;
    if (view->target_scales)
        memcpy(scaler->target_scales, view->target_scales, scaler->outputs * sizeof *view->target_scales);

    struct input_stage *stage = &scaler->stage;
    *stage = view->stage;
    if (view->stored)
        snni_features_read(view->stored, stage->width, scaler->ops);
    else if (stage->ops && !view->packed_size)
        memcpy(scaler->ops, stage->ops, stage_bytes(stage));
    else if (stage->ops && !snni_stage_unpack(stage, view->packed_size, scaler->ops))
        return snni_fail(SNN_ERROR_FORMAT, "the model is damaged: its SI08 section is not valid");
    stage->ops = stage->op_count ? scaler->ops : NULL;
    scaler->only_scales = stage_only_scales(stage);
    for (size_t i = 0; scaler->only_scales && i < stage->op_count; i++) {
        scaler->offset[i] = scaler->ops[i].offset;
        scaler->scale[i] = scaler->ops[i].scale;
        scaler->fill[i] = scaler->ops[i].fill;
        scaler->limit[i] = scaler->ops[i].limit;
    }
    return SNN_OK;
}

void snni_scale_inputs(const struct scaler *scaler, struct raw_inputs raw, size_t first, size_t rows,
                       float *inputs, size_t pitch)
{
    if (raw.floats && scaler->only_scales) {
        const struct standard standard = {scaler->offset, scaler->scale, scaler->fill, scaler->limit};
        const struct rows block = {.count = rows, .width = scaler->inputs, .out = {inputs, pitch, PANEL}};
        scaler->kernels->standardize(&block, raw.floats + first * scaler->columns,
                                     scaler->stage.ops ? &standard : NULL);
        return;
    }
    const struct examples examples = {raw.floats ? (const void *)raw.floats : raw.doubles, scaler->stage,
                                      .pitch = scaler->columns,
                                      .type = raw.floats ? VALUES_FLOAT : VALUES_DOUBLE};
    for (size_t r = 0; r < rows; r++)
        encode_example(&examples, first + r, inputs + r * pitch);
}

static inline void put_outputs(const struct scaler *scaler, const float *outputs, size_t pitch, size_t first,
                               size_t rows, const struct raw_outputs *raw)
{
    const size_t width = scaler->outputs;
    const struct target_scale *scales = scaler->scales_targets ? scaler->target_scales : NULL;
    for (size_t r = 0, at = first * width; r < rows; r++)
        for (size_t i = 0; i < width; i++, at++) {
            const double output = outputs[r * pitch + i];
            double answer = scales ? output * scales[i].scale + scales[i].offset : output;
            if (raw->averaged) {
                const double mean = raw->floats ? raw->floats[at] : raw->doubles[at];
                answer = mean + (answer - mean) / (raw->averaged + 1);
            }
            if (raw->floats)
                raw->floats[at] = (float)answer;
            else
                raw->doubles[at] = answer;
        }
}

/* The usual case has a copy of the loop to itself, without the branches of the others. */
void snni_scale_outputs(const struct scaler *scaler, const float *outputs, size_t pitch, size_t first,
                        size_t rows, const struct raw_outputs *raw)
{
    if (raw->floats && !raw->averaged)
        put_outputs(scaler, outputs, pitch, first, rows, &(struct raw_outputs){.floats = raw->floats});
    else
        put_outputs(scaler, outputs, pitch, first, rows, raw);
}
