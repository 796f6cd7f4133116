/* An input stage as a block of memory: building one, and checking one from a file. */
#ifndef SNN_FORMAT_MODEL_STAGE_H
#define SNN_FORMAT_MODEL_STAGE_H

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

#endif
