/* The ensemble strategy: many models in one launch, each with a team of blocks to itself. A plan is for one
 * of them, and its variant is the size of the team. Inference stays staged. */
#include "runtime/cuda/ensemble/ensemble.h"

#include <math.h>
#include <string.h>

#include "runtime/plan/gpu/chain.h"

/* Of a value. Up to here the kernel's divisions are exact, and beyond it one model fills a GPU. */
enum { LONGEST_SIDE = 1 << 13, MOST_FLOATS = 1 << 21 };

static bool is_too_large(const struct program *program)
{
    const size_t rows = (size_t)padded(program->rows);
    for (const struct value *value = program->values + 1; value <= program->values + program->value_count;
         value++)
        if (rows > LONGEST_SIDE || value->width > LONGEST_SIDE || rows * value->width > MOST_FLOATS)
            return true;
    return false;
}

static const char *objection(const struct plan *plan)
{
    const struct plan_settings *settings = &plan->request.settings;
    const struct program *program = &plan->train;
    if (plan->request.models <= 1 && strcmp(settings->strategy, snni_ensemble_strategy.planner.name) != 0)
        return "it is for several models at once";
    if (training_objection(plan))
        return training_objection(plan);
    struct chain chain;
    if (!snni_find_chain(program, CHAIN_POINTWISE | CHAIN_REPEATS, &chain) ||
        program->inputs != program->values[program->ops[0].out].width)
        return "it trains only chains of dense layers, activations and dropout";
    return NULL;
}

static uint32_t count_variants(const struct plan *plan)
{
    return (uint32_t)larger(smaller(plan->device.gpu.cluster_blocks, MOST_TEAM_BLOCKS), 1);
}

/* A cluster lies within a group of about 16 multiprocessors, and one group may be short of that. */
static size_t teams_at_once(const struct gpu_device *gpu, uint32_t blocks)
{
    enum { GROUP = 16 };
    if (blocks <= 2 || gpu->multiprocessors < 2 * GROUP)
        return larger(gpu->multiprocessors / blocks, 1);
    return gpu->multiprocessors / GROUP * (GROUP / blocks) - 1;
}

struct survey {
    struct plan *plan;
    double microseconds;
};

static void survey_task(void *user, const struct task *task)
{
    struct survey *survey = user;
    struct team_plan *team = team_of(survey->plan);
    survey->microseconds += snni_task_us(task);
    team->task_count++;
    team->keep_count += task->kind == TASK_KEEP;
}

/* Returns what a step takes the team, whose first block has the most to do; or infinity. */
static double schedule_tasks(struct plan *plan, uint32_t blocks)
{
    struct team team;
    if (is_too_large(&plan->train) || !snni_form_team(plan, blocks, &team))
        return INFINITY;
    *team_of(plan) = (struct team_plan){blocks, KERNEL_train_ensemble,
                                        .shared_bytes = (uint32_t)(team.shared_floats * sizeof(float))};
    for (uint32_t op = 0; op < plan->train.op_count; op++)
        plan->train.stages[plan->train.stage_count++] =
            (struct stage){(uint16_t)op, 1, .kernel = KERNEL_train_ensemble};

    const struct site site = imagined_site(plan, &plan->train);
    struct survey survey = {plan, 0};
    snni_list_tasks(&team, &site, 0, survey_task, &survey);
    plan->scratch[TEAM_MEMORY].bytes = team.scratch_floats * sizeof(float);
    plan->scratch[TASKS].bytes = (size_t)team_of(plan)->task_count * blocks * sizeof(struct task);
    return survey.microseconds;
}

/* The estimate is this model's share of a step of all, so that it compares with taking turns. */
static bool schedule(struct plan *plan, uint32_t variant, struct verdict *verdict)
{
    if (objection(plan))
        return decline(verdict, objection(plan));
    snni_gpu_lay_out(plan);
    snni_gpu_size_window(plan, 1, 0);
    for (uint32_t value = 1; value <= plan->train.value_count; value++)
        plan->train.values[value].buffer.bytes = 0; /* the team has its own places for them */
    const double step =
        snni_schedule_slim(plan, variant) ? snni_slim_us(plan) : schedule_tasks(plan, variant);
    if (isinf(step) || isinf(snni_stage_program(plan, &plan->infer)))
        return decline(verdict, "the network or the batch is too large for a few multiprocessors");
    plan->scratch[ORDER].bytes = (size_t)TEAM_WINDOW * (size_t)team_rows(plan) * sizeof(uint32_t);
    plan->scratch[CYCLE_COUNTERS].bytes = plan->train.stage_count * sizeof(uint32_t);

    const size_t models = larger(plan->request.models, 1);
    const size_t waves = divide_up(models, teams_at_once(&plan->device.gpu, variant));
    verdict->microseconds = step * (double)waves / (double)models;
    return true;
}

static void store_task(void *user, const struct task *task)
{
    struct task **next = user;
    *(*next)++ = *task;
}

void snni_ensemble_tasks(const struct site *site, struct task *tasks)
{
    struct team team;
    snni_form_team(site->plan, team_of(site->plan)->blocks, &team);
    for (int rank = 0; rank < team.blocks; rank++)
        snni_list_tasks(&team, site, rank, store_task, (void *)&tasks);
}

struct ensemble_member snni_ensemble_member(const struct site *site)
{
    const struct plan *plan = site->plan;
    return (struct ensemble_member){.optimizer = plan->request.optimizer,
                                    .loss = plan->request.loss,
                                    .slots = snni_site_slots(site),
                                    .tasks = site_scratch(site, TASKS, 0),
                                    .order = site_scratch(site, ORDER, 0),
                                    .rows = team_rows(plan),
                                    .keep_count = (int)team_of(plan)->keep_count,
                                    .task_count = (int)team_of(plan)->task_count,
                                    .slim = team_of(plan)->task_count ? (struct slim_network){.inputs = 0}
                                                                      : snni_slim_network(plan)};
}

static void describe(const struct plan *plan, const struct stage *stage, char *text, size_t size)
{
    const struct team_plan *team = team_of(plan);
    if (stage->kernel != team->kernel)
        snni_describe_launch(plan, stage, text, size);
    else
        snprintf(text, size, "a team of %u block%s with %zu KiB%s", team->blocks, team->blocks > 1 ? "s" : "",
                 divide_up(team->shared_bytes, 1024), team->task_count ? "" : ", 16 units to a warp");
}

const struct gpu_strategy snni_ensemble_strategy = {
    .planner = {"ensemble", count_variants, schedule, describe, .shares_steps = false},
    .stage_launch = snni_staged_launch,
    .launcher_bytes = sizeof(struct ensemble_launcher),
    .prepare = snni_prepare_member,
    .train = snni_train_member,
    .profile = snni_profile_member,
    .train_together = snni_train_members,
};
