/* Each instruction set's kernels against plain loops in double, over every edge of a tile. */
#include <float.h>
#include <stdlib.h>

#include "format/base/numeric.h"
#include "kernels/cpu/kernels.h"
#include "tests/reference/dice.h"
#include "tests/reference/reference.h"
#include "tests/support/test.h"

/* The instruction sets that are compiled for this kind of processor. */
static const enum instructions sets[] = {
    INSTRUCTIONS_PLAIN,
#if defined(__x86_64__)
    INSTRUCTIONS_AVX2,
    INSTRUCTIONS_AVX512,
#elif defined(__aarch64__)
    INSTRUCTIONS_NEON,
#elif defined(__wasm__)
    INSTRUCTIONS_WASM,
#endif
};
enum { SETS = sizeof sets / sizeof *sets };

static const struct cpu_kernels *kernels_or_skip(int set)
{
    const struct cpu_kernels *kernels = snni_cpu_kernels(sets[set]);
    if (!kernels)
        test_skip("this processor lacks the instructions");
    return kernels;
}

static const struct training_kernels *training_or_skip(int set)
{
    kernels_or_skip(set);
    return snni_training_kernels(sets[set]);
}

static void fill(float *values, size_t count, struct dice *dice)
{
    for (size_t i = 0; i < count; i++)
        values[i] = dice_uniform(dice, -1, 1);
}

enum { ROWS = 14, PANELS = 10, DEPTH = 3, PITCH = PANELS * PANEL };

static double expected(const struct matmul *p, size_t i, size_t j, float before)
{
    double sum = p->biases ? p->biases[j] : 0;
    for (size_t k = 0; k < p->k; k++)
        sum += (double)p->a[i * p->a_row + k] * row_of(p->b, k)[j / PANEL * p->b.panel + j % PANEL];
    if (p->epilogue == EPILOGUE_RELU)
        return fmax(sum, 0);
    if (p->epilogue == EPILOGUE_RELU_BACK)
        return p->relu_output[i * PITCH + j] > 0 ? p->scale * sum : 0;
    return p->epilogue == EPILOGUE_ADD ? before + p->scale * sum : sum;
}

TEST_EACH(a_matmul_of_any_shape_is_right_and_stays_within_its_rows_and_panels, SETS)
{
    static float a[ROWS * DEPTH], b[DEPTH * PITCH], biases[PITCH], before[ROWS * PITCH], c[ROWS * PITCH];
    struct dice dice = {1};
    fill(a, COUNT_OF(a), &dice);
    fill(b, COUNT_OF(b), &dice);
    fill(biases, COUNT_OF(biases), &dice);
    fill(before, COUNT_OF(before), &dice);
    for (size_t trial = 0; trial < (size_t)(ROWS - 1) * (PANELS - 1) * 4; trial++) {
        const struct matmul p = {.rows = 1 + trial / 4 % (ROWS - 1),
                                 .panels = 1 + trial / 4 / (ROWS - 1),
                                 .k = DEPTH,
                                 .a = a,
                                 .a_row = DEPTH,
                                 .a_step = 1,
                                 .b = {b, PANEL, (size_t)DEPTH * PANEL},
                                 .c = {c, PITCH, PANEL},
                                 .biases = trial % 3 ? biases : NULL,
                                 .epilogue = (enum epilogue)(trial % 4),
                                 .scale = 0.75F,
                                 .relu_output = before,
                                 .reversed = trial % 5 < 2};
        memcpy(c, before, sizeof c);
        run_matmul(kernels_or_skip(_i), training_or_skip(_i), &p);
        size_t wrong = 0;
        for (size_t at = 0; at < COUNT_OF(c); at++) {
            const bool inside = at / PITCH < p.rows && at % PITCH < p.panels * PANEL;
            wrong += inside ? !(fabs(c[at] - expected(&p, at / PITCH, at % PITCH, before[at])) < 1e-6)
                            : c[at] != before[at];
        }
        ck_assert_msg(!wrong, "%zu rows by %zu panels, epilogue %d", p.rows, p.panels, p.epilogue);
    }
}

enum { SIDE = 2 * STRIP_UNITS + PANEL };

/* Both kernels must leave the same bits, inside `c` and around it. */
static void compare_with_dense(int set, void (*sparse)(const struct matmul *), struct matmul p,
                               struct dice *dice)
{
    static float a[SIDE * SIDE], b[SIDE * STRIP_UNITS], relu_output[SIDE * STRIP_UNITS],
        c[2][SIDE * STRIP_UNITS];
    for (size_t at = 0; at < COUNT_OF(a); at++) {
        const size_t k = p.a_step == 1 ? at % SIDE : at / SIDE;
        a[at] = k >= p.k ? NAN : dice_chance(dice, 0.3) ? dice_uniform(dice, -1, 1) : 0;
    }
    fill(b, COUNT_OF(b), dice);
    fill(relu_output, COUNT_OF(relu_output), dice);
    p.a = a;
    p.b = (struct matrix){b, STRIP_UNITS, PANEL};
    p.relu_output = relu_output;
    p.scale = 0.75F;
    for (size_t i = 0; i < 2; i++) {
        p.c = (struct matrix){memcpy(c[i], relu_output, sizeof relu_output), STRIP_UNITS, PANEL};
        if (i)
            sparse(&p);
        else
            run_matmul(kernels_or_skip(set), training_or_skip(set), &p);
    }
    ck_assert_mem_eq(c[0], c[1], sizeof relu_output);
}

TEST_EACH(skipping_zeros_changes_no_bit_of_a_matmul, SETS)
{
    struct dice dice = {2};
    for (size_t k = 1; k <= SIDE; k++) {
        struct matmul p = {1 + k % 7,     STRIP_PANELS, k,
                           .a_row = SIDE, .a_step = 1,  .epilogue = EPILOGUE_RELU_BACK};
        compare_with_dense(_i, training_or_skip(_i)->sparse_backward, p, &dice);
        p = (struct matmul){(1 + k % 3) * PANEL, 1 + k % STRIP_PANELS,
                            1 + k % MARKED_K,    .a_row = 1,
                            .a_step = SIDE,      .epilogue = k % 5 < 2 ? EPILOGUE_ADD : EPILOGUE_STORE};
        compare_with_dense(_i, training_or_skip(_i)->sparse_gradient, p, &dice);
    }
}

TEST_EACH(density_leaves_out_the_padding, SETS)
{
    float rows[2 * PANEL] = {0, -1, 0, 0, 0, NAN, 1, [PANEL + 4] = 2, 3};
    ck_assert_float_eq_tol(training_or_skip(_i)->density((struct matrix){rows, PANEL, PANEL}, 2, 5), 0.2F,
                           1e-6F);
}

static double activation_in_double(snn_activation activation, double x)
{
    const double values[] = {
        [SNN_IDENTITY] = x,
        [SNN_RELU] = fmax(x, 0),
        [SNN_TANH] = tanh(x),
        [SNN_SIGMOID] = 1 / (1 + exp(-x)),
        [SNN_LEAKY_RELU] = x > 0 ? x : 0.25 * x,
        [SNN_ELU] = x > 0 ? x : 0.25 * expm1(x),
        [SNN_GELU] = 0.5 * x * erfc(-x / sqrt(2)),
        [SNN_GELU_TANH] = 0.5 * x * (1 + tanh(sqrt(2 / M_PI) * (x + 0.044715 * x * x * x))),
        [SNN_SILU] = x / (1 + exp(-x)),
        [SNN_SIN] = sin(0.25 * x),
        [SNN_SOFTPLUS] = x > 40 ? x : log1p(exp(x)),
        [SNN_EXP] = exp(x),
        [SNN_CLAMP] = fmax(-0.25, fmin(x, 0.25)),
    };
    return values[activation];
}

TEST_EACH(activations_and_their_derivatives_are_exact_to_a_millionth_from_tiny_to_huge, SETS)
{
    const struct cpu_kernels *kernels = kernels_or_skip(_i);
    enum { COUNT = 4096 };
    static float x[COUNT], y[COUNT], derivatives[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        x[i] = (i % 2 ? -1.0F : 1.0F) * powf(10, -5 + 9 * (float)i / COUNT);
    x[0] = NAN;
    for (snn_activation activation = SNN_IDENTITY; (int)activation < ACTIVATIONS; activation++) {
        kernels->activate(&(struct rows){1, COUNT, .in.at = x, .out.at = y, .saved.at = derivatives},
                          activation, 0.25F);
        ck_assert(isnan(y[0]));
        for (size_t i = 1; i < COUNT; i++) {
            const double want = activation_in_double(activation, x[i]), h = 1e-7;
            const double derivative =
                (activation_in_double(activation, x[i] + h) - activation_in_double(activation, x[i] - h)) /
                (2 * h);
            const double allowed = 1e-6 * fmax(fabs(want), fmin(fabsf(x[i]), 1));
            const double steepness = activation == SNN_EXP ? fmax(want, 1) : 1;
            if (want > FLT_MAX
                    ? y[i] != INFINITY
                    : !(fabs(y[i] - want) <= allowed &&
                        fabs(derivatives[i] - derivative) <= (3e-6 + 1e-8 * fabsf(x[i])) * steepness))
                ck_abort_msg("activation %d of %g is %.9g with derivative %.9g, not %.9g with %.9g",
                             activation, x[i], y[i], derivatives[i], want, derivative);
        }
    }
}

TEST_EACH(tanh_never_passes_one_and_ends_there, SETS)
{
    const struct cpu_kernels *kernels = kernels_or_skip(_i);
    enum { COUNT = 1 << 16 };
    static float x[COUNT], y[COUNT], derivatives[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        x[i] = (i % 2 ? -1.0F : 1.0F) * (7 + 4 * (float)i / COUNT);
    x[0] = INFINITY, x[1] = -INFINITY;
    kernels->activate(&(struct rows){1, COUNT, .in.at = x, .out.at = y, .saved.at = derivatives}, SNN_TANH,
                      0);
    for (size_t i = 0; i < COUNT; i++) {
        const bool ended = y[i] == copysignf(1, x[i]) && derivatives[i] == 0;
        if (!ended && !(fabsf(x[i]) < 10 && fabsf(y[i]) < 1 && derivatives[i] > 0))
            ck_abort_msg("tanh of %.9g is %.9g with derivative %.9g", x[i], y[i], derivatives[i]);
    }
}

TEST_EACH(the_vector_shuffle_is_the_reference_s_for_any_number_of_examples, SETS)
{
    static const uint32_t counts[] = {1, 2, 5, 17, 300, 1025, 60000, 3000000000U};
    for (size_t c = 0; c < COUNT_OF(counts); c++) {
        uint32_t order[300];
        const uint32_t rows = (uint32_t)smaller(counts[c], COUNT_OF(order)), first = counts[c] - rows;
        const struct step step = {.first = first / 2, .order_key = 0xfeedU + (uint32_t)c};
        training_or_skip(_i)->order(&(struct examples){.count = counts[c]}, &step, first - step.first, rows,
                                    order);
        for (uint32_t r = 0; r < rows; r++)
            ck_assert_uint_eq(order[r], reference_shuffle(step.order_key, first + r, counts[c]));
    }
}

/* Each source is exactly as long as its rows, so the address sanitizer sees any read past it. */
TEST_EACH(rows_of_any_width_are_gathered_and_standardized, SETS)
{
    const struct cpu_kernels *kernels = kernels_or_skip(_i);
    for (size_t width = 1; width <= 40; width++) {
        uint8_t *bytes = malloc(width);
        float *floats = malloc(width * sizeof *floats), gathered[48], standardized[48];
        double *doubles = malloc(width * sizeof *doubles);
        for (size_t i = 0; i < width; i++)
            doubles[i] = floats[i] = bytes[i] = (uint8_t)(255 - i);
        const struct examples examples = {
            .inputs = bytes, .scale = floats, .shift = floats, .type = VALUES_BYTE};
        training_or_skip(_i)->gather(&(struct rows){1, width, .out.at = gathered}, &examples, &(uint32_t){0});
        for (size_t i = 0; i < width; i++)
            floats[i] = i % 3 ? 1 : NAN;
        kernels->standardize(&(struct rows){1, width, .out.at = standardized}, floats,
                             &(struct standard){doubles, doubles, doubles, (const float[48]){0}});
        for (size_t i = 0; i < width; i++) {
            ck_assert_float_eq(gathered[i], (float)(bytes[i] * bytes[i] + bytes[i]));
            ck_assert_float_eq(standardized[i], (float)(i % 3 ? (1 - bytes[i]) * bytes[i] : 0));
        }
        free(bytes);
        free(floats);
        free(doubles);
    }
}
