/* Multiplies tiles on chips without warpgroups. All threads copy the next slice into one half of shared
 * memory while the warps multiply the other. The strips then take the slices' place. */
#ifndef SNN_KERNELS_CUDA_WIDE_WARPS_CUH
#define SNN_KERNELS_CUDA_WIDE_WARPS_CUH

#include "kernels/cuda/wide/tiles.cuh"

DEVICE char *stage_at(const wide_matmuls &matmuls, int planes, int slice, int plane)
{
    return reinterpret_cast<char *>(shared_memory()) + (slice % 2 * planes + plane) * matmuls.stage_bytes;
}

DEVICE void start_slice(const wide_matmuls &matmuls, const tile_source &source, int slice)
{
    NO_UNROLL
    for (int plane = 0; plane < source.planes; plane++) {
        char *stage = stage_at(matmuls, source.planes, slice, plane);
        each_square<NARROW_TILE>(source, slice, plane, [&](int offset, const char *from) {
            UNROLL
            for (int first = 0; first < SQUARE_BYTES; first += 16 * BLOCK_THREADS)
                copy_async(reinterpret_cast<float *>(stage + offset + first) + 4 * thread_index(),
                           reinterpret_cast<const float *>(from + first) + 4 * thread_index());
        });
    }
    copies_commit();
}

/* 16 indices by 16 of K of a square. Bit 0 of a word's number picks the later indices, and bit 1 the later k.
 */
template <bool ACROSS> DEVICE void load_factor(uint32_t (&words)[4], const char *square, int index, int k)
{
    const int line = low_bits(lane_index(), 3);
    const int own_index = index + (lane_index() & 8), own_k = k + (lane_index() & 16) / 2;
    load_matrices<ACROSS>(words, square + (ACROSS ? within_square(own_k + line, own_index)
                                                  : within_square(own_index + line, own_k)));
}

template <direction DIRECTION, number_format FORMAT>
DEVICE void add_pass(float (&sums)[NARROW_TILE * SQUARE / 8][4], const char *a, const char *b, int width)
{
    UNROLL_TWICE
    for (int k = 0; k < SQUARE; k += 16) {
        uint32_t from_a[4], from_b[4];
        load_factor<DIRECTION == GRADIENT>(from_a, a, low_bits(warp_index(), 2) * STRIP_ROWS, k);
        UNROLL
        for (int n = 0; n < NARROW_TILE * SQUARE; n += 16) {
            if (n % SQUARE == 0 && n / SQUARE == width)
                break;
            load_factor<DIRECTION != FORWARD>(from_b, b + n / SQUARE * SQUARE_BYTES, n % SQUARE, k);
            multiply_halves<FORMAT>(sums[n / 8], from_a, {from_b[0], from_b[2]});
            multiply_halves<FORMAT>(sums[n / 8 + 1], from_a, {from_b[1], from_b[3]});
        }
    }
}

/* The slice is summed on its own, since tensor cores round toward zero as they add. */
template <direction DIRECTION, number_format FORMAT>
DEVICE void add_slice(const wide_matmuls &matmuls, const wide_tile &tile, int slice,
                      tile_sums<NARROW_TILE> &sums)
{
    const int planes = FORMAT == FP16 ? 1 : matmuls.list[0].a.planes;
    float part[NARROW_TILE * SQUARE / 8][4] = {};
    NO_UNROLL
    for (int i = 0; i < planes; i++) {
        const char *a = stage_at(matmuls, planes, slice, i) + (warp_index() >> 2) * SQUARE_BYTES;
        NO_UNROLL
        for (int j = planes == EXACT_PLANES ? 0 : i; j <= i; j++)
            add_pass<DIRECTION, FORMAT>(
                part, a, stage_at(matmuls, planes, slice, j) + tile.height * SQUARE_BYTES, tile.width);
    }
    UNROLL
    for (int i = 0; i < NARROW_TILE * SQUARE_SUMS; i++)
        sums.of[i] += part[i / 4][i % 4];
}

template <direction DIRECTION>
DEVICE void multiply_by_warps(const wide_matmuls &matmuls, const wide_tile &tile, bool with_units,
                              tile_sums<NARROW_TILE> &sums)
{
    const tile_source source = source_of<DIRECTION>(matmuls.list[tile.job], tile);
    const bool takes_part = has_sums(tile), fp16 = matmuls.list[0].a.fp16;
    sums = {};
    sync_block();
    start_slice(matmuls, source, 0);
    NO_UNROLL
    for (int slice = 0; slice < tile.k_size; slice++) {
        copies_wait<0>();
        sync_block();
        if (slice + 1 < tile.k_size)
            start_slice(matmuls, source, slice + 1);
        if (takes_part && fp16)
            add_slice<DIRECTION, FP16>(matmuls, tile, slice, sums);
        else if (takes_part)
            add_slice<DIRECTION, BF16>(matmuls, tile, slice, sums);
        for (int i = 0; DIRECTION == GRADIENT && with_units && i < source.planes; i++)
            add_units(sums.units,
                      stage_at(matmuls, source.planes, slice, i) + own_square(tile) * SQUARE_BYTES,
                      matmuls.list[0].a, i);
    }
    finish_sums(sums, source.planes);
    sync_block();
}

/* Calls epilogue(tile, strips, multiply) for each of the block's tiles. */
template <direction DIRECTION, class F> DEVICE void run_warps(const wide_matmuls &matmuls, F epilogue)
{
    each_tile<DIRECTION>(matmuls, [&](const wide_tile &tile) {
        epilogue(tile, shared_memory(), [&](tile_sums<NARROW_TILE> &sums, bool with_units) {
            multiply_by_warps<DIRECTION>(matmuls, tile, with_units, sums);
        });
    });
}

#endif
