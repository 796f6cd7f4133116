/* From datasets to the examples of a fit, and their scores at the end of an epoch. */
#include "runtime/input/pipeline.h"

#include <stdlib.h>

#include "format/fit/fit.h"
#include "format/model/stage.h"
#include "runtime/input/row_keys.h"
#include "runtime/input/targets.h"

snn_status snni_examine_data(struct run_data *data, const struct recipe *recipe)
{
    TRY(snni_check_wild_targets(data->train, recipe));
    if (data->valid)
        return snni_check_wild_targets(data->valid, recipe);
    return recipe->holdout > 0 ? snni_choose_key(data->train, &data->key) : SNN_OK;
}

/* A model has no output for a class that it has not met, so it can be scored on one but not trained. */
static snn_status check_classes(const struct encoder *encoder, const snn_dataset *data)
{
    struct scan scan;
    snni_scan_open(&scan, data, all_rows(data), snni_answer_blocks(encoder));
    for (float class = 0; class >= 0 && scan_next(&scan);) {
        snni_encode_targets(encoder, &scan.record, &class);
        if (class < 0)
            scan.status =
                snni_fail(SNN_ERROR_MISMATCH, "the data has the class \"%s\", which the model lacks",
                          snn_dataset_class_name(data, (size_t)stored_value(&scan.record, data->target)));
    }
    return snni_scan_close(&scan);
}

/* A view of a member's schema that has the model's columns. */
static struct schema with_columns(struct schema schema, const struct run_data *data)
{
    if (!schema.columns)
        schema.columns = data->columns;
    return schema;
}

static snn_status open_training(struct pipeline *pipeline, const snn_model *model, const snn_dataset *data,
                                const snn_settings *settings, struct pairing *pairing)
{
    const enum pair_mode mode = is_untrained(model) ? PAIR_RESHAPED : PAIR_AS_IS;
    TRY(snni_pair(model, data, pipeline->split.train, mode, pairing));
    pairing->schema = with_columns(pairing->schema, &pipeline->data);
    pipeline->objective = pairing->objective;
    TRY(snni_feed_open(&pipeline->feeds[SOURCE_TRAIN], data, &pairing->schema, &pipeline->objective,
                       settings));
    if (pairing->keeps_inputs)
        TRY(snni_check_no_new_inputs(data, &pairing->schema));
    else if (mode == PAIR_AS_IS && !model->imported && model->member.recipe.scale != SCALE_NONE)
        snni_notice(settings, "the model's weights take raw values, so nothing is scaled; --from-scratch "
                              "scales the data and starts from new weights");
    snni_notice_lost_weights(&data->columns, &pairing->schema, settings);
    struct encoder *encoder = &pipeline->feeds[SOURCE_TRAIN].encoder;
    const bool has_classes = pairing->keeps_answers; /* from before; else they are the data's own */
    if (model->imported && !model->schema.source_width)
        TRY(snni_pairing_take_source(pairing, &encoder->links));
    if (pipeline->objective.classes && has_classes)
        TRY(check_classes(encoder, data));
    return snni_encoder_fold(encoder, pipeline->split.train);
}

static void note_known_class(void *known, const float *class, double weight)
{
    (void)weight;
    *(bool *)known |= *class >= 0;
}

/* Without a class that the model has, every epoch would score the same, and the first be kept as the best. */
static snn_status open_validation(struct pipeline *pipeline, const snn_dataset *valid,
                                  const struct schema *schema, const snn_settings *settings)
{
    struct feed *feed = &pipeline->feeds[SOURCE_INFER];
    TRY(snni_feed_open(feed, valid, schema, &pipeline->objective, settings));
    bool known = !pipeline->objective.classes;
    if (!known)
        TRY(snni_feed_visit(feed, all_rows(valid), note_known_class, &known));
    return known ? SNN_OK : snni_fail(SNN_ERROR_MISMATCH, "no row has a class of the training data");
}

static snn_status open_feeds(struct pipeline *pipeline, snn_model *model, const snn_dataset *data,
                             const snn_dataset *valid, const snn_settings *settings, struct pairing *pairing)
{
    snn_status status = open_training(pipeline, model, data, settings, pairing);
    if (status == SNN_ERROR_MISMATCH && !is_untrained(model))
        return snni_fail(status, "%s; --from-scratch discards the training so far and starts anew",
                         snn_last_error());
    TRY(status);
    if (valid) {
        status = open_validation(pipeline, valid, &pairing->schema, settings);
        if (status != SNN_OK)
            return snni_fail(status, "in the validation data: %s", snn_last_error());
    }
    return snni_pairing_adopt(pairing, model);
}

static void add_squares(void *user, const float *targets, double weight)
{
    (void)weight;
    struct pipeline *pipeline = user;
    for (uint32_t i = 0; i < pipeline->objective.outputs; i++)
        pipeline->zero_loss += (double)targets[i] * targets[i];
}

/* A fold is measured against the spread of all rows, so that the mean of the folds' R² is that of all. */
static snn_status find_spreads(struct pipeline *pipeline)
{
    const struct feed *feed = valid_feed(pipeline);
    const struct row_set rows = pipeline->rule.folds ? all_rows(feed->data) : valid_rows(pipeline);
    TRY(snni_find_spreads(feed, rows, &pipeline->spreads));
    for (uint32_t i = 0; i < pipeline->objective.outputs; i++)
        pipeline->spreads[i].squares *= (double)pipeline->valid.count / rows.count;
    return SNN_OK;
}

/* Finds what has to be known of all the rows before any is used. */
static snn_status survey(struct pipeline *pipeline, enum class_weights class_weights)
{
    struct feed *train = &pipeline->feeds[SOURCE_TRAIN], *valid = &pipeline->feeds[SOURCE_INFER];
    pipeline->train.count = pipeline->split.train.count;
    pipeline->valid.count = valid_rows(pipeline).count;
    TRY(snni_feed_weigh(train, pipeline->split.train, valid->data ? valid : NULL, class_weights));
    TRY(snni_total_weight(valid_feed(pipeline), valid_rows(pipeline), &pipeline->valid_weight));
    if (pipeline->objective.classes)
        return SNN_OK;
    TRY(snni_feed_visit(train, all_rows(train->data), add_squares, pipeline));
    pipeline->zero_loss /= (double)train->data->rows * pipeline->objective.outputs;
    return pipeline->valid.count ? find_spreads(pipeline) : SNN_OK;
}

/* Training takes its embeddings from the present rows, so a model that has those of other rows must follow.
 */
static snn_status refit_lookups(const struct pipeline *pipeline, snn_model *model, const snn_dataset *data)
{
    const struct checkpoint *run = model->member.checkpoint;
    const struct schema named = with_columns(model->schema, &pipeline->data);
    const struct input_stage stage = schema_stage(&named);
    const bool same_rows = run && run->state.data_checksum == data->checksum &&
                           run->split.low == pipeline->rule.low && run->split.high == pipeline->rule.high;
    if (is_untrained(model) || same_rows || !named.columns || !stage_has(&stage, COLUMN_OP_LOOKUP))
        return SNN_OK;
    struct encoder encoder;
    snn_status status = snni_encoder_open(&encoder, data, &named, snni_settings_or_defaults(NULL));
    if (status == SNN_OK)
        status = snni_refit_lookups(&model->schema, named.columns, &encoder, pipeline->split.train);
    snni_encoder_free(&encoder);
    return status == SNN_ERROR_MISMATCH ? SNN_OK : status; /* opening the feeds reports that */
}

/* The model remembers the --group and --time of the data that it was last trained on. */
static snn_status remember_split(struct reading *own, const snn_dataset *data, const snn_settings *settings)
{
    const struct reading now = {own->missing, own->encoding, data->reading.group, data->reading.time};
    if ((own->group || own->time) && !now.group && !now.time)
        snni_notice(settings, "the rows for validation are no longer chosen by the column \"%s\"",
                    own->group ? own->group : own->time);
    return snni_reading_copy(now, own);
}

snn_status snni_pipeline_open(struct pipeline *pipeline, snn_model *model, const struct run_data *examined,
                              const snn_settings *settings)
{
    const snn_dataset *data = examined->train, *valid = examined->valid;
    *pipeline = (struct pipeline){.data = *examined, .schema = &model->schema};
    if (!valid)
        TRY(snni_choose_split(data, examined->key, &model->member, &pipeline->rule));
    TRY(snni_split(data, &pipeline->rule, &pipeline->split));
    if (pipeline->rule.key != KEY_NONE)
        pipeline->rule.held_rows = pipeline->split.held.count;
    TRY(refit_lookups(pipeline, model, data));
    struct pairing pairing = {0};
    const snn_status status = open_feeds(pipeline, model, data, valid, settings, &pairing);
    snni_pairing_free(&pairing);
    TRY(status);
    TRY(remember_split(&model->schema.reading, data, settings));
    return survey(pipeline, model->member.recipe.class_weights);
}

snn_status snni_pipeline_borrow(struct pipeline *pipeline, const struct pipeline *owner, snn_model *model)
{
    *pipeline = *owner;
    pipeline->borrowed = true;
    pipeline->loaders[SOURCE_TRAIN] = pipeline->loaders[SOURCE_INFER] = NULL;
    pipeline->outputs = NULL;
    pipeline->squared_errors = NULL;
    struct pairing pairing = {.schema = *owner->schema, .outputs = owner->objective.outputs};
    snn_status status = snni_schema_copy(owner->schema, &pairing.fitted);
    if (status == SNN_OK)
        status = snni_pairing_adopt(&pairing, model);
    snni_pairing_free(&pairing);
    return status;
}

void snni_pipeline_free(struct pipeline *pipeline)
{
    for (int source = 0; source < SOURCES; source++)
        snni_loader_free(pipeline->loaders[source]);
    free(pipeline->outputs);
    free(pipeline->squared_errors);
    if (pipeline->borrowed)
        return;
    snni_pipeline_release(pipeline);
    for (int source = 0; source < SOURCES; source++)
        snni_feed_free(&pipeline->feeds[source]);
    snni_split_free(&pipeline->split);
    free(pipeline->spreads);
}

/* ---- Validation ---- */

/* What the host finds in the outputs, where the loss is not cross-entropy. */
struct tally {
    const struct objective *objective;
    double hits, *squared_errors;
};

static void add_to_tally(void *user, const struct answered *answered)
{
    struct tally *tally = user;
    const struct objective *objective = tally->objective;
    if (!objective->classes)
        snni_add_squared_errors(answered, objective->outputs, tally->squared_errors);
    for (size_t i = 0; objective->classes && i < answered->examples->count; i++)
        tally->hits += (float)snni_predicted_class(objective, answered->outputs + i * objective->outputs) ==
                       answered->classes[subset_row(answered->examples, i)];
}

static snn_status infer(const struct pipeline *pipeline, struct backend *backend, struct tally *tally,
                        struct score *score)
{
    if (pipeline->streams)
        return snni_loader_infer(pipeline->loaders[SOURCE_INFER], pipeline->outputs, add_to_tally, tally,
                                 score);
    TRY(backend->calls->infer(backend, pipeline->outputs, score));
    const struct shard *held = &pipeline->held[pipeline->valid.subset ? SOURCE_TRAIN : SOURCE_INFER];
    if (pipeline->outputs)
        add_to_tally(tally, &(struct answered){&pipeline->valid, held->classes, pipeline->outputs});
    return SNN_OK;
}

snn_status snni_pipeline_score(const struct pipeline *pipeline, struct backend *backend, snn_progress *record)
{
    const struct objective *objective = &pipeline->objective;
    struct tally tally = {objective, .squared_errors = pipeline->squared_errors};
    struct score score;
    if (pipeline->squared_errors)
        memset(pipeline->squared_errors, 0, objective->outputs * sizeof *pipeline->squared_errors);
    TRY(infer(pipeline, backend, &tally, &score));
    record->valid_loss = pipeline->valid_weight > 0 ? score.loss / pipeline->valid_weight : 0;
    if (objective->classes)
        record->valid_accuracy = (pipeline->outputs ? tally.hits : score.hits) / pipeline->valid.count;
    else
        record->valid_r2 = snni_r2(pipeline->spreads, pipeline->squared_errors, objective->outputs);
    return SNN_OK;
}
