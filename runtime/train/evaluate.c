/* Scores a model on a dataset. It runs on a back end, which takes the loss from the logits as training does.
 */
#include <stdlib.h>

#include "format/base/memory.h"
#include "format/base/numeric.h"
#include "runtime/train/engine.h"
#include "runtime/train/metrics.h"
#include "runtime/train/pairing.h"

struct evaluation {
    struct pairing pairing;
    struct feed feed;
    struct engine engine;
    uint32_t *members;
    float *outputs;
};

static snn_status list_members(struct evaluation *evaluation, const size_t *rows, size_t count, size_t limit)
{
    if (count == 0 || count > INT32_MAX)
        return snni_fail(SNN_ERROR_ARGUMENT, "a score takes 1 to %d rows, not %zu", INT32_MAX, count);
    evaluation->members = snni_allocate(count, sizeof *evaluation->members);
    if (!evaluation->members)
        return SNN_ERROR_MEMORY;
    for (size_t i = 0; i < count; i++) {
        if (rows[i] >= limit)
            return snni_fail(SNN_ERROR_ARGUMENT, "row %zu is listed, but the data has only %zu", rows[i],
                             limit);
        evaluation->members[i] = (uint32_t)rows[i];
    }
    return SNN_OK;
}

static snn_status evaluate(struct evaluation *evaluation, const snn_model *model, const snn_dataset *data,
                           size_t count, const snn_settings *settings, snn_scores *scores)
{
    struct model_view view;
    TRY(snni_model_view(model, &view));
    const struct pairing *pairing = &evaluation->pairing;
    const struct split all = {.train_count = (uint32_t)snn_dataset_rows(data)};
    TRY(snni_pair(model, data, &all, PAIR_AS_IS, &evaluation->pairing));
    TRY(snni_feed_open(&evaluation->feed, data, &pairing->schema, &pairing->objective, settings));
    const struct examples examples = snni_feed_part(&evaluation->feed, evaluation->members, (uint32_t)count);
    evaluation->outputs = snni_allocate(count, pairing->outputs * sizeof(float));
    if (!evaluation->outputs)
        return SNN_ERROR_MEMORY;

    const struct job job = {
        .graph = view.graph,
        .request = {.infer_rows = examples.count,
                    .loss = pairing->objective.loss,
                    .settings = settings->plan},
        .examples = {[SOURCE_INFER] = &examples},
        .parameters = {view.weights},
        .operations = 2 * (double)count * (double)snni_graph_parameters(view.graph),
    };
    TRY(snni_engine_start(&evaluation->engine, &job, settings));
    struct backend *backend = evaluation->engine.backend;
    struct score score;
    TRY(backend->calls->infer(backend, evaluation->outputs, &score));

    const struct answers answers = {view.graph,
                                    &pairing->schema,
                                    &pairing->objective,
                                    &examples,
                                    evaluation->feed.encoded.targets,
                                    evaluation->outputs};
    TRY(snni_score_answers(&answers, scores));
    /* A row of an unknown class has no cross-entropy. */
    const size_t unscored = pairing->objective.loss == SNN_LOSS_CROSS_ENTROPY ? scores->unknown_rows : 0;
    scores->loss = score.loss / (double)larger(count - unscored, 1);
    return SNN_OK;
}

snn_status snn_evaluate_rows(const snn_model *model, const snn_dataset *data, const size_t *rows,
                             size_t count, const snn_settings *settings, snn_scores **scores)
{
    if (scores)
        *scores = NULL;
    if (!model || !data || !scores)
        return snni_fail(SNN_ERROR_ARGUMENT, "scoring needs a model, data and a place for the scores");
    TRY(snni_check_rows(data));
    const size_t limit = snn_dataset_rows(data);
    struct evaluation evaluation = {0};
    snn_scores *made = snni_allocate(1, sizeof *made);
    snn_status status = !made  ? SNN_ERROR_MEMORY
                        : rows ? list_members(&evaluation, rows, count, limit)
                               : SNN_OK;
    if (status == SNN_OK)
        status = evaluate(&evaluation, model, data, rows ? count : limit, snni_settings_or_defaults(settings),
                          made);

    snni_engine_stop(&evaluation.engine);
    snni_feed_free(&evaluation.feed);
    snni_pairing_free(&evaluation.pairing);
    free(evaluation.members);
    free(evaluation.outputs);
    if (status == SNN_OK)
        *scores = made;
    else
        snn_scores_free(made);
    return status;
}

snn_status snn_evaluate(const snn_model *model, const snn_dataset *data, const snn_settings *settings,
                        snn_scores **scores)
{
    return snn_evaluate_rows(model, data, NULL, 0, settings, scores);
}
