/* Two ways to multiply by the transpose of a matrix of weights: as dot products, which pay for a sum across
 * lanes at each result, or by turning the matrix over for product(), which pays once for each weight. */
#ifndef SNN_KERNELS_CPU_TRANSPOSED_H
#define SNN_KERNELS_CPU_TRANSPOSED_H

#include "kernels/cpu/product.h"

enum { MOST_DOTS = 4 };

/* One row of a against `count` rows of b. */
PRIMITIVE void some_dots(size_t count, const float *a, struct matrix b, size_t depth, float *out)
{
    vector sums[MOST_DOTS] = {0};
    const size_t whole = depth / LANES, rest = depth % LANES;
    for (size_t v = 0; v < whole; v++) {
        UNROLLED
        for (size_t j = 0; j < count; j++)
            sums[j] = fused(load(a + v * LANES), load(row_of(b, j) + vector_at(v, b.panel)), sums[j]);
    }
    UNROLLED
    for (size_t j = 0; j < count; j++) {
        if (rest)
            sums[j] += first_lanes(load(a + whole * LANES) * load(row_of(b, j) + vector_at(whole, b.panel)),
                                   rest, 0);
        out[j] = sum_of_lanes(sums[j]);
    }
}

static void dots(const struct rows *rows, struct matrix b, size_t depth, const float *biases)
{
    for (size_t r = 0; r < rows->count; r++) {
        const float *in = row_of(rows->in, r);
        float *out = row_of(rows->out, r);
        size_t j = 0;
        for (; j + MOST_DOTS <= rows->width; j += MOST_DOTS)
            some_dots(MOST_DOTS, in, matrix_from(b, j, 0), depth, out + j);
        if (rows->width - j == 3)
            some_dots(3, in, matrix_from(b, j, 0), depth, out + j);
        else if (rows->width - j == 2)
            some_dots(2, in, matrix_from(b, j, 0), depth, out + j);
        else if (rows->width - j == 1)
            some_dots(1, in, matrix_from(b, j, 0), depth, out + j);
        for (j = 0; biases && j < rows->width; j++)
            out[j] += biases[j];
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

static void transpose(struct matrix from, size_t down, size_t across, struct matrix to)
{
    for (size_t x = 0; x < across * PANEL_VECTORS; x++)
        for (size_t y = 0; y < down * PANEL_VECTORS; y++)
            transpose_square(row_of(from, y * LANES) + vector_at(x, from.panel), from.row,
                             row_of(to, x * LANES) + vector_at(y, to.panel), to.row);
}

#endif
