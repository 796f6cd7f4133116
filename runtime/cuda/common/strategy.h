/* What a GPU strategy gives the back end. Its planner and its launches are pure, and need no driver. */
#ifndef SNN_RUNTIME_CUDA_COMMON_STRATEGY_H
#define SNN_RUNTIME_CUDA_COMMON_STRATEGY_H

#include <stdio.h>

#include "format/base/bytes.h"
#include "runtime/backend/backend.h"
#include "runtime/plan/gpu/launch.h"

struct cuda_backend;

/* A specialized kernel has the general one's name. Unless it runs whole steps, its stage follows. */
enum { WHOLE_STEPS = 0, SPECIALIZED_STAGES = 64 };
#define OF_STAGE "_of_stage_%u"

struct gpu_strategy {
    struct strategy planner;

    /* ---- Launches as plain data. All but the first may be NULL. */

    /* The launch of a stage: of inference, and of training where each stage is one. False if it does not fit.
     */
    bool (*stage_launch)(const struct site *site, const struct stage *stage, struct launch *launch);
    /* Takes the place of snni_gather_launch(). */
    void (*gather_launch)(const struct site *site, const struct examples *examples, uint32_t first,
                          uint32_t steps, struct launch *launch);
    /* Makes a launch of inference that has no bands leave out the rows beyond `rows`. */
    void (*shorten_launch)(const struct plan *plan, uint32_t rows, struct launch *launch);
    /* Renews the strategy's own copy of a layer's weights. False if the site's program has none. */
    bool (*weights_launch)(const struct site *site, uint16_t layer, struct launch *launch);
    /* A stage of a prediction of up to `direct_rows`, on the caller's arrays. */
    void (*predict_launch)(const struct site *site, const struct stage *stage,
                           const struct prediction *prediction, struct launch *launch);
    /* Writes the source of training kernels with the plan's shapes as constants, and notes by stage which
     * kernel each replaces. */
    void (*specialized_source)(const struct plan *plan, struct byte_writer *source,
                               enum cuda_kernel *kernels);

    /* ---- The launcher, which is called with the GPU entered. */

    size_t launcher_bytes; /* of its state, which the back end keeps in pinned memory: zeros at first */
    snn_status (*prepare)(struct cuda_backend *cuda); /* loads and uploads all that training needs */
    snn_status (*train)(struct cuda_backend *cuda, const struct chunk *chunk);
    snn_status (*profile)(struct cuda_backend *cuda, const struct chunk *chunk, double *microseconds);
    /* Trains at once those of the chunks that are this strategy's. NULL if models take turns. */
    snn_status (*train_together)(const struct chunk *chunks, size_t count);
};

static inline const struct gpu_strategy *strategy_of(const struct plan *plan)
{
    return (const struct gpu_strategy *)plan->strategy;
}

/* What a step takes, from the estimates for its two kinds of kernels. A model that trains alone may get
 * either, and has one plan for both, since that decides its bits. */
static inline double expected_us(const struct plan *plan, double general, double specialized)
{
    const struct request *request = &plan->request;
    const bool may_specialize =
        plan->train.rows && !request->manual && !request->queued && request->models <= 1;
    return may_specialize ? (general + specialized) / 2 : general;
}

/* graphs.c: the launcher of a strategy that has a launch for each stage. It replays them as CUDA graphs. */
snn_status snni_prepare_graphs(struct cuda_backend *cuda);
snn_status snni_renew_graphs(struct cuda_backend *cuda); /* after their kernels have changed */
snn_status snni_train_graphs(struct cuda_backend *cuda, const struct chunk *chunk);
snn_status snni_profile_graphs(struct cuda_backend *cuda, const struct chunk *chunk, double *microseconds);

/* A graph of this many steps hides the cost of starting it, and is still quick to build. */
enum { GRAPH_STEPS = 64 };

/* ---- Declining */

#define NO_MANUAL_LOSS "only staged takes a step in halves, under the caller's own loss"

static inline bool decline(struct verdict *verdict, const char *reason)
{
    snprintf(verdict->reason, sizeof verdict->reason, "%s", reason);
    return false;
}

/* Each of these gives a reason to decline, or NULL. */
static inline const char *switch_objection(const struct plan *plan)
{
    const struct plan_settings *settings = &plan->request.settings;
    return !settings->fuse || !settings->replay || settings->round_trip || settings->tile
               ? "--tile, --round-trip, --fuse and --replay are switches of the staged strategy"
               : NULL;
}

/* For a strategy that only trains, and takes none of those switches. */
static inline const char *training_objection(const struct plan *plan)
{
    const bool trains = plan->train.rows && !plan->request.manual && plan->layer_count > 0;
    return trains ? switch_objection(plan) : "it only trains, and on a loss of its own";
}

#endif
