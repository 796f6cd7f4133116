/* Gives each step its learning rate, its order of rows and Adam's bias corrections. */
#include "runtime/train/schedule.h"

#include <float.h>
#include <math.h>

#include "format/base/numeric.h"

struct step_schedule snni_schedule(const struct recipe *recipe, uint32_t rows)
{
    const uint32_t batch = (uint32_t)smaller(recipe->batch, rows);
    const uint32_t epoch_rows = recipe->last_batch == LAST_BATCH_DROP ? rows - rows % batch : rows;
    return (struct step_schedule){*recipe, batch, epoch_rows, (uint32_t)divide_up(epoch_rows, batch)};
}

/* A power that no longer shows beside 1 becomes 0, as it would otherwise decay into slow denormals. */
static double next_power(double power, double beta)
{
    return power < DBL_EPSILON ? 0 : power * beta;
}

/* Corrected as Adam's moments are, so that the weights before the first step have no part in the average. */
static float average_share(double decay, uint64_t steps_done)
{
    enum { FADED = 20 }; /* decay^t is below e^-20 once t (1 - decay) is past this, and no float shows it */
    const double t = (double)steps_done + 1;
    return (float)(decay == 0 || t * (1 - decay) > FADED ? 1 - decay : (1 - decay) / (1 - pow(decay, t)));
}

static inline struct step update_step(const struct recipe *recipe, struct run_state *state, uint32_t rows,
                                      double rate)
{
    state->beta_powers[0] = next_power(state->beta_powers[0], recipe->beta1);
    state->beta_powers[1] = next_power(state->beta_powers[1], recipe->beta2);
    return (struct step){
        .rows = rows,
        .dropout_key = random_key(recipe->seed, RANDOM_DROPOUT, state->step),
        .share = 1.0F / (float)rows,
        .rate = (float)rate,
        .first_unbias = (float)(1 / (1 - state->beta_powers[0])),
        .second_unbias = (float)(1 / sqrt(1 - state->beta_powers[1])),
        .average_share = average_share(recipe->average, state->step),
    };
}

static double scheduled_rate(const struct step_schedule *schedule, const struct run_state *state)
{
    const struct recipe *recipe = &schedule->recipe;
    if (recipe->schedule != SCHEDULE_COSINE)
        return recipe->lr * state->rate_scale;
    const double steps = (double)recipe->epochs * schedule->epoch_steps;
    const double done = steps - (double)steps_left_in_run(schedule, state);
    return recipe->lr * 0.5 * (1 + cos(PI * done / steps));
}

static uint32_t order_key(const struct recipe *recipe, uint32_t epoch)
{
    if (!recipe->shuffle)
        return 0;
    const uint32_t key = random_key(recipe->seed, RANDOM_ORDER, epoch);
    return key ? key : 1;
}

void snni_schedule_write(const struct step_schedule *schedule, struct run_state *state, struct step *steps,
                         size_t count)
{
    /* Local copies stay in registers, as the steps cannot alias them. A sweep writes several a microsecond.
     */
    const struct step_schedule own = *schedule;
    struct run_state now = *state;
    uint32_t order = order_key(&own.recipe, now.epochs_done);
    for (struct step *step = steps; step < steps + count; step++) {
        const uint32_t rows = (uint32_t)smaller(own.batch, own.epoch_rows - now.position);
        *step = update_step(&own.recipe, &now, rows, scheduled_rate(&own, &now));
        step->first = now.position;
        step->order_key = order;
        if (pass_batch(&own, &now, rows))
            order = order_key(&own.recipe, now.epochs_done);
    }
    *state = now;
}

struct step snni_schedule_lone_step(const struct recipe *recipe, struct run_state *state, uint32_t rows,
                                    double rate, uint32_t pass, bool update)
{
    struct run_state after = *state;
    struct step step = update_step(recipe, &after, rows, rate);
    if (pass)
        step.dropout_key = random_key(step.dropout_key, RANDOM_DROPOUT, pass);
    after.step++;
    if (update)
        *state = after;
    return step;
}
