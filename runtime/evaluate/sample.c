#include "runtime/evaluate/sample.h"

#include <stdlib.h>

#include "format/base/memory.h"
#include "format/base/numeric.h"
#include "format/dataset/link.h"
#include "format/dataset/match.h"
#include "format/dataset/scan.h"
#include "kernels/random.h"
#include "runtime/train/input/holdout.h"

/* A sample holds about this many values, whatever the `memory` setting: that must not change any result. */
enum { MOST_VALUES = 1 << 19, FEWEST_ROWS = 200 };

static const struct column *find_weight(const struct columns *columns)
{
    for (uint32_t i = 0; i < columns->width; i++)
        if (columns->at[i].role == ROLE_WEIGHT)
            return &columns->at[i];
    return NULL;
}

/* Draws a row from each of `count` equal stretches of the set: even steps could fall in with a cycle. */
static snn_status read_rows(struct sample *sample, const struct links *links, struct row_set set,
                            size_t count)
{
    const struct column *weight = find_weight(&links->data->columns);
    const bool classes = links->data->task == SNN_TASK_CLASSIFY;
    size_t *list = snni_allocate(count, sizeof *list);
    if (!list)
        return SNN_ERROR_MEMORY;
    for (size_t i = 0; i < count; i++) {
        const size_t first = (uint64_t)i * set.count / count, end = (uint64_t)(i + 1) * set.count / count;
        list[i] = row_at(&set, first + random_at(RANDOM_ORDER, (uint32_t)i) % (end - first));
    }
    struct scan scan;
    snni_scan_open(&scan, links->data, (struct row_set){.count = (uint32_t)count, .list = list}, SCAN_ALL);
    while (scan_next(&scan)) {
        double *truths = sample->truths + sample->rows * sample->targets;
        snni_links_read(links, &scan.record, 0, links->inputs,
                        sample->inputs + sample->rows * sample->columns);
        snni_links_read(links, &scan.record, links->inputs, links->targets, truths);
        sample->rows += !(classes && *truths < 0) && !(weight && stored_value(&scan.record, weight) == 0);
    }
    free(list);
    return snni_scan_close(&scan);
}

static snn_status add_part(struct sample *sample, const snn_model *model, const struct links *links,
                           struct row_set set, size_t count)
{
    TRY(count ? read_rows(sample, links, set, count) : SNN_OK);
    sample->ends[sample->parts] = sample->rows;
    return snn_predictor_create(model, NULL, &sample->predictors[sample->parts++]);
}

static snn_status add_parts(struct sample *sample, const snn_model *model, const struct links *links,
                            size_t most)
{
    struct split split;
    snn_status status = snni_split_as_trained(model, links->data, &split);
    sample->held_out = split.held.count > 0;
    const struct row_set rows =
        sample->held_out || sample->only_held_out ? split.held : all_rows(links->data);
    if (status == SNN_OK && rows.count)
        status = add_part(sample, model, links, rows, smaller(most, rows.count));
    snni_split_free(&split);
    return status;
}

static snn_status fill(struct sample *sample, const snn_model *model, const struct links *links, size_t most)
{
    sample->columns = links->inputs;
    sample->targets = links->targets;
    sample->width = snn_model_outputs(model);
    const size_t fitting = MOST_VALUES / (sample->columns + sample->targets + sample->width);
    most = smaller(smaller(most, larger(fitting, FEWEST_ROWS)), links->data->rows);
    sample->inputs = snni_allocate(most, sample->columns * sizeof(double));
    sample->truths = snni_allocate(most, sample->targets * sizeof(double));
    sample->outputs = snni_allocate(most, sample->width * sizeof(double));
    if (!sample->inputs || !sample->truths || !sample->outputs)
        return SNN_ERROR_MEMORY;
    return add_parts(sample, model, links, most);
}

snn_status snni_sample_open(struct sample *sample, const snn_model *model, const snn_dataset *data,
                            size_t most)
{
    TRY(snni_check_rows(data));
    const struct schema schema = snni_schema_of(model);
    struct links links;
    snn_status status = snni_links_create(data, &schema, true, NULL, &links);
    if (status == SNN_OK)
        status = fill(sample, model, &links, most);
    snni_links_free(&links);
    return status;
}

void snni_sample_free(struct sample *sample)
{
    for (uint32_t part = 0; part < sample->parts; part++)
        snn_predictor_free(sample->predictors[part]);
    free(sample->inputs);
    free(sample->truths);
    free(sample->outputs);
}

snn_status snni_sample_predict(const struct sample *sample)
{
    for (size_t part = 0, first = 0; part < sample->parts; first = sample->ends[part++])
        TRY(snn_predict_f64(sample->predictors[part], sample->inputs + first * sample->columns,
                            sample->ends[part] - first, sample->outputs + first * sample->width));
    return SNN_OK;
}
