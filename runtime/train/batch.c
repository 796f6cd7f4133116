#include "runtime/train/batch.h"

#include <stdlib.h>
#include <string.h>

#include "format/base/memory.h"
#include "format/base/number.h"
#include "kernels/loss.h"

snn_status snni_batch_reserve(struct batch *batch, const snn_model *model, const struct objective *objective,
                              bool manual, uint32_t rows)
{
    const size_t input_bytes = model->member.graph.nodes[0].width * sizeof(float),
                 manual_rows = manual ? rows : 0;
    snni_batch_free(batch);
    *batch = (struct batch){
        .manual = manual,
        .objective = *objective,
        .inputs = snni_allocate_aligned(rows, input_bytes),
        .targets = snni_allocate_aligned(rows, objective->outputs * sizeof(float)),
        .derivatives = snni_allocate(manual_rows, input_bytes),
        .input_gradient = snni_allocate(manual_rows, input_bytes),
    };
    if (!batch->inputs || !batch->targets || !batch->derivatives || !batch->input_gradient)
        return SNN_ERROR_MEMORY;
    batch->capacity = rows;
    return SNN_OK;
}

void snni_batch_free(struct batch *batch)
{
    free(batch->inputs);
    free(batch->targets);
    free(batch->derivatives);
    free(batch->input_gradient);
}

struct examples snni_batch_examples(const struct batch *batch, const snn_model *model, size_t rows)
{
    return (struct examples){.inputs = batch->inputs,
                             .targets = batch->manual ? NULL : batch->targets,
                             .pitch = model->member.graph.nodes[0].width,
                             .rows = (uint32_t)rows,
                             .count = (uint32_t)rows};
}

struct batch_units snni_batch_units(const struct batch *batch, const snn_model *model)
{
    const struct objective *objective = &batch->objective;
    const uint32_t width = model->member.graph.nodes[0].width;
    return (struct batch_units){model->schema.ops ? schema_stage(&model->schema)
                                                  : (struct input_stage){.columns = width, .width = width},
                                model->schema.target_scales,
                                objective->outputs,
                                objective->classes,
                                snni_target_fault(objective->loss, -1) ? 0 : -INFINITY,
                                snni_target_fault(objective->loss, 2) ? 1 : INFINITY};
}

static snn_status refuse_row(size_t row, const char *what)
{
    return snni_fail(SNN_ERROR_DATA, "row %zu of the batch has %s that is not a finite number", row + 1,
                     what);
}

static snn_status check_finite(const float *values, size_t rows, size_t width, const char *what)
{
    if (snni_all_finite(values, rows * width))
        return SNN_OK;
    size_t first = 0;
    while (isfinite(values[first]))
        first++;
    return refuse_row(first / width, what);
}

/* ---- Inputs ---- */

snn_status snni_batch_encode_inputs(const struct batch *batch, const snn_model *model, const float *raw,
                                    size_t rows)
{
    const struct input_stage stage = schema_stage(&model->schema);
    const struct examples examples = {raw, stage, .pitch = stage.columns};
    const size_t width = model->member.graph.nodes[0].width;
    for (size_t i = 0; stage.ops && i < rows * stage.columns; i++)
        if (isinf(raw[i])) /* which a column's limit would hide */
            return refuse_row(i / stage.columns, "an input");
    if (!stage.ops)
        memcpy(batch->inputs, raw, rows * width * sizeof *raw);
    for (size_t row = 0; stage.ops && row < rows; row++) {
        encode_example(&examples, row, batch->inputs + row * width);
        for (uint32_t i = 0; batch->manual && i < width; i++) {
            const struct column_op *op = column_op_of(&stage, i);
            batch->derivatives[row * width + i] = input_derivative(&examples, row, op, i);
        }
    }
    return check_finite(batch->inputs, rows, width, "an input");
}

void snni_batch_decode_input_gradient(const struct batch *batch, const snn_model *model, float *gradient,
                                      size_t rows)
{
    const struct input_stage stage = schema_stage(&model->schema);
    const size_t width = model->member.graph.nodes[0].width;
    if (!stage.ops) {
        memcpy(gradient, batch->input_gradient, rows * width * sizeof *gradient);
        return;
    }
    memset(gradient, 0, rows * stage.columns * sizeof *gradient);
    for (size_t row = 0; row < rows; row++)
        for (uint32_t i = 0; i < width; i++)
            gradient[row * stage.columns + column_op_of(&stage, i)->column] +=
                batch->input_gradient[row * width + i] * batch->derivatives[row * width + i];
}

/* ---- Outputs ---- */

snn_status snni_batch_encode_targets(const struct batch *batch, const snn_model *model, const float *raw,
                                     size_t rows)
{
    const struct objective *objective = &batch->objective;
    const size_t width = target_width(objective->loss, objective->outputs);
    for (size_t row = 0; objective->classes && row < rows; row++) {
        if (!(raw[row] >= 0 && raw[row] < (float)objective->classes && raw[row] == floorf(raw[row])))
            return snni_fail(SNN_ERROR_DATA, "row %zu of the batch has the class %s, but classes are 0 to %u",
                             row + 1, snni_number_text(raw[row], 7).text, objective->classes - 1);
        snni_class_target(objective, raw[row], batch->targets + row * width);
    }
    for (size_t i = 0; !objective->classes && i < rows * width; i++) {
        const char *fault = snni_target_fault(objective->loss, raw[i]);
        if (fault)
            return snni_fail(SNN_ERROR_DATA, "row %zu of the batch: the target %s %s", i / width + 1,
                             snni_float_text(raw[i]).text, fault);
        const struct target_scale scale = schema_target_scale(&model->schema, i % width);
        batch->targets[i] = (float)((raw[i] - scale.offset) / scale.scale);
    }
    return check_finite(batch->targets, rows, width, "a target");
}

void snni_batch_decode_outputs(const struct batch *batch, const snn_model *model, float *outputs, size_t rows)
{
    const size_t width = batch->objective.outputs;
    for (size_t i = 0; model->schema.target_scales && i < rows * width; i++) {
        const struct target_scale scale = schema_target_scale(&model->schema, i % width);
        outputs[i] = (float)(outputs[i] * scale.scale + scale.offset);
    }
}

snn_status snni_batch_encode_output_gradient(const struct batch *batch, const snn_model *model,
                                             const float *raw, size_t rows)
{
    const size_t width = batch->objective.outputs;
    for (size_t i = 0; i < rows * width; i++)
        batch->targets[i] = (float)(raw[i] * schema_target_scale(&model->schema, i % width).scale);
    return check_finite(batch->targets, rows, width, "a gradient");
}
