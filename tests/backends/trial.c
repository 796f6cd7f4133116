/* Chooses trials, runs them and judges them. */
#include "tests/backends/trial.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "format/base/numeric.h"

/* The results are the measures that are vectors. */
enum { RESULTS = MEASURE_SCORE_BEFORE };

static const char *const measure_names[MEASURE_PARTS] = {"update",       "first moment",   "second moment",
                                                         "losses",       "outputs before", "outputs after",
                                                         "score before", "score after"};

/* Logits may change places if they are within so many times the outputs' bound of each other. */
static const double TIE_BOUNDS = 4;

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
    const size_t outputs = problem_outputs(problem);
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

/* A machine may lack the compiler, but one that has it must succeed. */
static snn_status specialize(const struct rig *rig)
{
    const char *reason = rig->calls->specialize(rig->backend, SPECIALIZE_NOW);
    if (reason && strstr(reason, "NVRTC is"))
        printf("the general kernel stays: %s\n", reason);
    else if (!rig->backend->specialized)
        return snni_fail(SNN_ERROR_UNSUPPORTED, "the general kernel stayed: %s",
                         reason ? reason : "for no reason");
    return SNN_OK;
}

/* A cut run also infers between its calls, as a trainer that validates does. */
static snn_status train(const struct rig *rig, const struct problem *problem, const struct setup *setup,
                        bool cut, float *losses)
{
    struct dice dice = {problem->seed};
    for (uint32_t done = 0, count = 0; done < problem->step_count; done += count) {
        struct score score;
        count = problem->step_count - done;
        count = cut ? dice_between(&dice, 1, (count + 1) / 2) : count;
        if (done > 0 && done == count)
            TRY(rig->calls->infer(rig->backend, NULL, &score));
        if (done > 0 && setup->specializes)
            TRY(specialize(rig));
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
        TRY(rig.calls->infer(rig.backend, outcome->results[MEASURE_OUTPUTS_BEFORE], &outcome->before));
    TRY(train(&rig, problem, setup, cut, outcome->results[MEASURE_LOSSES]));
    TRY(rig.calls->infer(rig.backend, outcome->results[MEASURE_OUTPUTS_AFTER], &outcome->after));
    for (size_t slot = MEASURE_UPDATE; slot <= MEASURE_SECOND_MOMENT; slot++)
        if (outcome->counts[slot])
            TRY(rig.calls->download(rig.backend, (enum slot)slot, outcome->results[slot]));
    return SNN_OK;
}

/* ---- Judging ---- */

struct judgement {
    FILE *faults; /* in words; empty for a pass */
    const double *bounds;
    double errors[MEASURES];
};

static bool holds(const struct judgement *judgement, enum measure measure)
{
    return judgement->errors[measure] <= judgement->bounds[measure];
}

static void measure_errors(const struct problem *problem, const struct outcome *outcome, double *errors)
{
    const struct reference *start = problem->start, *end = problem->end;
    const double *const wanted[RESULTS] = {
        end->weights,          end->first, end->second, problem->losses, problem->before.outputs,
        problem->after.outputs};
    for (size_t r = 0; r < RESULTS; r++)
        errors[r] = error_of(outcome->results[r], wanted[r], r == MEASURE_UPDATE ? start->weights : NULL,
                             outcome->counts[r]);
    errors[MEASURE_SCORE_BEFORE] =
        relative_error(&outcome->before.loss, &problem->before.score.loss, NULL, 1);
    errors[MEASURE_SCORE_AFTER] = relative_error(&outcome->after.loss, &problem->after.score.loss, NULL, 1);
    double *weights = widened(outcome->results[MEASURE_UPDATE], start->count);
    for (uint32_t part = 0; part < 2 * start->graph->count; part++)
        errors[MEASURE_PARTS + part] = part_error(problem, weights, part / 2, part % 2);
    free(weights);
}

static void judge_hits(const struct judgement *judgement, enum measure outputs, const struct score *got,
                       const struct reference_score *want)
{
    int tie = 0;
    while (tie < TIES - 1 && TIE * (1 << tie) < TIE_BOUNDS * judgement->bounds[outputs])
        tie++;
    if (!(fabs(got->hits - want->hits) <= want->toss_ups[tie]))
        fprintf(judgement->faults, " %s have %g hits, not %u;", measure_names[outputs], got->hits,
                want->hits);
}

static void name_first_wrong_loss(const struct judgement *judgement, const struct problem *problem,
                                  const float *losses)
{
    uint32_t s = 0;
    while (s + 1 < problem->step_count &&
           error_of(&losses[s], &problem->losses[s], NULL, 1) <= judgement->bounds[MEASURE_LOSSES])
        s++;
    fprintf(judgement->faults, " step %u (%u rows) has loss %g, not %g;", s, problem->steps[s].rows,
            losses[s], problem->losses[s]);
}

/* Gives every layer's errors, weights/biases, where any is too large. */
static void judge_layers(const struct judgement *judgement, const struct reference *start)
{
    const double *parts = judgement->errors + MEASURE_PARTS;
    bool all_hold = holds(judgement, MEASURE_UPDATE);
    for (enum measure m = MEASURE_PARTS; m < MEASURES; m++)
        all_hold &= holds(judgement, m);
    for (size_t n = 0, layer = 0; !all_hold && n < start->graph->count; n++)
        if (start->starts[n + 1] > start->starts[n])
            fprintf(judgement->faults, " layer %zu %.1e/%.1e;", ++layer, parts[2 * n], parts[2 * n + 1]);
}

static void judge(struct judgement *judgement, const struct problem *problem, const struct outcome *outcome)
{
    const snn_loss loss = problem->shape.loss;
    measure_errors(problem, outcome, judgement->errors);
    for (enum measure m = 0; m < MEASURE_PARTS; m++)
        if (!holds(judgement, m))
            fprintf(judgement->faults, " %s %.1e > %.1e;", measure_names[m], judgement->errors[m],
                    judgement->bounds[m]);
    for (size_t r = 0; r < RESULTS; r++)
        if (!guards_hold(outcome->results[r], outcome->counts[r]))
            fprintf(judgement->faults, " wrote past the %s;", measure_names[r]);
    if (!holds(judgement, MEASURE_LOSSES))
        name_first_wrong_loss(judgement, problem, outcome->results[MEASURE_LOSSES]);
    if (loss == SNN_LOSS_CROSS_ENTROPY || loss == SNN_LOSS_BINARY_CROSS_ENTROPY) {
        judge_hits(judgement, MEASURE_OUTPUTS_BEFORE, &outcome->before, &problem->before.score);
        judge_hits(judgement, MEASURE_OUTPUTS_AFTER, &outcome->after, &problem->after.score);
    }
    judge_layers(judgement, problem->start);
}

static void compare_bits(FILE *faults, const struct outcome *first, const struct outcome *second)
{
    for (size_t r = 0; r < RESULTS; r++)
        if (r != MEASURE_OUTPUTS_BEFORE &&
            memcmp(first->results[r], second->results[r], first->counts[r] * sizeof(float)) != 0)
            fprintf(faults, " a second run has other bits in its %s;", measure_names[r]);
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
    if (setup->precision != PRECISION_FP32)
        printf(" %s", precision_name(setup->precision));
    if (settings->tile)
        printf(" tile %u", settings->tile);
    if (setup->threads > 1)
        printf(" then %u threads", setup->threads);
}

static void record(struct record *records, uint32_t seed, const char *strategy,
                   const struct judgement *judgement, bool failed)
{
    struct record *it = records;
    while (it->strategy && strcmp(it->strategy, strategy) != 0)
        it++;
    it->strategy = strategy;
    it->trials++;
    it->failures += failed;
    it->tight += judgement->bounds[MEASURE_UPDATE] < 0.1;
    it->worst_update = fmax(it->worst_update, judgement->errors[MEASURE_UPDATE]);
    it->worst_forward = fmax(it->worst_forward, judgement->errors[MEASURE_OUTPUTS_BEFORE]);
    for (enum measure m = 0; m < MEASURES; m++) {
        if (judgement->errors[m] / judgement->bounds[m] > it->nearest) {
            it->nearest = judgement->errors[m] / judgement->bounds[m];
            it->nearest_seed = seed;
        }
    }
}

void print_tally(const struct tally *tally, const char *title)
{
    printf("%s: %u networks, %u trials, %u failed\n", title, tally->problems, tally->trials, tally->failures);
    for (enum precision precision = 0; precision < PRECISIONS; precision++) {
        const struct record *records = tally->records[precision];
        for (const struct record *it = records; it < records + MAX_VERDICTS && it->strategy; it++)
            printf("  %s, %s: %u trials (%u tight), %u failed; worst update %.1e, outputs %.1e; %.2f of a "
                   "bound (seed %u)\n",
                   it->strategy, precision_name(precision), it->trials, it->tight, it->failures,
                   it->worst_update, it->worst_forward, it->nearest, it->nearest_seed);
    }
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

/* Beside training, a strategy may infer in fp32. A plan that only infers is the one that rounds. */
static snn_status infer_alone(const struct problem *problem, const struct setup *setup, float *outputs,
                              enum precision *precision)
{
    struct rig rig;
    struct setup any_variant = *setup;
    any_variant.settings.variant = 0;
    TRY(rig_reserve(&problem->shape.graph, (struct request){.infer_rows = problem->infer_rows}, &any_variant,
                    &rig));
    *precision = rig.plan->chosen.precision;
    TRY(rig_load(&rig, problem));
    return rig.calls->infer(rig.backend, outputs, NULL);
}

static void judge_inference(FILE *faults, const struct problem *problem, const struct setup *setup)
{
    const size_t count = problem_outputs(problem);
    float *outputs = guarded_floats(count);
    enum precision precision = PRECISION_FP32;
    const snn_status status = infer_alone(problem, setup, outputs, &precision);
    const double error = error_of(outputs, problem->before.outputs, NULL, count);
    const double bound = problem->bounds[precision][MEASURE_OUTPUTS_BEFORE];
    if (status == SNN_OK && !(error <= bound && guards_hold(outputs, count)))
        fprintf(faults, " inferring alone, %.1e > %.1e or it wrote past the outputs;", error, bound);
    if (status != SNN_OK && status != SNN_ERROR_UNSUPPORTED)
        fprintf(faults, " inferring alone: %s;", snn_last_error());
    guarded_free(outputs);
}

void try_setup(const struct problem *problem, const struct setup *setup, struct tally *tally)
{
    if (tally->device_lost)
        return;
    char faults[1024] = "", shape[512];
    struct outcome first = new_outcome(problem), second = new_outcome(problem);
    const snn_status status = run_twice(problem, setup, &first, &second);
    struct judgement judgement = {.faults = fmemopen(faults, sizeof faults - 1, "w"),
                                  .bounds = problem->bounds[first.chosen.precision]};
    if (status != SNN_OK)
        fprintf(judgement.faults, " %s;", snn_last_error());
    else
        judge(&judgement, problem, &first);
    if (status == SNN_OK && ftell(judgement.faults) == 0)
        compare_bits(judgement.faults, &first, &second);
    if (status == SNN_OK && setup->precision != PRECISION_FP32)
        judge_inference(judgement.faults, problem, setup);
    fclose(judgement.faults);

    tally->trials++;
    tally->failures += faults[0] != 0;
    record(tally->records[setup->precision], problem->seed, first.chosen.strategy, &judgement, faults[0]);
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

bool is_offered(const struct problem *problem, const struct setup *setup)
{
    struct rig rig;
    return rig_plan(&problem->shape.graph, request_for(problem), setup, &rig) != SNN_ERROR_UNSUPPORTED;
}

void try_if_offered(const struct problem *problem, const struct setup *setup, struct tally *tally)
{
    if (problem->precisions >> setup->precision & 1 && is_offered(problem, setup))
        try_setup(problem, setup, tally);
}

/* The best instruction set, and by turns each of the others; by turns also threads, tiles and fusion. */
static void try_on_cpu(const struct problem *problem, struct tally *tally)
{
    static const char *const instructions[] = {"plain", "avx2", "avx512", "neon"};
#if defined(__wasm__)
    static const uint32_t threads[] = {1};
#else
    static const uint32_t threads[] = {2, 3, 1, 2, 5};
#endif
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

static void try_variants(const struct problem *problem, enum precision precision, struct tally *tally)
{
    struct setup setups[MAX_SETUPS];
    struct request request = request_for(problem);
    request.precision = precision;
    const size_t count = list_variants(&problem->shape.graph, request, problem->seed + precision, setups);
    for (size_t i = 0; i < count; i++)
        try_setup(problem, &setups[i], tally);
}

/* Some variants of each strategy in each precision, and by turns each of the planner's switches. */
static void try_on_gpu(const struct problem *problem, struct tally *tally)
{
    enum { UNFUSED, NO_REPLAY, ROUND_TRIP, TILED, PLAINEST, SWITCHES };
    for (enum precision precision = 0; precision < PRECISIONS; precision++)
        if (problem->precisions >> precision & 1)
            try_variants(problem, precision, tally);

    const uint32_t turn = problem->seed % SWITCHES;
    struct setup setup = default_setup();
    setup.settings.fuse = turn != UNFUSED && turn != PLAINEST;
    setup.settings.replay = turn != NO_REPLAY && turn != PLAINEST;
    setup.settings.round_trip = turn == ROUND_TRIP || turn == PLAINEST;
    setup.settings.tile = turn >= TILED ? 8U << problem->seed / SWITCHES % 4 : 0;
    if (!options.strategy && problem->precisions & IN_FP32)
        try_setup(problem, &setup, tally);
}

void try_problem(const struct problem *problem, struct tally *tally)
{
    (options.gpu ? try_on_gpu : try_on_cpu)(problem, tally);
}
