/* snnrun plan and snnrun profile: the stages of a training step, without and with their times. */
#include "tools/snnrun/plan.h"

#include <math.h>

#include "tools/snnrun/commands.h"

struct phrase format_plan(const snn_plan_info *plan)
{
    return phrase("%s (%s), strategy %s%s, %s, batches of %s, an arena of %s", plan->device,
                  plan->device_description, plan->strategy, plan->specialized ? " (specialized)" : "",
                  plan->precision, format_count(plan->batch).text, format_bytes(plan->arena_bytes).text);
}

struct grid stage_grid(const snn_plan_info *plan)
{
    double total = 0;
    for (size_t i = 0; i < plan->stage_count; i++)
        total += isnan(plan->stages[i]->microseconds) ? 0 : plan->stages[i]->microseconds;

    struct grid grid =
        grid_with_titles("rllr", total > 0 ? "stage|work|geometry|µs|share" : "stage|work|geometry");
    for (size_t i = 0; i < plan->stage_count; i++) {
        const snn_stage_info *stage = plan->stages[i];
        grid_add(&grid, phrase("%zu", i + 1).text);
        grid_add(&grid, stage->work);
        grid_add(&grid, stage->geometry);
        if (total > 0) {
            grid_add(&grid, format_score(stage->microseconds).text);
            grid_add(&grid, format_percent(stage->microseconds / total).text);
        }
    }
    return grid;
}

void jsonl_plan(struct jsonl *json, const snn_plan_info *plan)
{
    jsonl_text(json, "device", plan->device);
    jsonl_text(json, "device_description", plan->device_description);
    jsonl_text(json, "strategy", plan->strategy);
    jsonl_text(json, "precision", plan->precision);
    jsonl_count(json, "batch", plan->batch);
    jsonl_count(json, "arena_bytes", plan->arena_bytes);
}

static void print_json(const snn_plan_info *plan)
{
    struct jsonl json = jsonl_line(stdout);
    jsonl_plan(&json, plan);
    jsonl_figure(&json, "us_per_step", plan->microseconds);
    jsonl_list(&json, "stages");
    for (size_t i = 0; i < plan->stage_count; i++) {
        jsonl_object(&json, NULL);
        jsonl_text(&json, "work", plan->stages[i]->work);
        jsonl_text(&json, "geometry", plan->stages[i]->geometry);
        jsonl_figure(&json, "us", plan->stages[i]->microseconds);
        jsonl_close(&json);
    }
    jsonl_close(&json);
    jsonl_list(&json, "reasons");
    for (size_t i = 0; i < plan->reason_count; i++)
        jsonl_text(&json, NULL, plan->reasons[i]);
    jsonl_close(&json);
    jsonl_close(&json);
}

static void print_text(const snn_plan_info *plan)
{
    printf("%s\n\n", format_plan(plan).text);
    struct grid stages = stage_grid(plan);
    grid_print(&stages, stdout);
    if (!isnan(plan->microseconds))
        printf("\nA whole step takes %s µs.\n", format_score(plan->microseconds).text);
    for (size_t i = 0; i < plan->reason_count; i++)
        printf("%s%s\n", i ? "" : "\n", plan->reasons[i]);
}

typedef snn_status planner_fn(const snn_model *model, const snn_settings *settings, snn_plan_info **plan);

static snn_status show(const struct call *call, planner_fn *planner)
{
    snn_model *model = NULL;
    snn_plan_info *plan = NULL;
    snn_status status = snn_model_load(call->operand, &model);
    if (status == SNN_OK)
        status = planner(model, call->settings, &plan);
    if (status == SNN_OK)
        (call->json ? print_json : print_text)(plan);
    snn_plan_free(plan);
    snn_model_free(model);
    return status;
}

static snn_status show_plan(const struct call *call)
{
    return show(call, snn_plan);
}

static snn_status show_profile(const struct call *call)
{
    return show(call, snn_profile);
}

const struct command plan_command = {
    .name = "plan",
    .usage = "[MODEL]",
    .summary = "Shows the launches, tiles and arena of a training step",
    .operand = "a model",
    .default_operand = DEFAULT_MODEL,
    .setting_groups = SNN_SETTING_RECIPE | SNN_SETTING_RUN | SNN_SETTING_PLAN,
    .with = "--freeze ",
    .without = TRAINING_ONLY,
    .run = show_plan,
};

const struct command profile_command = {
    .name = "profile",
    .usage = "[MODEL]",
    .summary = "Times each launch of a training step, on random data",
    .operand = "a model",
    .default_operand = DEFAULT_MODEL,
    .setting_groups = SNN_SETTING_RECIPE | SNN_SETTING_RUN | SNN_SETTING_PLAN,
    .with = "--freeze ",
    .without = TRAINING_ONLY,
    .run = show_profile,
};
