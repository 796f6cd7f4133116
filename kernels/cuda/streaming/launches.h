/* The arguments of the streaming kernels, in which each block has all the weights of a chain of dense layers,
 * and takes tiles of rows through them. */
#ifndef SNN_KERNELS_CUDA_STREAMING_LAUNCHES_H
#define SNN_KERNELS_CUDA_STREAMING_LAUNCHES_H

#include "kernels/cuda/launches.h"
#include "kernels/cuda/prediction.h"
#include "kernels/fourier.h"

enum {
    MAX_STREAMED_LAYERS = 16,
    STRIP = 32,         /* rows that a warp multiplies at once; hidden layers are padded to as many units */
    PANELS_OF_WARP = 8, /* whose gradients its registers hold */
    MAX_PANELS = WARPS * PANELS_OF_WARP,
    GROUP_WARPS = 4, /* of a warpgroup */
    GROUPS = WARPS / GROUP_WARPS,
    SQUARES_OF_GROUP = 5, /* whose gradients a warpgroup's registers hold */
    KEPT_SQUARES = GROUPS * SQUARES_OF_GROUP,
    REDUCED_QUADS = 16, /* of the parameters, that one block sums and applies */
};

/* The rows of one step. */
struct __attribute__((aligned(16))) step_input {
    struct examples examples;
    struct step step;
};

/* A graph's launches keep their arguments, so a window begins by putting its steps' inputs where
 * they look. */
struct step_inputs_launch {
    struct examples examples;
    const struct step *schedule;
    struct step_input *inputs;
    int steps;
};

/* The inputs of a hash grid, which its own kernels take from here. */
struct points_launch {
    const struct step_input *input; /* or NULL for `direct` */
    struct step_input direct;
    const struct input_rules *input_rules;
    int dimensions;
    struct words points;
};

/* GRAIN units by STRIP inputs of a layer's gradient. Panel i belongs to warp i % WARPS. Where warpgroups
 * multiply, a panel is a square, and belongs to warpgroup i % GROUPS. */
struct panel {
    int layer, unit, input;
};

/* Where warpgroups multiply, sheets take the place of the patches; the network's inputs and outputs have
 * both. A sheet has all rows of its first 64 columns, swizzled as in a square, then all rows of the next 64,
 * and so on. Offsets count bytes from aligned_shared_memory(). */
struct sheets {
    int weights, in, out, saved;
};

/* Patches count words of four bytes, which hold a float or two halves. */
struct streamed_layer {
    int inputs, units; /* padded */
    int first_panel, end_panel;
    int biases; /* their gradient lies bias_count further on */
    struct patch weights;
    struct patch in, out; /* the backward pass replaces each by its gradient */
    struct patch saved;   /* `out`, or the derivatives if they are saved */
    struct sheets sheets;
    int stored_at, stored_pitch; /* its weights in a slot */
    bool biased, plain_relu, saves_derivatives;
    struct epilogue epilogue; /* with its activation backward */
};

/* What inference does to a row after it is scored. */
enum ending { END_PLAIN, END_SIGMOID, END_SOFTMAX, END_LOG_SOFTMAX };

struct streaming_launch {
    const struct step_input *input; /* or NULL for `direct` */
    struct step_input direct;
    const struct input_rules *input_rules;
    struct fourier fourier;
    int inputs; /* in a row of the examples */

    /* Where a hash grid comes first, its features take the place of the inputs, in the format of the matmuls.
     * Training replaces them by their gradient, and leaves a part of its bound for each block. */
    struct words features; /* all zeros without a grid */
    int feature_words;
    float *bound;

    int strips_log2; /* in a tile of rows, which has at most WARPS */
    int layer_count;
    /* Shared memory has the weights and the biases in the layout of this slot, where the biases come last. */
    const float *slot;
    int weight_count, bias_count;

    snn_loss loss; /* SNN_LOSS_AUTO for none */
    int target_width;
    struct row_score *scores; /* [block][warp] */

    /* For training. */
    struct patch raw;        /* the next tile's inputs as they are, if there is room; else NOWHERE */
    struct patch targets;    /* a row ends with the example's weight */
    struct matrix gradients; /* [block], each in the layout of a slot */
    float *spilled; /* [block][panel], for the squares of a gradient that registers have no room for */
    struct loss_scale *scale;
    int panel_count;
    struct panel panels[MAX_PANELS];

    /* For inference. */
    enum ending ending;
    struct matrix outputs;
    struct divisor output_width;
    const struct output_rule *output_rules;
    uint32_t averaged, *overflowed; /* as in a prediction */

    struct streamed_layer input_stage; /* lies below the first layer, and passes a gradient as it is */
    struct streamed_layer layers[MAX_STREAMED_LAYERS];
};

/* Sums the blocks' gradients, and applies them. */
struct reduce_launch {
    const struct step_input *input;
    struct matrix gradients;
    int parts;
    struct optimizer optimizer;
    struct parameter_slots slots;
    struct loss_scale *scale;
};

#endif
