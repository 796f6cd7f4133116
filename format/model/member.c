/* Keeps a member's tensors, its checkpoint and their copy on a device coherent. */
#include "format/model/member.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

#include "format/base/memory.h"
#include "format/model/checkpoint.h"

bool snni_all_finite(const float *values, size_t count)
{
    int non_finite = 0; /* an int and no early exit, so that the loop is vectorised */
    for (size_t i = 0; i < count; i++)
        non_finite |= !(fabsf(values[i]) <= FLT_MAX);
    return !non_finite;
}

/* This and the next two run between steps, which never call the allocator, not even to free NULL. */
static void replace_tensor(struct member *member, int role, float *values)
{
    if (member->tensors[role])
        free(member->tensors[role]);
    member->tensors[role] = values;
}

/* The run then goes on from the weights that predictions use. */
static void forget_latest(struct member *member)
{
    replace_tensor(member, TENSOR_LATEST, NULL);
    replace_tensor(member, TENSOR_AVERAGE, NULL);
}

void snni_member_forget_errors(struct member *member)
{
    if (member->errors)
        free(member->errors);
    member->errors = NULL;
}

/* ---- From the device ---- */

snn_status snni_steps_diverged(void)
{
    return snni_fail(SNN_ERROR_DIVERGED, "training diverged, so the learning rate is probably too high; the "
                                         "model keeps the weights that it had when it was last read");
}

static snn_status download(const struct device_copy *copy, enum tensor_role role, float *values)
{
    TRY(copy->download(copy, role, values));
    if (!snni_all_finite(values, snni_graph_parameters(&copy->member->graph)))
        return snni_fail(SNN_ERROR_DIVERGED, "the weights are no longer numbers, so the learning rate is "
                                             "probably too high; try a lower --lr");
    return SNN_OK;
}

static snn_status download_new(const struct device_copy *copy, enum tensor_role role, float **tensors)
{
    tensors[role] = snni_resize(NULL, snni_graph_parameters(&copy->member->graph), sizeof(float));
    return tensors[role] ? download(copy, role, tensors[role]) : SNN_ERROR_MEMORY;
}

static snn_status fetch_weights(struct device_copy *copy)
{
    struct member *member = copy->member;
    if (copy->newest != NEWEST_ON_DEVICE)
        return SNN_OK;
    TRY(download(copy, TENSOR_WEIGHTS, copy->staging));
    memcpy(member->tensors[TENSOR_WEIGHTS], copy->staging,
           snni_graph_parameters(&member->graph) * sizeof(float));
    copy->newest = NEWEST_ON_BOTH;
    copy->rest_is_newer = true;
    member->stepped = true;

    graph_forget_int8(&member->graph);
    snni_member_forget_errors(member);
    forget_latest(member);
    if (member->checkpoint)
        snni_checkpoint_forget_scores(member->checkpoint);
    return SNN_OK;
}

/* The weights come last, as they are the only part that changes the member at once. */
static snn_status download_all(struct device_copy *copy, struct checkpoint *checkpoint, float **tensors)
{
    TRY(snni_checkpoint_copy(copy->run, checkpoint));
    for (uint32_t i = 0; i < copy->moments; i++)
        TRY(download_new(copy, (enum tensor_role)(TENSOR_FIRST_MOMENT + i), tensors));
    if (copy->newest == NEWEST_ON_HOST) /* the run goes on from the weights that were written */
        return SNN_OK;
    if (is_past_its_best(copy->run) || copy->averages)
        TRY(download_new(copy, TENSOR_LATEST, tensors));
    if (is_past_its_best(copy->run) && copy->averages)
        TRY(download_new(copy, TENSOR_AVERAGE, tensors));
    return fetch_weights(copy);
}

static snn_status fetch_all(struct device_copy *copy)
{
    struct member fetched = {.checkpoint = snni_allocate(1, sizeof *fetched.checkpoint)};
    const snn_status status =
        fetched.checkpoint ? download_all(copy, fetched.checkpoint, fetched.tensors) : SNN_ERROR_MEMORY;
    if (status != SNN_OK) {
        snni_member_free(&fetched);
        return status;
    }
    for (int role = TENSOR_LATEST; role < TENSOR_ROLES; role++)
        replace_tensor(copy->member, role, fetched.tensors[role]);
    snni_checkpoint_free(copy->member->checkpoint);
    copy->member->checkpoint = fetched.checkpoint;
    copy->rest_is_newer = false;
    return SNN_OK;
}

snn_status snni_member_fetch(const struct member *member, bool whole)
{
    struct device_copy *copy = member->device_copy;
    if (member->diverged_untold) {
        ((struct member *)member)->diverged_untold = false;
        return snni_steps_diverged();
    }
    if (!copy || (copy->newest != NEWEST_ON_DEVICE && !copy->rest_is_newer))
        return SNN_OK;
    snn_status status = copy->finish ? copy->finish(copy) : SNN_OK;
    /* In a fit the weights never come alone, as they would not match the checkpoint. */
    if (status == SNN_OK)
        status = whole || copy->in_fit ? fetch_all(copy) : fetch_weights(copy);
    /* A fit will find that out for itself. Steps go on from the last weights that were good. */
    if (status == SNN_ERROR_DIVERGED && !copy->in_fit)
        copy->member->device_copy = NULL;
    return status;
}

snn_status snni_member_recall(struct member *member)
{
    if (member->device_copy && member->device_copy->in_fit)
        return snni_fail(SNN_ERROR_ARGUMENT, "the model cannot be trained from within its progress callback");
    const snn_status status = snni_member_fetch(member, true);
    member->device_copy = NULL;
    return status;
}

/* ---- Changes on the host ---- */

static void outdate(struct checkpoint *run, const struct recipe *recipe, bool in_fit)
{
    if (in_fit) {
        snni_checkpoint_forget_best(run);
        return;
    }
    snni_checkpoint_forget_scores(run);
    if (run_has_ended(recipe, &run->state))
        snni_checkpoint_rewind(run);
}

static void outdate_training(struct member *member)
{
    struct device_copy *copy = member->device_copy;
    forget_latest(member);
    if (member->checkpoint)
        outdate(member->checkpoint, &member->recipe, copy && copy->in_fit);
    if (copy) {
        outdate(copy->run, &member->recipe, copy->in_fit);
        copy->newest = NEWEST_ON_HOST;
    }
}

void snni_member_weights_written(struct member *member)
{
    graph_forget_int8(&member->graph);
    snni_member_forget_errors(member);
    outdate_training(member);
}

void snni_member_strip(struct member *member)
{
    snni_checkpoint_free(member->checkpoint);
    member->checkpoint = NULL;
    for (int role = TENSOR_LATEST; role < TENSOR_ROLES; role++)
        replace_tensor(member, role, NULL);
    outdate_training(member);
}

void snni_member_free(struct member *member)
{
    snni_checkpoint_free(member->checkpoint);
    free(member->errors);
    for (int role = 0; role < TENSOR_ROLES; role++)
        free(member->tensors[role]);
}
