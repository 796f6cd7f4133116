/* The state of the CUDA back end. The functions here are called with the GPU entered. */
#ifndef SNN_RUNTIME_CUDA_COMMON_BACKEND_H
#define SNN_RUNTIME_CUDA_COMMON_BACKEND_H

#include "kernels/cuda/own_loop.h"
#include "runtime/cuda/common/compiler.h"
#include "runtime/cuda/common/gpu.h"
#include "runtime/cuda/common/strategy.h"

/* Device memory that grows when it has to. */
struct device_array {
    CUdeviceptr at;
    size_t bytes;
};

/* A set of examples on the device. */
struct bound_examples {
    struct examples host, device;
    struct device_array inputs, ops, scale, shift, targets, weights, subset;
    bool borrows; /* the inputs of SOURCE_TRAIN */
};

/* A graph of the launches of some steps. With three lengths, any chunk takes only a few replays. */
struct replay {
    CUgraphExec graph; /* NULL for one step that is launched stage by stage */
    uint32_t steps;
};

enum { REPLAYS = 3 };

/* Pinned host memory, which copies do not have to wait for. */
struct staging {
    struct step schedule[MAX_CHUNK_STEPS];
    struct row_score scores[MAX_CHUNK_STEPS];
    struct loss_scale loss_scale;
    float floats[]; /* a slot, a batch or a block of outputs */
};

/* For steps in the caller's streams. */
struct queue {
    CUdeviceptr block; /* that the batch points into */
    struct encoded_batch batch;
    CUevent done; /* follows the latest call */
    bool pending; /* the host has not waited for that */
};

/* The training kernels, compiled for one plan. */
struct specialized {
    struct compilation *compilation;
    CUmodule module;
    enum cuda_kernel kernels[SPECIALIZED_STAGES]; /* CUDA_KERNEL_COUNT where the general one stays */
    CUfunction functions[SPECIALIZED_STAGES];     /* NULL until they are ready */
};

struct cuda_backend {
    struct backend base;
    struct gpu gpu;
    const struct cuda_backend *first; /* of which this is a sibling, or NULL */
    const struct plan *plan;
    CUdeviceptr arena;
    void *launcher; /* the strategy's state, which is pinned too */
    struct staging *staging;
    struct launch *train_launches, *infer_launches; /* by stage, for the first step of a window */
    struct replay replays[REPLAYS]; /* longest first; all zeros where a window may have any length */
    struct bound_examples bound[SOURCES];
    struct queue queue;
    struct specialized specialized;
};

static const struct purpose FOR_DATA = {"the data", "Set a lower --memory"};

static inline struct cuda_backend *cuda_of(struct backend *backend)
{
    return (struct cuda_backend *)backend;
}

static inline struct site site_of(const struct cuda_backend *cuda, const struct program *program)
{
    return (struct site){cuda->plan, program, .arena = (uintptr_t)cuda->arena};
}

static inline CUdeviceptr address_of(const struct cuda_backend *cuda, const struct buffer *buffer)
{
    return cuda->arena + buffer->offset;
}

/* examples.c */
snn_status snni_cuda_bind(struct cuda_backend *cuda, enum source source, const struct examples *examples);
void snni_cuda_unbind(struct cuda_backend *cuda);

/* specialize.c. The first enters the GPU itself. The second takes the specialized kernel once there is one.
 */
const char *snni_cuda_specialize(struct backend *backend, enum specializing when);
snn_status snni_cuda_launch_training(struct cuda_backend *cuda, uint32_t stage, struct launch *launch);

/* ---- run.c */

/* These queue work on a whole scratch buffer. `to` is pinned, and valid after the next wait. */
snn_status snni_cuda_clear(struct cuda_backend *cuda, int scratch);
snn_status snni_cuda_fetch(struct cuda_backend *cuda, int scratch, void *to);

/* Fills a scratch buffer with what `write` puts into as many bytes on the host. */
snn_status snni_cuda_fill(struct cuda_backend *cuda, int scratch,
                          void (*write)(struct cuda_backend *, void *bytes));

/* Makes the launch of each stage of a program, and loads its kernel. */
snn_status snni_cuda_make_launches(struct cuda_backend *cuda, const struct program *program,
                                   struct launch **launches);

/* Queues some stages of the first step of a window, where each is a launch. */
snn_status snni_cuda_launch_stages(struct cuda_backend *cuda, uint32_t first, uint32_t end);

/* Queue the loss scale's way from the back end to the device, and from there to the staging memory. */
snn_status snni_cuda_send_loss_scale(struct cuda_backend *cuda);
snn_status snni_cuda_fetch_loss_scale(struct cuda_backend *cuda);

/* Queues the steps of a window, whose batches are gathered and whose scores will be tallied. */
typedef snn_status window_fn(struct cuda_backend *cuda, uint32_t steps);

/* Trains a chunk window by window, and waits for its losses. */
snn_status snni_cuda_train_windows(struct cuda_backend *cuda, const struct chunk *chunk, window_fn *queue);

/* Its parts, for a launcher that puts the windows of several models in one launch. Only the last waits. */
snn_status snni_cuda_begin_chunk(struct cuda_backend *cuda, const struct chunk *chunk);
snn_status snni_cuda_gather(struct cuda_backend *cuda, enum source source, uint32_t first, uint32_t steps);
snn_status snni_cuda_tally(struct cuda_backend *cuda, const struct program *program, uint32_t first,
                           uint32_t steps);
snn_status snni_cuda_end_chunk(struct cuda_backend *cuda, const struct chunk *chunk);

/* Fails if a block has given up a wait, and said so in the scratch buffer. `fault` is pinned. */
snn_status snni_cuda_check_for_stall(struct cuda_backend *cuda, int scratch, uint32_t *fault);

/* The time for each step of a window that repeats the first `steps` of the last chunk. Without `queue`, that
 * of the gather and the tally alone. */
snn_status snni_cuda_time_windows(struct cuda_backend *cuda, uint32_t steps, window_fn *queue,
                                  double *microseconds);

snn_status snni_cuda_infer(struct cuda_backend *cuda, float *outputs, struct score *score);

/* Queues all of inference after the gather, for at least the first `rows` rows of the batch. */
snn_status snni_cuda_infer_stages(struct cuda_backend *cuda, uint32_t rows);

/* Renews the strategy's copies of the weights for a program, if it has any. Training keeps its own current.
 */
snn_status snni_cuda_renew_weights(struct cuda_backend *cuda, const struct program *program);

#endif
