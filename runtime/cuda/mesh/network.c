/* Cuts the blocks of a chain into the runs of elementwise operations that the mesh's kernel takes. */
#include "runtime/cuda/mesh/mesh.h"
#include "runtime/plan/gpu/chain.h"

static int sums_that_add(const struct chain *chain, uint16_t value)
{
    int count = 0;
    for (uint32_t at = 1; at <= chain->block_count; at++)
        count += chain->blocks[at].sum && chain->blocks[at].skip == value;
    return count;
}

static bool is_identity(const struct pointwise *pointwise)
{
    return pointwise->activation == SNN_IDENTITY && pointwise->dropout == 0;
}

/* A run has one activation and one sum, and only its result can be added elsewhere. */
static bool joins(const struct chain *chain, const struct run *run, const struct op *op)
{
    if (is_row_operation(op->kind) || sums_that_add(chain, run->out))
        return false;
    return op->kind == OP_ADD ? run->addend == NONE : is_identity(&run->pointwise);
}

static bool cut_block(const struct chain *chain, const struct chain_block *from,
                      struct mesh_block_plan *block)
{
    *block = (struct mesh_block_plan){
        .dense = from->first, .run_count = 1, .runs = {{from->first->pointwise, .out = from->first->out}}};
    for (const struct op *op = from->first + 1; op <= from->last; op++) {
        if (!joins(chain, &block->runs[block->run_count - 1], op) && block->run_count++ == 2)
            return false;
        struct run *run = &block->runs[block->run_count - 1];
        run->out = op->out;
        if (op == from->norm) {
            block->norm = op;
        } else if (op->kind == OP_POINTWISE) {
            run->pointwise = op->pointwise;
            run->sums_first = run->addend != NONE;
        } else if (op == from->sum && from->skip_block > 0 && sums_that_add(chain, from->skip) == 1) {
            run->addend = from->skip;
        } else {
            return false;
        }
    }
    return true;
}

bool snni_mesh_network(const struct plan *plan, struct mesh_network *network)
{
    struct chain chain;
    if (!snni_find_chain(&plan->train, CHAIN_POINTWISE | CHAIN_NORM | CHAIN_SUM | CHAIN_REPEATS, &chain) ||
        chain.block_count < 2 || chain.block_count > MESH_LAYERS)
        return false;
    const struct chain_block *inputs = chain.blocks, *output = &chain.blocks[chain.block_count];
    if (inputs->last != inputs->first || output->last != output->first)
        return false;
    network->count = (int)chain.block_count;
    for (int at = 0; at < network->count; at++)
        if (!cut_block(&chain, &chain.blocks[at + 1], &network->blocks[at]))
            return false;
    return true;
}
