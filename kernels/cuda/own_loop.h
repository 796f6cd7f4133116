/* The arguments of the kernels between a caller's own batch and a step. The caller's arrays are dense, and
 * aligned only as floats are. Nothing outside them may be touched. */
#ifndef SNN_KERNELS_CUDA_OWN_LOOP_H
#define SNN_KERNELS_CUDA_OWN_LOOP_H

#include "kernels/cuda/launches.h"
#include "kernels/units.h"

/* A batch in the network's units, as dense arrays. All zeros but the counts stands for one that the host has
 * encoded. */
struct encoded_batch {
    struct batch_units units;
    int target_width; /* 0 under the caller's own loss, which has no targets */
    float *inputs, *targets;
    float *weights;     /* 1, or 0 for a row that is left out */
    float *derivatives; /* of each input by its raw value, under the caller's own loss; else NULL */
    uint32_t *diverged; /* set for good by a loss or an output that is not finite */
    uint32_t *faulty;   /* set if a row is left out, until the loss is given */
};

/* Each kernel uses the fields that its comment names. */
struct batch_launch {
    struct encoded_batch batch;
    struct step step;
    int lanes_log2; /* threads for a row */
    const float *from, *raw_targets;
    float *to;
    struct step *step_place;
    struct matrix value;
    int value_rows;
    struct matrix gathered;
    struct fourier fourier;
};

struct slot_launch {
    float *to;
    const float *from;
    int quads;
    bool adds; /* to what is there */
};

#endif
