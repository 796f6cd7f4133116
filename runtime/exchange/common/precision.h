/* Which models need more of their raw columns than a float holds. */
#ifndef SNN_RUNTIME_EXCHANGE_COMMON_PRECISION_H
#define SNN_RUNTIME_EXCHANGE_COMMON_PRECISION_H

#include "format/model/schema.h"

/* Floats skip whole numbers past 2^24, and past 1,000 deviations from 0 they round by up to 6e-5 of one. They
 * hold a timestamp to some minutes. Small whole numbers, such as years and days, are exact. */
static inline bool stage_needs_doubles(const struct input_stage *stage)
{
    bool needs = false;
    for (const struct column_op *op = stage->ops; op && op < stage->ops + stage->op_count; op++) {
        const bool far =
            column_is_far_from_zero(op) && (fabs(op->offset) > 0x1p24 || fabs(op->offset * op->scale) > 1000);
        const bool exact = op->whole && fabs(op->offset) < 1e5 && fabs(op->offset * op->scale) < 2e4;
        needs |= !exact && (far || op->kind == COLUMN_OP_CYCLE || op->kind == COLUMN_OP_WEEKDAY);
    }
    return needs;
}

#endif
