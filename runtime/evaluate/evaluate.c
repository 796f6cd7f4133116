/* Scores a model on a dataset. One network runs on a back end, which takes the loss from the logits as
 * training does. The rows always stream, as each is needed once. */
#include <stdlib.h>

#include "format/base/memory.h"
#include "format/base/numeric.h"
#include "runtime/evaluate/averaged.h"
#include "runtime/input/pairing.h"

/* Enough to keep a GPU busy. */
enum { MOST_SHARD_BYTES = 8 << 20 };

struct evaluation {
    const snn_settings *settings;
    struct row_set rows;
    struct held_out *answerer; /* of those rows, for a model with members */
    struct pairing pairing;
    struct feed feed;
    struct engine engine;
    struct scorer *scorer;
    struct loader *loader;
    float *outputs;
};

static snn_status start_engine(struct evaluation *evaluation, struct model_view view)
{
    const struct job job = {
        .graph = view.graph,
        .request = {.infer_rows = evaluation->rows.count,
                    .loss = evaluation->pairing.objective.loss,
                    .settings = evaluation->settings->plan},
        .parameters = {view.weights},
        .operations = 2 * (double)evaluation->rows.count * (double)snni_graph_parameters(view.graph),
        .least_data_bytes =
            smaller(evaluation->rows.count * snni_feed_row_bytes(&evaluation->feed), MOST_SHARD_BYTES),
    };
    return snni_engine_start(&evaluation->engine, &job, evaluation->settings);
}

static snn_status start_loader(struct evaluation *evaluation, size_t room)
{
    const size_t output_bytes = evaluation->pairing.outputs * sizeof(float);
    const struct shard_order order =
        snni_sequential_order(evaluation->rows.count, snni_feed_row_bytes(&evaluation->feed) + output_bytes,
                              smaller(room / 2, MOST_SHARD_BYTES));
    evaluation->outputs = snni_allocate(order.shard_rows, output_bytes);
    if (!evaluation->outputs)
        return SNN_ERROR_MEMORY;
    const struct loader_config config = {&evaluation->feed, evaluation->rows, order, SOURCE_INFER, 2};
    return snni_loader_open(&config, &evaluation->engine, evaluation->settings, &evaluation->loader);
}

static snn_status score_network(struct evaluation *evaluation, struct model_view view, size_t room,
                                struct score *score)
{
    TRY(start_engine(evaluation, view));
    TRY(start_loader(evaluation, room));
    return snni_loader_infer(evaluation->loader, evaluation->outputs, snni_scorer_add, evaluation->scorer,
                             score);
}

/* The shards have half the room, and the rows that the scores list the other. */
static snn_status run(struct evaluation *evaluation, const snn_model *model, const snn_dataset *data,
                      snn_scores *scores)
{
    struct model_view view;
    TRY(snni_model_view(model, &view));
    const struct pairing *pairing = &evaluation->pairing;
    const size_t room = room_beside(&evaluation->rows, snni_memory_allowed(evaluation->settings)) / 2;
    TRY(snni_pair(model, data, all_rows(data), PAIR_AS_IS, &evaluation->pairing));
    TRY(snni_feed_open(&evaluation->feed, data, &pairing->schema, &pairing->objective, evaluation->settings));
    TRY(snni_scorer_open(graph_output(view.graph), &evaluation->feed, evaluation->rows, room, scores,
                         &evaluation->scorer));
    struct score score;
    TRY(evaluation->answerer ? snni_score_averaged(evaluation->answerer, &evaluation->feed,
                                                   graph_output(view.graph), evaluation->scorer, &score.loss)
                             : score_network(evaluation, view, room, &score));
    TRY(snni_scorer_finish(evaluation->scorer));
    /* A row of an unknown class has no cross-entropy. */
    const size_t unscored = snni_loss_type(pairing->objective.loss)->takes_class ? scores->unknown_rows : 0;
    scores->loss = score.loss / (double)larger(scores->rows - unscored, 1);
    return SNN_OK;
}

static snn_status score_answers(const snn_model *model, const snn_dataset *data, struct held_out *answerer,
                                const snn_settings *settings, snn_scores **scores)
{
    struct evaluation evaluation = {.settings = snni_settings_or_defaults(settings),
                                    .rows = answerer->rows,
                                    .answerer = model->other_count ? answerer : NULL};
    snn_scores *made = snni_allocate(1, sizeof *made);
    const snn_status status = made ? run(&evaluation, model, data, made) : SNN_ERROR_MEMORY;
    snni_loader_free(evaluation.loader);
    snni_engine_stop(&evaluation.engine);
    snni_scorer_free(evaluation.scorer);
    snni_feed_free(&evaluation.feed);
    snni_pairing_free(&evaluation.pairing);
    free(evaluation.outputs);
    if (status == SNN_OK)
        *scores = made;
    else
        snn_scores_free(made);
    return status;
}

static snn_status evaluate(const snn_model *model, const snn_dataset *data, struct row_set rows,
                           const snn_settings *settings, snn_scores **scores)
{
    struct held_out whole = {.rows = rows};
    if (model->other_count)
        TRY(snn_predictor_create(model, settings, &whole.predictor));
    const snn_status status = score_answers(model, data, &whole, settings, scores);
    snn_predictor_free(whole.predictor);
    return status;
}

static snn_status check_call(const snn_model *model, const snn_dataset *data, snn_scores **scores)
{
    if (scores)
        *scores = NULL;
    if (!model || !data || !scores)
        return snni_fail(SNN_ERROR_ARGUMENT, "scoring needs a model, data and a place for the scores");
    return snni_check_rows(data);
}

snn_status snn_evaluate(const snn_model *model, const snn_dataset *data, const snn_settings *settings,
                        snn_scores **scores)
{
    TRY(check_call(model, data, scores));
    return evaluate(model, data, all_rows(data), settings, scores);
}

snn_status snn_evaluate_rows(const snn_model *model, const snn_dataset *data, const size_t *rows,
                             size_t count, const snn_settings *settings, snn_scores **scores)
{
    if (!rows)
        return snn_evaluate(model, data, settings, scores);
    TRY(check_call(model, data, scores));
    if (count == 0 || count > INT32_MAX)
        return snni_fail(SNN_ERROR_ARGUMENT, "a score takes 1 to %d rows, not %zu", INT32_MAX, count);
    for (size_t i = 0; i < count; i++)
        if (rows[i] >= data->rows)
            return snni_fail(SNN_ERROR_ARGUMENT, "row %zu is listed, but the data has only %zu", rows[i],
                             (size_t)data->rows);
    return evaluate(model, data, (struct row_set){.count = (uint32_t)count, .list = rows}, settings, scores);
}

snn_status snn_evaluate_held_out(const snn_model *model, const snn_dataset *data,
                                 const snn_settings *settings, snn_scores **scores)
{
    TRY(check_call(model, data, scores));
    struct held_out held;
    snn_status status = snni_held_out_open(&held, model, data);
    if (status == SNN_OK && held.rows.count)
        status = score_answers(model, data, &held, settings, scores);
    snni_held_out_free(&held);
    return status;
}
