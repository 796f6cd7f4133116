/* A warp's tile of a matmul, on the tensor cores and to the accuracy of float32.
 *
 * Both operands are in shared memory, with a pitch that is an odd number of quads. An operand lies ALONG K,
 * as [index][k], or ACROSS it, as [k][index]: K-major or MN-major, in the words of PTX. The hardware does not
 * care which index or which k a lane supplies, as long as both sides agree. So lane (g, t) always takes
 * indices 2g and 2g + 1 at k = 2t and 2t + 1. That is two 8-byte loads without a bank conflict whichever way
 * the operand lies, and the same weights serve the forward and the backward pass. */
#ifndef SNN_KERNELS_CUDA_TILE_CUH
#define SNN_KERNELS_CUDA_TILE_CUH

#include "kernels/cuda/quad.cuh"

enum layout { ALONG, ACROSS };

DEVICE int lane_g()
{
    return lane_index() >> 2;
}

DEVICE int lane_t()
{
    return lane_index() & 3;
}

DEVICE float2 &pair_at(float *at)
{
    return *reinterpret_cast<float2 *>(at);
}

DEVICE float2 pair_at(const float *at)
{
    return *reinterpret_cast<const float2 *>(at);
}

DEVICE float2 operator+(float2 a, float2 b)
{
    return make_float2(a.x + b.x, a.y + b.y);
}

/* A lane's view of an operand. */
template <layout LAYOUT> struct cursor {
    const float *at;
    int pitch;
};

template <layout LAYOUT> DEVICE cursor<LAYOUT> moved(cursor<LAYOUT> from, int index, int k)
{
    return {from.at + (LAYOUT == ALONG ? index * from.pitch + k : k * from.pitch + index), from.pitch};
}

template <layout LAYOUT> DEVICE cursor<LAYOUT> cursor_on(patch operand)
{
    return moved(cursor<LAYOUT>{element(operand, 0, 0), operand.pitch}, 2 * lane_g(), 2 * lane_t());
}

/* This lane's four of 16 indices by 8 of K: (2g, 2t) (2g + 1, 2t) (2g, 2t + 1) (2g + 1, 2t + 1). */
template <layout LAYOUT> DEVICE float4 load_square(cursor<LAYOUT> from)
{
    const float2 first = pair_at(from.at), second = pair_at(from.at + from.pitch);
    return LAYOUT == ALONG ? make_float4(first.x, second.x, first.y, second.y)
                           : make_float4(first.x, first.y, second.x, second.y);
}

/* A float32 is the sum of the bits that TF32 keeps and of those that it drops. */
struct split_square {
    float4 high, low;
};

DEVICE split_square split_bits(float4 square)
{
    const float4 high =
        zip(square, square, [](float x, float) { return float_from(bits_of(x) & kept_bits()); });
    return {high, zip(square, high, [](float x, float kept) { return x - kept; })};
}

DEVICE void multiply_square(float (&sums)[4], float4 a, float b_even, float b_odd)
{
    multiply_tf32(sums, {a.x, a.y, a.z, a.w}, {b_even, b_odd});
}

/* The same for 8 indices: this lane's k = 2t and 2t + 1. */
struct split_pair {
    float2 high, low;
};

/* A float32 matmul is three TF32 passes over the high and the low bits; low by low is too small to matter.
 * The order of the passes, and the sums that each goes to, are the caller's. Turing needs only one. */
enum tf32_pass { LOW_BY_HIGH, HIGH_BY_HIGH, HIGH_BY_LOW };

DEVICE void multiply_pass(tf32_pass pass, float (&sums)[4], const split_square &a, const split_pair &b)
{
    const float2 right = pass == HIGH_BY_LOW ? b.low : b.high;
    if (pass == HIGH_BY_HIGH || MULTIPLY_DROPS_BITS)
        multiply_square(sums, pass == LOW_BY_HIGH ? a.low : a.high, right.x, right.y);
}

/* For 16 indices of b: sums[0] gets the even ones, and sums[1] the odd. */
DEVICE void multiply_pass(tf32_pass pass, float (*sums)[4], const split_square &a, const split_square &b)
{
    multiply_pass(pass, sums[0], a, split_pair{{b.high.x, b.high.z}, {b.low.x, b.low.z}});
    multiply_pass(pass, sums[1], a, split_pair{{b.high.y, b.high.w}, {b.low.y, b.low.w}});
}

/* Calls multiply(load(k)) for every 8 of `k_size`, which is a multiple of 16. It goes in runs of STEPS
 * without a branch, whose loads all come first: the compiler overlaps loads and matmuls within a run, never
 * across two. */
template <int STEPS, class Load, class Multiply>
DEVICE void along_k(int k, int k_size, Load load, Multiply multiply)
{
    UNROLL_IF_KNOWN(STEPS > 2 ? UNROLLED_K / (8 * STEPS) : 1)
    for (; k + 8 * STEPS <= k_size; k += 8 * STEPS) {
        decltype(load(0)) loaded[STEPS];
        UNROLL
        for (int i = 0; i < STEPS; i++)
            loaded[i] = load(k + 8 * i);
        UNROLL
        for (int i = 0; i < STEPS; i++)
            multiply(loaded[i]);
    }
    if constexpr (STEPS > 2)
        along_k<STEPS / 2>(k, k_size, load, multiply);
}

/* How much of `k_size` one of 2^splits_log2 splits has. Each takes `each`, as far as that goes. */
DEVICE int k_of_split(int k_size, int each, int splits_log2, int split)
{
    return SPECIALIZED && each << splits_log2 == k_size ? each : min(each, k_size - each * split);
}

/* ---- Square tiles ---- */

/* A lane holds rows m = 2g and 2g + 1 of every 16, and in each the quad n = 4t of every 16. */
template <int M, int N> struct warp_tile {
    float sums[M / 16][N / 8][4];
};

DEVICE float4 square_quad(const float (&even_n)[4], const float (&odd_n)[4], int odd)
{
    return make_float4(even_n[2 * odd], odd_n[2 * odd], even_n[2 * odd + 1], odd_n[2 * odd + 1]);
}

/* The lane's quad in row 16i + 2g + odd, from column 16j + 4t. */
template <int M, int N> DEVICE float4 tile_quad(const warp_tile<M, N> &tile, int i, int odd, int j)
{
    return square_quad(tile.sums[i][2 * j], tile.sums[i][2 * j + 1], odd);
}

template <int M, int N> DEVICE void add_tile(warp_tile<M, N> &to, const warp_tile<M, N> &more)
{
    UNROLL
    for (int e = 0; e < M * N / WARP; e++) {
        const int i = e / (N / 2), j = e / 4 % (N / 8);
        to.sums[i][j][e % 4] += more.sums[i][j][e % 4];
    }
}

/* What a lane has of a tile's operands, for 8 of K. */
template <int M, int N> struct squares {
    float4 a[M / 16], b[N / 16];
};

template <int M, int N, layout A, layout B> DEVICE squares<M, N> load_squares(cursor<A> a, cursor<B> b, int k)
{
    squares<M, N> loaded;
    UNROLL
    for (int i = 0; i < M / 16; i++)
        loaded.a[i] = load_square(moved(a, 16 * i, k));
    UNROLL
    for (int j = 0; j < N / 16; j++)
        loaded.b[j] = load_square(moved(b, 16 * j, k));
    return loaded;
}

/* Calls multiply(load(k)) with the loads two steps ahead, so it reads 16 past the end of K. */
template <class Load, class Multiply> DEVICE void ahead_along_k(int k_size, Load load, Multiply multiply)
{
    auto first = load(0), second = load(8);
    UNROLL_BY(SPECIALIZED ? UNROLLED_K / 16 : 2)
    for (int k = 16; k <= k_size; k += 16) {
        const auto third = load(k), fourth = load(k + 8);
        multiply(first);
        multiply(second);
        first = third, second = fourth;
    }
}

/* Adds each pass over 8 of K to the sums that are given for it. */
template <int M, int N>
DEVICE void multiply_squares(const squares<M, N> &loaded, warp_tile<M, N> &low_by_high,
                             warp_tile<M, N> &high_by_high, warp_tile<M, N> &high_by_low)
{
    UNROLL
    for (int pass = LOW_BY_HIGH; pass <= HIGH_BY_LOW; pass++) {
        warp_tile<M, N> &to = pass == HIGH_BY_HIGH  ? high_by_high
                              : pass == LOW_BY_HIGH ? low_by_high
                                                    : high_by_low;
        UNROLL
        for (int at = 0; at < M / 16 * (N / 16); at++) {
            const int i = at / (N / 16), j = at % (N / 16);
            multiply_pass((tf32_pass)pass, to.sums[i] + 2 * j, split_bits(loaded.a[i]),
                          split_bits(loaded.b[j]));
        }
    }
}

/* The sums of a(m, k) b(n, k) over k below `k_size`.
 *
 * Two more passes make up for the dropped bits. They sum apart, so that they do not wait for the first, and
 * are added only at the end: the tensor cores round towards zero, which must not go on for long. A warp that
 * may be ALONE on its scheduler has no other to fill its waits. It loads ahead, and has sums for
 * each pass. */
template <int M, int N, bool ALONE = false, layout A, layout B>
DEVICE warp_tile<M, N> warp_matmul(cursor<A> a, cursor<B> b, int k_size)
{
    const auto load = [&](int k) { return load_squares<M, N>(a, b, k); };
    warp_tile<M, N> main = {}, fine = {}, other = {};
    const auto multiply = [&](const squares<M, N> &loaded) {
        multiply_squares(loaded, ALONE ? other : fine, main, fine);
    };
    if constexpr (ALONE) {
        ahead_along_k(k_size, load, multiply);
        add_tile(fine, other);
    } else {
        along_k<M == 16 ? 4 : 2>(0, k_size, load, multiply);
    }
    add_tile(main, fine);
    return main;
}

template <int M, int N, layout A, layout B>
DEVICE void warp_multiply(warp_tile<M, N> &tile, cursor<A> a, cursor<B> b, int k_size)
{
    add_tile(tile, warp_matmul<M, N>(a, b, k_size));
}

DEVICE float4 round_quad_to_tf32(float4 quad)
{
    return zip(quad, quad, [](float x, float) { return round_to_tf32(x); });
}

/* The tensor cores cut the low bits off. This makes up for what that takes on average, in one instruction
 * where rounding needs three, and adds too little to change a number that TF32 holds. */
constexpr float BEFORE_CUTTING = 1 + 0.72F / 2048;

/* One pass over 8 of K, to the accuracy of TF32. The operands may have been ROUNDED to it already. */
template <bool ROUNDED = false, int M, int N>
DEVICE void multiply_squares_once(const squares<M, N> &loaded, warp_tile<M, N> &tile)
{
    const auto rounded = [](float4 square) { return ROUNDED ? square : square * quad_of(BEFORE_CUTTING); };
    UNROLL
    for (int at = 0; at < M / 16 * (N / 16); at++) {
        const int i = at / (N / 16), j = at % (N / 16);
        const float4 x = rounded(loaded.a[i]), y = rounded(loaded.b[j]);
        multiply_square(tile.sums[i][2 * j], x, y.x, y.z);
        multiply_square(tile.sums[i][2 * j + 1], x, y.y, y.w);
    }
}

template <bool ROUNDED = false, int M, int N, layout A, layout B>
DEVICE void warp_multiply_once(warp_tile<M, N> &tile, cursor<A> a, cursor<B> b, int k_size)
{
    const auto load = [&](int k) { return load_squares<M, N>(a, b, k); };
    along_k<4>(0, k_size, load,
               [&](const squares<M, N> &loaded) { multiply_squares_once<ROUNDED>(loaded, tile); });
}

/* ---- Thin tiles: 16 units of a layer, for GROUPS times four rows of the batch ----
 *
 * The instruction takes eight columns, so each row gets two: one for its kept bits, one for its dropped bits.
 * Two passes then do the work of three, and lane (g, t) ends up with units 2g and 2g + 1 of row t. */

template <int GROUPS> struct thin_tile {
    float2 pairs[GROUPS];
};

/* The rows have a pitch of an odd number of double quads. `row_mask` repeats them where there are
 * under four. */
DEVICE cursor<ALONG> cursor_on_rows(patch rows, int row_mask)
{
    return {element(rows, lane_g() >> 1 & row_mask, 2 * lane_t()), rows.pitch};
}

template <int GROUPS, layout LAYOUT>
DEVICE thin_tile<GROUPS> thin_multiply(cursor<LAYOUT> weights, cursor<ALONG> rows, int k_size)
{
    struct operands {
        float4 weights;
        float2 rows[GROUPS];
    };
    const auto load = [&](int k) {
        operands loaded;
        loaded.weights = load_square(moved(weights, 0, k));
        UNROLL
        for (int group = 0; group < GROUPS; group++)
            loaded.rows[group] = pair_at(moved(rows, 4 * group, k).at);
        return loaded;
    };

    const uint32_t taken_away = lane_g() & 1 ? kept_bits() : 0;
    float main[GROUPS][4] = {}, fine[GROUPS][4] = {};
    along_k<8>(0, k_size, load, [&](const operands &loaded) {
        const split_square w = split_bits(loaded.weights);
        UNROLL
        for (int group = 0; group < GROUPS; group++) {
            const float2 x = loaded.rows[group];
            const float even = x.x - float_from(bits_of(x.x) & taken_away),
                        odd = x.y - float_from(bits_of(x.y) & taken_away);
            multiply_square(main[group], w.high, even, odd);
            if (MULTIPLY_DROPS_BITS)
                multiply_square(fine[group], w.low, even, odd);
        }
    });
    thin_tile<GROUPS> tile;
    UNROLL
    for (int group = 0; group < GROUPS; group++) {
        const float(&large)[4] = main[group], (&small)[4] = fine[group];
        tile.pairs[group] = make_float2(large[0] + (large[1] + small[0]), large[2] + (large[3] + small[2]));
    }
    return tile;
}

/* ---- A block's matmul in pieces: warps split K, and each split is a matrix ---- */

struct partials {
    patch first;
    int split_floats, splits; /* a power of two, up to 8 */
};

template <class F> DEVICE auto sum_in_pairs(int splits, F split)
{
    if (splits == 8)
        return ((split(0) + split(1)) + (split(2) + split(3))) +
               ((split(4) + split(5)) + (split(6) + split(7)));
    if (splits == 4)
        return (split(0) + split(1)) + (split(2) + split(3));
    return splits == 2 ? split(0) + split(1) : split(0);
}

DEVICE float4 sum_splits(const float *at, int split_floats, int splits)
{
    return sum_in_pairs(splits, [&](int i) { return quad_at(at + i * split_floats); });
}

DEVICE float4 sum_partials(const partials &of, int row, int column)
{
    return sum_splits(element(of.first, row, column), of.split_floats, of.splits);
}

/* `corner` is where the tile's first row and column go. */
template <int M, int N> DEVICE void store_tile(const warp_tile<M, N> &tile, float *corner, int pitch)
{
    float *at = corner + 2 * lane_g() * pitch + 4 * lane_t();
    UNROLL
    for (int e = 0; e < M / 8 * (N / 16); e++) {
        const int i = e / (N / 8), odd = e / (N / 16) % 2, j = e % (N / 16);
        quad_at(at + (16 * i + odd) * pitch + 16 * j) = tile_quad(tile, i, odd, j);
    }
}

#endif
