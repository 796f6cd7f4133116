/* The matmul for an `a` that is mostly zeros, as the derivatives behind a ReLU often are.
 *
 * A tile is one row of c. A word of bits marks those of the row's factors that are not zero, and only their
 * rows of b are loaded. No two rows share a load, so each term costs two to four times what matmul() pays.
 */
#ifndef SNN_KERNELS_CPU_SPARSE_H
#define SNN_KERNELS_CPU_SPARSE_H

#include "kernels/cpu/matmul.h"

static float density(struct matrix matrix, size_t rows, size_t width)
{
    enum { SAMPLED_ROWS = 8 };
    words counts = {0};
    rows = least(rows, SAMPLED_ROWS);
    for (size_t r = 0; r < rows; r++)
        for (size_t i = 0; i < width; i += LANES)
            counts -= (words)(first_lanes(load(row_of(matrix, r) + i), width - i, 0) != 0);
    return rows ? sum_of_lanes(to_floats(counts)) / (float)(rows * width) : 1;
}

/* Marks `count` factors that lie side by side. */
PRIMITIVE uint64_t mark_along(const float *a, size_t count)
{
    uint64_t marks = 0;
    UNROLLED
    for (size_t k = 0; k < MARKED_K; k += LANES)
        if (k < count)
            marks |= (uint64_t)nonzero_lanes(load(a + k)) << k;
    return marks & UINT64_MAX >> (MARKED_K - count);
}

/* Half a word of marks for each of the rows that lie side by side: for its factors from `first` to `end`. */
PRIMITIVE words mark_across(const float *a, size_t a_step, size_t first, size_t end)
{
    words marks = {0};
    for (size_t k = end; k > first; k--)
        marks = marks + marks - (words)(load(a + (k - 1) * a_step) != 0);
    return marks;
}

PRIMITIVE void sum_marked(struct tile *tile, size_t vectors, uint64_t marks, const float *a, size_t a_step,
                          const float *b, size_t b_row)
{
    for (; marks; marks &= marks - 1) {
        const size_t k = (unsigned)__builtin_ctzll(marks);
        const float *row = b + k * b_row;
        __asm__("" : "+r"(row)); /* or x86 gets indexed addresses, which cost an operation each */
        UNROLLED
        for (size_t v = 0; v < vectors; v++)
            tile->sums[0][v] = fused(splat(a[k * a_step]), load(row + v * LANES), tile->sums[0][v]);
    }
}

static void sparse_backward(const struct matmul *matmul)
{
    enum { VECTORS = STRIP_UNITS / LANES };
    struct matmul p = *matmul;
    p.c.panel = PANEL; /* as it is: the compiler can use a constant */
    for (size_t row = 0; row < p.rows; row++) {
        const float *a = p.a + row * p.a_row;
        struct tile tile;
        start_tile(&tile, 1, VECTORS, NULL);
        for (size_t k = 0; k < p.k; k += MARKED_K)
            sum_marked(&tile, VECTORS, mark_along(a + k, least(p.k - k, MARKED_K)), a + k, 1,
                       p.b.at + k * STRIP_UNITS, STRIP_UNITS);
        store_tile(&tile, 1, VECTORS, &p, row * p.c.row, EPILOGUE_RELU_BACK);
    }
}

PRIMITIVE void sum_sparse_gradient(struct matmul p, size_t vectors)
{
    p.c.panel = PANEL;
    const size_t half = least(p.k, MARKED_K / 2);
    for (size_t row = 0; row < p.rows; row += LANES) {
        const words low = mark_across(p.a + row, p.a_step, 0, half);
        const words high = mark_across(p.a + row, p.a_step, half, p.k);
        for (size_t i = 0; i < LANES; i++) {
            struct tile tile;
            start_tile(&tile, 1, vectors, NULL);
            sum_marked(&tile, vectors, (uint64_t)high[i] << half | low[i], p.a + row + i, p.a_step, p.b.at,
                       p.b.row);
            if (p.epilogue == EPILOGUE_ADD)
                store_tile(&tile, 1, vectors, &p, (row + i) * p.c.row, EPILOGUE_ADD);
            else
                store_tile(&tile, 1, vectors, &p, (row + i) * p.c.row, EPILOGUE_STORE);
        }
    }
}

static void sparse_gradient(const struct matmul *p)
{
    if (p->panels == STRIP_PANELS) {
        sum_sparse_gradient(*p, STRIP_UNITS / LANES);
        return;
    }
    for (size_t panel = 0; panel < p->panels; panel++) {
        struct matmul one = *p;
        one.b = matrix_from(p->b, 0, panel);
        one.c = matrix_from(p->c, 0, panel);
        sum_sparse_gradient(one, PANEL_VECTORS);
    }
}

#endif
