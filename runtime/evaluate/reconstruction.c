/* An autoencoder has an output for each input of its network, in the units of that input's column. */
#include "format/model/model.h"

double snn_model_reconstruction_error(const snn_model *model, const double *inputs, const double *outputs)
{
    const struct schema *schema = &model->schema;
    if (schema->task != SNN_TASK_RECONSTRUCT)
        return NAN;
    const struct input_stage stage = schema_stage(schema);
    double squares = 0;
    for (const struct column_op *op = schema->ops; op < schema->ops + schema->op_count; op++)
        for (uint32_t i = 0; i < op->width; i++) {
            const struct target_scale unit = schema_target_scale(schema, op->first + i);
            const double output = (outputs[op->first + i] - unit.offset) / unit.scale;
            const double error =
                output - column_op_value(op, column_op_table(&stage, op), inputs[op->column], i);
            squares += error * error;
        }
    return squares / schema->feature_count;
}
