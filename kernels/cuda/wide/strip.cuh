/* A warp runs its epilogue a strip at a time: 16 rows of one square, so that one short loop serves tiles of
 * every width. A lane has a strip either as pairs, the way that it comes from the tensor cores, or as quads,
 * after a pass through shared memory. */
#ifndef SNN_KERNELS_CUDA_WIDE_STRIP_CUH
#define SNN_KERNELS_CUDA_WIDE_STRIP_CUH

#include "kernels/cuda/wide/tiles.cuh"

constexpr int STRIP_PAIRS = SQUARE_SUMS / 2, STRIP_QUADS = SQUARE_SUMS / 4;

struct strip {
    float *floats;   /* in shared memory */
    int row, column; /* of its corner in the result */
};

DEVICE strip strip_of(float *strips, const wide_tile &tile, int square)
{
    return {strips + warp_index() * STRIP_ROWS * SQUARE, tile.m * SQUARE + warp_index() * STRIP_ROWS,
            (tile.n + square) * SQUARE};
}

/* Swizzled, so that neither pairs nor quads meet in a bank. */
DEVICE float *element(const strip &of, int row, int column)
{
    return of.floats + row * SQUARE + (column ^ (row & 3) << 3);
}

/* ---- Pairs. A lane's pair i is in row lane / 4 + 8 (i % 2), at column 8 (i / 2) + 2 (lane % 4). */

struct strip_pairs {
    float2 of[STRIP_PAIRS];
};

/* One square of the sums. change(i, pair) gives what becomes of each. */
template <int WIDTH, class F>
DEVICE strip_pairs take_square(const tile_sums<WIDTH> &sums, int square, F change)
{
    strip_pairs pairs;
    const auto take = [&](int which) {
        UNROLL
        for (int i = 0; i < STRIP_PAIRS; i++)
            pairs.of[i] = change(i, make_float2(sums.of[which * SQUARE_SUMS + 2 * i],
                                                sums.of[which * SQUARE_SUMS + 2 * i + 1]));
    };
    if (square == 0) /* registers have no addresses */
        take(0);
    else if (square == 1 || WIDTH == 2)
        take(1);
    else if (square == 2)
        take(2 % WIDTH);
    else
        take(WIDTH - 1);
    return pairs;
}

/* The same for something that there is one of for each square. */
template <class T, int WIDTH> DEVICE T of_square(const T (&each)[WIDTH], int square)
{
    T wanted = each[0];
    UNROLL
    for (int i = 1; i < WIDTH; i++)
        wanted = i == square ? each[i] : wanted;
    return wanted;
}

DEVICE float2 &own_pair(const strip &of, int i)
{
    float *upper = element(of, lane_index() >> 2, i / 2 * 8 + 2 * low_bits(lane_index(), 2));
    return *reinterpret_cast<float2 *>(upper + i % 2 * 8 * SQUARE);
}

DEVICE void fill_strip(const strip &to, const strip_pairs &pairs)
{
    sync_warp();
    UNROLL
    for (int i = 0; i < STRIP_PAIRS; i++)
        own_pair(to, i) = pairs.of[i];
    sync_warp();
}

DEVICE strip_pairs read_strip(const strip &from)
{
    strip_pairs pairs;
    sync_warp();
    UNROLL
    for (int i = 0; i < STRIP_PAIRS; i++)
        pairs.of[i] = own_pair(from, i);
    return pairs;
}

/* Calls visit(i, its place) for each of the lane's pairs that a matrix of floats has. */
template <class F> DEVICE void each_pair_in(matrix floats, int rows, const strip &of, F visit)
{
    if (of.row >= rows)
        return;
    float *upper = element(floats, of.row + (lane_index() >> 2), of.column + 2 * low_bits(lane_index(), 2));
    float *lower = upper + 8 * floats.pitch;
    UNROLL
    for (int i = 0; i < STRIP_PAIRS; i++)
        if (of.column + i / 4 * GRAIN < floats.pitch)
            visit(i, *reinterpret_cast<float2 *>((i % 2 ? lower : upper) + i / 2 * 8));
}

/* A plane of a strip is 2 KiB on end. It is put together in shared memory, and leaves in whole lines. */
DEVICE void store_plane(const strip &of, const uint32_t (&words)[STRIP_PAIRS], char *to)
{
    constexpr int ROUND = 16 * WARP;
    char *plane = reinterpret_cast<char *>(of.floats);
    const int first = within_square(lane_index() >> 2, 2 * low_bits(lane_index(), 2));
    sync_warp();
    UNROLL
    for (int i = 0; i < STRIP_PAIRS; i++)
        *reinterpret_cast<uint32_t *>(plane + (first ^ i / 2 * 16) + i % 2 * 8 * LINE_BYTES) = words[i];
    sync_warp();
    uint4 pieces[STRIP_ROWS * LINE_BYTES / ROUND];
    UNROLL
    for (int at = 0; at < STRIP_ROWS * LINE_BYTES; at += ROUND)
        pieces[at / ROUND] = *reinterpret_cast<const uint4 *>(plane + 16 * lane_index() + at);
    UNROLL
    for (int at = 0; at < STRIP_ROWS * LINE_BYTES; at += ROUND)
        *reinterpret_cast<uint4 *>(to + 16 * lane_index() + at) = pieces[at / ROUND];
}

template <number_format FORMAT>
DEVICE void store_planes(const strip &of, strip_pairs &pairs, char *to, int planes)
{
    NO_UNROLL
    for (int plane = 1;; plane++, to += SQUARE_BYTES) {
        uint32_t words[STRIP_PAIRS];
        UNROLL
        for (int i = 0; i < STRIP_PAIRS; i++)
            words[i] = pack_halves<FORMAT>(pairs.of[i].x, pairs.of[i].y);
        store_plane(of, words, to);
        if (plane == planes)
            return;
        UNROLL
        for (int i = 0; i < STRIP_PAIRS; i++) {
            const float2 kept = unpack_halves<FORMAT>(words[i]);
            pairs.of[i] = make_float2(next_plane(planes, pairs.of[i].x, kept.x),
                                      next_plane(planes, pairs.of[i].y, kept.y));
        }
    }
}

/* Spoils the pairs. */
DEVICE void store_packed(const packed &to, const strip &of, strip_pairs &pairs)
{
    if (to.fp16)
        store_planes<FP16>(of, pairs, element(to, of.row, of.column), 1);
    else
        store_planes<BF16>(of, pairs, element(to, of.row, of.column), to.planes);
}

/* ---- Quads. A lane has one in every other row. */

DEVICE int quad_row(int i)
{
    return 2 * i + (lane_index() >> 4);
}

DEVICE int quad_column()
{
    return 4 * low_bits(lane_index(), 4);
}

DEVICE float4 &own_quad(const strip &of, int i)
{
    return quad_at(element(of, quad_row(i), quad_column()));
}

/* The same in a matrix of floats. */
DEVICE int64_t quad_offset(const strip &of, int pitch, int i)
{
    return (int64_t)(of.row + quad_row(0)) * pitch + of.column + quad_column() + (int64_t)(2 * i * pitch);
}

/* Whether a matrix of floats has the lane's quads. It has all or none. */
DEVICE bool lies_within(const strip &of, int rows, int pitch)
{
    return of.row < rows && of.column + quad_column() < pitch;
}

#endif
