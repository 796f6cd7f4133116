/* Reads a schema's sections: SCHM and STAG have what a prediction needs, the others what reading a table
 * does. */
#include "format/model/schema.h"

#include <stdlib.h>
#include <string.h>

#include "format/base/memory.h"
#include "format/base/numeric.h"
#include "format/model/graph.h"
#include "format/model/stage.h"

const struct schema_column *snni_schema_column(const struct schema *schema, size_t input)
{
    static const struct schema_column unnamed;
    return schema->columns && input < schema->column_count ? &schema->columns[input] : &unnamed;
}

void snni_names_free(char **names, size_t count)
{
    for (size_t i = 0; names && i < count; i++)
        free(names[i]);
    free(names);
}

void snni_schema_drop_columns(struct schema *schema)
{
    for (uint32_t i = 0; schema->columns && i < schema->column_count; i++) {
        free(schema->columns[i].name);
        snni_names_free(schema->columns[i].categories, schema->columns[i].category_count);
    }
    free(schema->columns);
    schema->columns = NULL;
    schema->source_width = 0; /* their positions went with them */
}

void snni_schema_free(struct schema *schema)
{
    snni_schema_drop_columns(schema);
    free(schema->ops);
    snni_names_free(schema->target_names, schema->target_count);
    free(schema->target_scales);
    snni_names_free(schema->classes, schema->class_count);
    free(schema->target_positions);
    snni_names_free(schema->ignored, schema->ignored_count);
    free(schema->weight_name);
    free(schema->target_dates);
    snni_reading_free(&schema->reading);
    *schema = (struct schema){0};
}

/* ---- Reading ---- */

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
        op.whole = op.offset > 1800 && op.offset < 2200 && fabs(op.scale) < 10; /* years, it seems */
        while (first + op.width < count && continues(&op, feature + op.width))
            op.width++;
        if (ops)
            ops[op_count] = op;
        first += op.width;
    }
    return op_count;
}

static bool tables_are_sound(const struct schema *schema)
{
    for (uint32_t i = 0; i < schema->feature_count; i++) {
        const struct feature *feature = &schema->stored[i];
        if (feature->column >= schema->column_count || !isfinite(feature->offset) ||
            !isfinite(feature->scale))
            return false;
    }
    for (uint32_t i = 0; schema->target_scales && i < schema_scaled_outputs(schema); i++)
        if (!isfinite(schema->target_scales[i].offset) || !isfinite(schema->target_scales[i].scale))
            return false;
    return schema->column_count <= MAX_WIDTH && schema->target_count <= MAX_WIDTH &&
           schema->class_count <= MAX_WIDTH;
}

/* Whether the room that a packed stage asks for is in proportion. The rest is checked as it is unpacked. */
static bool is_worth_unpacking(const struct input_stage *stage, size_t size)
{
    const struct column_op *last = &stage->ops[stage->op_count - 1];
    const uint64_t words = (uint64_t)last->table + last->table_size;
    return size && stage->op_count <= stage->width && words <= 2 * (uint64_t)size && words < SIZE_MAX / 16;
}

static snn_status view_stage(const struct container *container, const struct section *section, bool packed,
                             struct schema *schema)
{
    struct byte_reader fields = snni_section_reader(section);
    schema->op_count = snni_get_u32(&fields);
    schema->feature_count = snni_get_u32(&fields);
    const size_t size = fields.left;
    schema->ops = (void *)snni_get_array(&fields, schema->op_count, sizeof *schema->ops);
    schema->stored = NULL;
    if (fields.failed || !schema->op_count)
        return snni_section_invalid(container, section->type);
    for (uint32_t i = 0; i < schema->op_count; i++)
        if ((uint32_t)schema->ops[i].kind >= COLUMN_OP_KINDS)
            return snni_section_newer(container, section->type, "a kind of input");
    const struct input_stage stage = schema_stage(schema);
    schema->packed_size = packed ? fields.left : 0;
    return (packed ? is_worth_unpacking(&stage, fields.left) : snni_stage_is_sound(&stage, size))
               ? SNN_OK
               : snni_section_invalid(container, section->type);
}

snn_status snni_schema_view(const struct container *container, struct schema *schema)
{
    *schema = (struct schema){0};
    struct section section;
    if (!snni_container_find(container, "SCHM", &section))
        return SNN_OK;
    struct byte_reader fields = snni_section_reader(&section);
    const uint32_t task = snni_get_u32(&fields);
    schema->task = (snn_task)task;
    schema->column_count = snni_get_u32(&fields);
    schema->feature_count = snni_get_u32(&fields);
    schema->target_count = snni_get_u32(&fields);
    schema->class_count = snni_get_u32(&fields);
    const uint32_t scales = snni_get_u32(&fields);
    if (schema->feature_count)
        schema->stored = snni_get_array(&fields, schema->feature_count, sizeof *schema->stored);
    if (scales)
        schema->target_scales = (void *)snni_get_array(&fields, scales, sizeof *schema->target_scales);
    if (task > SNN_TASK_RECONSTRUCT)
        return snni_section_newer(container, "SCHM", "a task");
    if (!read_in_full(&fields) || (scales && scales != schema_scaled_outputs(schema)) ||
        !tables_are_sound(schema))
        return snni_section_invalid(container, "SCHM");
    for (uint32_t i = 0; i < schema->feature_count; i++)
        if (schema->stored[i].kind > COLUMN_OP_MISSING)
            return snni_section_newer(container, "SCHM", "a kind of input");
    const bool packed = snni_container_find(container, "SI08", &section);
    if (packed || snni_container_find(container, "STAG", &section))
        return view_stage(container, &section, packed, schema);
    schema->op_count = snni_features_read(schema->stored, schema->feature_count, NULL);
    return SNN_OK;
}

/* Like a byte reader, this is checked once, at the end. */
struct copier {
    struct byte_reader fields;
    bool exhausted; /* memory ran out */
};

static void *got(struct copier *from, void *memory)
{
    from->exhausted |= !memory;
    from->fields.failed |= !memory;
    return memory;
}

static char *copy_name(struct copier *from)
{
    const char *name = snni_get_text(&from->fields);
    return name ? got(from, snni_duplicate_text(name)) : NULL;
}

/* A list holds no names, or `*count` of them. A `*count` of 0 takes the list's own. */
static char **copy_names(struct copier *from, uint32_t *count, bool each_named)
{
    const uint32_t listed = snni_get_count(&from->fields, sizeof(uint32_t));
    from->fields.failed |= listed && *count && listed != *count;
    if (!listed || from->fields.failed)
        return NULL;
    char **names = got(from, snni_allocate(listed, sizeof *names));
    *count = listed;
    for (uint32_t i = 0; names && i < listed; i++) {
        names[i] = copy_name(from);
        from->fields.failed |= each_named && !names[i];
    }
    return names;
}

static void copy_columns(struct copier *from, struct schema *schema)
{
    const uint32_t listed = snni_get_count(&from->fields, 4 * sizeof(uint32_t));
    from->fields.failed |= listed && listed != schema->column_count;
    if (listed && !from->fields.failed)
        schema->columns = got(from, snni_allocate(listed, sizeof *schema->columns));
    for (uint32_t i = 0; schema->columns && i < listed; i++) {
        struct schema_column *column = &schema->columns[i];
        column->name = copy_name(from);
        const char *unit = snni_get_text(&from->fields);
        if (unit)
            memcpy(column->unit, unit, smaller(strlen(unit), UNIT_SIZE - 1));
        column->position = snni_get_u32(&from->fields);
        column->categories = copy_names(from, &column->category_count, true);
    }
}

static bool copy_positions(struct copier *from, struct schema *schema)
{
    const uint32_t width = schema->source_width = snni_get_u32(&from->fields);
    if (!width)
        return true;
    schema->target_positions = got(from, snni_allocate(schema->target_count, sizeof(uint32_t)));
    bool sound = schema->columns && schema_scaled_outputs(schema) && schema->target_positions &&
                 width <= MAX_WIDTH && schema->column_count + schema->target_count <= width;
    for (uint32_t i = 0; sound && i < schema->target_count; i++) {
        schema->target_positions[i] = snni_get_u32(&from->fields);
        sound = schema->target_positions[i] < width;
    }
    for (uint32_t i = 0; sound && i < schema->column_count; i++)
        sound = schema->columns[i].position < width;
    return sound;
}

static snn_status read_dates(const struct container *container, struct schema *schema)
{
    struct section section;
    if (!snni_container_find(container, "DATE", &section))
        return SNN_OK;
    if (section.flags & SECTION_DEFLATED || section.size != schema->target_count)
        return snni_section_invalid(container, "DATE");
    schema->target_dates = snni_duplicate(section.bytes, section.size, 1);
    return schema->target_dates ? SNN_OK : SNN_ERROR_MEMORY;
}

static snn_status copy_stage(const struct container *container, const struct schema *view,
                             struct column_op **ops)
{
    const struct input_stage stage = schema_stage(view);
    *ops = view->op_count ? snni_allocate(stage_bytes(&stage), 1) : NULL;
    if (!*ops)
        return view->op_count ? SNN_ERROR_MEMORY : SNN_OK;
    if (view->stored)
        snni_features_read(view->stored, view->feature_count, *ops);
    else if (!view->packed_size)
        memcpy(*ops, view->ops, stage_bytes(&stage));
    else if (!snni_stage_unpack(&stage, view->packed_size, *ops))
        return snni_section_invalid(container, "SI08");
    return SNN_OK;
}

snn_status snni_schema_read(const struct container *container, struct schema *schema)
{
    *schema = (struct schema){0};
    struct schema view;
    struct section section;
    TRY(snni_schema_view(container, &view));
    const bool named = snni_container_find(container, "NAME", &section);
    struct copier from = {.fields = snni_section_reader(&section)};
    *schema = view;
    schema->stored = NULL;
    schema->packed_size = 0;
    schema->target_scales = NULL;
    TRY(copy_stage(container, &view, &schema->ops));
    if (view.target_scales)
        schema->target_scales = got(&from, snni_duplicate(view.target_scales, schema_scaled_outputs(&view),
                                                          sizeof *view.target_scales));
    if (!named)
        return from.exhausted ? SNN_ERROR_MEMORY : SNN_OK;

    copy_columns(&from, schema);
    schema->target_names = copy_names(&from, &schema->target_count, false);
    schema->classes = copy_names(&from, &schema->class_count, true);
    schema->ignored = copy_names(&from, &schema->ignored_count, true);
    schema->weight_name = copy_name(&from);
    schema->conventions = snni_get_u32(&from.fields);
    const bool sound = copy_positions(&from, schema) && schema->target_count == view.target_count &&
                       schema->class_count == view.class_count;
    if (from.exhausted)
        return SNN_ERROR_MEMORY;
    if (!sound || !read_in_full(&from.fields))
        return snni_section_invalid(container, "NAME");
    TRY(read_dates(container, schema));
    return snni_reading_read(container, &schema->reading);
}
