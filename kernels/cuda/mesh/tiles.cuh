/* Tiles of 16 x 16 floats in shared memory, and their matmuls.
 *
 * A tile has no padding, so that it travels between blocks as 1,024 bytes in a row, and elementwise work
 * needs no pitch. Its even rows come first, so that each of a warp's two stores of a result covers whole
 * cache lines. Within a line the halves of rows are permuted, which lets a warp load the tile without a bank
 * conflict whether K runs along its rows or across them. */
#ifndef SNN_KERNELS_CUDA_MESH_TILES_CUH
#define SNN_KERNELS_CUDA_MESH_TILES_CUH

#include "kernels/cuda/mesh/launches.h"
#include "kernels/cuda/tile.cuh"

enum { ODD_ROWS = TILE_FLOATS / 2 };

DEVICE int swizzled(int at)
{
    return at ^ (at >> 2 & 24);
}

struct tile_element {
    int row, column;
};

DEVICE int place_in_tile(tile_element element)
{
    return swizzled((element.row & 1) * ODD_ROWS + (element.row >> 1) * GRAIN + element.column);
}

/* Of the tile that the place is in. */
DEVICE tile_element element_at(int place)
{
    const int at = swizzled(place);
    return {(at >> 3 & 14) + (at >> 7 & 1), at & (GRAIN - 1)};
}

DEVICE float4 shared_quad(int offset)
{
    return quad_at(shared_memory() + offset);
}

template <class Floats> DEVICE void store_at(int offset, Floats floats)
{
    store_shared(shared_memory() + offset, floats);
}

/* Where this lane's quad of row 2g lies in a tile, from column 4t. That of row 2g + 1 is ODD_ROWS later. */
DEVICE int own_quad()
{
    return swizzled(4 * lane_index());
}

/* Where a lane starts to load a tile, in bytes: the assembler would multiply floats out at each load. */
template <layout LAYOUT> DEVICE int lane_bytes(int tile)
{
    return 4 * (tile + (LAYOUT == ALONG ? own_quad() : place_in_tile({4 * lane_t(), 2 * lane_g()})));
}

DEVICE const float *shared_at_byte(int bytes)
{
    return reinterpret_cast<const float *>(reinterpret_cast<const char *>(shared_memory()) + bytes);
}

/* A lane's part of a tile, as two operands of 8 values of K: indices 2g and 2g + 1, at K from 4t to 4t + 3.
 */
struct tile_fragment {
    float4 halves[2];
};

template <layout LAYOUT> DEVICE tile_fragment load_tile(int bytes)
{
    const float *first = shared_at_byte(bytes), *second = shared_at_byte(bytes ^ 4 * GRAIN);
    if constexpr (LAYOUT == ALONG) {
        const float4 even = quad_at(first), odd = quad_at(first + ODD_ROWS);
        return {{make_float4(even.x, odd.x, even.y, odd.y), make_float4(even.z, odd.z, even.w, odd.w)}};
    } else {
        const float2 k0 = pair_at(first), k1 = pair_at(first + ODD_ROWS);
        const float2 k2 = pair_at(second), k3 = pair_at(second + ODD_ROWS);
        return {{make_float4(k0.x, k0.y, k1.x, k1.y), make_float4(k2.x, k2.y, k3.x, k3.y)}};
    }
}

/* A lane's quads of a result, in rows 2g and 2g + 1. */
struct tile_result {
    float4 even, odd;
};

DEVICE void store_result(int tile, const tile_result &result)
{
    store_at(tile + own_quad(), result.even);
    store_at(tile + own_quad() + ODD_ROWS, result.odd);
}

/* A tile_job in registers. Its places are in bytes for the operands, and in floats for the result. */
struct warp_job {
    int a, b, out, k, rank;
};

DEVICE float2 load_job(int jobs, int number)
{
    return pair_at(shared_memory() + (jobs + 2 * number));
}

DEVICE warp_job unpack_job(float2 words)
{
    const uint32_t first = bits_of(words.x), second = bits_of(words.y);
    return {(int)(first & 0xffff) * 16, (int)(first >> 16) * 16, (int)(second & 0xffff) * 4,
            (int)(second >> 16 & 0xff), (int)(second >> 24)};
}

template <int TILES, layout A, layout B, class Take>
DEVICE void run_job(const tile_matmul &matmul, warp_job job, Take take)
{
    warp_tile<GRAIN, GRAIN *TILES> main = {}, fine = {};
    if (SPECIALIZED && matmul.k)
        job.k = matmul.k;
    UNROLL_IF_KNOWN(2)
    do {
        const tile_fragment rows = load_tile<A>(job.a);
        tile_fragment columns[TILES];
        UNROLL
        for (int i = 0; i < TILES; i++)
            columns[i] = load_tile<B>(job.b + 4 * i * matmul.b_next);
        UNROLL
        for (int at = 0; at < 2 * 3 * TILES; at++) {
            const int half = at / (3 * TILES), i = at % TILES;
            const tf32_pass pass = (tf32_pass)(at / TILES % 3);
            multiply_pass(pass, (pass == HIGH_BY_HIGH ? main : fine).sums[0] + 2 * i,
                          split_bits(rows.halves[half]), split_bits(columns[i].halves[half]));
        }
        job.a += 4 * matmul.a_step, job.b += 4 * matmul.b_step;
    } while (--job.k);
    add_tile(main, fine);
    UNROLL
    for (int i = 0; i < TILES; i++)
        take(job.rank, job.out + i * matmul.out_next,
             tile_result{tile_quad(main, 0, 0, i), tile_quad(main, 0, 1, i)});
}

/* Runs jobs `first`, `first` + `warps` and so on, and calls take(rank, out, result) for each tile. The
 * operands lie `a_shift` and `b_shift` further on than the jobs say. They are ready after wait(), which comes
 * as late as it can: what precedes it costs nothing. Each job is loaded ahead, even past the last. */
template <layout A, layout B, bool PAIRS = true, class Wait, class Take>
DEVICE void multiply_tiles(const tile_matmul matmul, int first, int warps, int a_shift, int b_shift,
                           Wait wait, Take take)
{
    const int a = lane_bytes<A>(a_shift), b = lane_bytes<B>(b_shift);
    int number = first;
    float2 words = load_job(matmul.jobs, number);
    const auto next_job = [&] {
        warp_job job = unpack_job(words);
        job.a += a, job.b += b;
        words = load_job(matmul.jobs, number += warps);
        return job;
    };
    wait();
    NO_UNROLL
    while (PAIRS && number < matmul.pairs)
        run_job<2, A, B>(matmul, next_job(), take);
    NO_UNROLL
    while (number < matmul.count)
        run_job<1, A, B>(matmul, next_job(), take);
}

/* The sums of columns 2g and 2g + 1 of `count` tiles that lie end to end. */
DEVICE float2 sum_tile_columns(int bytes, int count)
{
    float2 sums = make_float2(0, 0);
    NO_UNROLL
    for (; count > 0; count--, bytes += 4 * TILE_FLOATS) {
        const tile_fragment rows = load_tile<ACROSS>(lane_bytes<ACROSS>(0) + bytes);
        const float4 pairs = rows.halves[0] + rows.halves[1];
        sums = sums + make_float2(pairs.x + pairs.z, pairs.y + pairs.w);
    }
    return make_float2(row_sum(sums.x, 4), row_sum(sums.y, 4));
}

template <int COUNT> DEVICE float4 sum_in_tree(int at, int stride)
{
    if constexpr (COUNT == 1)
        return shared_quad(at);
    else
        return sum_in_tree<COUNT / 2>(at, stride) + sum_in_tree<COUNT / 2>(at + COUNT / 2 * stride, stride);
}

/* Adds `count` quads that lie `stride` apart to `sum`. */
DEVICE float4 add_quads(float4 sum, int at, int count, int stride)
{
    UNROLL_IF_KNOWN(2)
    for (; count >= 8; count -= 8, at += 8 * stride)
        sum = sum + sum_in_tree<8>(at, stride);
    if (count == 0)
        return sum;
    if (count & 4)
        sum = sum + sum_in_tree<4>(at, stride);
    if (count & 2)
        sum = sum + sum_in_tree<2>(at + (count & 4) * stride, stride);
    if (count & 1)
        sum = sum + shared_quad(at + (count & 6) * stride);
    return sum;
}

#endif
