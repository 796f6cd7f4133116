#include "runtime/input/targets.h"

#include <stdlib.h>

#include "format/base/memory.h"
#include "format/base/number.h"
#include "format/dataset/scan.h"
#include "runtime/input/objective.h"
#include "runtime/input/outliers.h"

/* More targets than this are a signal or a picture, and not columns that someone typed. */
enum { MOST_TARGETS_WITH_TAILS = 256 };

/* With a class of this share, the few rows of the others decide the accuracy, and only through a threshold.
 */
static const double IMBALANCED_SHARE = 0.85;

/* Of one target. */
struct summary {
    const struct column *column;
    size_t count;
    double origin;       /* its first value; sums are taken from there, so that large values do not cancel */
    double sum, squares; /* of value - origin */
    struct extreme least, most;
    bool fractions;
    struct outliers outliers;
};

struct survey {
    const snn_dataset *data;
    struct summary *targets;
    struct tails *tails; /* [target], or NULL where outliers are not looked for */
};

static void add_value(struct summary *summary, struct extreme seen)
{
    if (!summary->count++) {
        summary->origin = seen.value;
        summary->least = summary->most = seen;
    }
    summary->sum += seen.value - summary->origin;
    summary->squares += (seen.value - summary->origin) * (seen.value - summary->origin);
    summary->least = seen.value < summary->least.value ? seen : summary->least;
    summary->most = seen.value > summary->most.value ? seen : summary->most;
    summary->fractions |= seen.value != floor(seen.value);
}

static bool is_wild(const struct outliers *outliers, double value)
{
    return outliers->found && (value < outliers->least || value > outliers->most);
}

/* Sums the rows anew, without the values that an earlier pass found wild. A row is noted by its position. */
static snn_status measure(const struct survey *survey, struct row_set rows)
{
    const uint32_t targets = survey->data->targets;
    for (struct summary *summary = survey->targets; summary < survey->targets + targets; summary++)
        *summary = (struct summary){summary->column, .outliers = summary->outliers};
    struct scan scan;
    snni_scan_open(&scan, survey->data, rows, SCAN_ANSWERS);
    for (uint32_t row = 0; scan_next(&scan); row++) {
        if (row_weight(survey->data, &scan.record) == 0)
            continue;
        for (uint32_t i = 0; i < targets; i++) {
            const double value = stored_value(&scan.record, survey->targets[i].column);
            if (!is_wild(&survey->targets[i].outliers, value))
                add_value(&survey->targets[i], (struct extreme){value, .row = row});
            if (survey->tails)
                snni_tails_add(&survey->tails[i], value, row);
        }
    }
    for (uint32_t i = 0; survey->tails && i < targets; i++)
        survey->targets[i].outliers = snni_find_outliers(&survey->tails[i]);
    return snni_scan_close(&scan);
}

/* `survey->targets` is to be freed even after a failure. */
static snn_status take_survey(const snn_dataset *data, struct row_set rows, bool finds_outliers,
                              struct survey *survey)
{
    *survey = (struct survey){data, .targets = snni_allocate(data->targets, sizeof *survey->targets)};
    if (!survey->targets)
        return SNN_ERROR_MEMORY;
    for (uint32_t i = 0, targets = 0; i < data->columns.width; i++) {
        const struct column *column = &data->columns.at[i];
        if (column->role == ROLE_TARGET)
            survey->targets[targets++].column = column;
    }
    if (finds_outliers && data->targets <= MOST_TARGETS_WITH_TAILS) {
        survey->tails = snni_allocate(data->targets, sizeof *survey->tails);
        if (!survey->tails)
            return SNN_ERROR_MEMORY;
    }
    const snn_status status = measure(survey, rows);
    free(survey->tails);
    survey->tails = NULL;
    return status;
}

static struct column_title title_of(const snn_dataset *data, const struct summary *summary)
{
    return snni_column_title(&data->columns, (uint32_t)(summary->column - data->columns.at));
}

/* ---- The loss ---- */

snn_status snni_default_loss(const snn_dataset *data, const snn_settings *settings, snn_loss *loss)
{
    *loss = SNN_LOSS_AUTO;
    if (data->targets < 2 || settings->table.task == SNN_TASK_REGRESS || snni_setting_given(settings, "loss"))
        return SNN_OK;
    TRY(snni_dataset_need_rows(data));
    struct survey survey;
    const snn_status status = take_survey(data, all_rows(data), false, &survey);
    bool labels = status == SNN_OK;
    for (const struct summary *target = survey.targets; labels && target < survey.targets + data->targets;
         target++)
        labels = !target->fractions && target->least.value >= 0 && target->most.value <= 1;
    free(survey.targets);
    if (labels) {
        *loss = SNN_LOSS_BINARY_CROSS_ENTROPY;
        snni_notice(settings,
                    "the %u targets are yes-or-no labels, each answered with a probability (--task "
                    "regress overrides this)",
                    data->targets);
    }
    return status;
}

/* ---- Scales ---- */

/* The mean and the standard deviation, which is 1 for a constant. A rate is divided by its mean alone, so
 * that a new network starts near it. */
static snn_status find_scale(const snn_dataset *data, const struct summary *summary, bool rate,
                             struct target_scale *scale)
{
    const double count = summary->count ? (double)summary->count : 1, shift = summary->sum / count;
    const double mean = summary->origin + shift, variance = summary->squares / count - shift * shift;
    if (!isfinite(variance))
        return snni_fail(SNN_ERROR_DATA, "%s of %s has values too large to scale",
                         title_of(data, summary).text, data->columns.file);
    *scale = rate ? (struct target_scale){0, mean > 0 ? mean : 1}
                  : (struct target_scale){mean, variance > 0 ? sqrt(variance) : 1};
    return SNN_OK;
}

/* Standardised targets lie on both sides of 0, out of reach of a last activation or a probability. */
static bool takes_scaled_target(const struct node *head, snn_loss loss)
{
    return snni_node_link(head) == LINK_EXP ||
           (node_is_dense(head) && snni_loss_type(loss)->link == LINK_NONE);
}

snn_status snni_fit_target_scales(const snn_dataset *data, struct row_set rows, const struct graph *graph,
                                  const struct recipe *recipe, struct target_scale *scales)
{
    bool any = false;
    for (uint32_t i = 0; i < data->targets; i++)
        any |= takes_scaled_target(snni_graph_head(graph, i), recipe->loss);
    if (recipe->scale == SCALE_NONE || !any)
        return SNN_OK;

    struct survey survey;
    const bool robust = recipe->scale == SCALE_AUTO && snni_loss_type(recipe->loss)->robust;
    snn_status status = take_survey(data, rows, robust, &survey);
    if (status == SNN_OK && robust)
        status = measure(&survey, rows);
    for (uint32_t i = 0; status == SNN_OK && i < data->targets; i++) {
        const struct node *head = snni_graph_head(graph, i);
        if (takes_scaled_target(head, recipe->loss))
            status = find_scale(data, &survey.targets[i], snni_node_link(head) == LINK_EXP, &scales[i]);
    }
    free(survey.targets);
    return status;
}

/* ---- Mistakes ---- */

static snn_status refuse(const snn_dataset *data, const struct summary *summary, struct extreme at,
                         const char *fault)
{
    const size_t line = snn_dataset_line(data, at.row);
    const struct number_text value = summary->column->size == sizeof(double)
                                         ? snni_number_text(at.value, 0)
                                         : snni_float_text((float)at.value);
    return snni_fail(SNN_ERROR_DATA, "%s, %s %zu, %s: the target %s %s", data->columns.file,
                     line ? "line" : "row", line ? line : (size_t)at.row + 1, title_of(data, summary).text,
                     value.text, fault);
}

snn_status snni_check_target_range(const snn_dataset *data, snn_loss loss)
{
    if (data->task != SNN_TASK_REGRESS || snni_loss_type(loss)->link == LINK_NONE)
        return SNN_OK;
    struct survey survey;
    snn_status status = take_survey(data, all_rows(data), false, &survey);
    for (uint32_t i = 0; status == SNN_OK && i < data->targets; i++) {
        const struct summary *target = &survey.targets[i];
        const struct extreme worst = target->least.value < 0 ? target->least : target->most;
        const char *fault = snni_target_fault(loss, worst.value);
        status = fault ? refuse(data, target, worst, fault) : SNN_OK;
    }
    free(survey.targets);
    return status;
}

snn_status snni_check_wild_targets(const snn_dataset *data, const struct recipe *recipe)
{
    const struct loss_type *loss = snni_loss_type(recipe->loss);
    const bool probabilities = loss->link != LINK_NONE && loss->link != LINK_EXP;
    if (data->task != SNN_TASK_REGRESS || recipe->scale != SCALE_AUTO || loss->robust || probabilities)
        return SNN_OK;
    struct survey survey;
    snn_status status = take_survey(data, all_rows(data), true, &survey);
    for (uint32_t i = 0; status == SNN_OK && i < data->targets; i++)
        if (survey.targets[i].outliers.found)
            status =
                refuse(data, &survey.targets[i], survey.targets[i].outliers.first,
                       "lies far from all others, and would ruin the model; mend it, or if it stands for a "
                       "missing value, name it with --missing; if it is true, --loss huber or --scale "
                       "standard trains on it");
    free(survey.targets);
    return status;
}

/* ---- Classes ---- */

snn_status snni_find_imbalance(const snn_dataset *data, bool *imbalanced)
{
    *imbalanced = false;
    if (data->task != SNN_TASK_CLASSIFY)
        return SNN_OK;
    TRY(snni_dataset_need_rows(data));
    uint32_t *counts = snni_allocate(data->target->category_count, sizeof *counts);
    if (!counts)
        return SNN_ERROR_MEMORY;
    struct scan scan;
    snni_scan_open(&scan, data, all_rows(data), SCAN_ANSWERS);
    while (!*imbalanced && scan_next(&scan))
        *imbalanced = ++counts[(uint32_t)stored_value(&scan.record, data->target)] >=
                      IMBALANCED_SHARE * (double)data->rows;
    free(counts);
    return snni_scan_close(&scan);
}
