/* A warp's tile of a product, on the tensor cores and to the accuracy of float32.
 *
 * Both operands are in shared memory, with a pitch that is an odd number of quads. An operand lies ALONG the
 * depth k, as [index][k], or ACROSS it, as [k][index]. The hardware does not care which index or which k a
 * lane supplies, as long as both sides agree. So lane (g, t) always takes indices 2g and 2g + 1 at depths 2t
 * and 2t + 1. That is two 8-byte loads without a bank conflict whichever way the operand lies, and the same
 * weights serve the forward and the backward pass. */
#ifndef SNN_KERNELS_CUDA_TILE_CUH
#define SNN_KERNELS_CUDA_TILE_CUH

#include "kernels/cuda/quad.cuh"

enum lie { ALONG, ACROSS };

DEVICE float *element(patch of, int row, int column)
{
    return shared_memory() + of.offset + row * of.pitch + column;
}

/* The part of an operand from `index` on. */
template <lie LIE> DEVICE patch from_index(patch whole, int index)
{
    return {whole.offset + (LIE == ALONG ? index * whole.pitch : index), whole.pitch};
}

template <int M, int N> struct warp_tile {
    float sums[M / 16][N / 8][4];
};

/* A float32 is the sum of the bits that TF32 keeps and of those that it drops. */
template <int COUNT> struct fragment {
    float high[COUNT], low[COUNT];
};

template <int COUNT> DEVICE fragment<COUNT> split_bits(const float (&values)[COUNT])
{
    fragment<COUNT> split;
    UNROLL
    for (int i = 0; i < COUNT; i++) {
        split.high[i] = MULTIPLY_DROPS_BITS ? float_from(bits_of(values[i]) & 0xffffe000U) : values[i];
        split.low[i] = values[i] - split.high[i];
    }
    return split;
}

DEVICE float2 pair_at(const float *at)
{
    return *reinterpret_cast<const float2 *>(at);
}

/* This lane's four of 16 indices by 8 depths: (2g, 2t) (2g + 1, 2t) (2g, 2t + 1) (2g + 1, 2t + 1). */
template <lie LIE> DEVICE float4 load_square(patch from, int index, int k)
{
    const int g = lane_index() / 4, t = lane_index() % 4;
    const float *at =
        LIE == ALONG ? element(from, index + 2 * g, k + 2 * t) : element(from, k + 2 * t, index + 2 * g);
    const float2 first = pair_at(at), second = pair_at(at + from.pitch);
    return LIE == ALONG ? make_float4(first.x, second.x, first.y, second.y)
                        : make_float4(first.x, first.y, second.x, second.y);
}

/* Where a tile is 8 wide, its columns stand for the indices 0 2 4 6 1 3 5 7, to keep the banks apart. */
DEVICE int narrow_index(int column)
{
    return column % 4 * 2 + column / 4;
}

template <int N, lie LIE> DEVICE void load_columns(fragment<2> (&columns)[N / 8], patch b, int k, int count)
{
    if constexpr (N == 8) {
        static_assert(LIE == ALONG);
        const int index = narrow_index(lane_index() / 4) & (count - 1);
        const float2 pair = pair_at(element(b, index, k + lane_index() % 4 * 2));
        columns[0] = split_bits<2>({pair.x, pair.y});
    } else {
        UNROLL
        for (int n = 0; n < N; n += 16) {
            const float4 square = load_square<LIE>(b, n, k);
            columns[n / 8] = split_bits<2>({square.x, square.z});
            columns[n / 8 + 1] = split_bits<2>({square.y, square.w});
        }
    }
}

/* Adds a(m, k) b(n, k) to the tile, for 8 depths at each of first, first + stride, ... below `depth`. A tile
 * that is 8 wide may have a smaller power of two as its `count` of n.
 *
 * Three passes make up for the dropped bits. They sum apart, so that none waits for another, and are added to
 * the tile only at the end: the tensor cores round towards zero, which must not go on for long. */
template <lie A, lie B, int M, int N>
DEVICE void warp_multiply(warp_tile<M, N> &tile, patch a, patch b, int first, int stride, int depth,
                          int count = N)
{
    constexpr int APART = M * N <= 256 ? 3 : 2;
    warp_tile<M, N> passes[APART] = {};
    UNROLL_TWICE
    for (int k = first; k < depth; k += stride) {
        fragment<2> columns[N / 8];
        load_columns<N, B>(columns, b, k, count);
        UNROLL
        for (int i = 0; i < M / 16; i++) {
            const float4 square = load_square<A>(a, 16 * i, k);
            const fragment<4> rows = split_bits<4>({square.x, square.y, square.z, square.w});
            UNROLL
            for (int j = 0; j < N / 8; j++) {
                multiply_tf32(passes[0].sums[i][j], rows.high, columns[j].high);
                if (MULTIPLY_DROPS_BITS) {
                    multiply_tf32(passes[1].sums[i][j], rows.high, columns[j].low);
                    multiply_tf32(passes[APART - 1].sums[i][j], rows.low, columns[j].high);
                }
            }
        }
    }
    UNROLL
    for (int e = 0; e < M * N / WARP; e++) {
        const auto of = [e](warp_tile<M, N> &t) -> float & {
            return t.sums[e / (N / 2)][e / 4 % (N / 8)][e % 4];
        };
        of(tile) += of(passes[0]) + (APART == 3 ? of(passes[1]) + of(passes[APART - 1]) : of(passes[1]));
    }
}

/* Writes the tile as [n][m], for n below `count`. */
template <int M, int N> DEVICE void store_tile(const warp_tile<M, N> &tile, patch to, int count = N)
{
    const int g = lane_index() / 4, t = lane_index() % 4;
    UNROLL
    for (int pair = 0; pair < M * N / WARP / 2; pair++) {
        const int i = pair / (N / 4), j = pair / 2 % (N / 8), odd = pair % 2, column = 2 * t + odd;
        const int n = N == 8 ? narrow_index(column) : j / 2 * 16 + 2 * column + j % 2;
        if (N > 8 || n < count)
            *reinterpret_cast<float2 *>(element(to, n, 16 * i + 2 * g)) =
                make_float2(tile.sums[i][j][odd], tile.sums[i][j][odd + 2]);
    }
}

/* A block's product while it is still in pieces: warps share the depth, and each split has [rows][pitch]. */
struct partials {
    patch first;
    int rows, splits;
};

DEVICE patch partial_tile(const partials &of, int split, int n, int m)
{
    return {of.first.offset + (split * of.rows + n) * of.first.pitch + m, of.first.pitch};
}

DEVICE float4 sum_partials(const partials &of, int n, int m)
{
    const float *at = element(of.first, n, m);
    const int stride = of.rows * of.first.pitch;
    float4 sum = quad_at(at);
    if (of.splits > 1)
        sum = sum + quad_at(at + stride);
    NO_UNROLL
    for (int split = 2; split < of.splits; split += 2)
        sum = sum + (quad_at(at + split * stride) + quad_at(at + (split + 1) * stride));
    return sum;
}

#endif
