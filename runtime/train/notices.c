#include "runtime/train/notices.h"

#include <inttypes.h>

void snni_notice_holdout(const struct pipeline *pipeline, const snn_settings *settings)
{
    const struct split *split = &pipeline->split;
    if (split->held.count)
        snni_notice(settings, "holding out %u of %u rows to score each epoch; --holdout changes the share",
                    split->held.count, split->held.count + split->train.count);
}

/* What would otherwise mislead without a word. */
static void tell_caveats(const struct fit *fit)
{
    const snn_settings *settings = fit->trainer->settings;
    const struct recipe *recipe = &fit->schedule.recipe;
    const struct run_state *state = &fit->trainer->run.state;
    const struct checkpoint *before = fit->trainer->model->checkpoint;
    if (fit->pipeline.split.held.count && before &&
        (before->state.data_checksum != state->data_checksum || before->state.holdout != state->holdout))
        snni_notice(settings, "the weights may have been trained on rows that are now held out, which would "
                              "flatter the scores; --from-scratch or --valid gives fair ones");
    if (snni_setting_given(settings, "momentum") && recipe->momentum > 0 && recipe->optimizer != SNN_SGD)
        snni_notice(settings, "--momentum has no effect, as only sgd uses it");
    if (recipe->class_weights == CLASS_WEIGHTS_BALANCED && !fit->pipeline.objective.classes)
        snni_notice(settings, "--class-weights has no effect, as a regression has no classes");
    /* Targets that a sigmoid or a tanh can reach need no scaling. */
    const snn_model *model = fit->trainer->model;
    if (graph_output(&model->graph)->kind != NODE_DENSE && recipe->scale != SCALE_NONE && !model->imported &&
        fit->pipeline.zero_loss > 1)
        snni_notice(settings,
                    "the targets are not scaled, as the network does not end in a plain dense layer; "
                    "one that does may learn far better");
}

void snni_notice_beginning(const struct fit *fit)
{
    const snn_trainer *trainer = fit->trainer;
    const snn_settings *settings = trainer->settings;
    const struct run_state *state = &trainer->run.state;
    if (state->step)
        snni_notice(settings, "resuming at epoch %u of %u", state->epochs_done + 1,
                    fit->schedule.recipe.epochs);
    else if (trainer->model->checkpoint)
        snni_notice(settings, "this is other data than before, so a new run starts from the present weights; "
                              "--from-scratch starts from new ones");
    snni_notice_holdout(&fit->pipeline, settings);
    if (!fit->pipeline.valid.count && fit->schedule.recipe.patience)
        snni_notice(settings, "no rows are held out, so early stopping watches the training loss");
    tell_caveats(fit);
}

static void tell_precision(const struct plan *plan, const snn_settings *settings)
{
    const enum precision asked = plan->request.precision, used = plan->chosen.precision;
    if (used != asked && plan->device.id.kind == DEVICE_CPU)
        snni_notice(settings, "computing in fp32, as only a GPU has %s", precision_name(asked));
    else if (used != asked)
        snni_notice(settings, "the %s strategy computes this in %s, which has at least as many bits as %s",
                    plan->chosen.strategy, precision_name(used), precision_name(asked));
}

void snni_notice_plan(const struct fit *fit)
{
    const snn_settings *settings = fit->trainer->settings;
    const struct plan *plan = fit->trainer->engine.plan;
    snni_notice(settings, "training on %s", plan->device.description);
    tell_precision(plan, settings);
    if (is_shared(&plan->request))
        snni_notice(settings, "%u ranks share each batch of %u rows", plan->request.sharing.ranks,
                    fit->schedule.batch);
}

void snni_notice_end(const struct fit *fit)
{
    const snn_settings *settings = fit->trainer->settings;
    const struct run_state *state = &fit->trainer->run.state;
    if (state->skipped_steps)
        snni_notice(settings, "%u of %" PRIu64 " steps were skipped, as their gradients overflowed fp16",
                    state->skipped_steps, state->step);
    if (state->stopped_early)
        snni_notice(settings, "stopped early, as none of the last %u epochs was better; --patience 0 goes on",
                    fit->schedule.recipe.patience);
}

void snni_notice_finished(const snn_trainer *trainer)
{
    const char *name = trainer->path ? trainer->path : "the model";
    const struct run_state *state = &trainer->run.state;
    const uint32_t epochs = trainer->model->recipe.epochs;
    snni_notice(trainer->settings,
                "%s has finished training%s after %u epoch%s; --epochs with more than %u goes on, and "
                "--from-scratch starts again",
                name, state->stopped_early ? ", stopping early" : "", state->epochs_done,
                state->epochs_done == 1 ? "" : "s",
                epochs > state->epochs_done ? epochs : state->epochs_done);
}
