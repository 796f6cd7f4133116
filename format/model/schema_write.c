/* Writes the schema's sections. A program that only predicts links none of this. */
#include "format/model/stage.h"

static bool fits_features(const struct schema *schema)
{
    for (uint32_t i = 0; i < schema->op_count; i++)
        if (schema->ops[i].kind > COLUMN_OP_MISSING)
            return false;
    return true;
}

/* A reader that knows only the features loses no more than the limits, which no training row met. */
static void write_stage(const struct schema *schema, struct container_writer *writer)
{
    bool needed = !fits_features(schema);
    for (uint32_t i = 0; i < schema->op_count; i++)
        needed |= schema->ops[i].limit > 0 || column_is_far_from_zero(&schema->ops[i]);
    if (!needed)
        return;
    const struct input_stage stage = schema_stage(schema);
    const uint32_t counts[] = {stage.op_count, stage.width};
    snni_section_begin(writer, "STAG", fits_features(schema) ? SECTION_OPTIONAL : 0);
    snni_section_write(writer, counts, sizeof counts);
    snni_section_write(writer, stage.ops, stage_bytes(&stage));
    snni_section_end(writer);
}

static void put_packed_lookup(struct byte_writer *fields, const struct lookup *lookup, uint32_t width)
{
    const float scale = embeddings_scale(lookup, width);
    snni_put_bytes(fields, lookup, sizeof *lookup);
    snni_put_f32(fields, scale);
    for (uint32_t entry = 0; entry < lookup->entries; entry++) {
        for (size_t i = 0; i < 2; i++)
            snni_put_bytes(fields, &entry_key(lookup, width, entry)->cells[i], cell_bytes(&lookup->axes[i]));
        for (uint32_t i = 0; i < width; i++)
            snni_put_u8(fields, (uint8_t)int8_code(embedding_of(lookup, width, entry)[i], scale));
    }
}

static void write_packed_stage(const struct input_stage *stage, struct container_writer *writer)
{
    struct byte_writer fields = {0};
    snni_put_u32(&fields, stage->op_count);
    snni_put_u32(&fields, stage->width);
    snni_put_bytes(&fields, stage->ops, stage->op_count * sizeof *stage->ops);
    for (const struct column_op *op = stage->ops; op < stage->ops + stage->op_count; op++)
        if (op->kind == COLUMN_OP_LOOKUP)
            put_packed_lookup(&fields, lookup_of(stage, op), op->width);
        else
            snni_put_bytes(&fields, column_op_table(stage, op), op->table_size * sizeof(float));
    snni_container_add_fields(writer, "SI08", 0, &fields);
}

static void put_features(struct byte_writer *fields, const struct schema *schema)
{
    for (uint32_t at = 0; at < schema->op_count; at++)
        for (uint32_t i = 0; i < schema->ops[at].width; i++) {
            const struct column_op *op = &schema->ops[at];
            const struct feature feature = {op->column, op->kind, i ? op->offset + i : op->offset, op->scale,
                                            op->fill};
            snni_put_bytes(fields, &feature, sizeof feature);
        }
}

static void put_names(struct byte_writer *fields, char *const *names, uint32_t count)
{
    snni_put_u32(fields, names ? count : 0);
    for (uint32_t i = 0; names && i < count; i++)
        snni_put_text(fields, names[i]);
}

static void put_tables(struct byte_writer *fields, const struct schema *schema)
{
    const uint32_t scales = schema->target_scales ? schema_scaled_outputs(schema) : 0;
    snni_put_u32(fields, schema->task);
    snni_put_u32(fields, schema->column_count);
    snni_put_u32(fields, fits_features(schema) ? schema->feature_count : 0);
    snni_put_u32(fields, schema->target_count);
    snni_put_u32(fields, schema->class_count);
    snni_put_u32(fields, scales);
    if (fits_features(schema))
        put_features(fields, schema);
    snni_put_bytes(fields, schema->target_scales, scales * sizeof *schema->target_scales);
}

static void put_source(struct byte_writer *fields, const struct schema *schema)
{
    snni_put_u32(fields, schema->columns ? schema->column_count : 0);
    for (uint32_t i = 0; schema->columns && i < schema->column_count; i++) {
        const struct schema_column *column = &schema->columns[i];
        snni_put_text(fields, column->name);
        snni_put_text(fields, *column->unit ? column->unit : NULL);
        snni_put_u32(fields, column->position);
        put_names(fields, column->categories, column->category_count);
    }
    put_names(fields, schema->target_names, schema->target_count);
    put_names(fields, schema->classes, schema->class_count);
    put_names(fields, schema->ignored, schema->ignored_count);
    snni_put_text(fields, schema->weight_name);
    snni_put_u32(fields, schema->conventions);
    snni_put_u32(fields, schema->source_width);
    for (uint32_t i = 0; schema->source_width && i < schema->target_count; i++)
        snni_put_u32(fields, schema->target_positions[i]);
}

static void put_setting(struct byte_writer *fields, const char *name, const char *value)
{
    if (!value)
        return;
    snni_put_text(fields, name);
    snni_put_text(fields, value);
}

void snni_reading_write(struct reading reading, struct container_writer *writer)
{
    if (!reading.missing && !reading.encoding && !reading.group && !reading.time)
        return;
    struct byte_writer fields = {0};
    put_setting(&fields, "missing", reading.missing);
    put_setting(&fields, "encoding", reading.encoding);
    put_setting(&fields, "group", reading.group);
    put_setting(&fields, "time", reading.time);
    snni_container_add_fields(writer, READING_SECTION, 0, &fields);
}

void snni_schema_write(const struct schema *schema, bool int8, struct container_writer *writer)
{
    if (schema->task == SNN_TASK_NONE && !schema->column_count && !schema->target_count)
        return;
    struct byte_writer fields = {0};
    put_tables(&fields, schema);
    snni_container_add_fields(writer, "SCHM", 0, &fields);
    const struct input_stage stage = schema_stage(schema);
    if (int8 && stage_can_be_packed(&stage))
        write_packed_stage(&stage, writer);
    else
        write_stage(schema, writer);
    put_source(&fields, schema);
    snni_container_add_fields(writer, "NAME", 0, &fields);
    if (schema->target_dates)
        snni_container_add(writer, "DATE", SECTION_OPTIONAL, schema->target_dates, schema->target_count);
    snni_reading_write(schema->reading, writer);
}
