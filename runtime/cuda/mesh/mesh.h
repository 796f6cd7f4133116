/* What the parts of the mesh strategy share. */
#ifndef SNN_RUNTIME_CUDA_MESH_MESH_H
#define SNN_RUNTIME_CUDA_MESH_MESH_H

#include "kernels/cuda/mesh/launches.h"
#include "runtime/cuda/common/strategy.h"

enum { MODEL = GPU_OWN_SCRATCH, MAILBOXES, SPILLED_STATE, FAULT, CYCLES };

/* Each lane of an owner's warp sums some replicas, and two lanes read 32 bytes together. */
enum { MOST_REPLICAS = POLLED_QUADS * WARP / 2 };

/* How one model is spread over blocks. The last two only trade memory for time, and change no result. */
struct mesh_shape {
    int ranks, replicas, warps;
    int row_tiles, passes;
    bool splits_k;
    bool fetches_early, spills_state;
};

struct mesh_plan {
    struct mesh_shape shape;
    uint32_t shared_bytes;
};

static inline struct mesh_plan *mesh_of(const struct plan *plan)
{
    return STATE_OF(plan, struct mesh_plan);
}

static inline enum cuda_kernel mesh_kernel(const struct plan *plan)
{
    return mesh_of(plan)->shape.warps == 8 ? KERNEL_train_mesh_8 : KERNEL_train_mesh_16;
}

static inline struct mesh_grid grid_of(struct mesh_shape shape, uint32_t *cycles)
{
    return (struct mesh_grid){shape.ranks, shape.ranks * shape.replicas, cycles};
}

/* One run of elementwise operations, by its values in the program. */
struct run {
    struct pointwise pointwise;
    bool sums_first;
    uint16_t addend, out;
};

/* A dense layer and what follows it, as the kernel takes it: a run, perhaps a norm, and perhaps another run.
 */
struct mesh_block_plan {
    const struct op *dense, *norm;
    int run_count;
    struct run runs[2];
};

struct mesh_network {
    int count;
    struct mesh_block_plan blocks[MESH_LAYERS];
};

/* network.c. False if the training program is not such a network. */
bool snni_mesh_network(const struct plan *plan, struct mesh_network *network);

/* layout.c. Describes a model to the kernel, and returns the bytes of shared memory that a block needs. */
size_t snni_mesh_model(const struct site *site, const struct mesh_network *network, struct mesh_shape shape,
                       struct mesh_model *model);

/* jobs.c. Lists the jobs of a layer's matmuls, once its buffers have their places. Past MESH_JOBS it only
 * counts. */
int snni_mesh_splits(struct mesh_shape shape, int n, int k);
void snni_mesh_list_jobs(struct mesh_model *model, struct mesh_layer *layer, int ranks);

/* The floats before the jobs, in shared memory. */
static inline size_t jobs_start(const struct mesh_model *model)
{
    return (size_t)((const float *)&model->layers[model->header.layer_count] - (const float *)model);
}

static inline int tiles_of(int width)
{
    return padded((size_t)width) / GRAIN;
}

/* The tiles of a layer's inputs that a block holds. */
static inline int input_tiles(const struct mesh_model *model, const struct mesh_layer *layer)
{
    return tiles_of(layer == model->layers ? layer->slot_pitch : layer[-1].slice);
}

/* cost.c */
double snni_mesh_step_us(const struct mesh_model *model, int ranks, bool specialized);

/* mesh.c. How many models of this shape a GPU trains at once. */
size_t snni_meshes_at_once(const struct gpu_device *gpu, struct mesh_shape shape);
void snni_mesh_stage_times(const struct plan *plan, const uint32_t *cycles, double step, double *stages);

/* source.c */
void snni_mesh_source(const struct plan *plan, struct byte_writer *source, enum cuda_kernel *kernels);

/* launcher.c */
struct mesh_launcher {
    uint32_t fault[4], cycles[MESH_PHASES];
    bool counts_cycles;
};

snn_status snni_prepare_mesh(struct cuda_backend *cuda);
snn_status snni_train_mesh(struct cuda_backend *cuda, const struct chunk *chunk);
snn_status snni_train_meshes(const struct chunk *chunks, size_t count);
snn_status snni_profile_mesh(struct cuda_backend *cuda, const struct chunk *chunk, double *microseconds);

extern const struct gpu_strategy snni_mesh_strategy;

#endif
