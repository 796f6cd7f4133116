/* The CPU's arithmetic, as a table for each instruction set.
 *
 * Kernels work on panels of 16 floats, a cache line, whatever the width of a vector. Rows are padded to whole
 * panels. Padding holds anything at all: a kernel may read and write it, but never lets it reach a result.
 * Each result is summed in an order that depends on the instruction set alone, never on how the work is cut
 * into calls. */
#ifndef SNN_KERNELS_CPU_KERNELS_H
#define SNN_KERNELS_CPU_KERNELS_H

#include "kernels/fourier.h"
#include "kernels/optimizer.h"
#include "kernels/pointwise.h"

enum { PANEL = 16 };

/* A matmul runs fastest on this many panels, and on a multiple of this many rows. */
enum { STRIP_PANELS = 4, STRIP_UNITS = STRIP_PANELS * PANEL, TILE_ROWS = 6 };

enum { MARKED_K = 64 }; /* the terms that a sparse matmul looks at together: a bit for each */

static inline size_t panels_in(size_t width)
{
    return (width + PANEL - 1) / PANEL;
}

/* The size of the next piece. The last two share what is left, as a small tile cannot keep a core busy. */
static inline size_t next_piece(size_t left, size_t most)
{
    return left <= most ? left : left < 2 * most ? (left + 1) / 2 : most;
}

/* Panel p of row r starts at at[r * row + p * panel]. Activations lie row after row, so `panel` is PANEL;
 * weights lie panel after panel, so `row` is PANEL. */
struct matrix {
    float *at;
    size_t row, panel;
};

static inline struct matrix matrix_from(struct matrix matrix, size_t row, size_t panel)
{
    if (matrix.at)
        matrix.at += row * matrix.row + panel * matrix.panel;
    return matrix;
}

static inline float *row_of(struct matrix matrix, size_t row)
{
    return matrix.at + row * matrix.row;
}

/* What becomes of a matmul's sums. */
enum epilogue {
    EPILOGUE_STORE,     /* c = sum */
    EPILOGUE_RELU,      /* c = max(sum, 0) */
    EPILOGUE_RELU_BACK, /* c = scale * sum where `relu_output` is positive, else 0 */
    EPILOGUE_ADD,       /* c += scale * sum */
};

/* sum[i][j] = biases[j] + the sum, for t below k, of a[i * a_row + t * a_step] * b[t][j] */
struct matmul {
    size_t rows, panels, k;
    const float *a;
    size_t a_row, a_step;
    struct matrix b, c;
    const float *biases; /* or NULL */
    enum epilogue epilogue;
    float scale;
    const float *relu_output; /* laid out like c */
    bool reversed; /* takes the panels from last to first, to meet those that a cache still holds */
};

/* Some rows of an operation that treats each row on its own. The operands are those of struct op. */
struct rows {
    size_t count, width;
    struct matrix in, other, out, saved;
};

/* What a ROW operation gets beside its rows. */
struct row_arguments {
    const float *weights, *biases; /* one for each unit, if it has parameters; zeros for absent biases */
    float constant;
    bool logarithm;
};

/* A block of parameters with their moments and their moving average, which are laid out alike. */
struct update {
    size_t rows, panels;
    struct matrix weights, gradient;
    float *first, *second;
    float *average; /* or NULL */
    float factor;   /* of the gradient: below 1 where that is clipped */
};

/* input = (raw - offset) * scale, within the limit, with `fill` for a raw NaN. The arrays go by column. */
struct standard {
    const double *offset, *scale, *fill;
    const float *limit;
};

/* A row of logits: the largest, and the sum of exp(logit - largest). */
struct softmax_stats {
    float largest, sum;
};

enum { SOFTMAX_ROWS = 32 }; /* a good number to take at once */

struct cpu_kernels {
    void (*matmul)(const struct matmul *matmul); /* with EPILOGUE_STORE or EPILOGUE_RELU */
    /* out[r][j] = biases[j] + in[r] . b[j] for j below `width`, over `k` columns. `biases` may be NULL.
     */
    void (*dots)(const struct rows *rows, struct matrix b, size_t k, const float *biases);

    /* `raw` holds the rows end to end. Without a `standard`, they are copied. */
    void (*standardize)(const struct rows *rows, const float *raw, const struct standard *standard);
    /* Each row of `out` starts with `width` inputs, which become their features. */
    void (*fourier)(const struct rows *rows, struct fourier fourier);
    /* The same inputs become their gradient, given that of their features in `in`. */
    void (*fourier_back)(const struct rows *rows, struct fourier fourier);

    void (*activate)(const struct rows *rows, snn_activation activation, float alpha);
    /* Multiplies `out` and `saved` by the masks of the rows from `first_row` and units from `first_unit`. */
    void (*drop)(const struct rows *rows, const struct pointwise *pointwise, const struct step *step,
                 uint32_t first_row, uint32_t first_unit);
    void (*add)(const struct rows *rows);
    void (*multiply)(const struct rows *rows);
    void (*relu_back)(const struct rows *rows, float scale); /* as EPILOGUE_RELU_BACK, by `other` */

    void (*row_operations[OP_KINDS])(const struct rows *rows, const struct row_arguments *arguments);
    void (*norm_gradient)(const struct rows *rows); /* the one row of `out` = the sum of in * other */
    /* `out`, unless it is at NULL, gets each row's softmax times its scale. NULL `scales` are 1. */
    void (*softmax_stats)(const struct rows *rows, struct softmax_stats *stats, const float *scales);
};

/* What only the back end needs. These have objects of their own, which a program that only predicts omits. */
struct training_kernels {
    void (*matmul)(const struct matmul *matmul); /* with the other epilogues */
    /* The share of a matrix that is not zero, going by its first few rows. */
    float (*density)(struct matrix matrix, size_t rows, size_t width);
    /* Matmuls without biases that skip the zeros of `a`. Both b and c lie row after row.
     * This one takes an `a_step` of 1, a b of STRIP_UNITS floats a row, and EPILOGUE_RELU_BACK. While b is
     * finite, it gives the bits that matmul() does. */
    void (*sparse_backward)(const struct matmul *matmul);
    /* This one takes an `a_row` of 1, rows in whole panels, at most MARKED_K, and EPILOGUE_STORE or
     * EPILOGUE_ADD. */
    void (*sparse_gradient)(const struct matmul *matmul);
    /* Reads whole squares of 16 x 16: `down` of them by `across`. */
    void (*transpose)(struct matrix from, size_t down, size_t across, struct matrix to);

    /* Which examples stand in `count` rows of a step's batch, from row `first`. */
    void (*order)(const struct examples *examples, const struct step *step, uint32_t first, size_t count,
                  uint32_t *order);
    void (*gather)(const struct rows *rows, const struct examples *examples, const uint32_t *order);

    void (*update)(const struct update *update, const struct optimizer *optimizer, const struct step *step);
    /* Of the first `width` columns of a panel of `rows` rows. */
    float (*sum_of_squares)(const float *panel, size_t rows, size_t width);
};

static inline void run_matmul(const struct cpu_kernels *kernels, const struct training_kernels *training,
                              const struct matmul *matmul)
{
    const bool forward = matmul->epilogue == EPILOGUE_STORE || matmul->epilogue == EPILOGUE_RELU;
    (forward ? kernels->matmul : training->matmul)(matmul);
}

/* Checkpoints store these numbers. Later ones are faster. */
enum instructions {
    INSTRUCTIONS_PLAIN = 0,
    INSTRUCTIONS_NEON = 1,
    INSTRUCTIONS_AVX2 = 2,
    INSTRUCTIONS_AVX512 = 3,
    INSTRUCTIONS_WASM = 4,
    INSTRUCTION_SETS
};

struct instruction_set {
    const char *name;
    uint32_t multiply_adds; /* that a core does in a cycle, at best */
};

extern const struct instruction_set snni_instruction_sets[INSTRUCTION_SETS];

/* NULL if this processor lacks the instructions. */
const struct cpu_kernels *snni_cpu_kernels(enum instructions instructions);

/* For instructions that it has. */
const struct training_kernels *snni_training_kernels(enum instructions instructions);

extern const struct cpu_kernels snni_plain_kernels, snni_neon_kernels, snni_avx2_kernels, snni_avx512_kernels,
    snni_wasm_kernels;
extern const struct training_kernels snni_plain_training_kernels, snni_neon_training_kernels,
    snni_avx2_training_kernels, snni_avx512_training_kernels, snni_wasm_training_kernels;

#endif
