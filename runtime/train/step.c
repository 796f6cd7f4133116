#include "runtime/train/step.h"

#include <stdlib.h>
#include <string.h>

#include "format/base/memory.h"
#include "format/base/numeric.h"
#include "runtime/train/schedule.h"

enum { MAX_STEP_ROWS = 1 << 24 };

/* ---- Getting ready ---- */

/* The sum is lost once a fit or another trainer has taken the model over. */
static bool has_sum(const struct stepper *stepper)
{
    return stepper->accumulated && replica_is_attached(stepper->replica) && !stepper->replica->copy.in_fit;
}

static snn_status download_sum(const struct stepper *stepper, float *sum)
{
    struct backend *backend = stepper->replica->engine.backend;
    return backend->calls->download(backend, SLOT_GRADIENT, sum);
}

static snn_status bind_batch(const struct stepper *stepper, size_t rows)
{
    struct backend *backend = stepper->replica->engine.backend;
    const struct examples examples = snni_batch_examples(&stepper->batch, stepper->model, rows);
    return backend->calls->bind(backend, SOURCE_TRAIN, &examples);
}

/* `sum` is the gradient that an earlier engine had accumulated, or NULL. */
static snn_status start(struct stepper *stepper, bool manual, uint32_t rows, const float *sum)
{
    struct member *member = &stepper->model->member;
    TRY(snni_member_recall(member));
    stepper->accumulated = sum != NULL;
    TRY(snni_batch_reserve(&stepper->batch, stepper->model, manual, rows));
    const struct examples sample = snni_batch_examples(&stepper->batch, stepper->model, rows);
    struct job job = {.sample = manual ? NULL : &sample, .parameters[SLOT_GRADIENT] = sum};
    TRY(snni_training_request(stepper->model, &member->recipe, stepper->settings, &job.request));
    job.request.batch = rows;
    job.request.manual = manual;
    if (manual)
        job.request.loss = SNN_LOSS_AUTO;

    struct checkpoint *run = &stepper->replica->run;
    snni_checkpoint_clear(run);
    run->state = run_start();
    if (member->checkpoint)
        TRY(snni_checkpoint_copy(member->checkpoint, run));
    snni_checkpoint_forget_scores(run);
    TRY(snni_replica_start(stepper->replica, member, job, stepper->settings, false));
    return bind_batch(stepper, rows);
}

static snn_status start_with_sum(struct stepper *stepper, uint32_t rows)
{
    float *sum = snni_resize(NULL, snni_graph_parameters(&stepper->model->member.graph), sizeof *sum);
    snn_status status = sum ? download_sum(stepper, sum) : SNN_ERROR_MEMORY;
    if (status == SNN_OK)
        status = start(stepper, true, rows, sum);
    free(sum);
    return status;
}

snn_status snni_stepper_prepare(struct stepper *stepper, bool manual, size_t rows)
{
    struct member *member = &stepper->model->member;
    const struct batch *batch = &stepper->batch;
    if (rows == 0 || rows > MAX_STEP_ROWS)
        return snni_fail(SNN_ERROR_ARGUMENT, "a step takes 1 to %d rows, not %zu", MAX_STEP_ROWS, rows);
    if (!manual && has_sum(stepper))
        return snni_fail(SNN_ERROR_ARGUMENT, "a step would drop the gradient that snn_trainer_accumulate() "
                                             "has summed; call snn_trainer_apply() first");
    stepper->forward_rows = 0;
    if (replica_is_attached(stepper->replica) && batch->manual == manual && rows <= batch->capacity)
        return snni_replica_catch_up(stepper->replica);

    if (snni_graph_is_open(&member->graph))
        return snni_fail(SNN_ERROR_ARGUMENT, "the model has a width of `auto`, which needs data: "
                                             "call snn_model_fit_columns() or snn_trainer_fit() first");
    const size_t usual = smaller(member->recipe.batch, MAX_STEP_ROWS);
    const uint32_t capacity = (uint32_t)larger(rows, larger(usual, batch->capacity));
    return has_sum(stepper) ? start_with_sum(stepper, capacity) : start(stepper, manual, capacity, NULL);
}

/* ---- Steps ---- */

static struct step next_step(const struct stepper *stepper, size_t rows, uint32_t pass, bool update)
{
    const struct recipe *recipe = &stepper->model->member.recipe;
    return snni_schedule_lone_step(recipe, &stepper->replica->run.state, (uint32_t)rows,
                                   isnan(stepper->rate) ? recipe->lr : stepper->rate, pass, update);
}

static snn_status diverged(void)
{
    return snni_fail(SNN_ERROR_DIVERGED, "training diverged, so the learning rate is probably too high; the "
                                         "model keeps the weights that it had when it was last read");
}

/* After a failed update the engine cannot be trusted, and the next step starts from the model again. */
static snn_status after_update(struct stepper *stepper, snn_status status, float loss)
{
    stepper->forward_rows = stepper->passes = 0;
    stepper->accumulated = false;
    if (status == SNN_OK)
        status = snni_replica_advance(stepper->replica, &loss, 1);
    if (status == SNN_OK && !isfinite(loss))
        status = diverged();
    if (status != SNN_OK)
        snni_replica_abandon(stepper->replica);
    return status;
}

snn_status snni_stepper_step(struct stepper *stepper, const float *inputs, const float *targets, size_t rows,
                             float *loss)
{
    TRY(snni_stepper_prepare(stepper, false, rows));
    TRY(snni_batch_encode_inputs(&stepper->batch, stepper->model, inputs, rows));
    TRY(snni_batch_encode_targets(&stepper->batch, stepper->model, targets, rows));
    TRY(bind_batch(stepper, rows));

    struct backend *backend = stepper->replica->engine.backend;
    const struct step step = next_step(stepper, rows, stepper->passes, true);
    float step_loss = NAN;
    const snn_status status = backend->calls->train(backend, &step, 1, &step_loss);
    if (loss)
        *loss = step_loss;
    return after_update(stepper, status, step_loss);
}

snn_status snni_stepper_forward(struct stepper *stepper, const float *inputs, size_t rows, float *outputs)
{
    stepper->forward_rows = 0;
    TRY(snni_stepper_prepare(stepper, true, rows));
    struct backend *backend = stepper->replica->engine.backend;
    if (!backend->calls->forward)
        return snni_fail(SNN_ERROR_UNSUPPORTED, "only the CPU takes a step in halves; set `device` to cpu");
    TRY(snni_batch_encode_inputs(&stepper->batch, stepper->model, inputs, rows));
    TRY(bind_batch(stepper, rows));

    const struct step step = next_step(stepper, rows, stepper->passes++, false);
    TRY(backend->calls->forward(backend, &step, outputs));
    if (!snni_all_finite(outputs, rows * stepper->batch.objective.outputs)) {
        snni_replica_abandon(stepper->replica);
        return diverged();
    }
    snni_batch_decode_outputs(&stepper->batch, stepper->model, outputs, rows);
    stepper->forward_rows = rows;
    return SNN_OK;
}

/* ---- Backward passes ---- */

enum gradient_use { USE_NOTHING, USE_TO_UPDATE, USE_TO_ACCUMULATE };

static snn_status go_backward(struct stepper *stepper, const float *output_gradient, float *input_gradient,
                              enum gradient_use use)
{
    const struct batch *batch = &stepper->batch;
    const struct replica *replica = stepper->replica;
    const size_t rows = stepper->forward_rows;
    if (!rows || !replica_is_attached(replica) || replica->copy.in_fit ||
        replica->copy.newest == NEWEST_ON_HOST)
        return snni_fail(SNN_ERROR_ARGUMENT,
                         "a backward pass needs an snn_trainer_forward() since the weights last changed");
    TRY(snni_batch_encode_output_gradient(batch, stepper->model, output_gradient, rows));

    struct backend *backend = replica->engine.backend;
    const bool update = use == USE_TO_UPDATE;
    const struct step step = next_step(stepper, rows, stepper->passes - 1, update);
    const snn_status status =
        use == USE_TO_ACCUMULATE
            ? backend->calls->accumulate(backend, &step, batch->targets, batch->input_gradient,
                                         stepper->accumulated)
            : backend->calls->backward(backend, &step, batch->targets, batch->input_gradient, update);
    if (status == SNN_OK && input_gradient)
        snni_batch_decode_input_gradient(batch, stepper->model, input_gradient, rows);
    return update ? after_update(stepper, status, 0) : status;
}

snn_status snni_stepper_backward(struct stepper *stepper, const float *output_gradient, float *input_gradient,
                                 bool update)
{
    if (!update || !has_sum(stepper))
        return go_backward(stepper, output_gradient, input_gradient, update ? USE_TO_UPDATE : USE_NOTHING);
    TRY(snni_stepper_accumulate(stepper, output_gradient, input_gradient));
    return snni_stepper_apply(stepper);
}

snn_status snni_stepper_accumulate(struct stepper *stepper, const float *output_gradient,
                                   float *input_gradient)
{
    TRY(go_backward(stepper, output_gradient, input_gradient, USE_TO_ACCUMULATE));
    stepper->accumulated = true;
    return SNN_OK;
}

static snn_status need_sum(const struct stepper *stepper)
{
    if (has_sum(stepper))
        return SNN_OK;
    return snni_fail(
        SNN_ERROR_ARGUMENT,
        "there is no gradient: snn_trainer_accumulate() has not been called since the last update");
}

snn_status snni_stepper_get_gradient(const struct stepper *stepper, size_t layer, float *weights,
                                     float *biases)
{
    TRY(need_sum(stepper));
    const struct plan *plan = stepper->replica->engine.plan;
    if (layer >= plan->layer_count)
        return snni_fail(SNN_ERROR_ARGUMENT, "there is no layer %zu: the model has %u, counted from 0", layer,
                         plan->layer_count);
    TRY(download_sum(stepper, stepper->replica->copy.staging));

    const struct layer *it = &plan->layers[layer + 1];
    const float *sum = stepper->replica->copy.staging + it->source;
    const size_t weight_count = (size_t)it->fan_in * it->fan_out;
    if (weights)
        memcpy(weights, sum, weight_count * sizeof *weights);
    for (size_t i = 0; biases && i < it->fan_out; i++)
        biases[i] = it->biased ? sum[weight_count + i] : 0;
    return SNN_OK;
}

snn_status snni_stepper_apply(struct stepper *stepper)
{
    TRY(need_sum(stepper));
    TRY(snni_replica_catch_up(stepper->replica));
    struct backend *backend = stepper->replica->engine.backend;
    const struct step step = next_step(stepper, 1, 0, true);
    return after_update(stepper, backend->calls->apply(backend, &step), 0);
}
