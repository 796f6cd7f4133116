/* The step schedule, the holdout and the judging of epochs, without a device. */
#include "runtime/input/holdout.h"
#include "runtime/train/monitor.h"
#include "runtime/train/schedule.h"
#include "tests/train/fixtures.h"

static const struct recipe RECIPE = {
    .epochs = 3, .batch = 4, .seed = 7, .lr = 0.5, .beta1 = 0.9, .beta2 = 0.999, .shuffle = true};

static size_t write_all(const struct recipe *recipe, uint32_t rows, struct step *steps)
{
    const struct step_schedule schedule = snni_schedule(recipe, rows);
    struct run_state state = run_start();
    const size_t count = steps_left_in_run(&schedule, &state);
    snni_schedule_write(&schedule, &state, steps, count);
    ck_assert_uint_eq(state.epochs_done, recipe->epochs);
    return count;
}

TEST(a_short_last_batch_has_its_own_mean)
{
    struct step steps[9];
    ck_assert_uint_eq(write_all(&RECIPE, 10, steps), 9);
    for (size_t i = 0; i < 9; i++) {
        ck_assert_uint_eq(steps[i].first, i % 3 * 4);
        ck_assert_uint_eq(steps[i].rows, i % 3 == 2 ? 2 : 4);
        ck_assert_float_eq(steps[i].share, i % 3 == 2 ? 0.5F : 0.25F);
    }
}
END_TEST

TEST(dropping_the_last_batch_never_drops_the_only_one)
{
    struct recipe recipe = RECIPE;
    recipe.last_batch = LAST_BATCH_DROP;
    struct step steps[6];
    ck_assert_uint_eq(write_all(&recipe, 10, steps), 6);
    ck_assert_uint_eq(steps[1].rows, 4);
    ck_assert_uint_eq(write_all(&recipe, 3, steps), 3);
    ck_assert_uint_eq(steps[0].rows, 3);
}
END_TEST

TEST(the_order_changes_with_the_epoch_and_dropout_with_the_step)
{
    struct step steps[9];
    write_all(&RECIPE, 10, steps);
    for (int i = 1; i < 9; i++) {
        ck_assert(steps[i].order_key && (steps[i].order_key != steps[i - 1].order_key) == (i % 3 == 0));
        ck_assert_uint_ne(steps[i].dropout_key, steps[i - 1].dropout_key);
    }
    struct recipe recipe = RECIPE;
    recipe.shuffle = false;
    write_all(&recipe, 10, steps);
    ck_assert_uint_eq(steps[5].order_key, 0);
}
END_TEST

TEST(rates_and_corrections_follow_their_closed_forms_however_the_run_is_cut)
{
    enum { STEPS = 50000 };
    static struct step whole[STEPS], cut[STEPS];
    struct recipe recipe = RECIPE;
    recipe.schedule = SCHEDULE_COSINE;
    recipe.epochs = 500;
    ck_assert_uint_eq(write_all(&recipe, 399, whole), STEPS);
    for (int t = 0; t < STEPS; t += 1 + t / 8) {
        ck_assert_double_eq_tol(whole[t].rate, 0.25 * (1 + cos(M_PI * t / STEPS)), 1e-7);
        ck_assert_double_eq_tol(whole[t].first_unbias, 1 / (1 - pow(0.9, t + 1)), 1e-5);
        ck_assert_double_eq_tol(whole[t].second_unbias, 1 / sqrt(1 - pow(0.999, t + 1)), 1e-5);
    }
    const struct step_schedule schedule = snni_schedule(&recipe, 399);
    struct run_state state = run_start();
    for (size_t done = 0; done < STEPS; done += 125)
        snni_schedule_write(&schedule, &state, cut + done, 125);
    ck_assert_mem_eq(whole, cut, sizeof whole);
    ck_assert(state.beta_powers[0] == 0 && state.beta_powers[1] == 0);
}
END_TEST

TEST(the_holdout_of_an_old_checkpoint_is_shuffled_and_stratified)
{
    enum { ROWS = 1001 };
    static float inputs[ROWS];
    static int32_t classes[ROWS];
    for (int row = 0; row < ROWS; row++) {
        inputs[row] = noise((uint32_t)row);
        classes[row] = (row >= 700) + (row >= 950) + (row >= 1000);
    }
    snn_dataset *data = NULL;
    ASSERT_OK(snn_dataset_from_classes(inputs, ROWS, 1, classes, &data));
    struct split split;
    ASSERT_OK(snni_split(data, &(struct split_rule){.high = 0.2}, &split));

    int held[4] = {0}, seen[ROWS] = {0}, early = 0;
    for (uint32_t i = 0; i < ROWS; i++) {
        const bool is_held = i >= split.train.count;
        const uint32_t row = is_held ? row_at(&split.held, i - split.train.count) : row_at(&split.train, i);
        ck_assert_int_eq(seen[row]++, 0);
        held[classes[row]] += is_held;
        early += is_held && row < 350;
    }
    ck_assert(held[0] == 140 && held[1] == 50 && held[2] == 10 && held[3] == 0);
    ck_assert_msg(early > 50 && early < 90, "%d of 140 are from the first half of their class", early);
    snni_split_free(&split);
    snn_dataset_free(data);
}
END_TEST

TEST(a_holdout_takes_at_least_one_row_and_leaves_one_of_each_class)
{
    snn_dataset *data = blobs(6, 3, 0.1F, 1);
    struct split tiny, huge;
    struct split_rule rule;
    ASSERT_OK(snni_choose_split(data, KEY_INPUTS, &(struct member){.recipe.holdout = 0.001}, &rule));
    ASSERT_OK(snni_split(data, &rule, &tiny));
    ASSERT_OK(snni_choose_split(data, KEY_INPUTS, &(struct member){.recipe.holdout = 0.99}, &rule));
    ASSERT_OK(snni_split(data, &rule, &huge));
    ck_assert_uint_eq(tiny.held.count, 1);
    bool trained[3] = {0};
    for (uint32_t i = 0; i < huge.train.count; i++)
        trained[row_at(&huge.train, i) % 3] = true;
    ck_assert(huge.held.count && trained[0] && trained[1] && trained[2]);
    snni_split_free(&tiny);
    snni_split_free(&huge);
    snn_dataset_free(data);
}
END_TEST

static snn_progress history[MAX_HISTORY];

static bool judge(struct checkpoint *run, const struct recipe *recipe, double loss, double accuracy)
{
    const snn_progress record = {
        .epoch = ++run->state.epochs_done, .valid_loss = loss, .valid_accuracy = accuracy};
    return snni_judge_epoch(run, recipe, &record, !isnan(accuracy));
}

TEST(a_plateau_halves_the_rate_and_patience_ends_the_run)
{
    const struct recipe recipe = {.epochs = 100, .patience = 6, .schedule = SCHEDULE_PLATEAU};
    const double losses[] = {3, 2, 2.5, 1, 1, 1.1, 1.2, 1.3, 1.4, 1.5};
    const double scales[] = {1, 1, 1, 1, 1, 0.5, 0.5, 0.25, 0.25, 0.125};
    struct checkpoint run = {.state = run_start(), .history = history};
    for (int i = 0; i < 10; i++) {
        ck_assert(judge(&run, &recipe, losses[i], NAN) == (i < 2 || i == 3));
        ck_assert_double_eq(run.state.rate_scale, scales[i]);
        ck_assert_uint_eq(run.state.stopped_early, i == 9);
    }
    ck_assert_uint_eq(run.best.epoch, 4);
}
END_TEST

TEST(accuracy_picks_the_best_while_either_score_keeps_the_run_going)
{
    const struct recipe recipe = {.epochs = 100, .patience = 1};
    struct checkpoint run = {.state = run_start(), .history = history};
    ck_assert(judge(&run, &recipe, 1.0, 0.8));
    ck_assert(judge(&run, &recipe, 1.5, 0.9) && !run.state.stopped_early);
    ck_assert(!judge(&run, &recipe, 0.5, 0.7) && !run.state.stopped_early);
    ck_assert(judge(&run, &recipe, 1.2, 0.9));
    ck_assert(!judge(&run, &recipe, 0.6, 0.8) && run.state.stopped_early);
}
END_TEST

TEST(a_long_history_is_thinned_evenly)
{
    const struct recipe recipe = {.epochs = 100000};
    struct checkpoint run = {.state = run_start(), .history = history};
    for (int i = 0; i < 25003; i++)
        judge(&run, &recipe, 1, NAN);
    ck_assert_uint_eq(history_count(25003), 6250);
    for (size_t i = 0; i < 6250; i++)
        ck_assert_uint_eq(history[i].epoch, 4 * (i + 1));
    ck_assert_uint_eq(run.last.epoch, 25003);
}
END_TEST
