#include "runtime/train/replica.h"

#include <stdlib.h>

#include "format/base/memory.h"
#include "runtime/train/freeze.h"

/* Such a loss takes all the outputs for logits, and would apply a head's sigmoid or softmax a second time. */
static snn_status check_heads(const struct graph *graph, snn_loss loss)
{
    const struct loss_type *type = snni_loss_type(loss);
    for (uint32_t i = 0; type->link != LINK_NONE && i < graph_output(graph)->width; i++) {
        const struct node *head = snni_graph_head(graph, i);
        if (head != graph_output(graph) && snni_node_link(head) != LINK_NONE)
            return snni_fail(
                SNN_ERROR_MISMATCH,
                "%s scores the heads together, so put their %s after concat, or take the loss mse",
                type->name, snni_node_name(head));
    }
    return SNN_OK;
}

snn_status snni_training_request(const struct graph *graph, const struct objective *objective,
                                 const struct recipe *recipe, const snn_settings *settings,
                                 struct request *request)
{
    TRY(check_heads(graph, objective->loss));
    *request = (struct request){
        .batch = recipe->batch,
        .loss = objective->loss,
        .optimizer = {recipe->optimizer, (float)recipe->momentum, (float)recipe->weight_decay,
                      adam_with(recipe->beta1, recipe->beta2, recipe->epsilon)},
        .clip_norm = (float)recipe->clip_norm,
        .averages = recipe->average > 0,
        .precision = recipe->precision,
        .settings = settings->plan,
    };
    return SNN_OK;
}

static snn_status download(const struct device_copy *copy, enum tensor_role role, float *values)
{
    const struct engine *engine = &((const struct replica *)copy)->engine;
    const enum slot slots[TENSOR_ROLES] = {
        [TENSOR_WEIGHTS] = is_past_its_best(copy->run) ? SLOT_BEST : answering_slot(&engine->plan->request),
        [TENSOR_LATEST] = SLOT_WEIGHTS,
        [TENSOR_FIRST_MOMENT] = SLOT_FIRST_MOMENT,
        [TENSOR_SECOND_MOMENT] = SLOT_SECOND_MOMENT,
        [TENSOR_AVERAGE] = SLOT_AVERAGE,
    };
    return engine->backend->calls->download(engine->backend, slots[role], values);
}

static snn_status note_loss_scale(struct replica *replica, const float *losses, size_t count)
{
    if (replica->engine.plan->chosen.precision != PRECISION_FP16)
        return SNN_OK;
    const struct loss_scale *scale = &replica->engine.backend->loss_scale;
    if (scale->doublings == -MOST_DOUBLINGS || !snni_all_finite(losses, count))
        return snni_fail(SNN_ERROR_DIVERGED,
                         "the network's values have grown past 65,504, the most that fp16 "
                         "holds; try --precision bf16 or fp32, a lower --lr or --scale standard");
    struct run_state *state = &replica->run.state;
    state->scale_doublings = (int16_t)scale->doublings;
    state->good_steps = (uint16_t)scale->good_steps;
    state->skipped_steps = scale->skipped;
    return SNN_OK;
}

static snn_status finish(struct device_copy *copy)
{
    struct replica *replica = (struct replica *)copy;
    bool diverged = false;
    TRY(replica->engine.backend->calls->queue->finish(replica->engine.backend, &diverged));
    TRY(note_loss_scale(replica, &(float){diverged ? NAN : 0}, 1));
    return diverged ? snni_steps_diverged() : SNN_OK;
}

/* The weights and their average. A run that has had no average so far starts one from its latest weights. */
static void choose_weights(const struct replica *replica, struct job *job)
{
    const struct member *member = replica->copy.member;
    float *const *tensors = member->tensors;
    const bool best_answers = member->checkpoint && is_past_its_best(member->checkpoint);
    const bool goes_on = replica->run.state.step && tensors[TENSOR_LATEST] &&
                         (replica->copy.in_fit || (job->request.averages && !best_answers));
    job->parameters[SLOT_WEIGHTS] = tensors[goes_on ? TENSOR_LATEST : TENSOR_WEIGHTS];
    if (!job->request.averages)
        return;
    job->parameters[SLOT_AVERAGE] = tensors[TENSOR_WEIGHTS];
    if (goes_on && best_answers)
        job->parameters[SLOT_AVERAGE] = tensors[tensors[TENSOR_AVERAGE] ? TENSOR_AVERAGE : TENSOR_LATEST];
}

snn_status snni_replica_start(struct replica *replica, struct member *member, struct job job,
                              const snn_settings *settings, bool in_fit)
{
    const struct run_state *state = &replica->run.state;
    if (abs(state->scale_doublings) > MOST_DOUBLINGS || state->good_steps >= STEPS_TO_DOUBLE)
        return snni_fail(SNN_ERROR_FORMAT,
                         "the checkpoint's loss scale is out of range; --from-scratch starts again");
    if (!job.request.manual)
        TRY(snni_check_frozen(&member->graph, settings, in_fit));
    free(replica->copy.staging);
    replica->copy = (struct device_copy){
        .download = download,
        .finish = job.request.queued ? finish : NULL,
        .member = member,
        .run = &replica->run,
        .moments = optimizer_moments(&job.request.optimizer),
        .averages = job.request.averages,
        .staging = snni_resize(NULL, snni_graph_parameters(&member->graph), sizeof(float)),
        .in_fit = in_fit,
    };
    if (!replica->copy.staging)
        return SNN_ERROR_MEMORY;

    job.graph = &member->graph;
    choose_weights(replica, &job);
    job.parameters[SLOT_BEST] = replica->run.best.epoch ? member->tensors[TENSOR_WEIGHTS] : NULL;
    for (uint32_t i = 0; state->step && i < replica->copy.moments; i++)
        job.parameters[SLOT_FIRST_MOMENT + i] = member->tensors[TENSOR_FIRST_MOMENT + i];
    TRY(snni_engine_start(&replica->engine, &job, settings));
    replica->engine.backend->loss_scale = (struct loss_scale){.doublings = state->scale_doublings,
                                                              .good_steps = state->good_steps,
                                                              .skipped = state->skipped_steps};
    member->device_copy = &replica->copy;
    return SNN_OK;
}

snn_status snni_replica_catch_up(struct replica *replica)
{
    struct backend *backend = replica->engine.backend;
    if (replica->copy.newest != NEWEST_ON_HOST)
        return SNN_OK;
    TRY(backend->calls->upload(backend, SLOT_WEIGHTS, replica->copy.member->tensors[TENSOR_WEIGHTS]));
    if (replica->copy.averages)
        TRY(backend->calls->copy(backend, SLOT_AVERAGE, SLOT_WEIGHTS));
    replica->copy.newest = NEWEST_ON_BOTH;
    return SNN_OK;
}

snn_status snni_replica_advance(struct replica *replica, const float *losses, size_t count)
{
    replica->copy.newest = NEWEST_ON_DEVICE;
    return note_loss_scale(replica, losses, count);
}

void snni_replica_abandon(struct replica *replica)
{
    if (replica_is_attached(replica))
        replica->copy.member->device_copy = NULL;
}

void snni_replica_free(struct replica *replica)
{
    snni_replica_abandon(replica);
    snni_engine_stop(&replica->engine);
    snni_checkpoint_clear(&replica->run);
    free(replica->copy.staging);
}
