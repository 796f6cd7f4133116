#include "tools/snnrun/report/report.h"

#include <stdlib.h>
#include <string.h>

#include "tools/cli/output.h"
#include "tools/cli/summary.h"
#include "tools/snnrun/plan.h"
#include "tools/snnrun/report/html.h"
#include "tools/snnrun/scores.h"

static void write_measures(FILE *out, const snn_scores *scores)
{
    struct grid measures = measure_grid(scores);
    const char *guess = measures.cells[2].text;
    fputs("<div class=\"tiles\">\n", out);
    for (const struct phrase *row = measures.cells + measures.columns; row < measures.cells + measures.count;
         row += measures.columns) {
        fputs("<div>", out);
        html_element(out, "span", row[0].text);
        html_element(out, "b", row[1].text);
        if (*row[2].text)
            html_element(out, "small", phrase("%s by %s", row[2].text, guess).text);
        fputs("</div>\n", out);
    }
    fputs("</div>\n", out);
    free(measures.cells);
}

static void write_classes(FILE *out, const struct report *report)
{
    if (!report->scores->classes)
        return;
    html_begin_section(out, "Classes", false);
    html_table(out, class_grid(report->model, report->scores));
    if (report->scores->unknown_rows)
        fprintf(out, "<p>Of classes that the model lacks, and counted as wrong: %s.</p>",
                format_counted(report->scores->unknown_rows, "row").text);
    html_end_section(out);
}

static void write_targets(FILE *out, const struct report *report)
{
    if (!has_target_grid(report->scores))
        return;
    html_begin_section(out, "Targets", false);
    html_table(out, target_grid(report->model, report->scores));
    html_end_section(out);
}

static void write_network(FILE *out, const snn_model *model)
{
    char *net = net_text(model);
    html_begin_section(out, "Network and recipe", true);
    fprintf(out, "<p>%s", format_counted(snn_model_parameters(model), "parameter").text);
    if (snn_model_members(model) > 1)
        fprintf(out, " in %zu members, of which this is the first", snn_model_members(model));
    fputs("</p>", out);
    html_element(out, "pre", net);
    html_end_section(out);
    free(net);
}

static void write_plan(FILE *out, const struct call *call, const snn_model *model)
{
    /* The planner's notices would only repeat those of the run. */
    snn_plan_info *plan = NULL;
    set_quiet(true);
    const snn_status status = snn_plan(model, call->settings, &plan);
    set_quiet(call->quiet);

    html_begin_section(out, "Plan of a training step", true);
    if (status == SNN_OK) {
        html_element(out, "p", phrase("As \"snnrun plan\" has it here: %s.", format_plan(plan).text).text);
        html_table(out, stage_grid(plan));
    } else {
        html_element(out, "p", snn_last_error());
    }
    html_end_section(out);
    snn_plan_free(plan);
}

static void write_page(FILE *out, const struct call *call, const struct report *report)
{
    html_begin_page(out, call->operand);
    html_element(out, "p",
                 phrase("Predicts %s. Scored on %s of %s.", format_targets(report->data).text,
                        format_counted(report->scores->rows, report->row_kind).text, report->data_path)
                     .text);
    write_measures(out, report->scores);
    fputs("<main>\n", out);
    report_trials(out, report->sweep);
    report_curves(out, report->model);
    report_probabilities(out, report);
    report_confusion(out, report);
    write_classes(out, report);
    write_targets(out, report);
    report_scatter(out, report);
    report_importance(out, report);
    report_worst_rows(out, report);
    write_network(out, report->model);
    write_plan(out, call, report->model);
    fputs("</main>\n", out);
    html_end_page(out);
}

snn_status check_report(const struct call *call, const char *path, const snn_model *model)
{
    snn_status status = check_output(call, path, model);
    if (status == SNN_OK)
        status = check_own_output(call, path, (struct signature){HTML_SIGNATURE, .at_end = true});
    return status == SNN_OK && path ? check_writable(path) : status;
}

snn_status write_report(const struct call *call, const struct report *report)
{
    const char *path = call_flag(call, "report", NULL);
    struct output output = {0};
    snn_status status = check_report(call, path, report->model);
    if (status == SNN_OK)
        status = output_open(&output, path);
    if (status == SNN_OK)
        write_page(output.file, call, report);
    status = output_close(&output, status);
    if (status == SNN_OK)
        say("wrote the report to %s", output.name);
    return status;
}

/* A page is passed around, so it shows a folder only if the user typed one. */
static const char *shown_path(const struct call *call, const char *flag, const char *path)
{
    return call_flag(call, flag, path + folder_length(path));
}

/* Scores the rows that validated the run, or for want of any, those that it trained on. */
snn_status report_run(const struct call *call, const snn_model *model, const snn_sweep *sweep,
                      const struct training_data *found)
{
    struct report report = {.model = model,
                            .sweep = sweep,
                            .data = found->valid ? found->valid : found->data,
                            .data_path = found->valid ? shown_path(call, "valid", found->valid_path.text)
                                                      : shown_path(call, "data", found->path.text),
                            .row_kind = found->valid ? "validation row" : "training row"};
    snn_scores *scores = NULL;
    snn_settings *settings = NULL; /* a strategy that was chosen for training may not infer */
    snn_status status = call_settings_without(call, "strategy", &settings);
    if (status == SNN_OK)
        status = snn_evaluate_held_out(model, report.data, settings, &scores);
    if (scores)
        report.row_kind = scores->rows == snn_dataset_rows(report.data) ? "out-of-fold row" : "held-out row";
    else if (status == SNN_OK)
        status = snn_evaluate(model, report.data, settings, &scores);
    snn_settings_free(settings);
    report.scores = scores;
    if (status == SNN_OK)
        status = write_report(call, &report);
    snn_scores_free(scores);
    return status;
}
