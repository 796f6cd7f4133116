/* Which models need more of their raw columns than a float holds. */
#ifndef SNN_RUNTIME_EXCHANGE_COMMON_PRECISION_H
#define SNN_RUNTIME_EXCHANGE_COMMON_PRECISION_H

#include "format/model/schema.h"

/* Floats skip whole numbers past 2^24, and past 1,000 deviations from 0 they round by up to 6e-5 of one.
 * Years lie that far out too, but are whole, which the schema does not record. */
static inline bool stage_needs_doubles(const struct input_stage *stage)
{
    bool needs = false;
    for (const struct column_op *op = stage->ops; op && op < stage->ops + stage->op_count; op++) {
        const bool years = op->offset > 1800 && op->offset < 2200 && fabs(op->scale) < 10;
        needs |= column_is_far_from_zero(op) && !years &&
                 (fabs(op->offset) > 0x1p24 || fabs(op->offset * op->scale) > 1000);
    }
    return needs;
}

#endif
