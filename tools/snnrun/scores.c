#include "tools/snnrun/scores.h"

#include <math.h>

#include "tools/snnrun/dates.h"

struct phrase class_label(const snn_model *model, double index)
{
    if (!(index >= 0))
        return phrase("(a new class)");
    const char *name = snn_model_class_name(model, (size_t)index);
    return name ? phrase("%s", name) : phrase("%.0f", index);
}

const char *name_of_output(const snn_model *model, size_t output)
{
    const bool mirrors =
        snn_model_task(model) == SNN_TASK_RECONSTRUCT && snn_model_outputs(model) == snn_model_inputs(model);
    return (mirrors ? snn_model_input_name : snn_model_target_name)(model, output);
}

struct phrase target_label(const snn_model *model, size_t target)
{
    const char *name = name_of_output(model, target);
    return name ? phrase("%s", name) : phrase("target %zu", target + 1);
}

size_t class_rows(const snn_scores *scores, size_t index)
{
    size_t rows = 0;
    for (size_t predicted = 0; predicted < scores->classes; predicted++)
        rows += scores->confusion[index * scores->classes + predicted];
    return rows;
}

/* The average precision of a constant answer. */
static double share_of_second(const snn_scores *scores)
{
    return scores->classes == 2
               ? (double)class_rows(scores, 1) / (double)(scores->rows - scores->unknown_rows)
               : NAN;
}

struct grid measure_grid(const snn_scores *scores)
{
    const struct {
        const char *name;
        double value, baseline;
        struct phrase (*format)(double);
    } measures[] = {
        {"accuracy", scores->accuracy, scores->baseline_accuracy, format_percent},
        {"AUC", scores->auc, 0.5, format_score},
        {"average precision", scores->average_precision, share_of_second(scores), format_score},
        {"R²", scores->r2, NAN, format_score},
        {"RMSE", scores->rmse, scores->baseline_rmse, format_score},
        {"MAE", scores->mae, scores->baseline_mae, format_score},
        {"MSE", scores->mse, scores->baseline_rmse * scores->baseline_rmse, format_score},
        {"loss", scores->loss, NAN, format_score},
    };
    struct grid grid = grid_with_titles("lr", scores->classes ? "|model|guessing the commonest class"
                                                              : "|model|guessing the mean");
    for (size_t i = 0; i < COUNT_OF(measures); i++) {
        if (isnan(measures[i].value))
            continue;
        grid_add(&grid, measures[i].name);
        grid_add(&grid, measures[i].format(measures[i].value).text);
        grid_add(&grid, isnan(measures[i].baseline) ? "" : measures[i].format(measures[i].baseline).text);
    }
    return grid;
}

struct grid class_grid(const snn_model *model, const snn_scores *scores)
{
    struct grid grid = grid_with_titles("lr", "class|rows|precision|recall");
    for (size_t i = 0; i < scores->classes; i++) {
        grid_add(&grid, class_label(model, (double)i).text);
        grid_add(&grid, format_count(class_rows(scores, i)).text);
        grid_add(&grid, format_percent(scores->precision[i]).text);
        grid_add(&grid, format_percent(scores->recall[i]).text);
    }
    return grid;
}

bool has_target_grid(const snn_scores *scores)
{
    enum { MOST_TARGETS = 100 };
    return scores->width > 1 && scores->width <= MOST_TARGETS;
}

struct grid target_grid(const snn_model *model, const snn_scores *scores)
{
    const bool labels = !isnan(scores->accuracy);
    struct grid grid =
        grid_with_titles("lr", labels ? "label|accuracy|AUC|average precision" : "target|R²|RMSE|MAE");
    for (size_t i = 0; i < scores->width; i++) {
        const snn_target_scores *target = scores->targets[i];
        grid_add(&grid, target_label(model, i).text);
        grid_add(&grid, (labels ? format_percent(target->accuracy) : format_score(target->r2)).text);
        grid_add(&grid, format_score(labels ? target->auc : target->rmse).text);
        grid_add(&grid, format_score(labels ? target->average_precision : target->mae).text);
    }
    return grid;
}

size_t row_place(const snn_dataset *data, size_t row)
{
    const size_t line = snn_dataset_line(data, row);
    return line ? line : row + 1;
}

const char *row_place_name(const snn_dataset *data)
{
    const size_t rows = snn_dataset_rows(data);
    return row_place(data, rows - 1) == rows ? "row" : "line";
}

struct grid answer_grid(const snn_dataset *data, const snn_scores *scores)
{
    const struct phrase titles =
        phrase("%s|true|predicted%s", row_place_name(data), scores->classes ? "|probability" : "");
    return grid_with_titles(scores->classes ? "rllr" : "r", titles.text);
}

struct phrase format_answer(const snn_model *model, const snn_scores *scores, const double *answers,
                            size_t scored)
{
    const double *values = answers + scored * scores->width;
    if (scores->classes)
        return class_label(model, *values);
    struct phrase list = {""};
    for (size_t i = 0; i < scores->width; i++) {
        const snn_date_kind kind = snn_model_target_date(model, i);
        const struct phrase answer = kind ? format_date(values[i], kind) : format_score(values[i]);
        list = phrase("%s%s%s", list.text, i ? ", " : "", answer.text);
    }
    return list;
}

void add_answer(struct grid *grid, const snn_model *model, const snn_dataset *data, const snn_scores *scores,
                size_t scored)
{
    grid_add(grid, phrase("%zu", row_place(data, scores->data_rows[scored])).text);
    grid_add(grid, format_answer(model, scores, scores->actual, scored).text);
    grid_add(grid, format_answer(model, scores, scores->predicted, scored).text);
    if (scores->classes)
        grid_add(grid, format_percent(scores->confidence[scored]).text);
}
