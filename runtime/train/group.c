#include "runtime/train/group.h"

#include "format/base/numeric.h"
#include "format/os/clock.h"
#include "runtime/cpu/workers.h"

/* Long beside the 20 microseconds of a call to a GPU, and short enough for an interrupt to feel instant. */
static const double CHUNK_SECONDS = 0.03;

/* The group's fits that are running, each with its next chunk. */
struct turn {
    size_t count;
    struct fit *fits[MAX_GROUP];
    struct chunk chunks[MAX_GROUP];
};

static snn_status train_chunk(void *user, size_t index)
{
    const struct turn *turn = user;
    const struct chunk *chunk = &turn->chunks[index];
    struct fit *fit = turn->fits[index];
    have_steps(chunk, chunk->count);
    return snni_pipeline_train(&fit->pipeline, chunk->backend, fit->steps, chunk->count, fit->losses);
}

static snn_status train_turn(struct turn *turn, size_t threads)
{
    const struct backend *first = turn->chunks->backend;
    bool together = first->calls->train_together;
    for (size_t i = 0; i < turn->count; i++) {
        const struct fit *fit = turn->fits[i];
        together &= fit->options.models && !fit->pipeline.streams && (i == 0 || fit->options.first);
    }
    if (together)
        return first->calls->train_together(turn->chunks, turn->count);
    return snni_run_tasks((struct tasks){turn->count, train_chunk, .user = turn}, threads);
}

snn_status snni_group_train(struct group *group)
{
    /* Ranks must agree on the length of a chunk, so they go by the clock of rank 0. */
    TRY(snni_comm_take_root(group->fits[0]->comm, &group->step_seconds, sizeof group->step_seconds));
    const size_t most = (size_t)fmin(fmax(CHUNK_SECONDS / group->step_seconds, 1), MAX_CHUNK_STEPS);
    const double began = snni_os_seconds();
    struct turn turn = {0};
    size_t longest = 1;
    for (size_t i = 0; i < group->count; i++)
        if (group->fits[i]->running) {
            turn.fits[turn.count] = group->fits[i];
            TRY(snni_fit_next_chunk(group->fits[i], most, &turn.chunks[turn.count++]));
            longest = larger(longest, group->fits[i]->step_count);
        }
    if (turn.count)
        TRY(train_turn(&turn, group->threads));

    const double ended = snni_os_seconds();
    group->step_seconds = (ended - began) / (double)longest;
    for (size_t i = 0; i < group->count; i++) {
        group->fits[i]->began = began;
        group->fits[i]->ended = ended;
    }
    return SNN_OK;
}
