/* Runs the passes for each strategy that suits the device, and keeps the cheapest plan. */
#include <stdio.h>
#include <string.h>

#include "format/base/numeric.h"
#include "runtime/plan/passes.h"

static const struct strategy *chosen_strategy(const struct plan *plan)
{
    const struct strategy *const *strategy = plan->device.strategies;
    while (strcmp((*strategy)->name, plan->chosen.strategy) != 0)
        strategy++;
    return *strategy;
}

void snni_insert_stage(struct program *program, uint32_t at, struct stage stage)
{
    memmove(&program->stages[at + 1], &program->stages[at], (program->stage_count++ - at) * sizeof stage);
    program->stages[at] = stage;
}

void snni_insert_clipping(struct program *program, struct stage stage)
{
    const uint32_t at = stage_opening_with(program, OP_UPDATE);
    if (at == program->stage_count)
        return;
    stage.first_op = program->stages[at].first_op;
    stage.chore = "clip";
    snni_insert_stage(program, at, stage);
}

/* Forgets what an earlier schedule left, and makes a new one. */
static bool schedule(const struct strategy *strategy, uint32_t variant, struct plan *plan,
                     struct verdict *verdict)
{
    struct program *const programs[] = {&plan->train, &plan->infer};
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        programs[i]->stage_count = 0;
        for (struct value *value = programs[i]->values;
             value <= programs[i]->values + programs[i]->value_count; value++)
            *value = (struct value){.width = value->width};
    }
    memset(plan->scratch, 0, sizeof plan->scratch);
    verdict->variant = strategy->schedule(plan, variant, verdict) ? variant : 0;
    return verdict->variant != 0;
}

static bool has_frozen_layers(const struct plan *plan)
{
    bool frozen = false;
    for (uint32_t layer = 1; layer <= plan->layer_count; layer++)
        frozen |= plan->layers[layer].frozen;
    return frozen;
}

/* What the request needs and the strategy lacks, or NULL. */
static const char *missing_ability(const struct strategy *strategy, const struct plan *plan)
{
    const struct request *request = &plan->request;
    if (is_shared(request) && !strategy->shares_steps)
        return "share a step between ranks";
    if (request->averages && !strategy->averages)
        return "keep a moving average of the weights";
    if (request->clip_norm > 0 && !strategy->clips)
        return "clip the gradient";
    if (request->queued && !strategy->queues)
        return "queue steps in the caller's stream";
    for (uint32_t layer = 1; layer <= plan->layer_count && !strategy->has_grids; layer++)
        if (plan->layers[layer].grid.levels)
            return "run a hash grid";
    return request->batch && has_frozen_layers(plan) && !strategy->freezes ? "freeze layers" : NULL;
}

/* The strategy's cheapest variant, or only `wanted`. If all decline, the last one says why. */
static struct verdict consult(const struct strategy *strategy, uint32_t wanted, struct plan *plan)
{
    const struct verdict blank = {.strategy = strategy->name, .variants = strategy->variants(plan)};
    struct verdict best = blank;
    const char *missing = missing_ability(strategy, plan);
    if (missing) {
        snprintf(best.reason, sizeof best.reason, "it cannot %s", missing);
        return best;
    }
    snprintf(best.reason, sizeof best.reason, "it has no variant %u here", wanted ? wanted : 1);
    for (uint32_t variant = 1; variant <= blank.variants; variant++) {
        if (wanted && variant != wanted)
            continue;
        struct verdict verdict = blank;
        const bool accepted = schedule(strategy, variant, plan, &verdict);
        if (!best.variant || (accepted && verdict.microseconds < best.microseconds))
            best = verdict;
    }
    return best;
}

static snn_status choose(struct plan *plan)
{
    const struct plan_settings *settings = &plan->request.settings;
    const struct verdict *chosen = NULL;
    char names[MAX_VERDICTS * (STRATEGY_NAME_SIZE + 2)] = "";
    plan->verdict_count = 0;
    for (const struct strategy *const *next = plan->device.strategies; *next; next++) {
        const struct strategy *strategy = *next;
        const bool forced = strcmp(settings->strategy, strategy->name) == 0;
        struct verdict *verdict = &plan->verdicts[plan->verdict_count++];
        *verdict = consult(strategy, forced ? settings->variant : 0, plan);
        const bool better = !chosen || (verdict->variant &&
                                        (!chosen->variant || verdict->microseconds < chosen->microseconds));
        if (settings->strategy[0] ? forced : better)
            chosen = verdict;
        const size_t used = strlen(names);
        snprintf(names + used, sizeof names - used, "%s%s", used ? ", " : "", strategy->name);
    }
    if (!chosen)
        return snni_fail(SNN_ERROR_UNSUPPORTED, "%s has no strategy called \"%s\"; --strategy takes %s here",
                         plan->device.description, settings->strategy, names);
    if (!chosen->variant)
        return snni_fail(SNN_ERROR_UNSUPPORTED, "the %s strategy cannot run this: %s", chosen->strategy,
                         chosen->reason);
    plan->chosen = *chosen;
    return SNN_OK;
}

/* Of the strategies that have not declined; NULL if all have. */
static struct verdict *cheapest_verdict(struct plan *plan)
{
    struct verdict *cheapest = NULL;
    for (struct verdict *verdict = plan->verdicts; verdict < plan->verdicts + plan->verdict_count; verdict++)
        if (verdict->variant && (!cheapest || verdict->microseconds < cheapest->microseconds))
            cheapest = verdict;
    return cheapest;
}

/* Places the chosen strategy's plan, or else the cheapest that a GPU has the memory for. If there is none,
 * that is SNN_ERROR_MEMORY without a message, and `arena_bytes` is the least that any needs. */
static snn_status place_within_memory(struct plan *plan)
{
    for (size_t least = SIZE_MAX;;) {
        plan->strategy = chosen_strategy(plan);
        schedule(plan->strategy, plan->chosen.variant, plan, &plan->chosen);
        snni_place(plan);
        if (plan->device.id.kind != DEVICE_CUDA || plan->arena_bytes <= plan->device.gpu.memory_bytes)
            return SNN_OK;
        plan->arena_bytes = least = smaller(least, plan->arena_bytes);
        if (plan->request.settings.strategy[0])
            return SNN_ERROR_MEMORY;
        struct verdict *tried = cheapest_verdict(plan);
        tried->variant = 0;
        snprintf(tried->reason, sizeof tried->reason, "it needs more memory than this GPU has");
        const struct verdict *next = cheapest_verdict(plan);
        if (!next)
            return SNN_ERROR_MEMORY;
        plan->chosen = *next;
    }
}

static snn_status run_passes(const struct graph *graph, struct plan *plan)
{
    plan->chosen = (struct verdict){0};
    snni_lower(graph, plan);
    if (plan->request.settings.fuse) {
        snni_fuse(&plan->train);
        snni_fuse(&plan->infer);
        /* A CPU decides with each backward pass whether its gradients update at once. A GPU's launches are
         * fixed. */
        const bool may_accumulate = plan->request.manual && plan->device.id.kind == DEVICE_CUDA;
        if (!is_shared(&plan->request) && plan->request.clip_norm == 0 && !may_accumulate)
            snni_fuse_updates(&plan->train);
    }
    TRY(choose(plan));
    return place_within_memory(plan);
}

/* Names a batch that has been planned for and fits, if there is one. */
static snn_status refuse_for_memory(const struct graph *graph, struct plan *plan)
{
    const size_t needed = plan->arena_bytes;
    const char *remedy = memory_remedy(&plan->request);
    const bool trains = plan->request.batch > 0;
    uint32_t *rows = trains ? &plan->request.batch : &plan->request.infer_rows;
    uint32_t fitting = 0;
    for (uint32_t too_many = *rows; fitting + 1 < too_many;) {
        const uint32_t tried = *rows = fitting + (too_many - fitting) / 2;
        if (run_passes(graph, plan) == SNN_OK)
            fitting = tried;
        else
            too_many = tried;
    }
    char advice[48] = "Make the layers narrower";
    if (fitting > 0 && trains)
        snprintf(advice, sizeof advice, "%s to %u", remedy, fitting);
    else if (fitting > 0)
        snprintf(advice, sizeof advice, "%s", remedy);
    return snni_fail(SNN_ERROR_MEMORY,
                     "the GPU is out of memory: the plan needs %zu MiB of its %zu. %s, or use --device cpu",
                     divide_up(needed, 1 << 20), plan->device.gpu.memory_bytes >> 20, advice);
}

snn_status snni_plan(const struct graph *graph, const struct request *request, const struct device *device,
                     struct plan *plan)
{
    if (device->id.kind == DEVICE_CUDA && !has_precision(&device->gpu, request->precision))
        return snni_fail(SNN_ERROR_UNSUPPORTED,
                         "this GPU (%s) has no %s arithmetic; use --precision fp16 or fp32",
                         device->description, precision_name(request->precision));
    plan->request = *request;
    plan->device = *device;
    const snn_status status = run_passes(graph, plan);
    return status == SNN_ERROR_MEMORY ? refuse_for_memory(graph, plan) : status;
}
