/* The parts of the resident strategy: its two kernels' planners, and its launcher. */
#ifndef SNN_RUNTIME_CUDA_RESIDENT_RESIDENT_H
#define SNN_RUNTIME_CUDA_RESIDENT_RESIDENT_H

#include "kernels/cuda/resident/launches.h"
#include "runtime/cuda/staged/staged.h"

enum { MAX_OWNED_LAYERS = 16, MAX_RESIDENT_BLOCKS = 256 };

enum resident_scratch {
    MAIL = GPU_OWN_SCRATCH, /* what the blocks send; zeroed before each launch */
    OWNED_TILES,            /* one for each owner */
    FAULT,                  /* a quad that a wait sets when it gives up */
    CYCLE_COUNTERS,         /* [block][COUNTERS] */
};

static inline bool clips(const struct plan *plan)
{
    return plan->request.clip_norm > 0;
}

/* The tiles that a layer's weights are cut into, one for each owner. */
struct cut {
    uint16_t inputs, units;
};

struct resident_plan {
    bool clustered; /* else it is a dataflow, with what follows */
    uint32_t spread, worker_rows;
    double away_us; /* from the first layer sending its output until its gradient is sent */
    struct cut cuts[MAX_OWNED_LAYERS + 1]; /* by layer */
};

static inline struct resident_plan *state_of(const struct plan *plan)
{
    return STATE_OF(plan, struct resident_plan);
}

/* A thread keeps to one column of quads, and one column may be the biases. */
enum { WIDEST_DELIVERY = 4 * BLOCK_THREADS, WIDEST_CUT = WIDEST_DELIVERY - GRAIN };

/* With s spread layers of n, a training program is
 *
 *     gather | dense 1 .. s | the workers' operations | back s .. 2 | gradient 1 .. n
 */
static inline const struct op *gradient_op(const struct plan *plan, uint32_t layer)
{
    const uint32_t updates = clips(plan) ? plan->layer_count : 0; /* that follow as operations of their own */
    return &plan->train.ops[plan->train.op_count - updates - plan->layer_count + layer - 1];
}

static inline const struct op *back_op(const struct plan *plan, uint32_t layer)
{
    return gradient_op(plan, 1) - (layer - 1);
}

static inline struct stage worker_stage(const struct plan *plan)
{
    const uint32_t spread = state_of(plan)->spread,
                   end = (uint32_t)(back_op(plan, spread ? spread : 1) - plan->train.ops);
    return (struct stage){.first_op = (uint16_t)(spread + 1),
                          .op_count = (uint16_t)(end - spread - 1),
                          .kernel = KERNEL_run_4_rows,
                          .tile_rows = state_of(plan)->worker_rows};
}

static inline int owners_along_inputs(const struct plan *plan, uint32_t layer)
{
    return (int)divide_up(plan->layers[layer].pitch, state_of(plan)->cuts[layer].inputs);
}

static inline int owners_along_units(const struct plan *plan, uint32_t layer)
{
    return (int)divide_up((size_t)padded(plan->layers[layer].fan_out), state_of(plan)->cuts[layer].units);
}

static inline int owners_of(const struct plan *plan, uint32_t layer)
{
    return owners_along_inputs(plan, layer) * owners_along_units(plan, layer);
}

static inline int worker_count(const struct plan *plan)
{
    return padded(plan->train.rows) / (int)state_of(plan)->worker_rows;
}

/* The warps of an owner take a job each at a time. */
static inline double rounds_of(int jobs)
{
    return (double)divide_up((size_t)jobs, WARPS);
}

/* What an owner of a spread layer takes in from the layer before. */
static inline double input_floats(const struct plan *plan, uint32_t layer)
{
    return (double)padded(plan->train.rows) * state_of(plan)->cuts[layer].inputs *
           owners_along_inputs(plan, layer - 1);
}

/* Whether the workers have only an output layer, with a thread for each quad of its inputs. */
static inline bool is_head(const struct plan *plan, const struct rows_launch *workers)
{
    return state_of(plan)->spread > 0 && workers->op_count == 2 && workers->ops[0].kind == ROW_DENSE_LOSS &&
           workers->ops[1].kind == ROW_DENSE_BACK &&
           workers->ops[0].in_pitch * workers->rows <= WARPS * HEAD_SEGMENT;
}

/* dataflow_launch.c. Lays out the shared memory and the matmuls of a tile that has its size, and returns
 * the bytes. */
size_t snni_shape_owned_tile(const struct plan *plan, uint32_t layer, struct owned_tile *tile);
struct local_matmul snni_update_matmul(const struct plan *plan, int units, int inputs, bool has_biases);

/* Gives each value its place in the mail, and sizes the scratch buffers. */
void snni_dataflow_lay_out(struct plan *plan);
void snni_dataflow_launch(const struct site *site, struct launch *launch, struct owned_tile *tiles);

/* dataflow_cuts.c. Chooses the cuts, given the workers' launch, and returns the estimate for a step. Infinite
 * if the weights do not fit the blocks that are left. */
double snni_choose_cuts(struct plan *plan, const struct launch *workers);

/* cluster.c. Whether the network falls into a size class that the GPU can run. */
bool snni_cluster_suits(const struct plan *plan);

uint32_t snni_cluster_inputs(const struct plan *plan); /* the most of its class */

/* Lists the stages after the gather, and returns the estimate for a step. */
double snni_cluster_stages(struct plan *plan);
void snni_cluster_launch(const struct site *site, struct launch *launch);

/* resident.c. The launch, for no steps yet, and what it needs in OWNED_TILES. */
void snni_resident_launch(const struct site *site, struct launch *launch, struct owned_tile *tiles);

/* The microseconds of the stages, from the cycle counters of a launch and the time of its step. */
void snni_resident_stage_times(const struct plan *plan, const uint32_t *counters, double step,
                               double *stages);

/* source.c */
void snni_resident_source(const struct plan *plan, struct byte_writer *source, enum cuda_kernel *kernels);

/* launcher.c */
struct resident_launcher {
    struct launch launch;
    uint32_t fault[4], counters[MAX_RESIDENT_BLOCKS * COUNTERS];
};

snn_status snni_prepare_resident(struct cuda_backend *cuda);
snn_status snni_train_resident(struct cuda_backend *cuda, const struct chunk *chunk);
snn_status snni_profile_resident(struct cuda_backend *cuda, const struct chunk *chunk, double *microseconds);

#endif
