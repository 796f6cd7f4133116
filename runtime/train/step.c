#include "runtime/train/step.h"

#include <stdlib.h>
#include <string.h>

#include "format/base/memory.h"
#include "format/base/numeric.h"
#include "runtime/train/schedule.h"

enum { MAX_STEP_ROWS = 1 << 24 };

/* ---- Getting ready ---- */

struct usage {
    bool manual, queued;
    struct CUstream_st *stream;
};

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

static snn_status open_queue(struct stepper *stepper)
{
    struct backend *backend = stepper->replica->engine.backend;
    const struct batch_units units = snni_batch_units(&stepper->batch, stepper->model);
    const snn_status status = backend->calls->queue->open(backend, &units);
    if (status != SNN_OK)
        snni_replica_abandon(stepper->replica);
    return status;
}

/* Under soft cross-entropy, even a classifier's steps take probabilities. */
static snn_status objective_of_steps(const snn_model *model, struct objective *objective)
{
    const snn_loss loss = model->member.recipe.loss;
    const snn_task task = loss == SNN_LOSS_SOFT_CROSS_ENTROPY ? SNN_TASK_REGRESS : model->schema.task;
    return snni_objective(graph_output(&model->member.graph), loss, task, objective);
}

/* `sum` is the gradient that an earlier engine had accumulated, or NULL. */
static snn_status start(struct stepper *stepper, struct usage usage, uint32_t rows, const float *sum)
{
    const bool manual = usage.manual;
    struct member *member = &stepper->model->member;
    TRY(snni_member_recall(member));
    stepper->accumulated = sum != NULL;
    struct objective objective;
    TRY(objective_of_steps(stepper->model, &objective));
    TRY(snni_batch_reserve(&stepper->batch, stepper->model, &objective, manual, rows));
    const struct examples sample = snni_batch_examples(&stepper->batch, stepper->model, rows);
    struct job job = {
        .sample = manual ? NULL : &sample, .parameters[SLOT_GRADIENT] = sum, .stream = usage.stream};
    TRY(snni_training_request(&member->graph, &objective, &member->recipe, stepper->settings, &job.request));
    job.request.batch = rows;
    job.request.manual = manual;
    job.request.queued = usage.queued;
    if (manual)
        job.request.loss = SNN_LOSS_AUTO;

    struct checkpoint *run = &stepper->replica->run;
    snni_checkpoint_clear(run);
    run->state = run_start();
    if (member->checkpoint)
        TRY(snni_checkpoint_copy(member->checkpoint, run));
    snni_checkpoint_forget_scores(run);
    TRY(snni_replica_start(stepper->replica, member, job, stepper->settings, false));
    return usage.queued ? open_queue(stepper) : bind_batch(stepper, rows);
}

static snn_status start_with_sum(struct stepper *stepper, struct usage usage, uint32_t rows)
{
    float *sum = snni_resize(NULL, snni_graph_parameters(&stepper->model->member.graph), sizeof *sum);
    snn_status status = sum ? download_sum(stepper, sum) : SNN_ERROR_MEMORY;
    if (status == SNN_OK)
        status = start(stepper, usage, rows, sum);
    free(sum);
    return status;
}

/* An engine that can queue steps also takes them from the host. */
static snn_status prepare(struct stepper *stepper, struct usage usage, size_t rows)
{
    struct member *member = &stepper->model->member;
    const struct batch *batch = &stepper->batch;
    if (rows == 0 || rows > MAX_STEP_ROWS)
        return snni_fail(SNN_ERROR_ARGUMENT, "a step takes 1 to %d rows, not %zu", MAX_STEP_ROWS, rows);
    if (!usage.manual && has_sum(stepper))
        return snni_fail(SNN_ERROR_ARGUMENT, "a step would drop the gradient that snn_trainer_accumulate() "
                                             "has summed; call snn_trainer_apply() first");
    stepper->forward_rows = 0;
    if (replica_is_attached(stepper->replica) && batch->manual == usage.manual && rows <= batch->capacity &&
        (!usage.queued || stepper->replica->engine.plan->request.queued))
        return snni_replica_catch_up(stepper->replica);

    if (snni_graph_is_open(&member->graph))
        return snni_fail(SNN_ERROR_ARGUMENT, "the model has a width of `auto`, which needs data: "
                                             "call snn_model_fit_columns() or snn_trainer_fit() first");
    const size_t usual = smaller(member->recipe.batch, MAX_STEP_ROWS);
    const uint32_t capacity = (uint32_t)larger(rows, larger(usual, batch->capacity));
    return has_sum(stepper) ? start_with_sum(stepper, usage, capacity)
                            : start(stepper, usage, capacity, NULL);
}

snn_status snni_stepper_prepare(struct stepper *stepper, bool manual, size_t rows)
{
    return prepare(stepper, (struct usage){.manual = manual}, rows);
}

/* ---- Steps ---- */

static struct step next_step(const struct stepper *stepper, size_t rows, uint32_t pass, bool update)
{
    const struct recipe *recipe = &stepper->model->member.recipe;
    return snni_schedule_lone_step(recipe, &stepper->replica->run.state, (uint32_t)rows,
                                   isnan(stepper->rate) ? recipe->lr : stepper->rate, pass, update);
}

/* After a failed update the engine cannot be trusted, and the next step starts from the model again. */
static snn_status after_update(struct stepper *stepper, snn_status status, float loss)
{
    stepper->forward_rows = stepper->passes = 0;
    stepper->accumulated = false;
    if (status == SNN_OK)
        status = snni_replica_advance(stepper->replica, &loss, 1);
    if (status == SNN_OK && !isfinite(loss))
        status = snni_steps_diverged();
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
    TRY(snni_batch_encode_inputs(&stepper->batch, stepper->model, inputs, rows));
    TRY(bind_batch(stepper, rows));

    const struct step step = next_step(stepper, rows, stepper->passes++, false);
    TRY(backend->calls->forward(backend, &step, outputs));
    if (!snni_all_finite(outputs, rows * stepper->batch.objective.outputs)) {
        snni_replica_abandon(stepper->replica);
        return snni_steps_diverged();
    }
    snni_batch_decode_outputs(&stepper->batch, stepper->model, outputs, rows);
    stepper->forward_rows = rows;
    stepper->forward_queued = false;
    return SNN_OK;
}

/* ---- Backward passes ---- */

static snn_status need_forward(const struct stepper *stepper, bool queued)
{
    const struct replica *replica = stepper->replica;
    if (stepper->forward_rows && stepper->forward_queued == queued && replica_is_attached(replica) &&
        !replica->copy.in_fit && replica->copy.newest != NEWEST_ON_HOST)
        return SNN_OK;
    return snni_fail(SNN_ERROR_ARGUMENT,
                     "a backward pass needs an snn_trainer_forward%s() since the weights last changed",
                     queued ? "_cuda" : "");
}

static snn_status go_backward(struct stepper *stepper, const float *output_gradient, float *input_gradient,
                              bool sums, bool updates)
{
    const struct batch *batch = &stepper->batch;
    const size_t rows = stepper->forward_rows;
    TRY(need_forward(stepper, false));
    TRY(snni_batch_encode_output_gradient(batch, stepper->model, output_gradient, rows));

    struct backend *backend = stepper->replica->engine.backend;
    const struct step step = next_step(stepper, rows, stepper->passes - 1, updates);
    const struct backward_pass pass = {
        &step, batch->targets, batch->input_gradient, sums, sums && stepper->accumulated, updates};
    const snn_status status = backend->calls->backward(backend, &pass);
    if (status == SNN_OK && input_gradient)
        snni_batch_decode_input_gradient(batch, stepper->model, input_gradient, rows);
    return updates ? after_update(stepper, status, 0) : status;
}

snn_status snni_stepper_backward(struct stepper *stepper, const float *output_gradient, float *input_gradient,
                                 bool update)
{
    return go_backward(stepper, output_gradient, input_gradient, update, update);
}

snn_status snni_stepper_accumulate(struct stepper *stepper, const float *output_gradient,
                                   float *input_gradient)
{
    TRY(go_backward(stepper, output_gradient, input_gradient, true, false));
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

/* ---- In the caller's CUDA stream ---- */

/* Whether a step diverged shows only when the model is read. One that was refused does not count. */
static snn_status enqueue(struct stepper *stepper, struct queued_call call, size_t rows, uint32_t pass)
{
    struct run_state *state = &stepper->replica->run.state;
    const struct run_state before = *state;
    struct backend *backend = stepper->replica->engine.backend;
    const struct step step = next_step(stepper, rows, pass, call.pass.updates);
    call.pass.step = &step;
    const snn_status status = backend->calls->queue->enqueue(backend, &call);
    if (status == SNN_ERROR_ARGUMENT) {
        *state = before;
        return status;
    }
    return call.pass.updates ? after_update(stepper, status, 0) : status;
}

snn_status snni_stepper_queue(struct stepper *stepper, struct queued_call call, size_t rows)
{
    const bool manual = call.outputs != NULL;
    if (stepper->settings->run.device.kind == DEVICE_CPU)
        return snni_fail(SNN_ERROR_ARGUMENT,
                         "the trainer's `device` is cpu, so it takes no step in a CUDA stream");
    TRY(prepare(stepper, (struct usage){manual, .queued = true, .stream = call.stream}, rows));
    call.pass.updates = !manual;
    TRY(enqueue(stepper, call, rows, stepper->passes));
    stepper->passes += manual;
    stepper->forward_rows = manual ? rows : 0;
    stepper->forward_queued = true;
    return SNN_OK;
}

snn_status snni_stepper_queue_backward(struct stepper *stepper, struct queued_call call)
{
    TRY(need_forward(stepper, true));
    call.pass.sums = call.pass.updates;
    call.pass.adds = call.pass.updates && stepper->accumulated;
    return enqueue(stepper, call, stepper->forward_rows, stepper->passes - 1);
}
