/* Finds the chain in the forward part of a program. */
#include "runtime/plan/gpu/chain.h"

#include "runtime/plan/passes.h"

static bool is_link(const struct op *op)
{
    return op->kind == OP_SOFTMAX || (op->kind == OP_POINTWISE && op->pointwise.activation == SNN_SIGMOID);
}

static void note(struct chain *chain, enum chain_feature feature, const struct op **place,
                 const struct op *op)
{
    chain->features |= feature | (*place ? CHAIN_REPEATS : 0);
    *place = op;
}

static uint16_t block_that_writes(const struct chain *chain, uint16_t value)
{
    const struct op *op = chain->blocks[0].first;
    uint16_t block = 0;
    while (!op_writes(op, value))
        block += (++op)->kind == OP_DENSE;
    return block;
}

/* Adds the operation to the chain. False if it cannot be part of one. */
static bool extend(struct chain *chain, const struct op *op)
{
    struct chain_block *block = &chain->blocks[chain->block_count];
    const uint16_t before = block->last->out;
    if (!op_reads(op, before))
        return false;
    if (op->kind == OP_DENSE) {
        *(block = &chain->blocks[++chain->block_count]) = (struct chain_block){.first = op};
    } else if (op->kind == OP_POINTWISE) {
        note(chain, CHAIN_POINTWISE, &block->pointwise, op);
    } else if (op->kind == OP_NORM || op->kind == OP_RMS_NORM) {
        note(chain, CHAIN_NORM, &block->norm, op);
    } else if (op->kind == OP_GRID && op == block->first + 1 && chain->block_count == 0) {
        chain->features |= CHAIN_GRID;
    } else if (op->kind == OP_ADD) {
        note(chain, CHAIN_SUM, &block->sum, op);
        block->skip = op->in == before ? op->other : op->in;
        block->skip_block = block_that_writes(chain, block->skip);
    } else {
        return false;
    }
    block->last = op;
    return true;
}

bool snni_find_chain(const struct program *program, unsigned allowed, struct chain *chain)
{
    const struct op *op = program->ops + 1, *end = program->ops + program->op_count;
    chain->features = chain->block_count = 0;
    chain->blocks[0] = (struct chain_block){.first = program->ops, .last = program->ops};
    while (op < end && !(op + 1 == end && is_link(op)) && extend(chain, op))
        op++;
    if (chain->block_count == 0 || chain->features & ~allowed)
        return false;

    const uint16_t outputs = op[-1].out;
    chain->loss = op < end && op->kind == OP_LOSS && op->in == outputs ? op++ : NULL;
    chain->link = op + 1 == end && is_link(op) && op->in == outputs ? op++ : NULL;
    const bool trains = chain->loss && chain->loss->out != NONE;
    return trains || op == end;
}

bool snni_has_one_hidden_layer(const struct plan *plan)
{
    struct chain chain;
    return snni_find_chain(&plan->train, 0, &chain) && chain.block_count == 2 &&
           is_linear(chain.blocks[2].first);
}
