/* The matmul behind the forward pass, the backward pass and the gradient.
 *
 * A tile of c, a few rows by a few panels, stays in registers for all of K. Each step loads one row of
 * b's panels and multiplies it by one float of a for each row. The tiles of a strip, one under the other,
 * share their panels of b. The table that includes this names the two epilogues that it is compiled for. */
#ifndef SNN_KERNELS_CPU_MATMUL_H
#define SNN_KERNELS_CPU_MATMUL_H

#include "kernels/cpu/vector.h"

enum { MOST_VECTORS = (ONE_ROW_PANELS > (int)STRIP_PANELS ? ONE_ROW_PANELS : STRIP_PANELS) * PANEL_VECTORS };

/* A tile's `rows` and `vectors` are constants wherever these functions are inlined. */
struct tile {
    vector sums[MOST_ROWS][MOST_VECTORS];
};

PRIMITIVE void start_tile(struct tile *tile, size_t rows, size_t vectors, const float *biases)
{
    UNROLLED
    for (size_t v = 0; v < vectors; v++) {
        const vector bias = biases ? load(biases + v * LANES) : splat(0);
        UNROLLED
        for (size_t i = 0; i < rows; i++)
            tile->sums[i][v] = bias;
    }
}

PRIMITIVE void sum_tile(struct tile *tile, size_t rows, size_t vectors, const struct matmul *p,
                        const float *a, const float *b)
{
    const size_t a_row = p->a_row, a_step = p->a_step, b_row = p->b.row, b_panel = p->b.panel;
    size_t left = p->k;
    do {
        UNROLLED
        for (size_t i = 0; i < rows; i++) {
            UNROLLED
            for (size_t v = 0; v < vectors; v++)
                tile->sums[i][v] =
                    fused(splat(a[i * a_row]), load(b + vector_at(v, b_panel)), tile->sums[i][v]);
        }
        a += a_step;
        b += b_row;
    } while (--left);
}

/* `corner` is the tile's place in c and in relu_output. The ReLU's backward pass adds zero to drop the sign
 * of a zero, which skipping terms could change. */
PRIMITIVE void store_tile(const struct tile *tile, size_t rows, size_t vectors, const struct matmul *p,
                          size_t corner, enum epilogue epilogue)
{
    const struct matrix c = p->c;
    const float *relu_output = p->relu_output;
    const vector scale = splat(p->scale), zero = splat(0);
    UNROLLED
    for (size_t i = 0; i < rows; i++, corner += c.row) {
        /* Or the compiler works out every address before it knows the epilogue, and runs out of registers. */
        __asm__ volatile("" : "+r"(corner));
        UNROLLED
        for (size_t v = 0; v < vectors; v++) {
            const size_t at = vector_at(v, c.panel);
            vector sum = tile->sums[i][v];
            if (epilogue == EPILOGUE_RELU)
                sum = at_least(sum, zero);
            else if (epilogue == EPILOGUE_RELU_BACK)
                sum = if_positive(load(relu_output + corner + at), fused(scale, sum, zero), zero);
            else if (epilogue == EPILOGUE_ADD)
                sum = fused(scale, sum, load(c.at + corner + at));
            store(c.at + corner + at, sum);
        }
    }
}

/* `count` tiles, one under the other. */
PRIMITIVE void run_tiles(size_t rows, size_t panels, const struct matmul *p, size_t row, size_t panel,
                         size_t count)
{
    const float *a = p->a + row * p->a_row, *b = p->b.at + panel * p->b.panel;
    const float *biases = p->biases ? p->biases + panel * PANEL : NULL;
    const size_t vectors = panels * PANEL_VECTORS;
    size_t corner = row * p->c.row + panel * p->c.panel;
    for (; count; count--, a += rows * p->a_row, corner += rows * p->c.row) {
        struct tile tile;
        start_tile(&tile, rows, vectors, biases);
        sum_tile(&tile, rows, vectors, p, a, b);
        if (p->epilogue == FIRST_EPILOGUE)
            store_tile(&tile, rows, vectors, p, corner, FIRST_EPILOGUE);
        else
            store_tile(&tile, rows, vectors, p, corner, SECOND_EPILOGUE);
    }
}

typedef void tiles_fn(const struct matmul *p, size_t row, size_t panel, size_t count);

#define DEFINE_TILES(rows, panels)                                                                      \
    static void tiles_##rows##x##panels(const struct matmul *p, size_t row, size_t panel, size_t count) \
    {                                                                                                   \
        run_tiles(rows, panels, p, row, panel, count);                                                  \
    }
TILE_SHAPES(DEFINE_TILES)

#define LIST_TILES(rows, panels) [rows][panels] = tiles_##rows##x##panels,
static tiles_fn *const tiles[MOST_ROWS + 1][ONE_ROW_PANELS + 1] = {TILE_SHAPES(LIST_TILES)};

static inline void matmul(const struct matmul *p)
{
    const size_t whole = p->rows / MOST_ROWS - (p->rows > MOST_ROWS && p->rows % MOST_ROWS);
    for (size_t left = p->panels, panels; left; left -= panels) {
        panels = p->rows == 1 && left >= ONE_ROW_PANELS ? ONE_ROW_PANELS : next_piece(left, MOST_PANELS);
        const size_t panel = p->reversed ? left - panels : p->panels - left;
        if (whole)
            tiles[MOST_ROWS][panels](p, 0, panel, whole);
        for (size_t row = whole * MOST_ROWS, rows; row < p->rows; row += rows) {
            rows = next_piece(p->rows - row, MOST_ROWS);
            tiles[rows][panels](p, row, panel, 1);
        }
    }
}

#endif
