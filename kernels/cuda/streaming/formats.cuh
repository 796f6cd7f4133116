/* A warp's tile of a matmul whose operands are kept in shared memory in the format that it multiplies.
 *
 * A lane's share of the result is quads, each of two pairs of neighbours in a row. In every 16 x 16, lane
 * (g, t) has two of them:
 *
 *                 rows            columns
 *     floats      2g, 2g + 1      4t, 4t + 1, 4t + 2, 4t + 3
 *     halves      g, g + 8        2t, 2t + 1, 2t + 8, 2t + 9
 */
#ifndef SNN_KERNELS_CUDA_STREAMING_FORMATS_CUH
#define SNN_KERNELS_CUDA_STREAMING_FORMATS_CUH

#include "kernels/cuda/tile.cuh"

template <number_format FORMAT> constexpr bool HALVED = FORMAT == BF16 || FORMAT == FP16;
template <number_format FORMAT> constexpr uint32_t ONES = FORMAT == BF16 ? 0x3f803f80 : 0x3c003c00;
template <number_format FORMAT> constexpr int ROW_GAP = HALVED<FORMAT> ? 8 : 1;
template <number_format FORMAT> constexpr int PAIR_GAP = HALVED<FORMAT> ? 8 : 2;

template <number_format FORMAT> DEVICE int lane_row()
{
    return HALVED<FORMAT> ? lane_g() : 2 * lane_g();
}

template <number_format FORMAT> DEVICE int lane_column()
{
    return HALVED<FORMAT> ? 2 * lane_t() : 4 * lane_t();
}

/* ---- Numbers in memory ---- */

/* The patch from a row and an even column on. */
template <number_format KEPT> DEVICE patch part_of(patch whole, int row, int column)
{
    return {whole.offset + row * whole.pitch + (column >> HALVED<KEPT>), whole.pitch};
}

template <number_format KEPT> DEVICE float *cell(patch of, int row, int column)
{
    return element(part_of<KEPT>(of, row, column), 0, 0);
}

/* The patch from this lane's first quad on, for a tile whose corner is at `row` and `column`. */
template <number_format FORMAT, number_format KEPT = FORMAT>
DEVICE patch lane_part(patch whole, int row, int column)
{
    return part_of<KEPT>(whole, row + lane_row<FORMAT>(), column + lane_column<FORMAT>());
}

/* Reads a quad whose second pair is GAP columns after its first. */
template <number_format KEPT, int GAP = 2> DEVICE float4 load_quad(const float *at)
{
    const auto pair = [](const float *from) {
        if constexpr (HALVED<KEPT>)
            return unpack_halves<KEPT>(bits_of(*from));
        else
            return pair_at(from);
    };
    if (!HALVED<KEPT> && GAP == 2)
        return quad_at(at);
    const float2 first = pair(at), second = pair(at + (GAP >> HALVED<KEPT>));
    return make_float4(first.x, first.y, second.x, second.y);
}

/* These round to the format. */
template <number_format KEPT> DEVICE void store_pair(float *at, float first, float second)
{
    if constexpr (HALVED<KEPT>)
        *at = float_from(pack_halves<KEPT>(first, second));
    else if constexpr (KEPT == TF32)
        store_shared(at, make_float2(round_to_tf32(first), round_to_tf32(second)));
    else
        store_shared(at, make_float2(first, second));
}

/* Stores one element of a row, where it is zero so far. */
template <number_format KEPT> DEVICE void store_over_zero(patch row, int column, float value)
{
    float *at = cell<KEPT>(row, 0, column);
    if constexpr (HALVED<KEPT>)
        *at = float_from(bits_of(*at) | pack_halves<KEPT>(value, 0) << 16 * (column % 2));
    else
        *at = KEPT == TF32 ? round_to_tf32(value) : value;
}

template <number_format KEPT, int GAP = 2> DEVICE void store_quad(float *at, float4 x)
{
    if constexpr (GAP != 2)
        store_pair<KEPT>(at, x.x, x.y), store_pair<KEPT>(at + (GAP >> HALVED<KEPT>), x.z, x.w);
    else if constexpr (HALVED<KEPT>)
        store_pair<FP32>(at, float_from(pack_halves<KEPT>(x.x, x.y)),
                         float_from(pack_halves<KEPT>(x.z, x.w)));
    else
        store_shared(at, KEPT == TF32 ? round_quad_to_tf32(x) : x);
}

/* Calls visit(down, across, quad) for each of the lane's quads, with its distance from the lane's first. */
template <number_format FORMAT, int M, int N, class Visit>
DEVICE void each_quad(const warp_tile<M, N> &tile, Visit visit)
{
    UNROLL
    for (int e = 0; e < M / 8 * (N / 16); e++) {
        const int i = e / (N / 8), odd = e / (N / 16) % 2, j = e % (N / 16);
        const float *left = tile.sums[i][2 * j] + 2 * odd, *right = tile.sums[i][2 * j + 1] + 2 * odd;
        visit(16 * i + odd * ROW_GAP<FORMAT>, 16 * j,
              HALVED<FORMAT> ? make_float4(left[0], left[1], right[0], right[1])
                             : tile_quad(tile, i, odd, j));
    }
}

/* A tile whose every row is the N floats from `row` on. */
template <number_format FORMAT, int M, int N> DEVICE warp_tile<M, N> repeat_row(const float *row)
{
    warp_tile<M, N> tile;
    UNROLL
    for (int j = 0; j < N / 16; j++) {
        const float4 x = load_quad<FP32, PAIR_GAP<FORMAT>>(row + (16 * j + lane_column<FORMAT>()));
        UNROLL
        for (int e = 0; e < M / 8; e++) {
            float *left = tile.sums[e / 2][2 * j] + e % 2 * 2,
                  *right = tile.sums[e / 2][2 * j + 1] + e % 2 * 2;
            left[0] = x.x, left[1] = HALVED<FORMAT> ? x.y : x.z;
            right[0] = HALVED<FORMAT> ? x.z : x.y, right[1] = x.w;
        }
    }
    return tile;
}

/* Stores a tile as halves, 16 x 16 at a time: pack(i, j, w, first, second) is word w of square (i, j). */
template <int M, int N, class Pack> DEVICE void store_halves(patch to, const warp_tile<M, N> &tile, Pack pack)
{
    UNROLL
    for (int square = 0; square < M / 16 * (N / 16); square++) {
        const int i = square / (N / 16), j = square % (N / 16);
        uint32_t words[4];
        UNROLL
        for (int w = 0; w < 4; w++) {
            const float *pair = tile.sums[i][2 * j + w / 2] + w % 2 * 2;
            words[w] = pack(i, j, w, pair[0], pair[1]);
        }
        store_square(element(to, 16 * i, 8 * j), to.pitch, words);
    }
}

/* ---- Matmuls ---- */

/* This lane's row for load_matrices(). The first factor of a matmul wants its four matrices with the index
 * changing first, and the second with k. */
template <layout LAYOUT, bool FIRST_FACTOR> DEVICE cursor<LAYOUT> cursor_on_halves(patch operand)
{
    const int odd = lane_index() >> 3 & 1, late = lane_index() >> 4;
    const bool rows_first = (LAYOUT == ALONG) == FIRST_FACTOR;
    return {
        element(operand, (lane_index() & 7) + 8 * (rows_first ? odd : late), 4 * (rows_first ? late : odd)),
        operand.pitch};
}

/* Loads squares of 16 indices each, and moves on by 16 along K. */
template <int SQUARES, layout LAYOUT>
DEVICE void load_halves(uint32_t (&into)[SQUARES][4], cursor<LAYOUT> &from)
{
    UNROLL
    for (int i = 0; i < SQUARES; i++)
        load_matrices<LAYOUT == ACROSS>(into[i], moved(from, (LAYOUT == ALONG ? 16 : 8) * i, 0).at);
    from = moved(from, 0, LAYOUT == ALONG ? 8 : 16);
}

template <number_format FORMAT, layout A, layout B, int M, int N>
DEVICE float2 multiply_kept_halves(warp_tile<M, N> &tile, patch a, patch b, int k_size)
{
    constexpr int DEEP = A == ACROSS ? 2 : 1, STEP = 16 * DEEP; /* a panel has few matmuls to wait behind */
    struct fragments {
        uint32_t a[DEEP][M / 16][4], b[DEEP][N / 16][4];
    };
    cursor<A> rows = cursor_on_halves<A, true>(a);
    cursor<B> columns = cursor_on_halves<B, false>(b);
    const auto load = [&] {
        fragments loaded;
        UNROLL
        for (int d = 0; d < DEEP; d++) {
            load_halves(loaded.a[d], rows);
            load_halves(loaded.b[d], columns);
        }
        return loaded;
    };

    float by_row[4] = {};
    const auto multiply = [&](const fragments &loaded) {
        UNROLL
        for (int d = 0; d < DEEP; d++) {
            UNROLL
            for (int at = 0; at < M / 16 * (N / 8); at++) {
                const int i = at / (N / 8), j = at % (N / 8);
                const uint32_t *pair = loaded.b[d][j / 2] + j % 2 * 2;
                multiply_halves<FORMAT>(tile.sums[i][j], loaded.a[d][i], {pair[0], pair[1]});
            }
            if constexpr (A == ACROSS)
                multiply_halves<FORMAT>(by_row, loaded.a[d][0], {ONES<FORMAT>, ONES<FORMAT>});
        }
    };
    /* Loads are a step ahead of the matmuls, in two sets of registers. */
    fragments even = load();
    if (B == ACROSS && k_size == STEP) {
        multiply(even);
        return make_float2(by_row[0], by_row[2]);
    }
    fragments odd = load();
    multiply(even);
    NO_UNROLL
    for (int k = 2 * STEP; k < k_size; k += 2 * STEP) {
        even = load();
        multiply(odd);
        odd = load();
        multiply(even);
    }
    multiply(odd);
    return make_float2(by_row[0], by_row[2]);
}

template <layout LAYOUT> DEVICE float2 sum_along_k(cursor<LAYOUT> rows, int k_size)
{
    float4 sum = quad_of(0);
    along_k<2>(
        0, k_size, [&](int k) { return load_square(moved(rows, 0, k)); },
        [&](float4 square) { sum = sum + square; });
    return make_float2(row_sum(sum.x + sum.z, 4), row_sum(sum.y + sum.w, 4));
}

/* Adds the sums over k of a(m, k) b(n, k) to the tile. Both patches begin at its first index. K is a multiple
 * of 32, or on the way back 16. If `a` lies across it, K is a power of two, and this can return the sums of
 * a(m, k) alone in the lane's two rows. */
template <number_format FORMAT, layout A, layout B, int M, int N>
DEVICE float2 multiply_kept(warp_tile<M, N> &tile, patch a, patch b, int k_size, bool sums_rows = false)
{
    if constexpr (HALVED<FORMAT>) {
        return multiply_kept_halves<FORMAT, A, B>(tile, a, b, k_size);
    } else {
        if constexpr (FORMAT == TF32)
            warp_multiply_once<true>(tile, cursor_on<A>(a), cursor_on<B>(b), k_size);
        else
            warp_multiply(tile, cursor_on<A>(a), cursor_on<B>(b), k_size);
        return sums_rows ? sum_along_k(cursor_on<A>(a), k_size) : float2{};
    }
}

#endif
