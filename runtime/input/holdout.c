/* Holds out the rows whose keys lie in a range: a member's fold, or the lowest share of them. */
#include "runtime/input/holdout.h"

#include <stdlib.h>

#include "format/base/memory.h"
#include "format/base/numeric.h"
#include "format/model/model.h"
#include "runtime/input/row_keys.h"

/* ---- Choosing the rule ---- */

enum { SAMPLED_KEYS = 1 << 14 };

struct key_sample {
    double *keys;
    size_t count, stride;
};

static void sample_key(void *user, uint32_t row, const struct record *record, double key)
{
    (void)record;
    struct key_sample *sample = user;
    if (row % sample->stride == 0 && !isnan(key))
        sample->keys[sample->count++] = key;
}

/* Equal keys cannot be parted, so this is the key that comes nearest to having `share` of them below it. */
static double nearest_cut(const double *sorted, size_t count, double share)
{
    const double wanted = share * (double)count;
    size_t cut = 0;
    for (size_t i = 1; i < count; i++)
        if (sorted[i] > sorted[i - 1] && (!cut || fabs((double)i - wanted) <= fabs((double)cut - wanted)))
            cut = i;
    return cut ? sorted[cut] : -INFINITY;
}

static snn_status find_cut(const snn_dataset *data, enum row_key kind, double share, double *cut)
{
    *cut = share; /* which is near enough for many hashes that are independent */
    if (data->rows > SAMPLED_KEYS && kind != KEY_GROUP && kind != KEY_TIME)
        return SNN_OK;
    struct key_sample sample = {snni_allocate(smaller(data->rows, SAMPLED_KEYS), sizeof(double)),
                                .stride = divide_up(data->rows, SAMPLED_KEYS)};
    if (!sample.keys)
        return SNN_ERROR_MEMORY;
    const snn_status status = snni_visit_keys(data, kind, sample_key, &sample);
    qsort(sample.keys, sample.count, sizeof *sample.keys, compare_doubles);
    *cut = nearest_cut(sample.keys, sample.count, share);
    free(sample.keys);
    return status;
}

/* A hash gives a row the same key in any table. The latest rows, and those drawn by lot, are this table's. */
static bool still_serves(const struct checkpoint *run, const snn_dataset *data)
{
    const enum row_key kind = run->split.key;
    if (run->state.data_checksum == data->checksum)
        return true;
    if (data->time || kind == KEY_TIME || kind == KEY_NONE)
        return false;
    return (kind == KEY_GROUP) == (data->group != NULL);
}

snn_status snni_choose_split(const snn_dataset *data, enum row_key key, const struct member *member,
                             struct split_rule *rule)
{
    const struct checkpoint *run = member->checkpoint;
    const double share = member->recipe.holdout;
    const uint16_t folds = data->time ? 0 : (uint16_t)member->folds;
    *rule = (struct split_rule){0};
    if (share == 0)
        return SNN_OK;
    if (run && run->state.holdout == share && run->split.folds == folds && still_serves(run, data)) {
        *rule = run->split;
        return SNN_OK;
    }
    *rule = (struct split_rule){.key = key, .folds = folds, .low = -INFINITY};
    if (!folds)
        return find_cut(data, key, share, &rule->high);
    rule->low = (double)member->fold / folds;
    rule->high = (double)(member->fold + 1) / folds;
    return SNN_OK;
}

/* ---- Applying it ---- */

/* Of a class, or of all the rows where classes do not count. */
struct stratum {
    bool held, trained, spared;
};

struct marking {
    const struct split_rule *rule;
    const struct column *classes; /* or NULL */
    struct stratum *strata;
    struct marks *marks;
};

static void mark_row(void *user, uint32_t row, const struct record *record, double key)
{
    const struct marking *job = user;
    struct stratum *stratum = &job->strata[job->classes ? (size_t)stored_value(record, job->classes) : 0];
    const bool held = key >= job->rule->low && key < job->rule->high && !stratum->spared;
    stratum->held |= held;
    stratum->trained |= !held;
    snni_marks_put(job->marks, row, held);
}

static snn_status mark_rows(const snn_dataset *data, struct marking *job)
{
    free(job->marks->groups);
    TRY(snni_marks_create(data->rows, job->marks));
    return snni_visit_keys(data, job->rule->key, mark_row, job);
}

/* A fold may take a whole class, since the other members learn it. */
static snn_status mark_by_keys(const snn_dataset *data, const struct split_rule *rule, struct marks *marks)
{
    const size_t classes = rule->folds ? 0 : snn_dataset_classes(data), count = larger(classes, 1);
    struct marking job = {rule, classes ? data->target : NULL, snni_allocate(count, sizeof *job.strata),
                          marks};
    snn_status status = job.strata ? mark_rows(data, &job) : SNN_ERROR_MEMORY;
    bool again = false;
    for (size_t i = 0; status == SNN_OK && i < count; i++) {
        job.strata[i].spared = job.strata[i].held && !job.strata[i].trained;
        again |= job.strata[i].spared;
    }
    if (again)
        status = mark_rows(data, &job);
    free(job.strata);
    return status;
}

snn_status snni_split(const snn_dataset *data, const struct split_rule *rule, struct split *split)
{
    struct marks marks = {0};
    snn_status status = SNN_OK;
    if (rule->key != KEY_NONE)
        status = mark_by_keys(data, rule, &marks);
    else if (rule->high > 0)
        status = snni_draw_holdout(data, rule->high, &marks);
    if (!marks.marked) {
        free(marks.groups);
        marks = (struct marks){0};
    }
    *split = (struct split){{.count = (uint32_t)data->rows - marks.marked, .marks = marks},
                            {.count = marks.marked, .marks = marks, .marked = true}};
    return status;
}

void snni_split_free(struct split *split)
{
    free(split->held.marks.groups);
    *split = (struct split){0};
}

snn_status snni_split_as_trained(const snn_model *model, const snn_dataset *data, struct split *split,
                                 bool *by_folds)
{
    *split = (struct split){.train = all_rows(data)};
    *by_folds = false;
    snni_model_try_fetch(model, false); /* if it fails, the older checkpoints stand */
    uint64_t held = 0;
    for (size_t i = 0; i < member_count(model); i++) {
        const struct checkpoint *run = member_at(model, i)->member.checkpoint;
        if (!run || run->state.data_checksum != data->checksum)
            return SNN_OK;
        held += run->split.held_rows;
    }
    const struct split_rule *rule = &model->member.checkpoint->split;
    if (!rule->folds)
        return snni_split(data, rule, split);
    *by_folds = rule->folds == member_count(model) && held == data->rows; /* not if one fold was all rows */
    if (*by_folds)
        split->held = all_rows(data);
    return SNN_OK;
}
