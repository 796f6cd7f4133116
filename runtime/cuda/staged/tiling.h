/* Cuts a matmul into tiles and slices, and estimates what a block takes for one. */
#ifndef SNN_RUNTIME_CUDA_STAGED_TILING_H
#define SNN_RUNTIME_CUDA_STAGED_TILING_H

#include <limits.h>

#include "runtime/cuda/staged/staged.h"

enum { LARGE_AREA = 32 * 48 };  /* smaller tiles were measured to gain nothing from short slices */
enum { PAIRED_AREA = 16 * 32 }; /* larger ones, nothing from sharing a multiprocessor */

/* The kernels that cut a matrix into tiles, and how much of a tile one of their warps has. */
struct tiled_kernel {
    enum cuda_kernel kernel;
    bool updates;
    uint32_t rows, columns;
};

enum { TILED_KERNELS = 6 };
extern const struct tiled_kernel snni_tiled_kernels[TILED_KERNELS];

/* NULL for any other kernel. */
const struct tiled_kernel *snni_tiled_kernel(enum cuda_kernel kernel);

/* A matmul with the launch that it is part of. */
struct tiling {
    const struct gpu_device *gpu;
    const struct tiled_kernel *warp;
    bool a_across, b_across, rounds, trains;
    struct matmul *matmul;
};

static inline struct tiling tiling_for(const struct site *site, enum cuda_kernel kernel)
{
    return (struct tiling){.gpu = &site->plan->device.gpu,
                           .warp = snni_tiled_kernel(kernel),
                           .rounds = snni_staged_rounds(site->plan, site->program),
                           .trains = is_training(site)};
}

static inline size_t area_of(const struct matmul *p)
{
    return (size_t)p->tile_n << p->tile_m_log2;
}

static inline bool is_large_in_training(const struct tiling *t)
{
    return t->trains && area_of(t->matmul) >= LARGE_AREA;
}

static inline size_t blocks_of(const struct matmul *p)
{
    return (size_t)p->tiles_n.value * divide_up((size_t)p->m, (size_t)1 << p->tile_m_log2) << p->splits_k;
}

/* Whether a block, which divides its number by multiplying, is sure to find its tile. */
static inline bool divides_exactly(const struct matmul *p)
{
    return blocks_of(p) * (size_t)p->tiles_n.value <= INT_MAX;
}

static inline void set_tiles(struct matmul *p, size_t tile_m, size_t tile_n)
{
    p->tile_m_log2 = log2_of(tile_m);
    p->tile_n_log2 = log2_of(tile_n);
    p->tile_n = (int)tile_n;
    p->tiles_n = divisor_of((int)divide_up((size_t)p->n, tile_n));
}

/* A warp's `side`, doubled until it has `size`. */
static inline size_t covering(size_t size, size_t side)
{
    return side << log2_of(divide_up(size, side));
}

/* Only the smallest kernels leave registers for a second block on a multiprocessor. */
static inline bool has_few_registers(const struct tiled_kernel *warp)
{
    return warp->rows * warp->columns == GRAIN * GRAIN;
}

/* Gives the matmul the stage's tiles, or smaller ones if it is smaller itself. False if they do not suit it.
 */
bool snni_cut_into_tiles(const struct tiling *t, const struct stage *stage);

/* The slices that are held at once; the partial sums then take their place. */
size_t snni_tile_bytes(const struct tiling *t);

/* For one of `blocks` blocks to load so many rows of K, and to multiply. */
double snni_tile_work_us(const struct tiling *t, size_t blocks, int rows);

/* What a block waits for meanwhile, if it moves each element of its tile `touches` times. */
double snni_tile_latency_us(const struct tiling *t, double touches);

static inline double tile_us(const struct tiling *t, size_t blocks, double touches)
{
    const struct matmul *p = t->matmul;
    return snni_tile_work_us(t, blocks, (1 << p->tile_m_log2) + p->tile_n) + snni_tile_latency_us(t, touches);
}

#endif
