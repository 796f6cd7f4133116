#include "runtime/train/group.h"

#include "format/base/numeric.h"
#include "format/os/clock.h"
#include "runtime/cpu/workers.h"

/* Long beside the 20 microseconds of a call to a GPU, and short enough for an interrupt to feel instant. */
static const double CHUNK_SECONDS = 0.03;

static snn_status train_chunk(void *chunks, size_t index)
{
    const struct chunk *chunk = (const struct chunk *)chunks + index;
    struct fit *fit = chunk->user;
    have_steps(chunk, chunk->count);
    return snni_pipeline_train(&fit->pipeline, chunk->backend, fit->steps, chunk->count, fit->losses);
}

static snn_status train_chunks(struct chunk *chunks, size_t count, size_t threads)
{
    bool together = chunks->backend->calls->train_together;
    for (size_t i = 0; i < count; i++) {
        const struct fit *fit = chunks[i].user;
        together &= fit->options.models && !fit->pipeline.streams && (i == 0 || fit->options.first);
    }
    if (together)
        return chunks->backend->calls->train_together(chunks, count);
    return snni_run_tasks((struct tasks){count, train_chunk, .user = chunks}, threads);
}

snn_status snni_group_train(struct group *group)
{
    /* Ranks must agree on the length of a chunk, so they go by the clock of rank 0. */
    TRY(snni_comm_take_root(group->fits[0]->comm, &group->step_seconds, sizeof group->step_seconds));
    const size_t most = (size_t)fmin(fmax(CHUNK_SECONDS / group->step_seconds, 1), MAX_CHUNK_STEPS);
    const double began = snni_os_seconds();
    struct chunk chunks[MAX_GROUP];
    size_t count = 0, longest = 1;
    for (size_t i = 0; i < group->count; i++)
        if (group->fits[i]->running) {
            TRY(snni_fit_next_chunk(group->fits[i], most, &chunks[count++]));
            longest = larger(longest, group->fits[i]->step_count);
        }
    if (count)
        TRY(train_chunks(chunks, count, group->threads));

    const double ended = snni_os_seconds();
    group->step_seconds = (ended - began) / (double)longest;
    for (size_t i = 0; i < group->count; i++) {
        group->fits[i]->began = began;
        group->fits[i]->ended = ended;
    }
    return SNN_OK;
}
