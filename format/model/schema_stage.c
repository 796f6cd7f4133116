/* The input stage as a file stores it: a record for each input of the network. */
#include "format/model/schema.h"

/* One input of a column operation. Files hold these as they lie in memory. */
struct feature {
    uint32_t column, kind;
    double offset, scale, fill;
};

void snni_features_write(const struct schema *schema, struct byte_writer *fields)
{
    for (uint32_t at = 0; at < schema->op_count; at++)
        for (uint32_t i = 0; i < schema->ops[at].width; i++) {
            const struct column_op *op = &schema->ops[at];
            const struct feature feature = {op->column, op->kind, i ? op->offset + i : op->offset, op->scale,
                                            op->fill};
            snni_put_bytes(fields, &feature, sizeof feature);
        }
}

snn_status snni_features_view(const struct container *container, struct byte_reader *fields,
                              struct schema *schema)
{
    if (schema->feature_count)
        schema->stored = snni_get_array(fields, schema->feature_count, sizeof *schema->stored);
    for (uint32_t i = 0; schema->stored && i < schema->feature_count; i++) {
        const struct feature *feature = &schema->stored[i];
        if (feature->column >= schema->column_count || !isfinite(feature->offset) ||
            !isfinite(feature->scale))
            return snni_section_invalid(container, "SCHM");
        if (feature->kind >= COLUMN_OP_KINDS)
            return snni_section_newer(container, "SCHM", "a kind of input");
    }
    if (schema->stored)
        schema->op_count = snni_features_read(schema->stored, schema->feature_count, NULL);
    return SNN_OK;
}

/* Whether a feature stands for the next category of a one-hot operation. Categories count up from 0 or more.
 */
static bool continues(const struct column_op *op, const struct feature *feature)
{
    return op->kind == COLUMN_OP_ONE_HOT && feature->kind == op->kind && feature->column == op->column &&
           op->offset >= 0 && op->offset < UINT32_MAX && op->offset == floor(op->offset) &&
           feature->offset == op->offset + op->width && feature->scale == op->scale &&
           (feature->fill == op->fill || (isnan(feature->fill) && isnan(op->fill)));
}

uint32_t snni_features_read(const struct feature *features, uint32_t count, struct column_op *ops)
{
    uint32_t op_count = 0;
    for (uint32_t first = 0; first < count; op_count++) {
        const struct feature *feature = &features[first];
        struct column_op op = {feature->kind,  feature->column,      first, 1, feature->offset,
                               feature->scale, .fill = feature->fill};
        while (first + op.width < count && continues(&op, feature + op.width))
            op.width++;
        if (ops)
            ops[op_count] = op;
        first += op.width;
    }
    return op_count;
}
