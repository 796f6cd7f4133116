/* The input pipeline of one fit: its training and validation rows, from their datasets to the back end. */
#ifndef SNN_RUNTIME_INPUT_PIPELINE_H
#define SNN_RUNTIME_INPUT_PIPELINE_H

#include "runtime/input/loader.h"
#include "runtime/input/metrics.h"
#include "runtime/input/pairing.h"

/* The datasets of a run, and what holds for them whichever member is trained. */
struct run_data {
    const snn_dataset *train, *valid; /* `valid` may be NULL */
    enum row_key key;                 /* by which rows of `train` are held out */
    struct schema_column *columns;    /* the first member's, by which the others bind the data; or NULL */
};

/* Refuses targets that would ruin a model with this recipe, and chooses the key. */
snn_status snni_examine_data(struct run_data *data, const struct recipe *recipe);

/* The raw columns of the training data, which a model's members hold once, whatever their input stages. */
struct row_pool {
    uint32_t members;
    struct pooled_rows {
        void *inputs;
        size_t users;
    } layouts[2]; /* without and with the column of the lookups' versions */
};

struct pipeline {
    struct run_data data;
    struct objective objective;
    const struct schema *schema; /* that the rows are encoded by: the model's */
    struct split_rule rule;
    struct split split;
    struct feed feeds[SOURCES]; /* the second only for validation data of its own */
    double zero_loss;           /* of a regression that answers 0 */
    double valid_weight;        /* the sum over its rows */
    struct spread *spreads;     /* [target]: of a regression's validation rows */

    /* `valid.count` is 0 without validation. Rows that stream have their counts here, but no arrays, except
     * for a few to time plans on. */
    struct examples train, valid;
    bool streams;
    struct shard held[SOURCES];
    uint32_t *subsets;          /* the numbers of the rows: | trained on | held out | */
    struct row_pool *pool;      /* NULL unless it is a member's */
    struct pooled_rows *pooled; /* that it uses, if any */

    bool borrowed; /* all of the above belongs to another pipeline */
    struct loader *loaders[SOURCES];
    float *outputs; /* for the validation rows, or a shard of them, where the host has to score them */
    double *squared_errors; /* [target] */
};

/* Binds the data to the model, which gets what it lacked of a schema unless the data does not fit. A pipeline
 * is to be freed even after a failure, and before the engine that it is bound to. */
snn_status snni_pipeline_open(struct pipeline *pipeline, snn_model *model, const struct run_data *examined,
                              const snn_settings *settings);

/* Gives what opening and holding would, without encoding anything, to a model that differs from the owner's
 * neither in its ends nor in its loss, holdout, scale or class weights. The owner and its model outlive it.
 */
snn_status snni_pipeline_borrow(struct pipeline *pipeline, const struct pipeline *owner, snn_model *model);
void snni_pipeline_free(struct pipeline *pipeline);

/* Gives `record` its validation scores. */
snn_status snni_pipeline_score(const struct pipeline *pipeline, struct backend *backend,
                               snn_progress *record);

static inline const struct feed *valid_feed(const struct pipeline *pipeline)
{
    return &pipeline->feeds[pipeline->feeds[SOURCE_INFER].data ? SOURCE_INFER : SOURCE_TRAIN];
}

static inline struct row_set valid_rows(const struct pipeline *pipeline)
{
    const snn_dataset *own = pipeline->feeds[SOURCE_INFER].data;
    return own ? all_rows(own) : pipeline->split.held;
}

/* ---- pipeline_memory.c: whether the rows are held or stream ---- */

size_t snni_held_bytes(const struct pipeline *pipeline);
size_t snni_least_streamed_bytes(const struct pipeline *pipeline, uint32_t batch);

/* Takes the rows into memory, unless the run `has_streamed` them or the host has no room; and lets go of
 * them. `pool` may be NULL. It outlives the pipeline, and only one thread uses it at a time. */
snn_status snni_pipeline_hold(struct pipeline *pipeline, struct row_pool *pool, uint32_t batch,
                              bool has_streamed, const snn_settings *settings);
void snni_pipeline_release(struct pipeline *pipeline);

/* Leaves `sharding` as the run had it, if that fits the host and the device; else finds one that does. */
snn_status snni_pipeline_choose_sharding(struct pipeline *pipeline, struct backend *backend, uint32_t batch,
                                         const snn_settings *settings, struct sharding *sharding);

/* Gives the engine the rows, or readies them to stream. */
snn_status snni_pipeline_bind(struct pipeline *pipeline, const struct engine *engine,
                              struct sharding sharding, const snn_settings *settings);

/* The back end's train(), on a pipeline that is bound. It may rewrite the steps' positions and order keys. */
snn_status snni_pipeline_train(const struct pipeline *pipeline, struct backend *backend, struct step *steps,
                               size_t count, float *losses);

#endif
