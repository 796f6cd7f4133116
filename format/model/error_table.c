#include "format/model/error_table.h"

#include <math.h>

#include "format/base/number.h"
#include "format/base/numeric.h"
#include "format/model/model.h"

_Static_assert(sizeof(struct error_table) == 936, "it has no padding");

/* Straight between the knots. Past the last it goes on growing, if it grew from the first. */
double snni_error_spread(const struct error_table *table, double answer)
{
    enum { LAST = ERROR_KNOTS - 1 };
    const double *answers = table->answers, *spreads = table->spreads;
    if (!(answer > answers[0]) || answers[LAST] == answers[0])
        return spreads[0];
    for (int i = 1; i <= LAST; i++)
        if (answer <= answers[i])
            return spreads[i - 1] + (spreads[i] - spreads[i - 1]) *
                                        ((answer - answers[i - 1]) / (answers[i] - answers[i - 1]));
    const double slope = (spreads[LAST] - spreads[0]) / (answers[LAST] - answers[0]);
    return spreads[LAST] + fmax(slope, 0) * (answer - answers[LAST]);
}

static bool is_sound(const struct error_table *table)
{
    bool sound = snni_all_finite(table->quantiles, ERROR_QUANTILES);
    for (int i = 0; i < ERROR_KNOTS; i++)
        sound &= isfinite(table->answers[i]) && isfinite(table->spreads[i]) && table->spreads[i] > 0 &&
                 (i == 0 || table->answers[i] >= table->answers[i - 1]);
    return sound;
}

snn_status snni_error_tables_read(const struct container *container, uint32_t targets,
                                  struct error_table **tables)
{
    struct section section;
    void *stored = NULL;
    if (!snni_container_find(container, ERRORS_SECTION, &section))
        return SNN_OK;
    if (!targets || targets > MOST_ERROR_TABLES || section.full_size != targets * sizeof **tables)
        return snni_section_invalid(container, ERRORS_SECTION);
    TRY(snni_section_copy(container, &section, &stored));
    *tables = stored;
    for (uint32_t i = 0; i < targets; i++)
        if (!is_sound(&(*tables)[i]))
            return snni_section_invalid(container, ERRORS_SECTION);
    return SNN_OK;
}

static double quantile(const struct error_table *table, double share)
{
    const double place = share * (ERROR_QUANTILES - 1);
    const size_t below = smaller((size_t)place, ERROR_QUANTILES - 2);
    const double low = table->quantiles[below], high = table->quantiles[below + 1];
    return low + (high - low) * (place - (double)below);
}

snn_status snn_model_interval(const snn_model *model, double share, const double *outputs, size_t rows,
                              double *low, double *high)
{
    if (!model || (rows && (!outputs || !low || !high)))
        return snni_fail(SNN_ERROR_ARGUMENT, "snn_model_interval() was given NULL");
    if (!(share > 0 && share < 1))
        return snni_fail(SNN_ERROR_ARGUMENT, "an interval holds a share between 0 and 1, such as 0.9, not %s",
                         snni_number_text(share, 6).text);
    const size_t width = model->schema.target_count;
    if (model->schema.task != SNN_TASK_REGRESS || width > MOST_ERROR_TABLES)
        return snni_fail(SNN_ERROR_MISMATCH, "intervals are for a regression of up to %d targets",
                         MOST_ERROR_TABLES);
    TRY(snni_member_fetch(&model->member, false));
    if (!model->member.errors)
        return snni_fail(SNN_ERROR_MISMATCH,
                         "the model does not know its errors, which intervals come from; it learns them when "
                         "a run ends that held out enough rows, as --holdout or --valid FILE does");
    for (size_t i = 0; i < rows * width; i++) {
        const struct error_table *table = &model->member.errors[i % width];
        const double answer = outputs[i], spread = snni_error_spread(table, answer);
        low[i] = answer + spread * quantile(table, (1 - share) / 2);
        high[i] = answer + spread * quantile(table, (1 + share) / 2);
        if (table->never_negative && low[i] < 0) {
            low[i] = 0;
            high[i] = fmax(high[i], 0);
        }
    }
    return SNN_OK;
}
