/* Sets a fit up: where its run stands, its rows, its step schedule and its engine, with a notice of each
 * choice. */
#include <stdlib.h>
#include <string.h>

#include "format/base/memory.h"
#include "format/base/numeric.h"
#include "runtime/input/targets.h"
#include "runtime/train/fit.h"

/* ---- Where the run stands ---- */

/* Data from a pipe or from arrays has no path, and then one that is known already is still right. */
static snn_status note_paths(struct checkpoint *run, const snn_dataset *data, const snn_dataset *valid)
{
    if (data->path) {
        TRY(snni_set_text(&run->data_path, data->path));
        TRY(snni_set_text(&run->labels_path, data->labels_path));
    }
    return !valid || valid->path ? snni_set_text(&run->valid_path, valid ? valid->path : NULL) : SNN_OK;
}

snn_status snni_fit_resume(struct fit *fit, const snn_dataset *data, const snn_dataset *valid)
{
    const struct member *member = &fit->model->member;
    struct checkpoint *run = &fit->replica->run;
    struct run_state start = run_start(), *state = &run->state;
    start.data_checksum = snn_dataset_checksum(data);
    start.valid_checksum = valid ? snn_dataset_checksum(valid) : 0;
    start.holdout = valid ? 0 : member->recipe.holdout;

    snni_checkpoint_clear(run);
    if (member->checkpoint && member->checkpoint->state.data_checksum == start.data_checksum)
        TRY(snni_checkpoint_copy(member->checkpoint, run));
    const bool other_rows = state->holdout != start.holdout || (run->split.folds && !member->folds);
    if (other_rows || state->valid_checksum != start.valid_checksum) {
        restart_early_stopping(state);
        TRY(snni_set_text(&run->valid_path, NULL));
        if (other_rows)
            restart_epoch(state);
        state->holdout = start.holdout;
        state->valid_checksum = start.valid_checksum;
    }
    /* A run that stands at its beginning is a new one, even if it was rewound to there. */
    if (state->epochs_done == 0 && state->position == 0) {
        *state = start;
        run->plan = (struct run_plan){0};
    }
    if (member->recipe.patience == 0)
        run->best = (snn_progress){0};
    TRY(note_paths(run, data, valid));
    return snni_parallel_check_run(fit->comm, &member->recipe, state);
}

/* ---- Notices ---- */

void snni_notice_holdout(const struct pipeline *pipeline, const snn_settings *settings)
{
    const struct split *split = &pipeline->split;
    const struct split_rule *rule = &pipeline->rule;
    if (rule->folds)
        snni_notice(settings,
                    "each of the %u members is scored on its own fold of the rows, and trained on the rest",
                    rule->folds);
    else if (split->held.count)
        snni_notice(settings, "holding out %s%u of %u rows to score each epoch; --holdout changes the share",
                    rule->key == KEY_TIME ? "the latest " : "", split->held.count,
                    split->held.count + split->train.count);
}

/* Whether no row that is held out now can have been trained on in the run before. */
static bool holds_out_no_more(const struct checkpoint *before, const struct checkpoint *now)
{
    const struct split_rule *was = &before->split, *is = &now->split;
    return was->key == is->key && was->low <= is->low && was->high >= is->high;
}

static bool ends_in_dense_layers(const struct graph *graph)
{
    bool dense = true;
    for (uint32_t i = 0; i < graph_output(graph)->width; i++)
        dense &= node_is_dense(snni_graph_head(graph, i));
    return dense;
}

static void notice_run(const struct fit *fit)
{
    const snn_settings *settings = fit->settings;
    const struct member *member = &fit->model->member;
    const struct run_state *state = &fit->replica->run.state;
    const struct run_state *before = member->checkpoint ? &member->checkpoint->state : state;
    const bool other_data = before->data_checksum != state->data_checksum;
    if (state->step)
        snni_notice(settings, "resuming at epoch %u of %u", state->epochs_done + 1, member->recipe.epochs);
    else if (member->checkpoint)
        snni_notice(settings,
                    "%sa new run starts from the present weights; --from-scratch starts from new ones",
                    other_data ? "this is other data than before, so " : "");
    snni_notice_holdout(&fit->pipeline, settings);
    if (!fit->pipeline.valid.count && member->recipe.patience && !fit->pipeline.rule.folds)
        snni_notice(settings, "no rows are held out, so early stopping watches the training loss");
    if (fit->pipeline.split.held.count && member->checkpoint &&
        !holds_out_no_more(member->checkpoint, &fit->replica->run))
        snni_notice(settings, "the weights may have been trained on rows that are now held out, which would "
                              "flatter the scores; --from-scratch or --valid gives fair ones");
    /* Targets that a sigmoid or a tanh can reach need no scaling. */
    if (!ends_in_dense_layers(&member->graph) && member->recipe.scale != SCALE_NONE &&
        !fit->model->imported && fit->pipeline.zero_loss > 1)
        snni_notice(settings,
                    "the targets are not scaled, as the network does not end in a plain dense layer; "
                    "one that does may learn far better");
}

static void notice_plan(const struct plan *plan, uint32_t batch, const snn_settings *settings)
{
    const enum precision asked = plan->request.precision, used = plan->chosen.precision;
    snni_notice(settings, "training on %s", plan->device.description);
    if (used != asked && plan->device.id.kind == DEVICE_CPU)
        snni_notice(settings, "computing in fp32, as only a GPU has %s", precision_name(asked));
    else if (used != asked)
        snni_notice(settings, "the %s strategy computes this in %s, which has at least as many bits as %s",
                    plan->chosen.strategy, precision_name(used), precision_name(asked));
    if (is_shared(&plan->request))
        snni_notice(settings, "%u ranks share each batch of %u rows", plan->request.sharing.ranks, batch);
}

/* ---- Setting up ---- */

static snn_status make_schedule(struct fit *fit)
{
    struct checkpoint *run = &fit->replica->run;
    const struct recipe *recipe = &fit->model->member.recipe;
    fit->schedule = snni_schedule(recipe, fit->pipeline.train.count);
    if (run->state.position >= fit->schedule.epoch_rows || run->state.position % fit->schedule.batch)
        return snni_fail(SNN_ERROR_FORMAT, "the checkpoint stands at a place that its run does not have; "
                                           "--from-scratch starts again");

    snn_progress *history = snni_resize(run->history, smaller(recipe->epochs, MAX_HISTORY), sizeof *history);
    if (history)
        run->history = history;
    fit->steps = snni_resize(NULL, MAX_CHUNK_STEPS, sizeof *fit->steps);
    fit->losses = snni_resize(NULL, MAX_CHUNK_STEPS, sizeof *fit->losses);
    fit->ends = snni_resize(NULL, MAX_CHUNK_STEPS / fit->schedule.epoch_steps + 1, sizeof *fit->ends);
    return history && fit->steps && fit->losses && fit->ends ? SNN_OK : SNN_ERROR_MEMORY;
}

static snn_status start_engine(struct fit *fit)
{
    struct member *member = &fit->model->member;
    const struct checkpoint *run = &fit->replica->run;
    const double rows = (double)steps_left_in_run(&fit->schedule, &run->state) * fit->schedule.batch;
    struct job job = {
        .sample = &fit->pipeline.train,
        .steps = snni_fit_certain_steps(fit),
        .operations =
            6 * rows * (double)(snni_graph_parameters(&member->graph) * larger(fit->options.members, 1)),
        .least_data_bytes = snni_least_streamed_bytes(&fit->pipeline, fit->schedule.batch),
        .recorded = run->plan.device != DEVICE_AUTO ? &run->plan : NULL,
        .first = fit->options.first,
    };
    TRY(snni_training_request(&member->graph, &fit->pipeline.objective, &member->recipe, fit->settings,
                              &job.request));
    job.request.models = fit->options.models;
    job.request.batch = fit->schedule.batch;
    /* Only a plan that infers has a slot for the best weights. */
    job.request.infer_rows = (uint32_t)larger(fit->pipeline.valid.count, member->recipe.patience > 0);
    snni_parallel_request(&fit->parallel, fit->comm, &job.request);
    TRY(snni_replica_start(fit->replica, member, job, fit->settings, true));
    return snni_parallel_join(&fit->parallel, fit->comm, member, &fit->replica->engine);
}

static void record_plan(struct replica *replica, const snn_settings *settings)
{
    const struct run_plan *before = &replica->run.plan;
    struct run_plan record = snni_engine_record(&replica->engine);
    record.tuned = before->tuned;
    if (before->device != DEVICE_AUTO && memcmp(&record, before, sizeof record) != 0) {
        snni_notice(settings,
                    "the run began on another device, plan or number of ranks, so its bits will differ from "
                    "those of an unbroken run");
        record.tuned = false;
    }
    record.tuned |= settings->run.autotune;
    replica->run.plan = record;
}

static snn_status bind_rows(struct fit *fit)
{
    const struct engine *engine = &fit->replica->engine;
    struct run_state *state = &fit->replica->run.state;
    const bool on_device = fit->options.first && fit->pipeline.borrowed; /* the rows are there already */
    struct sharding sharding = on_device ? (struct sharding){0} : state->sharding;
    if (!on_device)
        TRY(snni_pipeline_choose_sharding(&fit->pipeline, engine->backend, fit->schedule.batch, fit->settings,
                                          &sharding));
    TRY(snni_parallel_sharding(fit->comm, &sharding));
    /* In another order, the rest of an epoch would repeat some rows and miss others. */
    if (state->step && memcmp(&sharding, &state->sharding, sizeof sharding) != 0) {
        snni_notice(fit->settings,
                    "the rows come in another order than before to fit the memory, so %sthe "
                    "bits will differ from those of an unbroken run",
                    state->position ? "the epoch starts again and " : "");
        restart_epoch(state);
    }
    state->sharding = sharding;
    return snni_pipeline_bind(&fit->pipeline, engine, sharding, fit->settings);
}

/* Accuracy suits a network that is there to be right, if there are rows enough to tell by. Probabilities that
 * are averaged, or that are all there is to say of a rare class, need the loss. */
static snn_status choose_judge(struct fit *fit)
{
    const struct pipeline *pipeline = &fit->pipeline;
    bool imbalanced = false;
    fit->by_accuracy = pipeline->objective.classes && !valid_feed(pipeline)->weighted &&
                       pipeline->valid.count >= MIN_ROWS_TO_JUDGE_ACCURACY && !fit->options.members &&
                       !fit->model->member.recipe.bins;
    if (fit->by_accuracy)
        TRY(snni_find_imbalance(valid_feed(pipeline)->data, &imbalanced));
    fit->by_accuracy &= !imbalanced;
    return SNN_OK;
}

/* A run that has begun keeps the rows that it held out, even if the owner's are others. */
snn_status snni_fit_open(struct fit *fit, const struct run_data *data)
{
    const struct pipeline *owner = fit->options.owner;
    const struct checkpoint *begun = fit->model->member.checkpoint;
    if (owner && (!begun || begun->split.key == owner->rule.key))
        TRY(snni_pipeline_borrow(&fit->pipeline, owner, fit->model));
    else
        TRY(snni_pipeline_open(&fit->pipeline, fit->model, data, fit->settings));
    fit->replica->run.split = fit->pipeline.rule;
    TRY(choose_judge(fit));
    return make_schedule(fit);
}

snn_status snni_fit_start(struct fit *fit)
{
    if (!fit->pipeline.borrowed)
        TRY(snni_pipeline_hold(&fit->pipeline, fit->options.pool, fit->model->member.recipe.batch,
                               fit->replica->run.state.sharding.shard_rows > 0, fit->settings));
    notice_run(fit);
    TRY(start_engine(fit));
    const struct plan *plan = fit->replica->engine.plan;
    notice_plan(plan, fit->schedule.batch, fit->settings);
    record_plan(fit->replica, fit->settings);
    TRY(bind_rows(fit));
    fit->first_step = fit->replica->run.state.step;

    /* The planner's estimate may be far off, so it is taken four times, and the first chunk is short. */
    fit->step_seconds = 4e-6 * fmax(plan->chosen.microseconds, 1);
    return SNN_OK;
}

void snni_fit_free(struct fit *fit)
{
    snni_fit_stop_specializing(fit);
    if (fit->replica)
        snni_replica_abandon(fit->replica);
    snni_parallel_leave(&fit->parallel);
    snni_pipeline_free(&fit->pipeline);
    free(fit->steps);
    free(fit->losses);
    free(fit->ends);
    *fit = (struct fit){0};
}
