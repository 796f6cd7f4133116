/* Compares each rank with rank 0. Ranks that differ would train nonsense, or wait for each other for ever. */

#include "format/base/bytes.h"
#include "runtime/train/ranks/parallel.h"

snn_status snni_parallel_check_members(struct comm *comm, uint32_t count)
{
    uint32_t first = count;
    TRY(snni_comm_take_root(comm, &first, sizeof first));
    return snni_comm_agree(
        comm, count == first ? SNN_OK : snni_fail(SNN_ERROR_MISMATCH, "its --members is not that of rank 0"));
}

struct run_facts {
    struct run_state state;
    struct recipe recipe;
};

static snn_status compare_runs(const struct run_facts *own, const struct run_facts *first)
{
    const char *setting = snni_recipe_difference(&own->recipe, &first->recipe);
    if (own->state.data_checksum != first->state.data_checksum)
        return snni_fail(SNN_ERROR_MISMATCH, "its data is not that of rank 0; each rank needs all the rows");
    if (own->state.valid_checksum != first->state.valid_checksum)
        return snni_fail(SNN_ERROR_MISMATCH, "its validation data is not that of rank 0");
    if (setting)
        return snni_fail(SNN_ERROR_MISMATCH, "its --%s is not that of rank 0", setting);
    if (own->state.step != first->state.step || own->state.stopped_early != first->state.stopped_early)
        return snni_fail(SNN_ERROR_MISMATCH, "its model has not had the training of rank 0's");
    return SNN_OK;
}

snn_status snni_parallel_check_run(struct comm *comm, const struct recipe *recipe,
                                   const struct run_state *state)
{
    const struct run_facts own = {*state, *recipe};
    struct run_facts first = own;
    TRY(snni_comm_take_root(comm, &first, sizeof first));
    return snni_comm_agree(comm, compare_runs(&own, &first));
}

struct engine_facts {
    uint32_t member_crc32;
    enum device_kind device;
    size_t slot_floats;
};

static uint32_t member_crc32(const struct member *member)
{
    const struct graph *graph = &member->graph;
    uint32_t crc =
        snni_crc32(0, member->tensors[TENSOR_WEIGHTS], snni_graph_parameters(graph) * sizeof(float));
    for (const struct node *node = graph->nodes; node < graph->nodes + graph->count; node++) {
        const uint32_t fields[] = {node->kind, node->activation, node->width, node->frozen};
        crc = snni_crc32(snni_crc32(crc, fields, sizeof fields), &node->constant, sizeof node->constant);
    }
    return crc;
}

static snn_status compare_engines(const struct engine_facts *own, const struct engine_facts *first)
{
    if (own->member_crc32 != first->member_crc32)
        return snni_fail(SNN_ERROR_MISMATCH, "its layers or weights are not those of rank 0");
    if (own->device != first->device)
        return snni_fail(SNN_ERROR_DEVICE,
                         "it is on %s, and rank 0 is not; --device chooses one kind for all",
                         own->device == DEVICE_CPU ? "the CPU" : "a GPU");
    if (own->slot_floats != first->slot_floats)
        return snni_fail(SNN_ERROR_MISMATCH,
                         "its plan is not that of rank 0; --strategy chooses one for all");
    return SNN_OK;
}

snn_status snni_parallel_check_engine(struct comm *comm, const struct member *member, const struct plan *plan)
{
    const struct engine_facts own = {member_crc32(member), plan->device.id.kind, plan->slot_floats};
    struct engine_facts first = own;
    TRY(snni_comm_take_root(comm, &first, sizeof first));
    return snni_comm_agree(comm, compare_engines(&own, &first));
}
