/* The state of the CUDA back end. The functions here are called with the GPU entered. */
#ifndef SNN_RUNTIME_CUDA_CUDA_BACKEND_H
#define SNN_RUNTIME_CUDA_CUDA_BACKEND_H

#include "runtime/backend.h"
#include "runtime/cuda/gpu.h"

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
    CUgraphExec graph;
    uint32_t steps;
};

enum { REPLAYS = 3 };

/* Pinned host memory, which copies do not have to wait for. */
struct staging {
    struct step schedule[MAX_CHUNK_STEPS];
    struct row_score scores[MAX_CHUNK_STEPS];
    struct loss_scale loss_scale;
    struct ensemble_member member;
    uint32_t fault, laps[MAX_RESIDENT_BLOCKS * LAPS];
    float floats[]; /* a slot, a batch or a block of outputs */
};

struct cuda_backend {
    struct backend base;
    struct gpu gpu;
    const struct cuda_backend *first; /* of which this is a sibling, or NULL */
    const struct plan *plan;
    CUdeviceptr arena;
    struct staging *staging;
    struct launch *train_launches, *infer_launches; /* by stage, for the first step of a window */
    struct launch resident;                         /* instead of train_launches */
    bool idle;                      /* it is launched for no steps, to time what surrounds them */
    struct replay replays[REPLAYS]; /* longest first; none if the plan does not replay */
    struct bound_examples bound[SOURCES];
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

/* cuda_backend.c: as snni_cuda_open(), but in the caller's context unless that is NULL. */
snn_status snni_cuda_open_in(CUcontext context, const snn_settings *settings, struct backend **backend);

/* cuda_backend.c: fills GPU_ASSIGNMENTS. When it returns, `assignments` may be freed. */
snn_status snni_cuda_upload_assignments(struct cuda_backend *cuda, const void *assignments);

/* examples.c */
snn_status snni_cuda_bind(struct cuda_backend *cuda, enum source source, const struct examples *examples);
void snni_cuda_unbind(struct cuda_backend *cuda);

/* run.c */
snn_status snni_cuda_prepare(struct cuda_backend *cuda);
snn_status snni_cuda_train(struct cuda_backend *cuda, const struct step *steps, size_t count, float *losses);
snn_status snni_cuda_infer(struct cuda_backend *cuda, float *outputs, struct score *score);

/* Queues all of inference after the gather, for at least the first `rows` rows of the batch. */
snn_status snni_cuda_infer_stages(struct cuda_backend *cuda, uint32_t rows);

/* Renews the packed weights of a program that has some. Training keeps its own up to date. */
snn_status snni_cuda_pack_weights(struct cuda_backend *cuda, const struct program *program);

/* Makes a graph of `steps` training steps that end after their first `stages` stages. */
snn_status snni_cuda_record(struct cuda_backend *cuda, uint32_t steps, uint32_t stages, CUgraphExec *graph);

/* Queues steps `first` to `first + steps` of the step schedule that is on the device, with `graph` for their
 * stages unless the plan is resident. */
snn_status snni_cuda_replay(struct cuda_backend *cuda, uint32_t first, uint32_t steps, CUgraphExec graph);

/* resident.c: the same for a plan whose window is one launch. */
snn_status snni_cuda_prepare_resident(struct cuda_backend *cuda);
snn_status snni_cuda_launch_resident(struct cuda_backend *cuda, uint32_t steps);
snn_status snni_cuda_check_resident(struct cuda_backend *cuda);

/* ensemble.c: for plans that have a team. Other chunks are passed over. */
snn_status snni_cuda_prepare_member(struct cuda_backend *cuda);
snn_status snni_cuda_train_members(const struct chunk *chunks, size_t count);
snn_status snni_cuda_profile_member(struct cuda_backend *cuda, const struct step *steps, size_t count,
                                    double *microseconds);

/* profile.c */
snn_status snni_cuda_profile(struct cuda_backend *cuda, const struct step *steps, size_t count,
                             double *microseconds);

#endif
