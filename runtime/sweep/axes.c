/* The settings that a sweep tries, and their combinations. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "format/base/memory.h"
#include "format/base/number.h"
#include "format/base/words.h"
#include "format/model/setting_table.h"
#include "runtime/sweep/sweep.h"

size_t snni_sweep_size(const snn_sweep *sweep)
{
    size_t size = 1;
    for (size_t i = 0; i < sweep->axis_count; i++)
        size *= sweep->axes[i].count;
    return size;
}

static snn_status check_name(const snn_sweep *sweep, const char *name, const struct setting **setting)
{
    TRY(snni_setting_require(name, setting));
    const snn_setting_info *info = &(*setting)->info;
    if (!(info->group & (SNN_SETTING_RECIPE | SNN_SETTING_SHAPE)))
        return snni_fail(SNN_ERROR_ARGUMENT,
                         "--%s is the same for all trials; only the recipe and the shape can be tried",
                         info->name);
    if (snni_setting_given(sweep->settings, info->name))
        return snni_fail(SNN_ERROR_ARGUMENT, "%s is both tried and set by --%s; leave out one of them",
                         info->name, info->name);
    for (size_t i = 0; i < sweep->axis_count; i++)
        if (sweep->axes[i].name == info->name)
            return snni_fail(SNN_ERROR_ARGUMENT, "%s is tried twice; list all its values at once",
                             info->name);
    return SNN_OK;
}

static snn_status add_value(const snn_sweep *sweep, const struct setting *setting, const char *text,
                            struct axis *axis)
{
    snn_settings settings = {0};
    struct value_room room;
    const snn_status status = snni_value_parse(setting, text, &settings);
    if (status != SNN_OK)
        return snni_fail(status, "%s %s", axis->name, snn_last_error());
    const char *value = snni_value_print(setting, &settings, &room);
    for (size_t i = 0; i < axis->count; i++)
        if (strcmp(axis->values[i], value) == 0)
            return snni_fail(SNN_ERROR_ARGUMENT, "the values of %s have %s twice", axis->name, value);
    if ((axis->count + 1) * snni_sweep_size(sweep) > MAX_TRIALS)
        return snni_fail(SNN_ERROR_ARGUMENT,
                         "with the values of %s there are more than %d trials, which is the limit; try fewer",
                         axis->name, MAX_TRIALS);
    axis->values[axis->count] = snni_duplicate_text(value);
    return axis->values[axis->count++] ? SNN_OK : SNN_ERROR_MEMORY;
}

/* One value, or a range of whole numbers. */
static snn_status add_item(const snn_sweep *sweep, const struct setting *setting, const char *item,
                           struct axis *axis)
{
    const char *dash = setting->kind == VALUE_COUNT ? strchr(item, '-') : NULL;
    uint64_t first = 0, last = 0;
    if (!*item)
        return snni_fail(SNN_ERROR_ARGUMENT, "a value of %s is missing; commas part them, without spaces",
                         axis->name);
    if (!dash || !snni_parse_count(item, (size_t)(dash - item), &first) ||
        !snni_parse_count(dash + 1, strlen(dash + 1), &last) || first > last)
        return add_value(sweep, setting, item, axis);
    do {
        char number[24];
        snprintf(number, sizeof number, "%" PRIu64, first);
        TRY(add_value(sweep, setting, number, axis));
    } while (first++ < last);
    return SNN_OK;
}

snn_status snn_sweep_try(snn_sweep *sweep, const char *name, const char *values)
{
    if (!sweep || !values)
        return snni_fail(SNN_ERROR_ARGUMENT, "snn_sweep_try() needs a sweep, a name and values");
    const struct setting *setting = NULL;
    TRY(check_name(sweep, name, &setting));

    struct axis axis = {setting->info.name, .values = snni_allocate(MAX_TRIALS, sizeof(char *))};
    char *list = snni_duplicate_text(values), *rest = list;
    snn_status status = list && axis.values ? SNN_OK : SNN_ERROR_MEMORY;
    while (status == SNN_OK && rest)
        status = add_item(sweep, setting, snni_next_item(&rest, ","), &axis);
    free(list);
    if (status != SNN_OK) {
        snni_names_free(axis.values, axis.count);
        return status;
    }
    sweep->names[sweep->axis_count] = axis.name;
    sweep->axes[sweep->axis_count++] = axis;
    return SNN_OK;
}

void snni_trial_choose(const snn_sweep *sweep, size_t index, struct trial *trial)
{
    for (size_t i = sweep->axis_count; i-- > 0; index /= sweep->axes[i].count)
        trial->values[i] = sweep->axes[i].values[index % sweep->axes[i].count];
}

snn_settings snni_trial_settings(const snn_sweep *sweep, const struct trial *trial,
                                 const snn_settings *settings)
{
    snn_settings own = *settings;
    own.notify = NULL;
    own.ranks.rank = own.ranks.count = 0; /* a trial is one rank's alone, on that rank's device */
    own.run.from_scratch = false;
    for (size_t i = 0; i < sweep->axis_count; i++)
        (void)snn_settings_set(&own, sweep->names[i], trial->values[i]); /* they were parsed before */
    return own;
}

static size_t alphabetical_place(const snn_sweep *sweep, size_t axis)
{
    size_t place = 0;
    for (size_t other = 0; other < sweep->axis_count; other++)
        place += strcmp(sweep->names[other], sweep->names[axis]) < 0;
    return place;
}

struct trial_name snni_trial_name(const snn_sweep *sweep, const struct trial *trial)
{
    size_t order[MAX_AXES] = {0};
    for (size_t axis = 0; axis < sweep->axis_count; axis++)
        order[alphabetical_place(sweep, axis)] = axis;
    struct trial_name name = {""};
    for (size_t i = 0, length = 0; i < sweep->axis_count && length < sizeof name.text; i++)
        length += (size_t)snprintf(name.text + length, sizeof name.text - length, "%s%s=%s", i ? "," : "",
                                   sweep->names[order[i]], trial->values[order[i]]);
    return name;
}

snn_status snni_trial_blame(const snn_sweep *sweep, const struct trial *trial, snn_status status)
{
    if (status == SNN_OK)
        return SNN_OK;
    return snni_fail(status, "in the trial %s: %s", snni_trial_name(sweep, trial).text, snn_last_error());
}
