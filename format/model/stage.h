/* An input stage as a block of memory: building one, and checking one from a file. */
#ifndef SNN_FORMAT_MODEL_STAGE_H
#define SNN_FORMAT_MODEL_STAGE_H

#include "format/base/int8.h"
#include "format/model/schema.h"

/* Adds an operation that writes the next inputs, with a copy of its table of `words`. Sets its `first`,
 * `table` and `table_size`. After a failure the schema is as it was. */
snn_status snni_stage_append(struct schema *schema, struct column_op op, const void *table, size_t words);

/* Whether operations of known kinds are safe to run, and fill `size` bytes with their tables. */
bool snni_stage_is_sound(const struct input_stage *stage, size_t size);

static inline bool stage_has(const struct input_stage *stage, enum column_op_kind kind)
{
    for (uint32_t i = 0; stage->ops && i < stage->op_count; i++)
        if (stage->ops[i].kind == kind)
            return true;
    return false;
}

/* ---- With embeddings in int8, as a file may have them: docs/dataset-format.md gives the bytes ---- */

/* The fewest that hold any of the axis's cells. */
static inline size_t cell_bytes(const struct lookup_axis *axis)
{
    const uint32_t last = FIRST_CELL + axis->cells;
    return 1U + (last >> 8 > 0) + (last >> 16 > 0) + (last >> 24 > 0);
}

static inline float *embedding_of(const struct lookup *lookup, uint32_t width, uint32_t entry)
{
    return (float *)lookup + entry_start(lookup, width, entry) + LOOKUP_KEY_WORDS;
}

/* All the numbers of a lookup share a scale, as each has a deviation of about 1. */
static inline float embeddings_scale(const struct lookup *lookup, uint32_t width)
{
    float scale = 0;
    for (uint32_t entry = 0; entry < lookup->entries; entry++)
        scale = fmaxf(scale, int8_scale(embedding_of(lookup, width, entry), width));
    return scale;
}

/* Whether it has embeddings, and as many slots for them as unpacking makes. */
static inline bool stage_can_be_packed(const struct input_stage *stage)
{
    for (const struct column_op *op = stage->ops; op && op < stage->ops + stage->op_count; op++)
        if (op->kind == COLUMN_OP_LOOKUP &&
            lookup_of(stage, op)->slots != 2 * (uint64_t)lookup_of(stage, op)->entries)
            return false;
    return stage_has(stage, COLUMN_OP_LOOKUP);
}

/* Writes the stage_bytes() of a stage whose operations are followed by `size` bytes of packed tables. Returns
 * whether it is sound. */
bool snni_stage_unpack(const struct input_stage *packed, size_t size, struct column_op *ops);

#endif
