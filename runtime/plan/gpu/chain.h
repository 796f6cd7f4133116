/* Recognises a fused program as a chain, for the strategies that take nothing else:
 *
 *     input stage | block 1 | ... | block n | loss | link
 *
 * A block is a dense layer, and the operations up to the next one. Each takes the result of the one before.
 */
#ifndef SNN_RUNTIME_PLAN_GPU_CHAIN_H
#define SNN_RUNTIME_PLAN_GPU_CHAIN_H

#include "runtime/plan/gpu/layout.h"

/* What a chain may have beyond dense layers with an activation and dropout in their epilogues. */
enum chain_feature {
    CHAIN_POINTWISE = 1, /* an activation or dropout that is an operation of its own */
    CHAIN_NORM = 2,
    CHAIN_SUM = 4,
    CHAIN_REPEATS = 8, /* two operations of one kind in a block */
    CHAIN_GRID = 16,   /* a hash grid in the input stage */
};

/* The operations from `first` to `last` lie in the program in the order that they run, so `norm < sum` says
 * that the norm comes before the sum. */
struct chain_block {
    const struct op *first; /* the dense layer, with its epilogue; in the input stage, the gather */
    const struct op *last;  /* whose `out` is the block's */
    const struct op *pointwise, *norm, *sum; /* the last of each kind; NULL for none */
    uint16_t skip;                           /* the earlier value that the sum adds */
    uint16_t skip_block;                     /* the block that writes it, not always as its last */
};

struct chain {
    unsigned features;
    uint32_t block_count;
    struct chain_block blocks[MAX_NODES]; /* the input stage, then 1 to block_count */
    const struct op *loss;                /* NULL where inference only answers */
    const struct op *link;                /* a softmax or a sigmoid of its own that ends inference; or NULL */
};

/* False unless the program is a chain of at least one block, with no features but those `allowed`. */
bool snni_find_chain(const struct program *program, unsigned allowed, struct chain *chain);

/* The training program of two blocks without features, the second of which has no activation. */
enum { GATHER, HIDDEN, OUTPUT, LOSS, BACK, HIDDEN_GRADIENT, OUTPUT_GRADIENT };
bool snni_has_one_hidden_layer(const struct plan *plan);

#endif
