/* snnrun train: creates a model or goes on with one. The library decides which, and saves as it goes. */
#include <inttypes.h>
#include <string.h>

#include "tools/cli/interrupt.h"
#include "tools/cli/summary.h"
#include "tools/snnrun/commands.h"
#include "tools/snnrun/progress.h"
#include "tools/snnrun/report/report.h"
#include "tools/snnrun/training_data.h"

static void say_outcome(const struct call *call, const snn_trainer *trainer, const snn_dataset *data,
                        const snn_progress *last)
{
    const snn_outcome outcome = snn_trainer_outcome(trainer);
    const snn_progress *best = snn_model_best(snn_trainer_model(trainer));
    if (outcome == SNN_OUTCOME_INTERRUPTED) {
        say("stopped in epoch %" PRIu32 " of %" PRIu32 " and saved; \"snnrun train %s\" goes on from there",
            last->epoch, last->epochs, call->operand);
        return;
    }
    if (outcome != SNN_OUTCOME_NOTHING_TO_DO)
        say("trained %s in %s to predict %s", call->operand, format_seconds(last->seconds).text,
            format_targets(data).text);
    const size_t members = snn_model_members(snn_trainer_model(trainer));
    if (best && members > 1)
        say("it averages %zu networks, each at its best epoch; their mean scores are %s", members,
            format_epoch(best).text);
    else if (best)
        say("it answers with the weights of epoch %" PRIu32 ": %s", best->epoch, format_epoch(best).text);
}

static snn_status fit(const struct call *call, snn_trainer *trainer, const struct training_data *found)
{
    training_data_tell(found);

    /* Even a terminal gets its JSON in blocks, which show_progress() flushes by the clock. */
    setvbuf(stdout, NULL, _IOFBF, BUFSIZ);
    defer_interrupts();
    struct progress progress = {.json = call->json, .quiet = call->quiet};
    const snn_status status = snn_trainer_fit(trainer, found->data, found->valid, show_progress, &progress);
    if (status != SNN_OK)
        return status;
    say_outcome(call, trainer, found->data, &progress.latest);
    if (progress.write_error && !interrupted())
        return refuse(SNN_ERROR_IO, "cannot write standard output: %s", strerror(progress.write_error));
    return SNN_OK;
}

/* From scratch, the table may have other columns. */
static enum model_columns model_columns(const struct call *call)
{
    if (!call_switch(call, "from-scratch"))
        return COLUMNS_REQUIRED;
    return call_flag(call, "data", NULL) || has_column_flags(call) ? COLUMNS_ANEW : COLUMNS_IF_THERE;
}

static snn_status train(const struct call *call)
{
    const char *report = is_muted() ? NULL : call_flag(call, "report", NULL);
    snn_trainer *trainer = NULL;
    struct training_data found = {0};
    snn_status status = check_operand(call, snn_trainer_open(call->operand, call->settings, &trainer));
    if (status == SNN_OK)
        status = training_data_load(call, snn_trainer_model(trainer), model_columns(call), &found);
    if (status == SNN_OK)
        status = check_report(call, report, snn_trainer_model(trainer));
    status = call_agree(call, status);
    if (status == SNN_OK)
        status = fit(call, trainer, &found);
    if (status == SNN_OK && report && !interrupted())
        status = report_run(call, snn_trainer_model(trainer), NULL, &found);
    snn_trainer_free(trainer);
    training_data_free(&found);
    return status;
}

static const argparse_flag flags[] = {
    TRAINING_DATA_FLAGS,
    {.name = "report", .type = "FILE", .help = "write a page of charts, scores and the worst rows, as HTML"},
    FORCE_REPORT_FLAG,
    {0},
};

const struct command train_command = {
    .name = "train",
    .usage = "MODEL [--data FILE] [--report OUT.html]",
    .summary = "Trains a model, creating it if there is none, or resumes its training",
    .operand = "a model",
    .flags = flags,
    .setting_groups =
        SNN_SETTING_TABLE | SNN_SETTING_RECIPE | SNN_SETTING_SHAPE | SNN_SETTING_RUN | SNN_SETTING_PLAN,
    .run = train,
};
