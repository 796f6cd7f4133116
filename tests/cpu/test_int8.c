/* Each instruction set's int8 matmul against sums in plain integers, and against the others. */
#include <float.h>
#include <stdlib.h>

#include "format/base/numeric.h"
#include "kernels/cpu/int8/int8.h"
#include "tests/reference/dice.h"
#include "tests/support/test.h"

enum { ROWS = 14, PANELS = 9, UNITS = PANELS * PANEL, MOST_K = MOST_INT8_INPUTS };
enum { PITCH = (FIRST_CODES_ROW + MOST_K / QUAD) * PANEL };

static int8_t codes[UNITS][MOST_K];
static float a[ROWS][MOST_K], panels[PANELS][PITCH], biases[UNITS], c[ROWS][UNITS];

static float scale_of(size_t unit)
{
    return 1.0F / (float)(1 << unit % 4);
}

static void pack(size_t k)
{
    memset(panels, 0, sizeof panels);
    for (size_t unit = 0; unit < UNITS; unit++) {
        float *column = panels[unit / PANEL] + unit % PANEL;
        int32_t sum = 0;
        for (size_t t = 0; t < k; t++) {
            ((int8_t *)(column + (FIRST_CODES_ROW + t / QUAD) * PANEL))[t % QUAD] = codes[unit][t];
            sum += codes[unit][t];
        }
        column[(size_t)SCALES_ROW * PANEL] = scale_of(unit);
        memcpy(column + (size_t)CODE_SUMS_ROW * PANEL, &sum, sizeof sum);
    }
}

/* Inputs are whole numbers that span 255, so rounding leaves them as they are. Their padding is NaN. */
static void draw(size_t k, struct dice *dice)
{
    for (size_t unit = 0; unit < UNITS; unit++) {
        biases[unit] = (float)unit;
        for (size_t t = 0; t < k; t++)
            codes[unit][t] = (int8_t)((int)dice_between(dice, 0, 254) - 127);
    }
    for (size_t i = 0; i < ROWS; i++) {
        const float least = -(float)(i % 3 ? dice_between(dice, 0, 255) : 0);
        for (size_t t = 0; t < MOST_K; t++)
            a[i][t] = t < k ? least + (float)dice_between(dice, 0, 255) : NAN;
        a[i][0] = least;
        a[i][k - 1] = least + 255;
    }
    pack(k);
}

static double exact(size_t i, size_t unit, size_t k)
{
    double sum = 0;
    for (size_t t = 0; t < k; t++)
        sum += (double)a[i][t] * codes[unit][t];
    return sum * scale_of(unit);
}

/* Every set must give the bits of the first, and leave the rest of c alone. */
static void multiply(size_t rows, size_t panel_count, size_t k, enum epilogue epilogue)
{
    static float first[ROWS][UNITS];
    for (enum instructions set = 0; set < INSTRUCTION_SETS; set++) {
        if (!snni_cpu_kernels(set))
            continue;
        memset(c, 0, sizeof c);
        snni_int8_matmul(snni_cpu_kernels(set))(&(struct matmul){rows,
                                                                 panel_count,
                                                                 k,
                                                                 *a,
                                                                 MOST_K,
                                                                 1,
                                                                 {*panels, PANEL, PITCH},
                                                                 {*c, UNITS, PANEL},
                                                                 biases,
                                                                 epilogue,
                                                                 .reversed = (rows + set) % 2});
        if (set == INSTRUCTIONS_PLAIN)
            memcpy(first, c, sizeof c);
        for (size_t i = 0; i < ROWS; i++)
            for (size_t j = 0; j < UNITS; j++)
                if ((c[i][j] != first[i][j] && !(isnan(c[i][j]) && isnan(first[i][j]))) ||
                    ((i >= rows || j >= panel_count * PANEL) && c[i][j] != 0))
                    ck_abort_msg("%s gives %a at %zu, %zu", snni_instruction_sets[set].name, c[i][j], i, j);
    }
}

static void assert_exact(size_t rows, size_t panel_count, size_t k, enum epilogue epilogue)
{
    multiply(rows, panel_count, k, epilogue);
    for (size_t i = 0; i < rows; i++)
        for (size_t j = 0; j < panel_count * PANEL; j++) {
            const float sum = (float)exact(i, j, k) + biases[j];
            if (c[i][j] != (epilogue == EPILOGUE_RELU && sum < 0 ? 0 : sum))
                ck_abort_msg("%zu x %zu x %zu: %g, not %g, at %zu, %zu", rows, panel_count, k, c[i][j], sum,
                             i, j);
        }
}

/* The two parts of the range are rounded apart, so a step is 1 only for some. */
static void keep_rows_whose_step_is_one(size_t k)
{
    for (size_t i = 0; i < ROWS; i++)
        if (a[i][k - 1] / 255 + -a[i][0] / 255 != 1)
            memcpy(a[i], a[0], sizeof a[i]);
}

TEST(sums_are_exact_at_every_edge_of_a_tile)
{
    struct dice dice = {1};
    for (size_t k = 29, turn = 0; k <= 49; k += 1 + k % 3) {
        draw(k, &dice);
        keep_rows_whose_step_is_one(k);
        for (size_t rows = 1; rows <= ROWS; rows++, turn++)
            assert_exact(rows, 1 + turn % PANELS, k, turn % 5 ? EPILOGUE_STORE : EPILOGUE_RELU);
    }
}
END_TEST

TEST(the_largest_products_neither_saturate_nor_overflow)
{
    for (size_t t = 0; t < MOST_K; t++) {
        for (size_t unit = 0; unit < UNITS; unit++)
            codes[unit][t] = (int8_t)((unit % 2 ? 127 : -127) * (unit % 3 || t % 4 < 2 ? 1 : -1));
        for (size_t i = 0; i < ROWS; i++)
            a[i][t] = (float)(i % 2 ? 255 : -255) * (float)(i % 3 || t % 8 < 4);
    }
    pack(MOST_K);
    assert_exact(7, 5, MOST_K, EPILOGUE_STORE);
}
END_TEST

static void draw_fractions(size_t k)
{
    struct dice dice = {2};
    draw(k, &dice);
    for (size_t i = 0; i < ROWS; i++)
        for (size_t t = 0; t < k; t++)
            a[i][t] = dice_uniform(&dice, i % 2 ? -1 : 0, 1);
}

/* Each input is off by at most half a step, evenly, and a code is 73 in the mean square. */
static double noise(size_t k, double step)
{
    return sqrt((double)k / 12) * step * 73;
}

TEST(a_wild_input_costs_the_others_no_digits)
{
    enum { K = 100 };
    draw_fractions(K);
    for (size_t unit = 0; unit < UNITS; unit++)
        codes[unit][7] = 0;
    pack(K);
    for (size_t i = 1; i < ROWS; i++)
        a[i][7] = (i % 2 ? 1.0F : -1.0F) * 40 * powf(2, (float)i / 1.2F);
    for (enum epilogue epilogue = EPILOGUE_STORE; epilogue <= EPILOGUE_RELU; epilogue++) {
        multiply(ROWS, PANELS, K, epilogue);
        for (size_t i = 0; i < ROWS; i++)
            for (size_t j = 0; j < UNITS; j++) {
                const double sum = exact(i, j, K) + biases[j];
                ck_assert_double_eq_tol(c[i][j], epilogue == EPILOGUE_RELU ? fmax(sum, 0) : sum,
                                        5 * noise(K, 2.0 / 255));
            }
    }
}
END_TEST

TEST(what_is_not_a_number_spoils_its_own_row_alone_and_any_finite_range_is_taken)
{
    enum { K = 70 };
    static const float sizes[] = {0, 1e-42F, 1e-30F, 1e30F};
    draw_fractions(K);
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        for (size_t t = 0; t < K; t++)
            a[i][t] *= sizes[i];
    a[4][0] = a[13][K - 1] = NAN;
    a[5][33] = INFINITY;
    a[6][K - 1] = -INFINITY;
    multiply(ROWS, PANELS, K, EPILOGUE_RELU);
    for (size_t i = 0; i < ROWS; i++)
        for (size_t j = 0; j < UNITS; j++) {
            const double sum = exact(i, j, K) + biases[j], size = i < COUNT_OF(sizes) ? sizes[i] : 1;
            if ((i >= 4 && i <= 6) || i == 13)
                ck_assert_float_nan(c[i][j]);
            else
                ck_assert_double_eq_tol(c[i][j], fmax(sum, 0), 5 * noise(K, 2 * size / 255) + 1e-35);
        }
}
END_TEST
