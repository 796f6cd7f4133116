/* Two ways to multiply by the transpose of a matrix of weights: as dot products, which pay for a sum across
 * lanes at each result, or by turning the matrix over for matmul(), which pays once for each weight. */
#ifndef SNN_KERNELS_CPU_TRANSPOSED_H
#define SNN_KERNELS_CPU_TRANSPOSED_H

#include "kernels/cpu/matmul.h"

/* A tile of dot products: as many rows as leave registers for the operands by four rows of b, or TILE_ROWS by
 * one. */
enum { DOT_ROWS = MOST_ROWS * MOST_PANELS * PANEL_VECTORS >= 20 ? 4 : 2, MOST_DOTS = 4 };

typedef float four_floats __attribute__((vector_size(16), aligned(4)));

/* Halves the lanes of both a and b by adding them in pairs, and deals the sums out in turn. */
PRIMITIVE vector fold(vector a, vector b)
{
    vector low, high;
    interleave(a, b, &low, &high);
    return low + high;
}

/* Rows are padded, so there is always room for four results. */
PRIMITIVE void store_dots(size_t count, const vector sums[MOST_DOTS], const float *biases, float *out)
{
    if (count == 1) {
        *out = sum_of_lanes(sums[0]) + (biases ? *biases : 0);
        return;
    }
    const union {
        vector all;
        four_floats fours[LANES / 4];
    } folded = {fold(fold(sums[0], sums[2]), fold(sums[1], sums[3]))};
    four_floats results = folded.fours[0];
    UNROLLED
    for (size_t i = 1; i < LANES / 4; i++)
        results += folded.fours[i];
    *(four_floats *)out = biases ? results + *(const four_floats *)biases : results;
}

PRIMITIVE void dot_tile(size_t rows, size_t count, struct matrix a, struct matrix b, size_t k,
                        const float *biases, struct matrix out)
{
    vector sums[TILE_ROWS][MOST_DOTS] = {0};
    const size_t whole = k / LANES, rest = k % LANES;
    for (size_t v = 0; v < whole; v++) {
        UNROLLED
        for (size_t j = 0; j < count; j++) {
            UNROLLED
            for (size_t i = 0; i < rows; i++)
                sums[i][j] = fused(load(row_of(a, i) + v * LANES), load(row_of(b, j) + vector_at(v, b.panel)),
                                   sums[i][j]);
        }
    }
    UNROLLED
    for (size_t i = 0; i < rows; i++) {
        UNROLLED
        for (size_t j = 0; j < count; j++)
            if (rest)
                sums[i][j] += first_lanes(load(row_of(a, i) + whole * LANES) *
                                              load(row_of(b, j) + vector_at(whole, b.panel)),
                                          rest, 0);
        store_dots(count, sums[i], biases, row_of(out, i));
    }
}

PRIMITIVE void dot_strip(size_t count, const struct rows *rows, size_t j, struct matrix b, size_t k,
                         const float *biases)
{
    const struct matrix in = rows->in, out = {rows->out.at + j, rows->out.row, PANEL};
    const size_t tile = count == 1 ? TILE_ROWS : (size_t)DOT_ROWS;
    size_t r = 0;
    for (; r + tile <= rows->count; r += tile)
        dot_tile(tile, count, (struct matrix){row_of(in, r), in.row, PANEL}, b, k, biases,
                 (struct matrix){row_of(out, r), out.row, PANEL});
    for (; r < rows->count; r++)
        dot_tile(1, count, (struct matrix){row_of(in, r), in.row, PANEL}, b, k, biases,
                 (struct matrix){row_of(out, r), out.row, PANEL});
}

/* Two or three rows of b are taken as four: what lies after them goes to the padding. */
static inline void dots(const struct rows *rows, struct matrix b, size_t k, const float *biases)
{
    for (size_t j = 0; j < rows->width; j += MOST_DOTS) {
        const struct matrix strip = {row_of(b, j), PANEL, b.panel};
        if (rows->width - j == 1)
            dot_strip(1, rows, j, strip, k, biases ? biases + j : NULL);
        else
            dot_strip(MOST_DOTS, rows, j, strip, k, biases ? biases + j : NULL);
    }
}

/* Interleaving the two halves of the square, log2(LANES) times over, transposes it. */
PRIMITIVE void transpose_square(const float *from, size_t from_row, float *to, size_t to_row)
{
    vector square[LANES], mixed[LANES];
    UNROLLED
    for (size_t i = 0; i < LANES; i++)
        square[i] = load(from + i * from_row);
    UNROLLED
    for (int round = 0; round < __builtin_ctz(LANES); round++) {
        UNROLLED
        for (size_t i = 0; i < LANES / 2; i++)
            interleave(square[i], square[i + LANES / 2], &mixed[2 * i], &mixed[2 * i + 1]);
        UNROLLED
        for (size_t i = 0; i < LANES; i++)
            square[i] = mixed[i];
    }
    UNROLLED
    for (size_t i = 0; i < LANES; i++)
        store(to + i * to_row, square[i]);
}

static inline void transpose(struct matrix from, size_t down, size_t across, struct matrix to)
{
    for (size_t x = 0; x < across * PANEL_VECTORS; x++)
        for (size_t y = 0; y < down * PANEL_VECTORS; y++)
            transpose_square(row_of(from, y * LANES) + vector_at(x, from.panel), from.row,
                             row_of(to, x * LANES) + vector_at(y, to.panel), to.row);
}

#endif
