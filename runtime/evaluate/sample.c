#include "runtime/evaluate/sample.h"

#include <stdlib.h>

#include "format/base/memory.h"
#include "format/base/numeric.h"
#include "format/dataset/link.h"
#include "format/dataset/match.h"
#include "format/dataset/scan.h"

/* A sample holds about this many values, whatever the `memory` setting: that must not change any result. */
enum { MOST_VALUES = 1 << 19, FEWEST_ROWS = 200 };

static snn_status read_rows(struct sample *sample, const struct links *links, struct row_set set,
                            size_t count)
{
    const bool classes = links->data->task == SNN_TASK_CLASSIFY;
    size_t *list = snni_row_set_sample(set, count);
    if (!list)
        return SNN_ERROR_MEMORY;
    struct scan scan;
    snni_scan_open(&scan, links->data, (struct row_set){.count = (uint32_t)count, .list = list}, SCAN_ALL);
    for (size_t i = 0; scan_next(&scan); i++) {
        sample->numbers[sample->rows] = (uint32_t)list[i];
        double *truths = sample->truths + sample->rows * sample->targets;
        snni_links_read(links, &scan.record, 0, links->inputs,
                        sample->inputs + sample->rows * sample->columns);
        snni_links_read(links, &scan.record, links->inputs, links->targets, truths);
        sample->rows += !(classes && *truths < 0) && row_weight(links->data, &scan.record) > 0;
    }
    free(list);
    return snni_scan_close(&scan);
}

static snn_status take_rows(struct sample *sample, const snn_model *model, const struct links *links,
                            size_t most)
{
    struct held_out *answerer = &sample->answerer;
    TRY(snni_held_out_open(answerer, model, links->data));
    sample->held_out = answerer->rows.count > 0;
    if (sample->held_out)
        return read_rows(sample, links, answerer->rows, smaller(most, answerer->rows.count));
    if (sample->only_held_out)
        return SNN_OK;
    TRY(snn_predictor_create(model, NULL, &answerer->predictor));
    return read_rows(sample, links, all_rows(links->data), most);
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
    sample->numbers = snni_allocate(most, sizeof *sample->numbers);
    if (!sample->numbers || !sample->inputs || !sample->truths || !sample->outputs)
        return SNN_ERROR_MEMORY;
    return take_rows(sample, model, links, most);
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
    snni_held_out_free(&sample->answerer);
    free(sample->numbers);
    free(sample->inputs);
    free(sample->truths);
    free(sample->outputs);
}

snn_status snni_sample_predict(const struct sample *sample)
{
    return snni_held_out_predict(&sample->answerer, sample->numbers, sample->inputs, sample->rows,
                                 sample->outputs);
}
