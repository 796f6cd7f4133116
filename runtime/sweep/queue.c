#include "runtime/sweep/queue.h"

#include <stdlib.h>

#include "format/base/memory.h"

static bool same_needs(const struct needs *a, const struct needs *b)
{
    return a->holdout == b->holdout && a->scale == b->scale && a->class_weights == b->class_weights &&
           a->loss == b->loss && a->last_kind == b->last_kind && a->last_activation == b->last_activation &&
           a->auto_ends == b->auto_ends && a->bins == b->bins && a->members == b->members;
}

static struct data_share *share_of(struct queue *queue, const struct trial *trial)
{
    struct data_share *share = queue->shares, *end = share + queue->share_count;
    while (share < end && !same_needs(&share->first->needs, &trial->needs))
        share++;
    if (share == end) {
        share->first = trial;
        queue->share_count++;
    }
    share->size++;
    return share;
}

static int compare(const void *left, const void *right)
{
    const struct task *a = left, *b = right;
    if (a->share != b->share)
        return a->share < b->share ? -1 : 1;
    if (a->trial->cost != b->trial->cost)
        return a->trial->cost > b->trial->cost ? -1 : 1;
    return (a->trial > b->trial) - (a->trial < b->trial);
}

static void close_pipeline(struct data_share *share)
{
    snni_pipeline_free(&share->pipeline);
    snn_model_free(share->model);
    share->pipeline = (struct pipeline){0};
    share->model = NULL;
}

static snn_status open_pipeline(const snn_sweep *sweep, struct data_share *share, bool tells)
{
    snn_settings settings = snni_trial_settings(sweep, share->first, sweep->settings);
    if (tells)
        settings.notify = sweep->settings->notify;
    struct run_data data = {.train = sweep->data, .valid = sweep->valid};
    snn_status status = snni_trial_model(sweep, share->first, &share->model);
    if (status == SNN_OK)
        status = snni_examine_data(&data, &share->model->member.recipe);
    if (status == SNN_OK)
        status = snni_pipeline_open(&share->pipeline, share->model, &data, &settings);
    if (status == SNN_OK)
        status =
            snni_pipeline_hold(&share->pipeline, NULL, share->model->member.recipe.batch, false, &settings);
    if (status != SNN_OK)
        close_pipeline(share);
    return status;
}

snn_status snni_queue_open(struct queue *queue, const snn_sweep *sweep)
{
    *queue = (struct queue){.sweep = sweep,
                            .shares = snni_allocate(sweep->count, sizeof *queue->shares),
                            .tasks = snni_allocate(sweep->count, sizeof *queue->tasks)};
    snni_mutex_init(&queue->mutex);
    if (!queue->shares || !queue->tasks)
        return SNN_ERROR_MEMORY;
    for (struct trial *trial = sweep->trials; trial < sweep->trials + sweep->count; trial++) {
        struct data_share *share = share_of(queue, trial);
        if (is_elsewhere(sweep, trial) || trial_has_ended(&trial->standing))
            continue;
        queue->tasks[queue->count++] = (struct task){trial, share};
        share->undone++;
    }
    qsort(queue->tasks, queue->count, sizeof *queue->tasks, compare);
    return queue->count ? open_pipeline(sweep, queue->tasks->share, true) : SNN_OK;
}

void snni_queue_free(struct queue *queue)
{
    for (size_t i = 0; i < queue->share_count; i++)
        close_pipeline(&queue->shares[i]);
    snni_mutex_destroy(&queue->mutex);
    free(queue->tasks);
    free(queue->shares);
}

snn_status snni_queue_take(struct queue *queue, const struct data_share *share, struct task *task)
{
    snn_status status = SNN_OK;
    *task = (struct task){0};
    snni_mutex_lock(&queue->mutex);
    const struct task *next = &queue->tasks[queue->next];
    if (queue->next < queue->count && (!share || next->share == share)) {
        if (!next->share->model)
            status =
                snni_trial_blame(queue->sweep, next->trial, open_pipeline(queue->sweep, next->share, false));
        if (status == SNN_OK)
            *task = queue->tasks[queue->next++];
    }
    snni_mutex_unlock(&queue->mutex);
    return status;
}

void snni_queue_put_back(struct queue *queue)
{
    queue->next--;
}

void snni_queue_done(struct queue *queue, struct task task)
{
    snni_mutex_lock(&queue->mutex);
    if (--task.share->undone == 0)
        close_pipeline(task.share);
    snni_mutex_unlock(&queue->mutex);
}
