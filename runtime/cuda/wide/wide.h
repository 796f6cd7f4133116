/* What the parts of the wide strategy's planner share. */
#ifndef SNN_RUNTIME_CUDA_WIDE_WIDE_H
#define SNN_RUNTIME_CUDA_WIDE_WIDE_H

#include "kernels/cuda/wide/launches.h"
#include "runtime/cuda/staged/staged.h"

enum wide_scratch {
    PACKED_INPUTS = GPU_OWN_SCRATCH, /* of a window, instead of GPU_INPUTS */
    PACKED_WEIGHTS,
    PARTIALS, /* gradients of parts of a batch */
};

/* The halves that a program's matmuls take. It has no planes if it is left to `staged`. */
struct packing_plan {
    uint32_t planes;
    bool fp16;
};

/* The forms that a value is kept in. They lie in its buffer in this order. */
struct forms {
    bool floats : 1;
    bool signs : 1; /* a bit for each element: whether it is positive */
    bool packed : 1;
};

/* A tile of a layer's weights, in squares, and how many split the batch between them. */
struct gradient_tiles {
    uint8_t m, n;
    uint16_t splits;
};

struct wide_plan {
    bool warpgroups;
    uint16_t first_gradient;                    /* the value that takes the loss scale */
    struct packing_plan packings[2];            /* of training and of inference */
    struct forms forms[2][MAX_VALUES];          /* likewise, by value */
    struct gradient_tiles gradients[MAX_NODES]; /* by layer */
};

static inline struct wide_plan *state_of(const struct plan *plan)
{
    return STATE_OF(plan, struct wide_plan);
}

static inline struct forms *forms_of(const struct plan *plan, const struct program *program)
{
    return state_of(plan)->forms[program == &plan->infer];
}

static inline int squares(size_t count)
{
    return (int)divide_up(count, SQUARE);
}

static inline const struct packing_plan *packing_of(const struct plan *plan, const struct program *program)
{
    return &state_of(plan)->packings[program == &plan->infer];
}

/* Of a packed matrix. */
static inline size_t packed_bytes(const struct packing_plan *how, size_t rows, size_t columns)
{
    return (size_t)squares(rows) * (size_t)squares(columns) * how->planes * SQUARE_BYTES;
}

static inline bool is_dense_gradient(const struct plan *plan, const struct op *op)
{
    return op->kind == OP_GRADIENT && plan->layers[op->layer].dense;
}

/* A layer's gradient waits for an update launch if it is split, or if an overflow anywhere may yet
 * void it. */
static inline bool has_partials(const struct plan *plan, uint16_t layer)
{
    return plan->layers[layer].dense &&
           (state_of(plan)->gradients[layer].splits > 1 || packing_of(plan, &plan->train)->fp16);
}

/* Weights and biases, with their padding. */
static inline size_t parameter_floats(const struct layer *layer)
{
    return (size_t)padded(layer->fan_out) * (layer->pitch + 1);
}

/* The packed weights of the dense layers before `end`, and likewise their partials. */
size_t snni_packed_weight_bytes(const struct plan *plan, const struct program *program, uint32_t end);
size_t snni_partial_bytes(const struct plan *plan, uint32_t end);

/* ---- tiles.c */

/* The tiles that a search may choose from. */
struct tile_limits {
    bool largest;          /* only the largest that fits */
    uint16_t widest;       /* in squares; 0 for any */
    uint16_t least_splits; /* of a gradient, if its batch has so many squares */
    uint16_t most_splits;  /* 0 for any */
};

/* The most stages that a block has room for. */
int snni_wide_stages(const struct plan *plan, int stage_squares);
bool snni_wide_tile_fits(const struct plan *plan, int planes, int tile_m, int tile_n);

/* Each picks tiles and returns the launch's estimate, which is infinite if none fit. The first is for a
 * dense layer, forward or backward, and the second for `count` gradients, whose tiles it puts in the plan. */
double snni_tile_layer(const struct site *site, struct tile_limits limits, struct stage *stage);
double snni_tile_gradients(struct plan *plan, struct tile_limits limits, const struct op *ops, int count);

/* For a launch that only moves so many bytes. */
double snni_moving_us(double bytes);

/* ---- launches.c */

bool snni_wide_launch(const struct site *site, const struct stage *stage, struct launch *launch);

/* Makes the launch of a forward matmul leave out the tiles beyond `rows`. Others stay as they are. */
void snni_shorten_wide_layer(const struct plan *plan, uint32_t rows, struct launch *launch);

/* As snni_gather_launch(), but packs the batches where the plan keeps no floats of them. */
void snni_wide_gather_launch(const struct site *site, const struct examples *examples, uint32_t first,
                             uint32_t steps, struct launch *launch);

/* The launch that packs a layer's weights for the site's program. False if it has no use for them. */
bool snni_pack_weights_launch(const struct site *site, uint16_t layer, struct launch *launch);

#endif
