/* Deals the tiles of a launch's matmuls out to its blocks, and says what a tile needs in shared memory.
 *
 * A tile is up to two squares tall. Warp w owns the 16 rows from 16 w, and keeps their sums in registers. K
 * goes by in slices of one square, and a slice in a stage for each plane. A stage takes one pass:
 *
 *     stage i: | plane i of a's squares | plane i of b's squares |
 *
 * With EXACT_PLANES, a's come in reverse, and each is also multiplied by the b of the stages before it. That
 * is six passes, and leaves out only terms below the last plane's rounding. */
#ifndef SNN_KERNELS_CUDA_WIDE_TILES_CUH
#define SNN_KERNELS_CUDA_WIDE_TILES_CUH

#include "kernels/cuda/wide/packed.cuh"

enum direction { FORWARD, BACKWARD, GRADIENT };

/* A thread's sums for one square of a tile's width. */
constexpr int SQUARE_SUMS = STRIP_ROWS * SQUARE / WARP;

/* In squares. */
struct wide_tile {
    int job, split;
    int m, n, k;
    int height, width, k_size;
};

template <direction DIRECTION> DEVICE wide_tile tile_of(const wide_matmuls &matmuls, int item)
{
    int job = 0;
    while (DIRECTION == GRADIENT && item >= matmuls.list[job].end)
        job++;
    const wide_matmul &p = matmuls.list[job];
    const uint32_t own = (uint32_t)(item - (job ? matmuls.list[job - 1].end : 0));
    const int split = DIRECTION == GRADIENT ? (int)(own / (uint32_t)p.tiles) : 0;
    const int tile = (int)own - split * p.tiles, down = (int)((uint32_t)tile / (uint32_t)p.tiles_n);
    const int m = down * p.tile_m, n = (tile - down * p.tiles_n) * p.tile_n, k = split * p.split_k;
    return {job, split, m, n, k, min(p.tile_m, p.m - m), min(p.tile_n, p.n - n), min(p.split_k, p.k - k)};
}

/* A layer's rounds of items each start one block further on, so that no block gets all the narrow tiles at an
 * edge. */
template <direction DIRECTION, class F> DEVICE void each_tile(const wide_matmuls &matmuls, F visit)
{
    const int blocks = block_count(), rounds = matmuls.rounds;
    NO_UNROLL
    for (int turn = 0; turn < rounds; turn++) {
        const int round = matmuls.backwards ? rounds - 1 - turn : turn;
        const int place = DIRECTION != GRADIENT && round ? (block_index() + round) % blocks : block_index();
        if (round * blocks + place >= matmuls.items)
            continue;
        const wide_tile tile = tile_of<DIRECTION>(matmuls, round * blocks + place);
        follow_last_launch();
        visit(tile);
    }
}

/* Where the squares of a tile's factor lie: the first, and the bytes to the next index and the next k. */
struct factor_source {
    const char *first;
    size_t next, deeper;
};

template <bool ACROSS> DEVICE factor_source source_of(const packed &factor, int index, int k)
{
    const size_t square = (size_t)factor.planes * SQUARE_BYTES;
    return ACROSS ? factor_source{square_at(factor, k, index), square, factor.pitch}
                  : factor_source{square_at(factor, index, k), factor.pitch, square};
}

struct tile_source {
    factor_source a, b;
    int planes, height, width;
};

template <direction DIRECTION> DEVICE tile_source source_of(const wide_matmul &p, const wide_tile &tile)
{
    return {source_of<DIRECTION == GRADIENT>(p.a, tile.m, tile.k),
            source_of<DIRECTION != FORWARD>(p.b, tile.n, tile.k), p.a.planes, tile.height, tile.width};
}

/* Calls copy(bytes into the stage, source) for each square of a slice's stage. */
template <int WIDTH, class F> DEVICE void each_square(const tile_source &from, int slice, int stage, F copy)
{
    const int a_plane = from.planes == EXACT_PLANES ? EXACT_PLANES - 1 - stage : stage;
    const char *a = from.a.first + (uint32_t)slice * from.a.deeper + a_plane * SQUARE_BYTES;
    const char *b = from.b.first + (uint32_t)slice * from.b.deeper + stage * SQUARE_BYTES;
    UNROLL
    for (int i = 0; i < TALLEST_TILE; i++)
        if (i < from.height)
            copy(i * SQUARE_BYTES, a + i * from.a.next);
    UNROLL
    for (int i = 0; i < WIDTH; i++)
        if (i < from.width)
            copy((from.height + i) * SQUARE_BYTES, b + i * from.b.next);
}

/* The warps below a tile of one square have no sums. They take on the biases' gradient, for the rows that the
 * others have. */
DEVICE int own_square(const wide_tile &tile)
{
    return min(uniform_warp_index() >> 2, tile.height - 1);
}

DEVICE bool has_sums(const wide_tile &tile)
{
    return uniform_warp_index() >> 2 < tile.height;
}

/* A warp's share of a tile. */
template <int WIDTH> struct tile_sums {
    float of[WIDTH * SQUARE_SUMS];
    float4 units[2]; /* in a gradient, of a alone: the biases' gradient for 8 units, over every 16th k */
};

/* Adds a plane of the square that has the warp's units. Lanes 0 to 15 have the first 8 units. */
template <number_format FORMAT> DEVICE void add_units(float4 (&units)[2], const char *square, float weight)
{
    const int column = low_bits(warp_index(), 2) * STRIP_ROWS + lane_index() / 16 * 8;
    const char *first = square + within_square(low_bits(lane_index(), 4), column);
    UNROLL
    for (int row = 0; row < SQUARE; row += 16) {
        const uint4 words = *reinterpret_cast<const uint4 *>(first + row * LINE_BYTES);
        units[0] = multiply_add(unpack_quad<FORMAT>({words.x, words.y}), weight, units[0]);
        units[1] = multiply_add(unpack_quad<FORMAT>({words.z, words.w}), weight, units[1]);
    }
}

DEVICE void add_units(float4 (&units)[2], const char *square, const packed &format, int plane)
{
    if (format.fp16)
        add_units<FP16>(units, square, 1);
    else
        add_units<BF16>(units, square, plane_weight(format.planes, plane));
}

/* After the last slice. */
template <int WIDTH> DEVICE void finish_sums(tile_sums<WIDTH> &sums, int planes)
{
    if (planes != TF32_PLANES)
        return;
    UNROLL
    for (float &sum : sums.of)
        sum = without_gain(sum);
    UNROLL
    for (float4 &quad : sums.units)
        quad = make_float4(without_gain(quad.x), without_gain(quad.y), without_gain(quad.z),
                           without_gain(quad.w));
}

#endif
