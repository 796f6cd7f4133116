/* Says in words what a model's input stage makes of a column. */
#include <stdio.h>
#include <stdlib.h>

#include "format/base/bytes.h"
#include "format/model/model.h"

static void describe_lookup(const struct schema *schema, const struct column_op *op, struct byte_writer *text)
{
    const struct input_stage stage = schema_stage(schema);
    const struct lookup *lookup = lookup_of(&stage, op);
    const char *other = snni_schema_column(schema, lookup->axes[1].column)->name;
    if (!lookup->axes[1].cells)
        snni_put_format(text, "embedding of %u values", lookup->entries - 1);
    else if (other)
        snni_put_format(text, "crossed with %s", other);
    else
        snni_put_format(text, "crossed with input %u", lookup->axes[1].column + 1);
}

static void describe_op(const struct schema *schema, const struct column_op *op, struct byte_writer *text)
{
    switch (op->kind) {
    case COLUMN_OP_SCALE:
        snni_put_format(text, op->scale == 0                      ? "constant"
                              : op->scale == 1 && op->offset == 0 ? "as it is"
                                                                  : "scaled");
        break;
    case COLUMN_OP_ONE_HOT:
    case COLUMN_OP_FREQUENT:
        snni_put_format(text, "%u one-hot", op->width);
        break;
    case COLUMN_OP_MISSING:
        snni_put_format(text, "whether missing");
        break;
    case COLUMN_OP_CLIP:
        snni_put_format(text, "scaled and clipped");
        break;
    case COLUMN_OP_LOG:
        snni_put_format(text, "logarithm");
        break;
    case COLUMN_OP_BINS:
        snni_put_format(text, "%u bins", op->width);
        break;
    case COLUMN_OP_CYCLE:
        snni_put_format(text, op->scale == 1 ? "hour" : "season");
        break;
    case COLUMN_OP_WEEKDAY:
        snni_put_format(text, "weekday");
        break;
    case COLUMN_OP_LOOKUP:
        describe_lookup(schema, op, text);
    }
}

snn_status snn_model_input_encoding(const snn_model *model, size_t input, char *text, size_t size)
{
    if (!model || !text || input >= snn_model_inputs(model))
        return snni_fail(SNN_ERROR_ARGUMENT,
                         "snn_model_input_encoding() needs a model, one of its inputs and room");
    const struct schema *schema = &model->schema;
    struct byte_writer words = {0};
    for (uint32_t i = 0; i < schema->op_count; i++) {
        if (schema->ops[i].column != input)
            continue;
        snni_put_format(&words, "%s", words.size ? ", " : "");
        describe_op(schema, &schema->ops[i], &words);
    }
    snprintf(text, size, "%s", words.size && !words.failed ? (const char *)words.bytes : "as it is");
    free(words.bytes);
    return words.failed ? SNN_ERROR_MEMORY : SNN_OK;
}
