#include "format/model/stage.h"

#include "format/base/memory.h"
#include "format/base/numeric.h"
#include "format/layers/layer.h"

snn_status snni_stage_append(struct schema *schema, struct column_op op, const void *table, size_t words)
{
    const struct input_stage stage = schema_stage(schema);
    const size_t before = stage_table_words(&stage), padded = round_up(words, 2);
    if (before + padded > UINT32_MAX)
        return snni_fail(SNN_ERROR_LIMIT, "the tables of the input stage pass the limit of 16 GB; --bins 0 "
                                          "makes a stage without them");
    struct column_op *ops =
        snni_resize(schema->ops, stage_bytes(&stage) + sizeof op + padded * sizeof(float), 1);
    if (!ops)
        return SNN_ERROR_MEMORY;
    float *tables = memmove(ops + stage.op_count + 1, ops + stage.op_count, before * sizeof(float));
    if (words) {
        tables[before + padded - 1] = 0;
        memcpy(tables + before, table, words * sizeof(float));
    }
    op.first = schema->feature_count;
    op.table = (uint32_t)before;
    op.table_size = (uint32_t)padded;
    ops[schema->op_count++] = op;
    schema->ops = ops;
    schema->feature_count += op.width;
    return SNN_OK;
}

static bool are_finite(const float *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!isfinite(values[i]))
            return false;
    return true;
}

/* A search ends only at a free slot. */
static bool lookup_is_sound(const struct input_stage *stage, const struct column_op *op)
{
    const struct lookup *lookup = lookup_of(stage, op);
    if (op->table_size < LOOKUP_HEADER_WORDS || lookup->versions != 1 || !lookup->entries ||
        !lookup->smoothing || lookup->slots > op->table_size ||
        lookup->entries > op->table_size / (LOOKUP_KEY_WORDS + op->width) ||
        round_up(entry_start(lookup, op->width, lookup->entries), 2) != op->table_size)
        return false;
    for (const struct lookup_axis *axis = lookup->axes; axis < lookup->axes + 2; axis++)
        if (axis->column >= stage->columns || axis->cells > MOST_AXIS_CELLS || !isfinite(axis->offset) ||
            !isfinite(axis->scale))
            return false;
    for (uint32_t i = 0; i < lookup->entries; i++)
        if (!are_finite(column_op_table(stage, op) + entry_start(lookup, op->width, i) + LOOKUP_KEY_WORDS,
                        op->width))
            return false;
    bool any_free = false;
    for (uint32_t i = 0; i < lookup->slots; i++) {
        if (lookup_slots(lookup)[i] >= lookup->entries)
            return false;
        any_free |= !lookup_slots(lookup)[i];
    }
    return any_free;
}

static bool holds_arrays(const struct input_stage *stage, const struct column_op *op, size_t arrays)
{
    return op->table_size == round_up(arrays * op->width, 2) &&
           are_finite(column_op_table(stage, op), op->table_size);
}

static bool op_is_sound(const struct input_stage *stage, const struct column_op *op)
{
    if (op->column >= stage->columns || !isfinite(op->offset) || !isfinite(op->scale) ||
        !isfinite(op->limit) || !isfinite(op->gain) || !isfinite(op->shift))
        return false;
    switch (op->kind) {
    case COLUMN_OP_SCALE:
    case COLUMN_OP_MISSING:
    case COLUMN_OP_CLIP:
    case COLUMN_OP_LOG:
        return op->width == 1 && !op->table_size;
    case COLUMN_OP_ONE_HOT:
    case COLUMN_OP_CYCLE:
    case COLUMN_OP_WEEKDAY:
        return !op->table_size;
    case COLUMN_OP_BINS:
        return holds_arrays(stage, op, BIN_ARRAYS);
    case COLUMN_OP_FREQUENT:
        return holds_arrays(stage, op, 1);
    case COLUMN_OP_LOOKUP:
        return lookup_is_sound(stage, op);
    }
    return false;
}

bool snni_stage_is_sound(const struct input_stage *stage, size_t size)
{
    /* In 64 bits, so that no size of a table overflows after this. */
    const struct column_op *last = &stage->ops[stage->op_count - 1];
    const uint64_t table_bytes = ((uint64_t)last->table + last->table_size) * sizeof(float);
    if (stage->width > MAX_WIDTH || stage->op_count * sizeof *last + table_bytes != size)
        return false;
    size_t inputs = 0, words = 0;
    for (const struct column_op *op = stage->ops; op < stage->ops + stage->op_count; op++) {
        if (op->first != inputs || !op->width || op->width > stage->width - inputs || op->table != words ||
            op->table_size > stage_table_words(stage) - words || !op_is_sound(stage, op))
            return false;
        inputs += op->width;
        words += op->table_size;
    }
    return inputs == stage->width;
}

/* ---- Unpacking ---- */

/* Only keys that were chosen to collide come far from their first slot, and they would take for ever. */
static bool enter_entry(struct lookup *lookup, uint32_t width, uint32_t entry)
{
    enum { FARTHEST_SLOT = 1000 };
    const struct lookup_key key = *entry_key(lookup, width, entry);
    const uint32_t first = (uint32_t)((uint64_t)key_hash(key) * lookup->slots >> 32);
    const uint32_t slot = lookup_probe(lookup, width, key);
    ((uint32_t *)lookup_slots(lookup))[slot] = entry;
    return (slot + lookup->slots - first) % lookup->slots < FARTHEST_SLOT;
}

/* Into zeros. */
static bool unpack_lookup(struct byte_reader *reader, const struct column_op *op, struct lookup *lookup)
{
    if (op->table_size < LOOKUP_HEADER_WORDS || op->width > MAX_WIDTH)
        return false;
    snni_get_bytes(reader, lookup, sizeof *lookup);
    const uint64_t words = (uint64_t)lookup->entries * (LOOKUP_KEY_WORDS + op->width) + lookup->slots;
    if (lookup->versions != 1 || lookup->slots != 2 * (uint64_t)lookup->entries ||
        LOOKUP_HEADER_WORDS + words > op->table_size)
        return false;
    const float scale = snni_get_f32(reader);
    for (uint32_t entry = 0; entry < lookup->entries; entry++) {
        struct lookup_key *key = (struct lookup_key *)entry_key(lookup, op->width, entry);
        for (size_t i = 0; i < 2; i++)
            snni_get_bytes(reader, &key->cells[i], cell_bytes(&lookup->axes[i]));
        for (uint32_t i = 0; i < op->width; i++)
            embedding_of(lookup, op->width, entry)[i] = (float)(int8_t)snni_get_u8(reader) * scale;
        if (entry && !enter_entry(lookup, op->width, entry))
            return false;
    }
    return true;
}

bool snni_stage_unpack(const struct input_stage *packed, size_t size, struct column_op *ops)
{
    struct byte_reader reader = read_bytes(packed->ops + packed->op_count, size);
    struct input_stage stage = *packed;
    stage.ops = memcpy(memset(ops, 0, stage_bytes(packed)), packed->ops, packed->op_count * sizeof *ops);
    size_t words = 0;
    for (const struct column_op *op = ops; op < ops + stage.op_count; words += op++->table_size) {
        if (op->table != words || op->table_size % 2 || op->table_size > stage_table_words(packed) - words)
            return false;
        void *table = (void *)column_op_table(&stage, op);
        if (op->kind != COLUMN_OP_LOOKUP)
            snni_get_bytes(&reader, table, op->table_size * sizeof(float));
        else if (!unpack_lookup(&reader, op, table))
            return false;
    }
    return read_in_full(&reader) && snni_stage_is_sound(&stage, stage_bytes(&stage));
}
