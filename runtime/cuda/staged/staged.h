/* The parts of the staged strategy, on which the others build for what they have no kernels of their own for.
 */
#ifndef SNN_RUNTIME_CUDA_STAGED_STAGED_H
#define SNN_RUNTIME_CUDA_STAGED_STAGED_H

#include "runtime/cuda/common/strategy.h"

enum {
    STAGED_SQUARE_SUMS = GPU_OWN_SCRATCH, /* of a gradient that is to be clipped */
};

/* Cuts a program that is laid out into its cheapest stages. Returns their estimate. */
double snni_stage_program(const struct plan *plan, struct program *program);

/* The cheapest single launch for some operations. Returns its estimate, which is infinite if there
 * is none. */
double snni_best_stage(const struct site *site, uint32_t first, uint32_t count, struct stage *stage);

void snni_describe_launch(const struct plan *plan, const struct stage *stage, char *text, size_t size);

/* Whether the program's tiled matmuls take one TF32 pass. That has as many bits as either kind of half, and
 * the range of fp32, so it stands in for both. Inference beside training, for validation, stays in fp32. */
bool snni_staged_rounds(const struct plan *plan, const struct program *program);

/* Whether each block takes a few rows through the stage. snni_rows_launch() picks the kernel for so many. */
static inline bool takes_rows(const struct stage *stage)
{
    return stage->kernel == KERNEL_run_4_rows;
}

/* A launch that begins before the last has ended is dealt to whichever multiprocessors are idle then, as many
 * blocks to each as fit, and the others get none. Returns the shared memory that its blocks must ask for, if
 * they need `bytes`, so that at most `most` fit. Models that train together are meant to share. */
static inline size_t uncrowded_bytes(const struct site *site, size_t bytes, size_t most)
{
    const struct gpu_device *gpu = &site->plan->device.gpu;
    const bool begins_early = gpu->cluster_blocks != 0; /* early launches came with clusters, in Hopper */
    return begins_early && is_training(site) && site->plan->request.models <= 1
               ? larger(bytes, gpu->shared_bytes / (most + 1))
               : bytes;
}

/* These take a stage's operations, kernel and tiles, and give false if those do not fit the device. The first
 * picks one of the others. */
bool snni_staged_launch(const struct site *site, const struct stage *stage, struct launch *launch);
bool snni_matmul_launch(const struct site *site, const struct stage *stage, struct launch *launch);
bool snni_update_launch(const struct site *site, const struct stage *stage, struct launch *launch);
bool snni_grid_launch(const struct site *site, const struct stage *stage, struct launch *launch);
bool snni_squares_launch(const struct site *site, struct launch *launch);
bool snni_rows_launch(const struct site *site, const struct stage *stage, struct launch *launch);

/* The same as the last, for blocks of another kernel. All operands are in shared memory, and that kernel
 * places the dense layers' biases itself. */
bool snni_embedded_rows(const struct site *site, const struct stage *stage, struct launch *launch);

enum parameters_ready snni_parameters_ready(const struct site *site, const struct stage *stage);
struct clipping_sums snni_clipping_sums(const struct site *site, const struct op *op);

/* The kernel for an operation on a hash grid. */
enum cuda_kernel snni_grid_kernel(enum op_kind kind);

/* For struct gpu_strategy: all other launches of inference have bands. */
void snni_shorten_look_up(const struct plan *plan, uint32_t rows, struct launch *launch);

/* Adds the stages around each grid's gradient. Returns their estimate, which is infinite if they do not fit.
 */
double snni_add_grid_chores(struct plan *plan);

/* In microseconds. */
struct row_costs {
    double dense, split, loss; /* around a dense layer; more if warps split its K, or it takes the loss */
    double round, step;        /* for each of a warp's thin tiles, and each 16 of K in it */
    double pass;               /* over the rows, of any other operation */
};

/* What one block takes for its operations, once it has their data. */
double snni_row_ops_us(const struct rows_launch *list, const struct row_costs *costs);

/* source.c. The second writes the template arguments of run_row_ops(). */
void snni_staged_source(const struct plan *plan, struct byte_writer *source, enum cuda_kernel *kernels);
void snni_put_row_ops(struct byte_writer *source, const struct rows_launch *list);

#endif
