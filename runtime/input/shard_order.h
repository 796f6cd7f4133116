/* The order of an epoch whose rows do not fit in memory. It is cut into shards, and each is shuffled on its
 * own. The rows are cut into stripes, and a shard takes one block from each stripe, so that it resembles the
 * whole even if the file is sorted. Each stripe deals its blocks in an order of its own, from a start of its
 * own.
 *
 *     file    | stripe 0: 2 0 3 1 | stripe 1: 1 3 0 2 | stripe 2: 0 3 2 1 |     the shard that each block
 * goes to
 */
#ifndef SNN_RUNTIME_INPUT_SHARD_ORDER_H
#define SNN_RUNTIME_INPUT_SHARD_ORDER_H

#include "kernels/step.h"

struct shard_order {
    uint32_t rows;
    uint32_t shard_rows; /* whole batches; the last shard has what is left */
    uint32_t stripes;    /* from 1 to shard_rows */
};

/* A key of 0 deals the rows in their own order. */
struct shard_id {
    uint32_t key, index;
};

/* What a shard takes from a stripe: two runs of rows, as a block may wrap around the stripe's end. */
struct stripe_block {
    uint32_t at; /* in the shard */
    struct {
        uint32_t first, count;
    } runs[2];
};

uint32_t snni_shard_count(const struct shard_order *order);
uint32_t snni_rows_in_shard(const struct shard_order *order, uint32_t index);

struct stripe_block snni_stripe_block(const struct shard_order *order, struct shard_id shard,
                                      uint32_t stripe);

/* The shard that a step of the epoch falls in, and the same step on that shard alone. */
struct shard_id snni_shard_of(const struct shard_order *order, const struct step *step);
struct step snni_step_in_shard(const struct shard_order *order, struct step step);

#endif
