/* Chooses trials, runs them and judges them. */
#include "tests/backends/trial.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "format/base/numeric.h"

/* The first three are in the order of the slots. */
enum result { WEIGHTS, FIRST_MOMENT, SECOND_MOMENT, LOSSES, OUTPUTS_BEFORE, OUTPUTS_AFTER, RESULTS };

static const char *const result_names[RESULTS] = {"update", "first moment",   "second moment",
                                                  "losses", "outputs before", "outputs after"};

struct outcome {
    struct verdict chosen;
    size_t counts[RESULTS];
    float *results[RESULTS];
    struct score before, after;
};

/* ---- Running ---- */

static struct outcome new_outcome(const struct problem *problem)
{
    const size_t parameters = problem->start->count;
    const size_t outputs = (size_t)problem->infer.count * graph_output(&problem->shape.graph)->width;
    const bool adam = problem->shape.optimizer != SNN_SGD;
    struct outcome outcome = {.chosen.strategy = "no strategy",
                              .counts = {parameters, adam || problem->shape.momentum ? parameters : 0,
                                         adam ? parameters : 0, problem->step_count, outputs, outputs}};
    for (size_t r = 0; r < RESULTS; r++)
        outcome.results[r] = guarded_floats(outcome.counts[r]);
    return outcome;
}

static void free_outcome(struct outcome *outcome)
{
    for (size_t r = 0; r < RESULTS; r++)
        guarded_free(outcome->results[r]);
}

/* A cut run also infers between its calls, as a trainer that validates does. */
static snn_status train(const struct rig *rig, const struct problem *problem, bool cut, float *losses)
{
    struct dice dice = {problem->seed};
    for (uint32_t done = 0, count = 0; done < problem->step_count; done += count) {
        struct score score;
        count = problem->step_count - done;
        count = cut ? dice_between(&dice, 1, (count + 1) / 2) : count;
        if (done > 0 && done == count)
            TRY(rig->calls->infer(rig->backend, NULL, &score));
        TRY(rig->calls->train(rig->backend, problem->steps + done, count, losses + done));
    }
    return SNN_OK;
}

static snn_status run(const struct problem *problem, const struct setup *setup, bool cut,
                      struct outcome *outcome)
{
    struct rig rig;
    TRY(rig_reserve(&problem->shape.graph, request_for(problem), setup, &rig));
    outcome->chosen = rig.plan->chosen;
    TRY(rig_load(&rig, problem));
    if (!cut)
        TRY(rig.calls->infer(rig.backend, outcome->results[OUTPUTS_BEFORE], &outcome->before));
    TRY(train(&rig, problem, cut, outcome->results[LOSSES]));
    TRY(rig.calls->infer(rig.backend, outcome->results[OUTPUTS_AFTER], &outcome->after));
    for (size_t slot = WEIGHTS; slot <= SECOND_MOMENT; slot++)
        if (outcome->counts[slot])
            TRY(rig.calls->download(rig.backend, (enum slot)slot, outcome->results[slot]));
    return SNN_OK;
}

/* ---- Judging ---- */

struct judgement {
    FILE *faults; /* in words; empty for a pass */
    double update, forward;
};

static double hold(struct judgement *judgement, const char *what, double error, double bound)
{
    if (!(error <= bound))
        fprintf(judgement->faults, " %s %.1e;", what, error);
    return error;
}

static void judge_score(struct judgement *judgement, const char *what, const struct problem *problem,
                        const struct score *got, const struct reference_score *want, double bound)
{
    const snn_loss loss = problem->shape.loss;
    const bool classes = loss == SNN_LOSS_CROSS_ENTROPY || loss == SNN_LOSS_BINARY_CROSS_ENTROPY;
    hold(judgement, what, relative_error(&got->loss, &want->loss, NULL, 1), bound);
    if (classes && !(fabs(got->hits - want->hits) <= want->toss_ups))
        fprintf(judgement->faults, " %s has %g hits, not %u;", what, got->hits, want->hits);
}

/* Gives every layer's errors, weights/biases, where any is too large. */
static void judge_layers(struct judgement *judgement, const struct problem *problem, const float *weights)
{
    const struct reference *start = problem->start;
    double *got = widened(weights, start->count), worst = judgement->update;
    for (uint32_t part = 0; part < 2 * start->graph->count; part++)
        worst = fmax(worst, part_error(problem, got, part / 2, part % 2));
    for (uint32_t n = 0, layer = 0; worst > TRAINED_BOUND && n < start->graph->count; n++)
        if (start->starts[n + 1] > start->starts[n])
            fprintf(judgement->faults, " layer %u %.1e/%.1e;", ++layer, part_error(problem, got, n, false),
                    part_error(problem, got, n, true));
    free(got);
}

static void judge(struct judgement *judgement, const struct problem *problem, const struct outcome *outcome)
{
    const struct reference *end = problem->end;
    const double *const wanted[RESULTS] = {
        end->weights,          end->first, end->second, problem->losses, problem->before.outputs,
        problem->after.outputs};
    double errors[RESULTS];
    for (size_t r = 0; r < RESULTS; r++) {
        const double *start = r == WEIGHTS ? problem->start->weights : NULL;
        errors[r] = hold(judgement, result_names[r],
                         error_of(outcome->results[r], wanted[r], start, outcome->counts[r]),
                         r == OUTPUTS_BEFORE ? FORWARD_BOUND : TRAINED_BOUND);
        if (!guards_hold(outcome->results[r], outcome->counts[r]))
            fprintf(judgement->faults, " wrote past the %s;", result_names[r]);
    }
    judgement->update = errors[WEIGHTS];
    judgement->forward = errors[OUTPUTS_BEFORE];
    for (uint32_t s = 0; errors[LOSSES] > TRAINED_BOUND && s < problem->step_count; s++) {
        if (error_of(&outcome->results[LOSSES][s], &problem->losses[s], NULL, 1) > TRAINED_BOUND) {
            fprintf(judgement->faults, " step %u (%u rows) has loss %g, not %g;", s, problem->steps[s].rows,
                    outcome->results[LOSSES][s], problem->losses[s]);
            break;
        }
    }
    judge_score(judgement, "score before", problem, &outcome->before, &problem->before.score, FORWARD_BOUND);
    judge_score(judgement, "score after", problem, &outcome->after, &problem->after.score, TRAINED_BOUND);
    judge_layers(judgement, problem, outcome->results[WEIGHTS]);
}

static void compare_bits(FILE *faults, const struct outcome *first, const struct outcome *second)
{
    for (size_t r = 0; r < RESULTS; r++)
        if (r != OUTPUTS_BEFORE &&
            memcmp(first->results[r], second->results[r], first->counts[r] * sizeof(float)) != 0)
            fprintf(faults, " a second run has other bits in its %s;", result_names[r]);
    if (first->after.loss != second->after.loss || first->after.hits != second->after.hits)
        fprintf(faults, " a second run has another score;");
}

/* ---- Reporting ---- */

static void print_switches(const struct setup *setup)
{
    const struct plan_settings *settings = &setup->settings;
    printf("%s%s%s%s%s", settings->fuse ? "" : " unfused", settings->replay ? "" : " no-replay",
           settings->round_trip ? " round-trip" : "", settings->instructions[0] ? " " : "",
           settings->instructions);
    if (settings->tile)
        printf(" tile %u", settings->tile);
    if (setup->threads > 1)
        printf(" then %u threads", setup->threads);
}

static void record(struct tally *tally, uint32_t seed, const char *strategy,
                   const struct judgement *judgement, bool failed)
{
    size_t i = 0;
    while (tally->strategies[i].name && strcmp(tally->strategies[i].name, strategy) != 0)
        i++;
    tally->trials++;
    tally->failures += failed;
    tally->strategies[i].name = strategy;
    tally->strategies[i].trials++;
    tally->strategies[i].failures += failed;
    tally->strategies[i].worst_forward = fmax(tally->strategies[i].worst_forward, judgement->forward);
    if (judgement->update > tally->strategies[i].worst_update) {
        tally->strategies[i].worst_update = judgement->update;
        tally->strategies[i].worst_seed = seed;
    }
}

void print_tally(const struct tally *tally, const char *title)
{
    printf("%s: %u networks, %u trials, %u failed\n", title, tally->problems, tally->trials, tally->failures);
    for (size_t i = 0; i < MAX_VERDICTS && tally->strategies[i].name; i++)
        printf("  %s: %u trials, %u failed; worst update %.1e (seed %u), worst outputs %.1e\n",
               tally->strategies[i].name, tally->strategies[i].trials, tally->strategies[i].failures,
               tally->strategies[i].worst_update, tally->strategies[i].worst_seed,
               tally->strategies[i].worst_forward);
}

/* ---- Trials ---- */

/* The first run has one thread. The second has the setup's, replays, and keeps to the first's variant; on a
 * CPU it takes the one that uses every thread that it is given. */
static snn_status run_twice(const struct problem *problem, const struct setup *setup, struct outcome *first,
                            struct outcome *second)
{
    struct setup changed = *setup;
    changed.threads = 1;
    TRY(run(problem, &changed, false, first));
    changed.threads = setup->threads;
    changed.settings.replay = true;
    changed.settings.variant = options.gpu ? first->chosen.variant : CPU_ALL_THREADS;
    snprintf(changed.settings.strategy, sizeof changed.settings.strategy, "%s", first->chosen.strategy);
    return run(problem, &changed, true, second);
}

void try_setup(const struct problem *problem, const struct setup *setup, struct tally *tally)
{
    if (tally->device_lost)
        return;
    char faults[1024] = "", shape[512];
    struct judgement judgement = {.faults = fmemopen(faults, sizeof faults - 1, "w")};
    struct outcome first = new_outcome(problem), second = new_outcome(problem);
    const snn_status status = run_twice(problem, setup, &first, &second);
    if (status != SNN_OK)
        fprintf(judgement.faults, " %s;", snn_last_error());
    else
        judge(&judgement, problem, &first);
    if (status == SNN_OK && ftell(judgement.faults) == 0)
        compare_bits(judgement.faults, &first, &second);
    fclose(judgement.faults);

    record(tally, problem->seed, first.chosen.strategy, &judgement, faults[0]);
    if (faults[0] || options.verbose) {
        problem_describe(problem, shape, sizeof shape);
        printf("%s seed %u, %s %u", faults[0] ? "FAILED" : "passed", problem->seed, first.chosen.strategy,
               first.chosen.variant);
        print_switches(setup);
        printf(" [%s]%s\n", shape, faults);
    }
    tally->device_lost = status == SNN_ERROR_DEVICE && !rig_recover();
    free_outcome(&first);
    free_outcome(&second);
}

static bool is_offered(const struct problem *problem, const struct setup *setup)
{
    struct rig rig;
    return rig_plan(&problem->shape.graph, request_for(problem), setup, &rig) != SNN_ERROR_UNSUPPORTED;
}

/* The best instruction set, and by turns each of the others; by turns also threads, tiles and fusion. */
static void try_on_cpu(const struct problem *problem, struct tally *tally)
{
    static const char *const instructions[] = {"plain", "avx2", "avx512", "neon"};
    static const uint32_t threads[] = {2, 3, 1, 2, 5};
    struct setup setup = default_setup();
    setup.threads = threads[problem->seed % COUNT_OF(threads)];
    try_setup(problem, &setup, tally);

    setup.settings.fuse = problem->seed / COUNT_OF(instructions) % 2;
    setup.settings.tile = problem->seed % 3 ? 0 : 8U << problem->seed / 3 % 4;
    size_t turn = problem->seed;
    do
        strncpy(setup.settings.instructions, instructions[turn++ % COUNT_OF(instructions)],
                STRATEGY_NAME_SIZE - 1);
    while (!is_offered(problem, &setup) && turn <= problem->seed + COUNT_OF(instructions));
    try_setup(problem, &setup, tally);
}

/* Some variants of each strategy, and by turns each of the planner's switches. */
static void try_on_gpu(const struct problem *problem, struct tally *tally)
{
    enum { UNFUSED, NO_REPLAY, ROUND_TRIP, TILED, PLAINEST, SWITCHES };
    struct setup setups[MAX_SETUPS];
    const size_t count = list_variants(&problem->shape.graph, request_for(problem), problem->seed, setups);
    for (size_t i = 0; i < count; i++)
        try_setup(problem, &setups[i], tally);

    const uint32_t turn = problem->seed % SWITCHES;
    struct setup setup = default_setup();
    setup.settings.fuse = turn != UNFUSED && turn != PLAINEST;
    setup.settings.replay = turn != NO_REPLAY && turn != PLAINEST;
    setup.settings.round_trip = turn == ROUND_TRIP || turn == PLAINEST;
    setup.settings.tile = turn >= TILED ? 8U << problem->seed / SWITCHES % 4 : 0;
    if (!options.strategy)
        try_setup(problem, &setup, tally);
}

void try_problem(const struct problem *problem, struct tally *tally)
{
    (options.gpu ? try_on_gpu : try_on_cpu)(problem, tally);
}
