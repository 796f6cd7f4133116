/* The step schedule of a run: each step's batch, random keys and learning rate. A step follows from the
 * recipe and the run's state alone, so it is the same however the run is cut into chunks or processes. */
#ifndef SNN_RUNTIME_TRAIN_SCHEDULE_H
#define SNN_RUNTIME_TRAIN_SCHEDULE_H

#include "format/model/checkpoint.h"
#include "kernels/step.h"

struct step_schedule {
    struct recipe recipe;
    uint32_t batch;                   /* the recipe's, or all the rows where there are fewer */
    uint32_t epoch_rows, epoch_steps; /* without a last batch that is dropped */
};

/* `rows`, those to train on, is at least 1. */
struct step_schedule snni_schedule(const struct recipe *recipe, uint32_t rows);

/* Writes the next `count` steps, and moves `state` past them. */
void snni_schedule_write(const struct step_schedule *schedule, struct run_state *state, struct step *steps,
                         size_t count);

/* The next step, on a batch that belongs to no epoch. Only an `update` moves `state`. Each forward `pass`
 * since the last update, counted from 0, has dropout masks of its own. */
struct step snni_schedule_lone_step(const struct recipe *recipe, struct run_state *state, uint32_t rows,
                                    double rate, uint32_t pass, bool update);

static inline uint32_t steps_left_in_epoch(const struct step_schedule *schedule,
                                           const struct run_state *state)
{
    return schedule->epoch_steps - state->position / schedule->batch;
}

static inline uint64_t steps_left_in_run(const struct step_schedule *schedule, const struct run_state *state)
{
    if (state->epochs_done >= schedule->recipe.epochs)
        return 0;
    return (uint64_t)(schedule->recipe.epochs - state->epochs_done - 1) * schedule->epoch_steps +
           steps_left_in_epoch(schedule, state);
}

/* Moves `state` past a batch of `rows`. True if that ends the epoch. */
static inline bool pass_batch(const struct step_schedule *schedule, struct run_state *state, uint32_t rows)
{
    state->step++;
    state->position += rows;
    if (state->position < schedule->epoch_rows)
        return false;
    state->position = 0;
    state->epochs_done++;
    return true;
}

#endif
