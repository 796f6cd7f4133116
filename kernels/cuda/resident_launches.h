/* The arguments of the resident kernels, which run a whole window of steps in one launch. */
#ifndef SNN_KERNELS_CUDA_RESIDENT_LAUNCHES_H
#define SNN_KERNELS_CUDA_RESIDENT_LAUNCHES_H

#include "kernels/cuda/launches.h"

enum {
    MOST_PARTS = 8,      /* that one block sums as they arrive */
    MOST_POLLS = 1 << 22 /* about a second; a wait that takes longer has failed */
};

/* Where each block's time goes, in cycles. */
enum lap { LAP_INPUT, LAP_FORWARD, LAP_GRADIENT, LAP_BACK, LAP_LEARN, LAPS };

/* What every resident launch is told. */
struct residence {
    const struct step *window;
    int steps, batch; /* the batch is padded */
    struct optimizer optimizer;
    struct parameter_slots slots;
    uint32_t *fault; /* set by a wait that gives up */
    uint32_t *laps;  /* [block][LAPS], or NULL */
};

/* ---- train_dataflow: blocks that own weights, and blocks that own rows. */

/* A rectangle that other blocks post, as the sum of `parts` that lie `part_floats` apart. */
struct delivery {
    struct matrix from;
    int parts, part_floats;
    int rows;
    struct divisor quads;
    struct patch to;
};

/* result[n][m], from operands that are in shared memory. */
struct local_product {
    int m, n, k, splits_log2;
    struct divisor tiles_m, quads;
};

/* One owner's rectangle of one layer, with all that it needs to know. Offsets are in shared memory. */
struct share {
    int inputs, units, first_input;
    int64_t weights_at, biases_at; /* in a slot */
    int slot_pitch;
    bool has_biases;       /* the first owner along the inputs has them */
    bool learns_biases;    /* else they stay zero */
    bool spread;           /* it computes the layer; otherwise the workers do, with weights that it posts */
    bool ends_row;         /* of the weights, so that it posts the skew as well */
    struct delivery input; /* with no parts, the window's batch */
    struct delivery gradient; /* of the layer's output */
    struct finish
        activation;   /* of the layer below, applied here to the sum of its parts; and the gate back */
    int second_input; /* where every other batch goes, so that it can come early */
    int slopes;       /* or NOWHERE */
    int parameters, parameter_floats; /* weights then biases; then the same for each moment */
    int partials;
    struct local_product forward, back, learn;
    struct matrix output_to, gradient_to; /* this owner's part; NULL where there is none */
    struct matrix weights_to;
    float *biases_to;
};

struct dataflow_launch {
    struct residence residence;
    const struct share *shares; /* for the blocks after the workers */
    int workers;
    struct delivery parameters; /* of the workers' layers, laid out as in their shared memory */
    struct delivery input;      /* the last spread layer's output, for the first worker */
    struct finish activation;
    struct operand activated;
    int slopes;
    struct rows_launch rows; /* imports only what the window holds */
};

#endif
