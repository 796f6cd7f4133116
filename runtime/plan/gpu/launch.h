/* Launches as plain data, and those that all strategies share. */
#ifndef SNN_RUNTIME_PLAN_GPU_LAUNCH_H
#define SNN_RUNTIME_PLAN_GPU_LAUNCH_H

#include "kernels/cuda/list.h"
#include "runtime/plan/gpu/layout.h"

/* Blocks that wait for each other must all be running. Those that follow are apart too, but may begin
 * during the last launch, since they call follow_last_launch(). */
enum launch_mode { BLOCKS_APART, BLOCKS_FOLLOW, BLOCKS_COOPERATE, BLOCKS_CLUSTER, CLUSTERS_COOPERATE };

struct launch {
    enum cuda_kernel kernel;
    uint32_t blocks, threads, shared_bytes;
    enum launch_mode mode;
    /* Each `band_blocks` blocks take the next `band_rows` rows, so a short batch needs fewer; or 0. */
    uint32_t band_rows, band_blocks;
    uint32_t cluster_blocks;                    /* in any mode; in a cluster mode, 0 is the whole grid */
    bool large_tiles;                           /* of which one keeps a multiprocessor busy */
    double microseconds;                        /* the estimate */
    _Alignas(16) unsigned char arguments[4096]; /* as many bytes as a kernel may take */
};

#define ARGUMENTS_OF(launch, type) BYTES_AS((launch)->arguments, type)

/* Of a step's first launch, if that reads early what was written for the whole window. */
static inline enum launch_mode opening_mode(const struct site *site)
{
    return site->step > 0 ? BLOCKS_FOLLOW : BLOCKS_APART;
}

/* Whether a window's launches are recorded as a graph. Otherwise each step is a window of its own. */
static inline bool is_replayed(const struct request *request)
{
    return request->settings.replay && !request->settings.round_trip && !is_shared(request) &&
           !request->manual;
}

/* Sets all of a launch but its arguments, for blocks of BLOCK_THREADS. */
static inline void set_grid(struct launch *launch, enum cuda_kernel kernel, enum launch_mode mode,
                            size_t blocks, size_t shared_bytes)
{
    launch->kernel = kernel;
    launch->mode = mode;
    launch->blocks = (uint32_t)blocks;
    launch->threads = BLOCK_THREADS;
    launch->shared_bytes = (uint32_t)smaller(shared_bytes, UINT32_MAX);
    launch->band_rows = launch->band_blocks = launch->cluster_blocks = 0;
    launch->large_tiles = false;
}

/* Gives a stage the geometry of its launch, for `snnrun plan` to show. */
static inline struct stage with_grid(struct stage stage, const struct launch *launch)
{
    stage.blocks = launch->blocks;
    stage.threads = launch->threads;
    stage.shared_bytes = launch->shared_bytes;
    return stage;
}

static inline struct stored_layer stored_layer(const struct layer *layer)
{
    return (struct stored_layer){(int)layer->weights, (int)layer->biases, (int)layer->pitch, layer->biased};
}

/* The two ends of a window of `steps` steps, which start at `first` in the step schedule. */
void snni_gather_launch(const struct site *site, const struct examples *examples, uint32_t first,
                        uint32_t steps, struct launch *launch);
void snni_tally_launch(const struct site *site, uint32_t first, uint32_t steps, struct launch *launch);

/* What those two add to a step. */
double snni_window_us(const struct plan *plan, const struct program *program);

/* The two ends of a prediction. */
void snni_encode_launch(const struct site *site, const struct prediction *prediction, struct launch *launch);
void snni_answer_launch(const struct site *site, const struct prediction *prediction, struct launch *launch);

#endif
