/* The int8 matmul, as INT8_MATMUL, for the instruction set whose file includes this. That file defines the
 * shape of a tile, the LEAST_BYTE of its inputs, and add_quads(), which adds to each lane of the sums the
 * four products of that lane's bytes and codes.
 *
 * A few rows are rounded into bytes on the stack, and then meet all the panels. A tile of their sums stays in
 * registers for all of K. A row that was rounded too coarsely goes through again with what was lost. */
#include "kernels/cpu/int8/int8.h"
#include "kernels/cpu/int8/rounding.h"

enum { TILE_VECTORS = INT8_PANELS * PANEL_VECTORS };
enum { MOST_PASSES = 3 }; /* whose bytes hold as many bits as a float */

/* Some rows on their way through the panels. */
struct pass {
    const struct matmul *matmul;
    size_t first, rows;
    const uint8_t *bytes;
    size_t pitch; /* of the bytes */
    struct rounding roundings[INT8_ROWS];
    bool adds; /* to what an earlier pass left */
};

PRIMITIVE integers load_integers(const void *from)
{
    integers x;
    memcpy(&x, from, sizeof x);
    return x;
}

/* `rows` and `panels` are constants wherever this is inlined. */
PRIMITIVE void sum_tile(size_t rows, size_t panels, const struct pass *pass, const float *b,
                        integers out[][TILE_VECTORS])
{
    const size_t b_panel = pass->matmul->b.panel, pitch = pass->pitch, vectors = panels * PANEL_VECTORS;
    integers sums[INT8_ROWS][TILE_VECTORS] = {0};
    const uint8_t *bytes = pass->bytes, *end = bytes + pass->matmul->k;
    b += (size_t)FIRST_CODES_ROW * PANEL;
    do {
        UNROLLED
        for (size_t i = 0; i < rows; i++) {
            int32_t quad;
            memcpy(&quad, bytes + i * pitch, sizeof quad);
            UNROLLED
            for (size_t v = 0; v < vectors; v++)
                sums[i][v] =
                    add_quads(sums[i][v], (integers){0} + quad, load_integers(b + vector_at(v, b_panel)));
        }
        b += PANEL;
    } while ((bytes += QUAD) < end);
    UNROLLED
    for (size_t i = 0; i < rows; i++) {
        UNROLLED
        for (size_t v = 0; v < vectors; v++)
            out[i][v] = sums[i][v];
    }
}

/* Turns the sums into floats, and adds the biases. The ReLU waits for a row's last pass. */
PRIMITIVE void finish_tile(const struct pass *pass, size_t panel, size_t panels,
                           integers sums[][TILE_VECTORS])
{
    const struct matmul *p = pass->matmul;
    const float *b = p->b.at + panel * p->b.panel;
    const size_t b_panel = p->b.panel;
    for (size_t i = 0; i < pass->rows; i++) {
        const struct rounding rounding = pass->roundings[i];
        const vector bound = splat(p->epilogue == EPILOGUE_RELU && !rounding.coarse ? 0 : -INFINITY);
        float *c = row_of(p->c, pass->first + i) + panel * PANEL;
        const float *start = pass->adds ? c : p->biases + panel * PANEL;
        for (size_t v = 0; v < panels * PANEL_VECTORS; v++) {
            const float *units = b + vector_at(v, b_panel);
            const integers sum =
                sums[i][v] - rounding.zero * load_integers(units + (size_t)CODE_SUMS_ROW * PANEL);
            const vector product =
                to_floats((words)sum) * load(units + (size_t)SCALES_ROW * PANEL) * rounding.step;
            store(c + v * LANES, at_least(load(start + v * LANES) + product, bound));
        }
    }
}

/* Of INT8_ROWS rows, or of one. */
static __attribute__((noinline)) void run_pass(const struct pass *pass)
{
    const struct matmul *p = pass->matmul;
    for (size_t left = p->panels, panels; left; left -= panels) {
        panels = left >= INT8_PANELS ? INT8_PANELS : 1;
        const size_t panel = p->reversed ? left - panels : p->panels - left;
        const float *b = p->b.at + panel * p->b.panel;
        integers sums[INT8_ROWS][TILE_VECTORS];
        if (pass->rows == INT8_ROWS && panels == INT8_PANELS)
            sum_tile(INT8_ROWS, INT8_PANELS, pass, b, sums);
        else if (pass->rows == INT8_ROWS)
            sum_tile(INT8_ROWS, 1, pass, b, sums);
        else if (panels == INT8_PANELS)
            sum_tile(1, INT8_PANELS, pass, b, sums);
        else
            sum_tile(1, 1, pass, b, sums);
        finish_tile(pass, panel, panels, sums);
    }
}

/* The further passes of a row whose first was coarse. */
static __attribute__((noinline)) void refine_row(const struct matmul *p, size_t row, uint8_t *bytes,
                                                 struct rounding first)
{
    float *rest = __builtin_alloca(panels_in(p->k) * PANEL * sizeof(float));
    struct pass pass = {p, row, 1, bytes, .roundings = {first}, .adds = true};
    struct rounding *rounding = pass.roundings;
    for (int passes = 2; rounding->coarse; passes++) {
        find_rest(passes == 2 ? p->a + row * p->a_row : rest, p->k, bytes, *rounding, rest);
        round_row(rest, p->k, bytes, rounding);
        rounding->coarse &= passes < MOST_PASSES;
        run_pass(&pass);
    }
}

void INT8_MATMUL(const struct matmul *p)
{
    const size_t pitch = panels_in(p->k) * PANEL;
    uint8_t *bytes = __builtin_alloca(pitch * INT8_ROWS);
    struct pass pass = {p, .bytes = bytes, .pitch = pitch};
    for (; pass.first < p->rows; pass.first += pass.rows) {
        pass.rows = p->rows - pass.first >= INT8_ROWS ? INT8_ROWS : 1;
        for (size_t i = 0; i < pass.rows; i++)
            round_row(p->a + (pass.first + i) * p->a_row, p->k, bytes + i * pitch, &pass.roundings[i]);
        run_pass(&pass);
        for (size_t i = 0; i < pass.rows; i++)
            if (pass.roundings[i].coarse)
                refine_row(p, pass.first + i, bytes + i * pitch, pass.roundings[i]);
    }
}
