/* Where things lie in a GPU's arena. A strategy may rearrange the slots, if it also infers. */
#ifndef SNN_RUNTIME_PLAN_GPU_LAYOUT_H
#define SNN_RUNTIME_PLAN_GPU_LAYOUT_H

#include "format/base/numeric.h"
#include "kernels/cuda/launches.h"
#include "runtime/plan/plan.h"

static inline int padded(size_t count)
{
    return (int)round_up(count, GRAIN);
}

/* Rounded up. */
static inline int log2_of(size_t value)
{
    int log = 0;
    while ((size_t)1 << log < value)
        log++;
    return log;
}

static inline struct divisor divisor_of(int value)
{
    return (struct divisor){value, (uint32_t)divide_up((size_t)1 << 31, (size_t)value)};
}

/* Gives out the next floats of shared memory, of which `used` are taken. Returns their offset. */
static inline int take_floats(size_t *used, size_t floats)
{
    *used += floats;
    return (int)(*used - floats);
}

/* A strategy's own part of a plan. It holds anything until schedule() sets it. */
#define STATE_OF(plan, type) BYTES_AS((plan)->gpu.state, type)

/* An array of bytes as a pointer to `type`. Does not compile if the array is too small. */
#define BYTES_AS(bytes, type) \
    ((type *)(void *)(bytes) + 0 * sizeof(char[sizeof(type) <= sizeof(bytes) ? 1 : -1]))

/* Lays out the layers and the values, and sets what a step takes of each of the window's buffers. A strategy
 * may change any of that, and then sizes the window, which is as long as both limits allow. */
void snni_gpu_lay_out(struct plan *plan);
void snni_gpu_size_window(struct plan *plan, uint32_t most_steps, size_t most_bytes);

/* The floats to leave between a multiple of WARP and a hash grid's table, so that its hashed levels each
 * begin a line of the cache. 0 for other layers. */
size_t snni_table_lead(const struct layer *layer);

static inline size_t *step_bytes_of(struct plan *plan, const struct program *program)
{
    return plan->gpu.step_bytes[program == &plan->infer];
}

/* One step of a program, as it will find the device's memory. */
struct site {
    const struct plan *plan;
    const struct program *program;
    uintptr_t arena;     /* the device's address */
    uint32_t step;       /* in the window */
    size_t value_offset; /* added to each value's, by a strategy that keeps them in a scratch buffer */
};

/* A site for estimates, before there is an arena. Its addresses mean nothing, but are not NULL. */
static inline struct site imagined_site(const struct plan *plan, const struct program *program)
{
    return (struct site){plan, program, .arena = 1 << 12};
}

static inline bool is_training(const struct site *site)
{
    return site->program == &site->plan->train;
}

static inline size_t step_bytes(const struct site *site, enum gpu_scratch part)
{
    return site->plan->gpu.step_bytes[!is_training(site)][part];
}

/* Whether it has neither an activation nor dropout. */
static inline bool is_linear(const struct op *op)
{
    return op->pointwise.activation == SNN_IDENTITY && op->pointwise.dropout == 0;
}

static inline bool is_plain_relu(const struct op *op)
{
    return op->pointwise.activation == SNN_RELU && op->pointwise.dropout == 0 && op->saved == NONE;
}

void *snni_site_address(const struct site *site, const struct buffer *buffer, size_t bytes_in);

static inline void *site_scratch(const struct site *site, int scratch, size_t bytes_in)
{
    return snni_site_address(site, &site->plan->scratch[scratch], bytes_in);
}

struct parameter_slots snni_site_slots(const struct site *site);
struct matrix snni_site_value(const struct site *site, uint16_t value); /* all zeros for NONE */
struct matrix snni_site_targets(const struct site *site);
struct matrix snni_site_weights(const struct site *site, const struct layer *layer);
struct matrix snni_site_biases(const struct site *site, const struct layer *layer);
struct row_score *snni_site_scores(const struct site *site);
struct step *snni_site_step(const struct site *site);

/* NULL unless the site trains in fp16. One thread of the step's last launch sets scale[1] to
 * next_loss_scale(scale[0]). The tally hands the window's last on to the next window. */
struct loss_scale *snni_site_loss_scale(const struct site *site);

/* Floats in a row of targets, without its weight. */
int snni_gpu_target_width(const struct plan *plan, const struct program *program);

/* What an operation does to each element of its result. */
struct epilogue snni_gpu_epilogue(const struct program *program, const struct op *op);

#endif
