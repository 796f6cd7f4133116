/* Tiles and slices of a matmul, for dense layers and for their gradients alike. */
#include "runtime/cuda/staged/tiling.h"

#include "runtime/plan/gpu/cost.h"

enum { LEAST_SLICE_K_LOG2 = 4, MOST_SLICE_K_LOG2 = 8, LEAST_SPLIT_K = 384 };

const struct tiled_kernel snni_tiled_kernels[TILED_KERNELS] = {
    {KERNEL_matmul_16x16, false, 16, 16}, {KERNEL_update_16x16, true, 16, 16},
    {KERNEL_matmul_32x32, false, 32, 32}, {KERNEL_update_32x32, true, 32, 32},
    {KERNEL_matmul_16x48, false, 16, 48}, {KERNEL_update_16x48, true, 16, 48}};

const struct tiled_kernel *snni_tiled_kernel(enum cuda_kernel kernel)
{
    for (size_t i = 0; i < TILED_KERNELS; i++)
        if (snni_tiled_kernels[i].kernel == kernel)
            return &snni_tiled_kernels[i];
    return NULL;
}

static size_t slice_floats(bool across, int count_log2, int slice_k_log2)
{
    return (((size_t)1 << (across ? count_log2 : slice_k_log2)) + SKEW)
           << (across ? slice_k_log2 : count_log2);
}

static size_t splits_of(const struct tiling *t)
{
    return (size_t)WARPS * t->warp->rows * t->warp->columns / area_of(t->matmul);
}

size_t snni_tile_bytes(const struct tiling *t)
{
    const struct matmul *p = t->matmul;
    const size_t slices = smaller(PIPELINE, divide_up((size_t)k_of_block(p), (size_t)1 << p->slice_k_log2));
    const size_t slice = slice_floats(t->a_across, p->tile_m_log2, p->slice_k_log2) +
                         slice_floats(t->b_across, p->tile_n_log2, p->slice_k_log2);
    const size_t partials = splits_of(t) * slice_floats(false, p->tile_m_log2, p->tile_n_log2);
    return larger(slices * slice, partials) * sizeof(float);
}

/* On an H200, split-K lost with a shorter K, with small tiles, and unless it made one wave on most of the
 * chip. */
static bool suits_split_k(const struct tiling *t)
{
    const size_t blocks = blocks_of(t->matmul), multiprocessors = t->gpu->multiprocessors;
    return t->matmul->k >= LEAST_SPLIT_K && area_of(t->matmul) > PAIRED_AREA && blocks <= multiprocessors &&
           2 * blocks > multiprocessors;
}

/* Slices of K are long enough to give each warp a few steps, and short enough that two blocks fit a
 * multiprocessor if they can. A large tile in training has the shortest, as a specialized kernel multiplies
 * one while more arrive. */
bool snni_cut_into_tiles(const struct tiling *t, const struct stage *stage)
{
    struct matmul *p = t->matmul;
    p->rounds = t->rounds;
    p->splits_k = stage->splits_k;
    set_tiles(p, covering(smaller(stage->tile_rows, (size_t)p->m), t->warp->rows),
              covering(smaller(stage->tile_units, (size_t)p->n), t->warp->columns));
    if ((p->splits_k && !suits_split_k(t)) || splits_of(t) == 0 || !divides_exactly(p))
        return false;
    const size_t shortest = larger(64, 16 * splits_of(t)),
                 all_in_flight = divide_up((size_t)k_of_block(p), PIPELINE - 1);
    const size_t wanted = is_large_in_training(t) ? shortest : larger(shortest, all_in_flight);
    p->slice_k_log2 =
        (int)smaller((size_t)log2_of(smaller(wanted, (size_t)k_of_block(p))), MOST_SLICE_K_LOG2);
    const size_t roomy =
        blocks_of(p) > t->gpu->multiprocessors ? t->gpu->shared_bytes / 2 - 1024 : t->gpu->shared_bytes;
    const int all_warps_work = LEAST_SLICE_K_LOG2 + log2_of(splits_of(t)); /* with slices this long */
    while (p->slice_k_log2 > LEAST_SLICE_K_LOG2 &&
           snni_tile_bytes(t) > (p->slice_k_log2 > all_warps_work ? roomy : t->gpu->shared_bytes))
        p->slice_k_log2--;
    return snni_tile_bytes(t) <= t->gpu->shared_bytes;
}

double snni_tile_work_us(const struct tiling *t, size_t blocks, int rows)
{
    const struct matmul *p = t->matmul;
    return intake_us(t->gpu, (double)rows * k_of_block(p), blocks) +
           multiply_us((double)k_of_block(p) * (double)area_of(p)) / (t->rounds ? 2.5 : 1);
}

double snni_tile_latency_us(const struct tiling *t, double touches)
{
    const struct matmul *p = t->matmul;
    return (is_large_in_training(t) ? SHORT_SLICE_US : SLICE_US) *
               (double)divide_up((size_t)k_of_block(p), (size_t)1 << p->slice_k_log2) +
           EPILOGUE_US * touches *
               (double)divide_up((size_t)1 << (p->tile_m_log2 + p->tile_n_log2), (size_t)4 * BLOCK_THREADS);
}
