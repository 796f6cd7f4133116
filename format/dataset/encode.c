/* Turns a dataset's rows into what a back end holds: inputs in one of three forms, and targets. */
#include "format/dataset/encode.h"

#include <stdlib.h>

#include "format/base/memory.h"
#include "format/base/numeric.h"
#include "format/model/stage.h"

/* A kernel's value * scale + shift is in float32, and a shift of this many deviations cancels four bits. */
enum { LARGEST_SHIFT = 16 };

/* Rows that the stage widens by less than this are encoded once, and then take the gathers' fastest path. */
enum { LARGEST_GROWTH = 2 };

static bool may_pass_verbatim(const struct links *links, const struct input_stage *stage)
{
    const uint32_t size = links->at[0].column->size;
    if (size == sizeof(double) || links->data->pitch[BLOCK_INPUTS] != (size_t)size * links->inputs ||
        !stage_only_scales(stage))
        return false;
    for (uint32_t i = 0; i < links->inputs; i++) {
        const struct link *link = &links->at[i];
        const struct column *column = link->column;
        const struct column_op *op = &stage->ops[i];
        if (column->role != ROLE_INPUT || column->size != size || column->offset != i * size ||
            column->missing || link->meanings || link->lexicon.exact.count ||
            (op->scale != 0 && !isnormal((float)op->scale)) ||
            (size > 1 && fabs(op->offset * op->scale) > LARGEST_SHIFT))
            return false;
    }
    return true;
}

/* Verbatim rows are scaled without a limit, so none may pass one. */
static snn_status find_wild_value(const struct links *links, const struct input_stage *stage, bool *found)
{
    bool limited = false;
    for (uint32_t i = 0; i < stage->op_count; i++)
        limited |= stage->ops[i].limit > 0;
    struct scan scan;
    snni_scan_open(&scan, links->data, all_rows(links->data), SCAN_INPUTS);
    while (limited && !*found && scan_next(&scan))
        for (uint32_t i = 0; i < stage->op_count; i++)
            *found |= column_is_wild(&stage->ops[i], stored_value(&scan.record, links->at[i].column));
    return snni_scan_close(&scan);
}

/* The narrower type that holds every raw value exactly. */
static enum value_type raw_type(const struct links *links)
{
    for (const struct link *link = links->at; link < links->at + links->inputs; link++) {
        if (link->column->size == sizeof(double) && !link->lexicon.exact.count)
            return VALUES_DOUBLE;
        for (uint32_t i = 0; link->meanings && i < link->column->category_count; i++)
            if (!isnan(link->meanings[i]) && (float)link->meanings[i] != link->meanings[i])
                return VALUES_DOUBLE;
    }
    return VALUES_FLOAT;
}

static snn_status choose_form(struct encoder *encoder)
{
    const struct input_stage *stage = &encoder->stage;
    bool converted = !may_pass_verbatim(&encoder->links, stage);
    if (!converted)
        TRY(find_wild_value(&encoder->links, stage, &converted));
    if (converted) {
        const enum value_type type = raw_type(&encoder->links);
        const bool raw = stage_has(stage, COLUMN_OP_LOOKUP) ||
                         stage->width * sizeof(float) >= value_size(type) * stage->columns * LARGEST_GROWTH;
        encoder->form = raw ? ROWS_RAW : ROWS_ENCODED;
        encoder->type = raw ? type : VALUES_FLOAT;
        encoder->pitch = raw ? stage->columns : stage->width;
        return SNN_OK;
    }
    encoder->form = ROWS_VERBATIM;
    encoder->type = encoder->links.at[0].column->size == 1 ? VALUES_BYTE : VALUES_FLOAT;
    encoder->pitch = stage->columns;
    encoder->scale = snni_allocate(encoder->pitch, sizeof(float));
    encoder->shift = snni_allocate(encoder->pitch, sizeof(float));
    if (!encoder->scale || !encoder->shift)
        return SNN_ERROR_MEMORY;
    for (uint32_t i = 0; i < encoder->pitch; i++) {
        encoder->scale[i] = (float)stage->ops[i].scale;
        encoder->shift[i] = (float)(-stage->ops[i].offset * stage->ops[i].scale);
    }
    return SNN_OK;
}

/* What the schema lacks passes as it is. */
static snn_status copy_schema(struct encoder *encoder, const struct schema *schema)
{
    const uint32_t columns = encoder->links.inputs, targets = encoder->targets;
    struct input_stage *stage = &encoder->stage;
    *stage = schema->ops ? schema_stage(schema) : (struct input_stage){NULL, columns, columns, columns};
    struct column_op *ops = schema->ops ? snni_duplicate(schema->ops, stage_bytes(stage), 1)
                                        : snni_allocate(columns, sizeof *ops);
    stage->ops = ops;
    encoder->target_scales = snni_allocate(targets, sizeof *encoder->target_scales);
    if (!ops || !encoder->target_scales)
        return SNN_ERROR_MEMORY;
    for (uint32_t i = 0; !schema->ops && i < columns; i++)
        ops[i] = (struct column_op){COLUMN_OP_SCALE, i, i, 1, .scale = 1};
    for (uint32_t i = 0; i < targets; i++)
        encoder->target_scales[i] = schema_target_scale(schema, i);
    return SNN_OK;
}

snn_status snni_encoder_open(struct encoder *encoder, const snn_dataset *data, const struct schema *schema,
                             const snn_settings *settings)
{
    *encoder = (struct encoder){0};
    struct schema wanted = *schema;
    wanted.column_count = schema->column_count ? schema->column_count : data->inputs;
    encoder->reconstructs = schema->task == SNN_TASK_RECONSTRUCT;
    if (!schema->target_count && !encoder->reconstructs)
        wanted.target_count = (uint32_t)larger(data->targets, 1);
    encoder->targets = schema_scaled_outputs(&wanted);
    TRY(snni_links_create(data, &wanted, true, settings, &encoder->links));
    TRY(copy_schema(encoder, &wanted));
    return choose_form(encoder);
}

void snni_encoder_free(struct encoder *encoder)
{
    snni_links_free(&encoder->links);
    free(encoder->scale);
    free(encoder->shift);
    free((void *)encoder->stage.ops);
    free(encoder->target_scales);
    *encoder = (struct encoder){0};
}

static void put_raw(const struct encoder *encoder, void *row, uint32_t column, double value)
{
    if (encoder->type == VALUES_DOUBLE)
        ((double *)row)[column] = value;
    else
        ((float *)row)[column] = (float)value;
}

static void apply_stage(const struct encoder *encoder, const struct record *record, float *row)
{
    const struct input_stage *stage = &encoder->stage;
    memset(row, 0, stage->width * sizeof(float));
    for (const struct column_op *op = stage->ops; op < stage->ops + stage->op_count; op++)
        column_op_write(op, column_op_table(stage, op), linked_value(&encoder->links.at[op->column], record),
                        row);
}

void snni_encode_inputs(const struct encoder *encoder, const struct scan *scan, void *row)
{
    const struct input_stage *stage = &encoder->stage;
    const struct link *links = encoder->links.at;
    if (encoder->form == ROWS_ENCODED) {
        apply_stage(encoder, &scan->record, row);
        return;
    }
    for (uint32_t i = 0; i < encoder->links.inputs; i++)
        put_raw(encoder, row, i, linked_value(&links[i], &scan->record));
    if (stage->columns > encoder->links.inputs) {
        const uint32_t number = scan_row(scan);
        put_raw(encoder, row, stage->columns - 1,
                snni_row_set_has(&encoder->folded, number) ? lookup_fold(number) : LOOKUP_FOLDS);
    }
}

void snni_encode_targets(const struct encoder *encoder, const struct record *record, float *targets)
{
    const struct links *links = &encoder->links;
    if (encoder->reconstructs)
        apply_stage(encoder, record, targets);
    for (uint32_t i = 0; i < links->targets; i++) {
        const struct target_scale unit = encoder->target_scales[i];
        targets[i] =
            (float)((linked_value(&links->at[links->inputs + i], record) - unit.offset) / unit.scale);
    }
}

/* A model's target may be a column that the dataset took for an input. */
enum scanned snni_answer_blocks(const struct encoder *encoder)
{
    const struct links *links = &encoder->links;
    for (uint32_t i = 0; i < links->targets; i++)
        if (block_of(links->at[links->inputs + i].column) == BLOCK_INPUTS)
            return SCAN_ALL;
    return encoder->reconstructs ? SCAN_ALL : SCAN_ANSWERS;
}
