/* Matmuls by warpgroups on a tile of 64 rows, whose values and weights lie in sheets (launches.h).
 *
 * The two warpgroups take the squares of a result by turns, and a warp has 16 rows of a square. Sheets are
 * never cleared: K ends with the padded width, so what lies beyond that only reaches rows and columns of a
 * result that nobody reads. */
#ifndef SNN_KERNELS_CUDA_STREAMING_SHEETS_CUH
#define SNN_KERNELS_CUDA_STREAMING_SHEETS_CUH

#include "kernels/cuda/hopper.cuh"
#include "kernels/cuda/streaming/grid.cuh"

using square_sums = warp_tile<GRAIN, SQUARE>;
enum { SQUARE_SUMS = GRAIN * SQUARE / WARP };

DEVICE int own_group(const block_place &at)
{
    return at.warp / GROUP_WARPS;
}

/* The warp's first row in a square. */
DEVICE int warp_row(const block_place &at)
{
    return GRAIN * (at.warp % GROUP_WARPS);
}

/* The offset of the square of a tile's values that begins at `column`. */
DEVICE int square_of(int sheet, int column)
{
    return sheet + column * LINE_BYTES;
}

/* The same for the weights, from a unit on. */
DEVICE int square_of(const streamed_layer &layer, int unit, int input)
{
    return layer.sheets.weights + input * layer.units * (LINE_BYTES / SQUARE) + unit * LINE_BYTES;
}

DEVICE char *half_at(int square, int row, int column)
{
    return aligned_shared_memory() + (square + within_square(row, column));
}

/* Stands between the writes to a sheet and the matmuls that read it. */
DEVICE void sync_sheets()
{
    fence_for_async();
    sync_block();
}

/* ---- Matmuls ---- */

/* A square, and the bytes from there to the next along K. */
template <layout LAYOUT> struct factor {
    int square, next;
};

/* Starts adding the sums of a(m, k) b(n, k) over the squares' first K_SIZE values of k. */
template <number_format FORMAT, int K_SIZE, layout A, layout B>
DEVICE void start_square(square_sums &sums, factor<A> a, factor<B> b)
{
    const uint64_t first_a = factor_at(aligned_shared_memory() + a.square),
                   first_b = factor_at(aligned_shared_memory() + b.square);
    matmuls_begin();
    UNROLL
    for (int k = 0; k < K_SIZE; k += 16)
        start_matmul<FORMAT, SQUARE, A == ACROSS, B == ACROSS>(
            sums.sums[0][0], first_a + k * (A == ACROSS ? LINE_BYTES : 2) / 16,
            first_b + k * (B == ACROSS ? LINE_BYTES : 2) / 16);
    matmuls_commit();
}

DEVICE void await_square(square_sums &sums)
{
    matmuls_wait<0>();
    pin_sums<SQUARE_SUMS>(sums.sums[0][0]);
}

/* Starts the same along a layer's padded width, whose last square may have 16 or 32 columns. */
template <number_format FORMAT, layout B>
DEVICE void start_rows(square_sums &sums, int values, factor<B> b, int k_size)
{
    factor<ALONG> a = {values, SQUARE_BYTES};
    pin_sums<SQUARE_SUMS>(sums.sums[0][0]);
    NO_UNROLL
    for (; k_size >= SQUARE; k_size -= SQUARE, a.square += a.next, b.square += b.next)
        start_square<FORMAT, SQUARE>(sums, a, b);
    NO_UNROLL
    for (; k_size > 0; k_size -= 16, a.square += 32, b.square += B == ACROSS ? 16 * LINE_BYTES : 32)
        start_square<FORMAT, 16>(sums, a, b);
}

/* ---- A warp's rows of a square, as words of two halves. Each four are the `a` of multiply_halves(). ---- */

struct square_words {
    uint32_t of[SQUARE / 16][4];
};

DEVICE square_words load_words(const block_place &at, int square)
{
    const char *line = half_at(square, warp_row(at), 0) + lane_index() % 16 * LINE_BYTES;
    square_words words;
    UNROLL
    for (int i = 0; i < SQUARE / 16; i++)
        load_matrices<false>(words.of[i], line + (32 * i ^ (lane_index() & 16) ^ 16 * (lane_index() & 7)));
    return words;
}

/* Stores what pack(i, w, first, second) makes of the pair of sums that belongs in word [i][w]. */
template <class Pack>
DEVICE void store_words(const block_place &at, int square, const square_sums &sums, Pack pack)
{
    UNROLL
    for (int i = 0; i < SQUARE / 16; i++) {
        uint32_t words[4];
        UNROLL
        for (int w = 0; w < 4; w++) {
            const float *pair = sums.sums[0][2 * i + w / 2] + w % 2 * 2;
            words[w] = pack(i, w, pair[0], pair[1]);
        }
        store_swizzled(half_at(square, warp_row(at), 0), 16 * i, words);
    }
}

/* A quad of each_quad(). */
template <number_format FORMAT>
DEVICE void put_quad(const block_place &at, int square, int down, int across, float4 x)
{
    const int row = warp_row(at) + lane_row<FORMAT>() + down, column = lane_column<FORMAT>() + across;
    store_pair<FORMAT>(reinterpret_cast<float *>(half_at(square, row, column)), x.x, x.y);
    store_pair<FORMAT>(reinterpret_cast<float *>(half_at(square, row, column + 8)), x.z, x.w);
}

/* ---- In and out ---- */

/* Copies the warp's rows of halves from a patch to a sheet, or back. */
template <bool TO_SHEET> DEVICE void move_rows(const block_place &at, patch rows, int sheet, int width)
{
    const row_part own = own_row_part(at);
    sync_warp();
    NO_UNROLL
    for (int column = 2 * own.first; column < width; column += 2 * own.stride) {
        float *in_patch = element(rows, own.row, column / 2);
        float *in_sheet = reinterpret_cast<float *>(
            half_at(square_of(sheet, column & -SQUARE), own.row, column & (SQUARE - 1)));
        store_shared(TO_SHEET ? in_sheet : in_patch, quad_at(TO_SHEET ? in_patch : in_sheet));
    }
}

/* Sixteen threads have a row of a square. All of a thread's loads for 128 units and 128 inputs are on their
 * way at once. */
template <number_format FORMAT>
DEVICE void load_sheet(const streaming_launch &launch, const streamed_layer &layer, int first_unit,
                       int first_input)
{
    constexpr int DOWN = 2 * SQUARE / GRAIN;
    const int unit = first_unit + (thread_index() >> 4), column = 4 * low_bits(thread_index(), 4);
    const int units = layer.units - first_unit, inputs = layer.inputs - first_input - column;
    const float *from = launch.slot + (layer.stored_at + unit * layer.stored_pitch + first_input + column);
    float4 fetched[DOWN][2];
    UNROLL
    for (int i = 0; i < DOWN; i++, from += GRAIN * layer.stored_pitch) {
        fetched[i][0] = GRAIN * i < units && inputs > 0 ? quad_at(from) : quad_of(0);
        fetched[i][1] = GRAIN * i < units && inputs > SQUARE ? quad_at(from + SQUARE) : quad_of(0);
    }
    UNROLL
    for (int j = 0; j < 2; j++) {
        char *to = half_at(square_of(layer, 0, first_input + SQUARE * j), unit, column);
        UNROLL
        for (int i = 0; i < DOWN; i++) {
            const float4 x = fetched[i][j];
            if (GRAIN * i < units && inputs > SQUARE * j)
                *reinterpret_cast<uint2 *>(to + GRAIN * i * LINE_BYTES) = {pack_halves<FORMAT>(x.x, x.y),
                                                                           pack_halves<FORMAT>(x.z, x.w)};
        }
    }
}

#endif
