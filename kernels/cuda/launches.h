/* What host and device must agree on: the types that all strategies share, and the arguments of the staged
 * kernels, which the others use too.
 *
 * Every matrix is padded with zeros to a multiple of GRAIN in both directions, so that no matmul has an edge
 * to mind. A padding row has a weight of 0 in the loss, and so no gradient. Threads move data in quads: four
 * floats that are neighbours in a row. */
#ifndef SNN_KERNELS_CUDA_LAUNCHES_H
#define SNN_KERNELS_CUDA_LAUNCHES_H

#include "kernels/cuda/prediction.h"
#include "kernels/fourier.h"
#include "kernels/loss.h"
#include "kernels/loss_scale.h"
#include "kernels/optimizer.h"

enum {
    WARP = 32,
    GRAIN = 16,
    SKEW = 4,      /* floats added to each row in shared memory, which keeps matmuls free of bank conflicts */
    ROWS_SKEW = 8, /* the same for the rows of the batch that a block owns */
    BLOCK_THREADS = 256,
    WARPS = BLOCK_THREADS / WARP,
    PIPELINE = 4,       /* slices of a matmul's K that shared memory holds at once */
    GATHERED_QUADS = 4, /* that a thread has in flight at once */
    MOST_ROWS = 8,      /* that a block takes through row operations */
    MAX_ROW_OPS = 14,
    MAX_IMPORTS = 24,
    MAX_JOBS = 16,
    CLIP_BLOCKS = 4 * WARP, /* the most blocks that measure a gradient: a quad of sums for each lane */
    NOWHERE = -1,           /* as an offset in shared memory */
};

/* Halves as a warpgroup's matmul reads them: see within_square(). */
enum {
    SQUARE = 64,             /* rows and columns of a square */
    LINE_BYTES = 2 * SQUARE, /* one of its rows */
    SQUARE_BYTES = SQUARE * LINE_BYTES,
};

/* A pitch of 0 repeats one row, which is how biases are added. */
struct matrix {
    float *at;
    int pitch;
};

/* The same in shared memory, in floats from its start. */
struct patch {
    int offset, pitch;
};

/* A word is a float or two halves. Word w of row r is at[r * row_step + w * word_step]. */
struct words {
    float *at;
    int row_step, word_step;
};

/* A number to divide by, with 2^31 / value rounded up: exact while dividend * value < 2^31. */
struct divisor {
    int value;
    uint32_t inverse;
};

/* ---- Batches in, scores out: once for each window of steps. */

struct gather_launch {
    struct examples examples;
    struct fourier fourier;
    const struct step *schedule;
    struct step *window;
    struct matrix inputs;  /* [steps * rows] */
    struct matrix targets; /* likewise; a row ends with its weight in the loss */
    int steps, rows, width, target_width;
    int lanes_log2; /* threads for a row */
    int run;        /* 4, 2 or 1: it divides the width, and every row is aligned for so many values */
};

struct row_score {
    float loss, hit;
};

struct tally_launch {
    const struct row_score *by_row; /* [steps * rows] */
    struct row_score *by_step;
    struct loss_scale *scales; /* [steps + 1], or NULL */
    int rows;
};

/* ---- The same for a prediction: the caller's rows in, answers out. */

struct encode_launch {
    struct prediction prediction;
    struct fourier fourier;
    struct matrix batch;
    int width;
};

struct answer_launch {
    struct prediction prediction;
    struct matrix outputs;
    int width;
};

/* ---- The epilogue of a matmul, or an elementwise operation alone: pointwise(combine(x, other)). */

enum combine { COMBINE_NOTHING, COMBINE_ADD, COMBINE_MULTIPLY, COMBINE_WHERE_POSITIVE };

struct epilogue {
    enum combine combine;
    float scale; /* of COMBINE_WHERE_POSITIVE */
    struct pointwise pointwise;
    int width; /* without the padding */
};

/* ---- Matmuls that are spread over the device: result[m][n] = the sum over k of a(m, k) b(n, k). */

struct matmul {
    struct matrix a, b;
    int m, n, k;
    int tile_m_log2, tile_n_log2, slice_k_log2; /* of a block, and of one slice of k */
    int tile_n; /* how many of those columns a block uses: all, or three quarters */
    struct divisor tiles_n;
    bool rounds;   /* its factors to TF32 */
    bool splits_k; /* two blocks share each tile: see staged/split_k.cuh */
};

/* How much of K a block has. With split-K, the second has the rest. */
FORMULA int k_of_block(const struct matmul *p)
{
    return p->splits_k ? (p->k + GRAIN) / (2 * GRAIN) * GRAIN : p->k;
}

/* What a matmul tells the launches after it, through step.released, once it has waited for those before it.
 */
enum release {
    RELEASE_NOTHING,
    RELEASE_WEIGHTS, /* it is the step's first, so the last update has ended */
    RELEASE_DELTAS,  /* it ends the backward pass, of which all else has ended */
};

/* When a launch that overlaps the one before may load the parameters. */
enum parameters_ready {
    READY_AFTER_WAIT,
    READY_ALWAYS,        /* no launch changes them */
    READY_WHEN_RELEASED, /* by the step's first launch, which has waited for the last update */
};

struct matmul_launch {
    struct matmul matmul; /* a: a row of the batch for each m; b: the weights */
    bool backward;
    bool inputs_ready; /* they are a batch of the window, which was gathered before its first step began */
    struct epilogue epilogue;
    struct matrix other, out, saved;
    struct step *step;
    enum release releases;
    enum parameters_ready parameters_ready;
};

enum job_kind {
    JOB_MATMUL, /* a gradient of weights; a: the gradient of the layer's output, b: its input */
    JOB_SUMS,   /* of each column of a, times b if there is one: a gradient of biases or gains */
    JOB_STORED, /* a gradient that an earlier launch stored */
};

struct job {
    enum job_kind kind;
    bool stores; /* the gradient, rather than applying it */
    bool early;  /* it may sum after RELEASE_DELTAS, as it reads no result of the launch before */
    int offset;  /* of the parameters in a slot, in quads */
    struct matmul matmul;
};

struct parameter_slots {
    float *weights, *first, *second, *gradient;
    float *average; /* NULL unless the plan keeps one */
};

/* Where a layer is in a slot. */
struct stored_layer {
    int weights, biases, pitch;
    bool biased;
};

enum { CLIPPING_BLOCKS = 256, CLIPPING_BYTES = CLIPPING_BLOCKS * sizeof(float[2]) };

/* For a launch of many steps, whose blocks clip the gradient between them. */
struct clipping {
    float norm; /* 0 for none */
    int blocks;
    float *sent;   /* CLIPPING_BYTES, zeroed before the launch: a pair for each block */
    int warp_sums; /* in shared memory: one for each warp, and one more */
};

/* Each block sums the squares of its part of a stored gradient. */
struct squares_launch {
    const float *gradient;
    float *sums; /* [CLIP_BLOCKS]; those past the last block stay 0 */
    int quads, blocks;
};

struct clipping_sums {
    const float *squares; /* the sums of a squares_launch; NULL unless stored gradients are to be clipped */
    float norm;
};

struct update_launch {
    const struct step *step;
    struct optimizer optimizer;
    struct parameter_slots slots;
    struct clipping_sums clipping;
    int ends[MAX_JOBS]; /* the block after each job's last */
    struct job jobs[MAX_JOBS];
};

/* ---- Operations that a block applies, one after another, to a few whole rows. */

enum row_op_kind {
    ROW_DENSE,
    ROW_DENSE_LOSS, /* out = the gradient of the loss of up to 16 units; saved = the targets */
    ROW_DENSE_BACK,
    ROW_ELEMENTS,
    ROW_LOSS,
    ROW_WHOLE, /* any ROW operation of kernels/operations.h, or a concat forward or backward */
};

/* Where the block's rows are, and where the whole batch is. A result that has both places is copied out. An
 * operand that has neither is not there. */
struct operand {
    struct patch shared;
    struct matrix global;
};

struct __attribute__((aligned(16))) row_op {
    enum row_op_kind kind;
    int in_pitch, out_pitch; /* the padded widths */
    int splits_log2;         /* warps that split K of a matmul */
    union {
        int split_k; /* how much each of them takes */
        int column;  /* of a joined row, where a concat puts `other`, or its backward pass starts to read */
    };
    int partials;           /* where their sums go, in shared memory */
    bool plain_relu;        /* with no dropout, and no derivative to save */
    enum op_kind operation; /* that it stands for */
    struct operand in, weights, other, out, saved;
    struct epilogue epilogue;
    snn_loss loss;
    float constant; /* this and the next are those of struct op */
    bool logarithm;
};

/* Something to bring into shared memory before the operations start. */
struct import {
    struct operand operand;
    int rows; /* 0 for the block's rows of the batch */
    struct divisor quads;
};

struct rows_launch {
    const struct step *step;
    struct row_score *scores;
    int rows; /* of a block: 1, 2, 4 or 8 */
    enum parameters_ready parameters_ready;
    int op_count, import_count;
    int ops_at; /* a place for them in shared memory */
    struct import imports[MAX_IMPORTS];
    struct row_op ops[MAX_ROW_OPS];
};

#endif
