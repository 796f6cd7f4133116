/* Runs each window of a mesh plan as one launch. Models of one shape that train together share it. */
#include <math.h>

#include "runtime/cuda/common/backend.h"
#include "runtime/cuda/mesh/mesh.h"

static void write_model(struct cuda_backend *cuda, void *model)
{
    const struct site site = site_of(cuda, &cuda->plan->train);
    struct mesh_network network;
    snni_mesh_network(cuda->plan, &network);
    snni_mesh_model(&site, &network, mesh_of(cuda->plan)->shape, model);
}

snn_status snni_prepare_mesh(struct cuda_backend *cuda)
{
    TRY(snni_cuda_fill(cuda, MODEL, write_model));
    return snni_gpu_load(&cuda->gpu, mesh_kernel(cuda->plan));
}

/* Replicas wait for each other, so they must all be running. */
static void begin_launch(const struct cuda_backend *cuda, struct launch *launch)
{
    const struct site site = site_of(cuda, &cuda->plan->train);
    const struct mesh_shape shape = mesh_of(cuda->plan)->shape;
    const struct mesh_launcher *launcher = cuda->launcher;
    set_grid(launch, mesh_kernel(cuda->plan), shape.replicas > 1 ? CLUSTERS_COOPERATE : BLOCKS_CLUSTER, 0, 0);
    launch->threads = (uint32_t)(WARP * shape.warps);
    launch->cluster_blocks = (uint32_t)shape.ranks;
    *ARGUMENTS_OF(launch, struct mesh_launch) = (struct mesh_launch){
        .grid = grid_of(shape, launcher->counts_cycles ? site_scratch(&site, CYCLES, 0) : NULL)};
}

static snn_status add_model(struct cuda_backend *cuda, uint32_t steps, struct launch *launch)
{
    const struct site site = site_of(cuda, &cuda->plan->train);
    struct mesh_launch *arguments = ARGUMENTS_OF(launch, struct mesh_launch);
    const uint32_t index = launch->blocks / (uint32_t)arguments->grid.model_blocks;
    arguments->models[index] = site_scratch(&site, MODEL, 0);
    arguments->steps[index] = (int)steps;
    launch->blocks += (uint32_t)arguments->grid.model_blocks;
    launch->shared_bytes = (uint32_t)larger(launch->shared_bytes, mesh_of(cuda->plan)->shared_bytes);
    return snni_cuda_clear(cuda, MAILBOXES);
}

static snn_status check_for_stall(struct cuda_backend *cuda)
{
    struct mesh_launcher *launcher = cuda->launcher;
    return snni_cuda_check_for_stall(cuda, FAULT, launcher->fault);
}

/* ---- One model ---- */

static snn_status queue_steps(struct cuda_backend *cuda, uint32_t steps)
{
    struct launch launch;
    begin_launch(cuda, &launch);
    TRY(add_model(cuda, steps, &launch));
    return snni_cuda_launch_training(cuda, WHOLE_STEPS, &launch);
}

snn_status snni_train_mesh(struct cuda_backend *cuda, const struct chunk *chunk)
{
    TRY(snni_cuda_train_windows(cuda, chunk, queue_steps));
    return check_for_stall(cuda);
}

/* The kernel counts its own cycles. */
snn_status snni_profile_mesh(struct cuda_backend *cuda, const struct chunk *chunk, double *microseconds)
{
    struct mesh_launcher *launcher = cuda->launcher;
    struct chunk window = *chunk;
    window.count = smaller(chunk->count, cuda->plan->gpu.window);
    TRY(snni_train_mesh(cuda, &window));

    double whole = 0;
    launcher->counts_cycles = true;
    const snn_status status = snni_cuda_time_windows(cuda, (uint32_t)window.count, queue_steps, &whole);
    launcher->counts_cycles = false;
    TRY(status);
    TRY(snni_cuda_fetch(cuda, CYCLES, launcher->cycles));
    TRY(snni_cuda_time_windows(cuda, (uint32_t)window.count, NULL, &microseconds[0]));
    snni_mesh_stage_times(cuda->plan, launcher->cycles, fmax(whole - microseconds[0], 0), microseconds);
    return check_for_stall(cuda);
}

/* ---- Several. They queue all their work on the stream of the first. ---- */

struct group {
    size_t count;
    const struct chunk *chunks[MESH_MODELS];
};

static struct cuda_backend *member(const struct group *group, size_t index)
{
    return cuda_of(group->chunks[index]->backend);
}

static uint32_t steps_from(const struct chunk *chunk, uint32_t first, uint32_t window)
{
    return chunk->count > first ? (uint32_t)smaller(chunk->count - first, window) : 0;
}

static snn_status queue_group_window(const struct group *group, uint32_t first, uint32_t window)
{
    struct launch launch;
    begin_launch(member(group, 0), &launch);
    for (size_t i = 0; i < group->count; i++) {
        const uint32_t steps = steps_from(group->chunks[i], first, window);
        if (steps) {
            TRY(snni_cuda_gather(member(group, i), SOURCE_TRAIN, first, steps));
            TRY(add_model(member(group, i), steps, &launch));
        }
    }
    TRY(snni_gpu_launch(&member(group, 0)->gpu, &launch));
    for (size_t i = 0; i < group->count; i++) {
        const uint32_t steps = steps_from(group->chunks[i], first, window);
        if (steps)
            TRY(snni_cuda_tally(member(group, i), &member(group, i)->plan->train, first, steps));
    }
    return SNN_OK;
}

static snn_status run_group(const struct group *group)
{
    size_t longest = 0, window = SIZE_MAX;
    for (size_t i = 0; i < group->count; i++) {
        have_steps(group->chunks[i], group->chunks[i]->count);
        TRY(snni_cuda_begin_chunk(member(group, i), group->chunks[i]));
        longest = larger(longest, group->chunks[i]->count);
        window = smaller(window, member(group, i)->plan->gpu.window);
    }
    for (size_t first = 0; first < longest; first += window)
        TRY(queue_group_window(group, (uint32_t)first, (uint32_t)window));
    for (size_t i = 0; i < group->count; i++) {
        TRY(snni_cuda_end_chunk(member(group, i), group->chunks[i]));
        TRY(check_for_stall(member(group, i)));
    }
    return SNN_OK;
}

static snn_status train_group(const struct group *group)
{
    struct gpu *first = &member(group, 0)->gpu;
    CUstream own[MESH_MODELS];
    for (size_t i = 0; i < group->count; i++) {
        own[i] = member(group, i)->gpu.stream;
        member(group, i)->gpu.stream = first->stream;
    }
    const snn_status status = run_group(group);
    if (status != SNN_OK)
        first->driver->StreamSynchronize(first->stream); /* what is queued uses the members' memory */
    for (size_t i = 0; i < group->count; i++)
        member(group, i)->gpu.stream = own[i];
    return status;
}

static bool has_mesh_steps(const struct chunk *chunk)
{
    return strategy_of(cuda_of(chunk->backend)->plan) == &snni_mesh_strategy && chunk->count > 0;
}

static bool share_a_launch(const struct chunk *a, const struct chunk *b)
{
    if (!has_mesh_steps(a) || !has_mesh_steps(b))
        return false;
    const struct mesh_shape *one = &mesh_of(cuda_of(a->backend)->plan)->shape,
                            *other = &mesh_of(cuda_of(b->backend)->plan)->shape;
    return one->ranks == other->ranks && one->replicas == other->replicas && one->warps == other->warps;
}

/* Trains all chunks that have the same launch as the first. */
static snn_status train_alike(const struct chunk *chunks, const struct chunk *end)
{
    const struct plan *plan = cuda_of(chunks->backend)->plan;
    const size_t most = smaller(snni_meshes_at_once(&plan->device.gpu, mesh_of(plan)->shape), MESH_MODELS);
    struct group group = {0};
    for (const struct chunk *chunk = chunks; chunk < end; chunk++) {
        if (share_a_launch(chunk, chunks))
            group.chunks[group.count++] = chunk;
        if (group.count && (group.count == most || chunk + 1 == end)) {
            TRY(train_group(&group));
            group.count = 0;
        }
    }
    return SNN_OK;
}

snn_status snni_train_meshes(const struct chunk *chunks, size_t count)
{
    for (const struct chunk *chunk = chunks; chunk < chunks + count; chunk++) {
        const struct chunk *first = chunks;
        while (first < chunk && !share_a_launch(first, chunk))
            first++;
        if (has_mesh_steps(chunk) && first == chunk)
            TRY(train_alike(chunk, chunks + count));
    }
    return SNN_OK;
}
