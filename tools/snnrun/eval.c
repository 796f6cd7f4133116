/* snnrun eval: scores a model on data with known answers. */
#include "tools/cli/jsonl.h"
#include "tools/snnrun/commands.h"
#include "tools/snnrun/report/report.h"
#include "tools/snnrun/scores.h"

/* With more classes, a confusion matrix is too wide for a terminal, and only JSON has it. */
enum { MOST_CLASSES_IN_A_MATRIX = 20 };

static void jsonl_classes(struct jsonl *json, const snn_model *model, const snn_scores *scores)
{
    jsonl_count(json, "unknown_rows", scores->unknown_rows);
    jsonl_list(json, "classes");
    for (size_t i = 0; i < scores->classes; i++) {
        const char *name = snn_model_class_name(model, i);
        jsonl_text(json, NULL, name ? name : class_label(model, (double)i).text);
    }
    jsonl_close(json);
    jsonl_numbers(json, "precision", scores->precision, scores->classes);
    jsonl_numbers(json, "recall", scores->recall, scores->classes);
    jsonl_list(json, "confusion");
    for (size_t actual = 0; actual < scores->classes; actual++) {
        jsonl_list(json, NULL);
        for (size_t predicted = 0; predicted < scores->classes; predicted++)
            jsonl_count(json, NULL, scores->confusion[actual * scores->classes + predicted]);
        jsonl_close(json);
    }
    jsonl_close(json);
}

static void jsonl_targets(struct jsonl *json, const snn_model *model, const snn_scores *scores)
{
    jsonl_list(json, "targets");
    for (size_t i = 0; i < scores->width; i++) {
        const snn_target_scores *target = scores->targets[i];
        jsonl_object(json, NULL);
        jsonl_text(json, "name", name_of_output(model, i));
        jsonl_figure(json, "accuracy", target->accuracy);
        jsonl_figure(json, "auc", target->auc);
        jsonl_figure(json, "average_precision", target->average_precision);
        jsonl_figure(json, "mse", target->mse);
        jsonl_figure(json, "r2", target->r2);
        jsonl_figure(json, "rmse", target->rmse);
        jsonl_figure(json, "mae", target->mae);
        jsonl_close(json);
    }
    jsonl_close(json);
}

static void print_json(const snn_model *model, const snn_scores *scores)
{
    struct jsonl json = jsonl_line(stdout);
    jsonl_count(&json, "rows", scores->rows);
    jsonl_number(&json, "loss", scores->loss);
    jsonl_figure(&json, "accuracy", scores->accuracy);
    jsonl_figure(&json, "baseline_accuracy", scores->baseline_accuracy);
    jsonl_figure(&json, "auc", scores->auc);
    jsonl_figure(&json, "average_precision", scores->average_precision);
    if (scores->classes) {
        jsonl_classes(&json, model, scores);
    } else {
        jsonl_number(&json, "mse", scores->mse);
        jsonl_number(&json, "r2", scores->r2);
        jsonl_number(&json, "rmse", scores->rmse);
        jsonl_number(&json, "mae", scores->mae);
        jsonl_number(&json, "baseline_rmse", scores->baseline_rmse);
        jsonl_number(&json, "baseline_mae", scores->baseline_mae);
    }
    jsonl_targets(&json, model, scores);
    jsonl_close(&json);
}

static struct grid confusion_grid(const snn_model *model, const snn_scores *scores)
{
    struct grid grid = {.alignment = "lr", .columns = scores->classes + 1};
    grid_add(&grid, "true \\ predicted");
    for (size_t predicted = 0; predicted < scores->classes; predicted++)
        grid_add(&grid, class_label(model, (double)predicted).text);
    for (size_t actual = 0; actual < scores->classes; actual++) {
        grid_add(&grid, class_label(model, (double)actual).text);
        for (size_t predicted = 0; predicted < scores->classes; predicted++)
            grid_add(&grid, phrase("%zu", scores->confusion[actual * scores->classes + predicted]).text);
    }
    return grid;
}

static void print_after_gap(struct grid grid)
{
    putchar('\n');
    grid_print(&grid, stdout);
}

static void print_text(const char *path, const snn_model *model, const snn_scores *scores)
{
    printf("%s of %s", format_counted(scores->rows, "row").text, path);
    if (scores->unknown_rows)
        printf("; %s of classes that the model lacks, counted as wrong",
               format_count(scores->unknown_rows).text);
    putchar('\n');
    print_after_gap(measure_grid(scores));
    if (has_target_grid(scores))
        print_after_gap(target_grid(model, scores));
    if (scores->classes)
        print_after_gap(class_grid(model, scores));
    if (scores->classes && scores->classes <= MOST_CLASSES_IN_A_MATRIX)
        print_after_gap(confusion_grid(model, scores));
}

static snn_status eval(const struct call *call)
{
    const char *path = call_flag(call, "data", NULL);
    if (!path)
        return refuse(SNN_ERROR_ARGUMENT, "eval needs --data FILE, a table or dataset with the true answers");

    snn_model *model = NULL;
    snn_dataset *data = NULL;
    snn_scores *scores = NULL;
    snn_status status = check_operand(call, snn_model_load(call->operand, &model));
    if (status == SNN_OK)
        status = snn_dataset_load_for(model, path, call->settings, &data);
    if (status == SNN_OK)
        status = snn_evaluate(model, data, call->settings, &scores);
    if (status == SNN_OK && call->json)
        print_json(model, scores);
    else if (status == SNN_OK)
        print_text(path, model, scores);
    if (status == SNN_OK && call_flag(call, "report", NULL))
        status = write_report(call, &(struct report){model, data, path, scores, .row_kind = "row"});
    snn_scores_free(scores);
    snn_dataset_free(data);
    snn_model_free(model);
    return status;
}

static const argparse_flag flags[] = {
    {.name = "data", .type = "FILE", .help = "a dataset or a table, with its target"},
    {.name = "report", .type = "FILE", .help = "write a page of charts, scores and the worst rows, as HTML"},
    FORCE_REPORT_FLAG,
    {0},
};

const struct command eval_command = {
    .name = "eval",
    .usage = "[MODEL] --data FILE [--report OUT.html]",
    .summary = "Scores a model on data with known answers",
    .operand = "a model",
    .default_operand = DEFAULT_MODEL,
    .flags = flags,
    .setting_groups = SNN_SETTING_TABLE | SNN_SETTING_RUN | SNN_SETTING_PLAN,
    .without = TRAINING_ONLY,
    .run = eval,
};
