/* The planner: lower, fuse, schedule, place. Pure functions from a graph and a description of a device to
 * plain data, without the heap. */
#ifndef SNN_RUNTIME_PLAN_PLAN_H
#define SNN_RUNTIME_PLAN_PLAN_H

#include "format/model/settings.h"
#include "kernels/optimizer.h"
#include "runtime/plan/cpu.h"
#include "runtime/plan/gpu.h"
#include "runtime/plan/program.h"

struct device {
    struct device_choice id;                  /* never DEVICE_AUTO */
    char description[128];                    /* "NVIDIA H100 80GB HBM3, 132 multiprocessors" */
    const struct strategy *const *strategies; /* that its back end has; the last is NULL */
    union {
        struct cpu_device cpu;
        struct gpu_device gpu;
    };
};

/* Where several ranks share a step, it has two halves. Between them a back end hands `sum` the gradient of
 * its own rows, as a slot in host memory, and then updates by what it finds there. */
struct sharing {
    uint32_t ranks; /* 0 or 1 where steps are not shared */
    uint32_t batch; /* of all ranks together */
    snn_status (*sum)(void *user, float *gradient, size_t count);
    void *user;
};

/* What a plan is to do. */
struct request {
    uint32_t batch;      /* rows in a training step; 0 for a plan that does not train */
    uint32_t infer_rows; /* rows that inference takes at once; 0 for a plan that does not infer */
    snn_loss loss;       /* SNN_LOSS_AUTO for none: inference only answers, and training is `manual` */
    struct optimizer optimizer;
    float clip_norm;          /* the most that the norm of a step's whole gradient may be; 0 for no limit */
    bool averages;            /* each update also moves SLOT_AVERAGE, which inference then uses */
    enum precision precision; /* a permission: a strategy may be more exact */
    uint32_t models;          /* that will train together on the device, this one among them; 0 counts as 1 */
    bool manual;              /* the caller gives the gradient of the outputs, and gets that of the inputs */
    bool queued;              /* its steps may be queued in the caller's CUDA stream */
    size_t spare_bytes;       /* that a predictor may spend on rounds of more than `infer_rows` */
    struct sharing sharing;
    struct plan_settings settings;
};

static inline bool is_shared(const struct request *request)
{
    return request->sharing.ranks > 1;
}

/* What a user can do when a plan does not fit a device. The rows that it takes at once follow --batch in
 * training, --memory in predicting, and nothing in scoring. */
static inline const char *memory_remedy(const struct request *request)
{
    if (request->batch)
        return "Lower --batch";
    return request->loss == SNN_LOSS_AUTO ? "Set a lower --memory" : "End what else uses it";
}

/* Each slot holds a float for every parameter, all in the same layout. */
enum slot {
    SLOT_WEIGHTS,
    SLOT_FIRST_MOMENT,
    SLOT_SECOND_MOMENT,
    SLOT_GRADIENT,
    SLOT_BEST,
    SLOT_AVERAGE,
    SLOTS
};

/* The weights that inference uses. */
static inline enum slot answering_slot(const struct request *request)
{
    return request->averages ? SLOT_AVERAGE : SLOT_WEIGHTS;
}

enum { MAX_SCRATCH = 22, MAX_VERDICTS = 8, MAX_CHUNK_STEPS = 16384 };

/* What one strategy made of the request. */
struct verdict {
    const char *strategy;
    uint32_t variants;        /* how many it has for this request; some may have declined */
    uint32_t variant;         /* the cheapest, from 1; 0 if all declined */
    double microseconds;      /* the estimate for a step, or for inferring `infer_rows` */
    enum precision precision; /* what it computes in: fp32 unless it says otherwise */
    char reason[160];         /* why it declined */
};

/* The arena: | slots | scratch | the values of `train`, overlaid with those of `infer` | */
struct plan {
    struct request request;
    struct device device;
    const struct strategy *strategy; /* the chosen one */
    struct verdict chosen;
    uint32_t verdict_count;
    struct verdict verdicts[MAX_VERDICTS];

    uint32_t layer_count;
    struct layer layers[MAX_NODES]; /* 1 to layer_count */
    struct program train, infer;
    struct program_memory { /* that those two point into, so a plan cannot be copied */
        struct op ops[MAX_OPS];
        struct value values[MAX_VALUES];
        struct stage stages[MAX_OPS];
    } train_memory, infer_memory;

    size_t slot_floats;
    struct buffer slots[SLOTS];         /* of no bytes where unused; SLOT_BEST needs both programs */
    struct buffer scratch[MAX_SCRATCH]; /* in the strategy's own numbering; never overlaid */
    size_t arena_bytes;
    union {
        struct cpu_plan cpu;
        struct gpu_plan gpu;
    };
};

snn_status snni_plan(const struct graph *graph, const struct request *request, const struct device *device,
                     struct plan *plan);

/* A way to run programs on one kind of device. */
struct strategy {
    const char *name;
    /* How many ways it has to schedule a plan that is lowered and fused. */
    uint32_t (*variants)(const struct plan *plan);
    /* Sets the stages, the layout of the layers, slot_floats, each value's pitch and bytes, the bytes of the
     * scratch buffers, and the estimate in `verdict`. Or declines: false, with the reason in `verdict`. */
    bool (*schedule)(struct plan *plan, uint32_t variant, struct verdict *verdict);
    /* Words a stage's geometry. */
    void (*describe)(const struct plan *plan, const struct stage *stage, char *text, size_t size);
    /* Whether its updates can open a stage of their own, before which ranks sum their gradients. No other
     * strategy is asked to schedule such a step. */
    bool shares_steps;
    /* Likewise, whether it can keep a moving average, clip the gradient, leave frozen layers out,
     * run a hash grid, and queue a step that nobody waits for. */
    bool averages, clips, freezes, has_grids, queues;
};

#endif
