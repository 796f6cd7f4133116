/* snnrun sweep: trains every combination of the settings to try, and keeps the best. */
#include <stdlib.h>
#include <string.h>

#include "tools/cli/interrupt.h"
#include "tools/cli/summary.h"
#include "tools/snnrun/commands.h"
#include "tools/snnrun/ranking.h"
#include "tools/snnrun/report/report.h"
#include "tools/snnrun/scoreboard.h"
#include "tools/snnrun/training_data.h"

static snn_status add_tries(const struct call *call, snn_sweep *sweep)
{
    const argparse_flag *flag = argparse_find(&call->parser, "try");
    if (flag->count == 0)
        return refuse(SNN_ERROR_ARGUMENT, "sweep needs something to try, such as --try lr=0.1,0.01");
    for (size_t i = 0; i < flag->count; i++) {
        const char *text = flag->values[i], *equals = strchr(text, '=');
        if (!equals || equals == text)
            return refuse(SNN_ERROR_ARGUMENT,
                          "--try takes a setting and its values, such as lr=0.1,0.01, not \"%s\"", text);
        const snn_status status =
            snn_sweep_try(sweep, phrase("%.*s", (int)(equals - text), text).text, equals + 1);
        if (status != SNN_OK)
            return refuse(status, "--try %.80s: %s", text, snn_last_error());
    }
    return SNN_OK;
}

static void print_ranking(const struct call *call, const snn_sweep *sweep)
{
    erase_brief_lines();
    if (call->json) {
        print_ranking_json(sweep, stdout);
    } else {
        struct grid grid = ranking_grid(sweep, SIZE_MAX);
        grid_print(&grid, stdout);
    }
    fflush(stdout);
}

static void say_outcome(const struct call *call, const snn_sweep *sweep, const snn_dataset *data,
                        double seconds)
{
    const snn_outcome outcome = snn_sweep_outcome(sweep);
    const snn_trial *best = snn_sweep_trial(sweep, 0);
    if (outcome == SNN_OUTCOME_INTERRUPTED) {
        say("stopped and saved the trials; the same command%s goes on from there",
            call_switch(call, "from-scratch") ? " without --from-scratch" : "");
        return;
    }
    if (outcome == SNN_OUTCOME_NOTHING_TO_DO)
        say("all trials had ended before; --from-scratch trains them again");
    else
        say("ended %s in %s to predict %s", format_counted(count_trials(sweep), "trial").text,
            format_seconds(seconds).text, format_targets(data).text);
    say("%s is the best, %s: %s", call->operand, format_trial(best).text, format_epoch(best->best).text);
}

static snn_status fit(const struct call *call, snn_sweep *sweep, const struct training_data *found)
{
    struct scoreboard board = {0};
    training_data_tell(found);
    defer_interrupts();
    const snn_status status = snn_sweep_fit(sweep, found->data, found->valid, show_scoreboard, &board);
    if (status == SNN_OK || status == SNN_ERROR_DIVERGED)
        print_ranking(call, sweep);
    if (status == SNN_OK)
        say_outcome(call, sweep, found->data, scoreboard_seconds(&board));
    free(board.told);
    return status;
}

/* Trials never go on from a model's own training, so they may have other columns. --from-scratch has no say,
 * as a sweep that began with it must resume on the same data without it. */
static enum model_columns model_columns(const struct call *call, const snn_sweep *sweep)
{
    const snn_model *model = snn_sweep_model(sweep);
    return model && snn_model_epochs_done(model) && has_column_flags(call) ? COLUMNS_ANEW : COLUMNS_IF_THERE;
}

static snn_status sweep_model(const struct call *call)
{
    const char *report = is_muted() ? NULL : call_flag(call, "report", NULL);
    snn_sweep *sweep = NULL;
    struct training_data found = {0};
    snn_status status = check_operand(call, snn_sweep_open(call->operand, call->settings, &sweep));
    if (status == SNN_OK)
        status = add_tries(call, sweep);
    if (status == SNN_OK)
        status = training_data_load(call, snn_sweep_model(sweep), model_columns(call, sweep), &found);
    if (status == SNN_OK)
        status = check_report(call, report, snn_sweep_model(sweep));
    status = call_agree(call, status);
    if (status == SNN_OK)
        status = fit(call, sweep, &found);
    if (status == SNN_OK && report && snn_sweep_outcome(sweep) != SNN_OUTCOME_INTERRUPTED && !interrupted())
        status = report_run(call, snn_sweep_model(sweep), sweep, &found);
    snn_sweep_free(sweep);
    training_data_free(&found);
    return status;
}

static const char *tries[32];

static const argparse_flag flags[] = {
    {.name = "try",
     .type = "NAME=A,B,...",
     .help = "a recipe or shape flag and its values, such as lr=0.1,0.01, hidden=64,128x64 or seed=1-8; "
             "repeat it "
             "to try every combination, up to 1024",
     .values = tries,
     .most = COUNT_OF(tries)},
    TRAINING_DATA_FLAGS,
    {.name = "report", .type = "FILE", .help = "write a page on the trials and on the best of them, as HTML"},
    FORCE_REPORT_FLAG,
    {0},
};

const struct command sweep_command = {
    .name = "sweep",
    .usage = "MODEL --try NAME=A,B,... [--data FILE] [--report OUT.html]",
    .summary = "Trains every combination of some settings, ranks them, and keeps the best as MODEL",
    .operand = "a model",
    .flags = flags,
    .setting_groups =
        SNN_SETTING_TABLE | SNN_SETTING_RECIPE | SNN_SETTING_SHAPE | SNN_SETTING_RUN | SNN_SETTING_PLAN,
    .without = "--autotune ",
    .run = sweep_model,
};
