#include "runtime/evaluate/averaged.h"

#include <float.h>
#include <stdlib.h>

#include "format/base/memory.h"
#include "format/base/numeric.h"
#include "kernels/loss.h"

enum { BLOCK_BYTES = 128 << 10 };

/* What a loss that applies the last node's link itself takes in place of that node's output. */
static float unlinked(enum link_function link, float output)
{
    const float logarithm = logf(fmaxf(output, FLT_MIN));
    return link == LINK_SIGMOID ? logarithm - logf(fmaxf(1 - output, FLT_EPSILON / 2)) : logarithm;
}

static double log_sum_exp(const float *logits, uint32_t count)
{
    double most = -INFINITY, sum = 0;
    for (uint32_t i = 0; i < count; i++)
        most = fmax(most, logits[i]);
    for (uint32_t i = 0; i < count; i++)
        sum += exp(logits[i] - most);
    return most + log(sum);
}

static double row_loss(const struct objective *objective, enum link_function link, const float *outputs,
                       const float *targets)
{
    const struct loss_type *type = snni_loss_type(objective->loss);
    const bool linked = link != LINK_NONE && link == type->link;
    const double shift = type->link == LINK_SOFTMAX && !linked ? log_sum_exp(outputs, objective->outputs) : 0;
    double sum = 0;
    for (uint32_t i = 0; i < objective->outputs; i++) {
        const float logit = linked ? unlinked(link, outputs[i]) : (float)(outputs[i] - shift);
        if (type->takes_class)
            sum -= (float)i == *targets ? logit : 0;
        else
            sum += output_loss(objective->loss, logit, targets[i]).value /
                   loss_divisor(objective->loss, objective->outputs);
    }
    return sum;
}

/* Some rows, on their way from the dataset to the scorer. */
struct block_of_rows {
    size_t capacity;
    uint32_t *numbers;
    double *inputs, *answers;
    float *outputs;
    struct shard shard; /* for the targets */
};

static snn_status answer_block(const struct held_out *answerer, const struct feed *feed, struct scan *scan,
                               size_t first, size_t count, const struct block_of_rows *block)
{
    const struct links *links = &feed->encoder.links;
    snni_shard_fill(feed, scan, first, count, &block->shard, 0);
    snni_scan_seek(scan, first, count, NULL);
    for (size_t i = 0; scan_next(scan); i++)
        snni_links_read(links, &scan->record, 0, links->inputs, block->inputs + i * links->inputs);
    TRY(scan->status);
    snni_row_set_list(&answerer->rows, first, count, block->numbers);
    const snn_status status =
        snni_held_out_predict(answerer, block->numbers, block->inputs, count, block->answers);
    if (status != SNN_OK && status != SNN_ERROR_DATA) /* the scorer names a row that overflows */
        return status;

    const uint32_t width = feed->objective.outputs;
    for (size_t i = 0; i < count * width; i++) {
        const struct target_scale unit = feed->objective.classes ? (struct target_scale){.scale = 1}
                                                                 : feed->encoder.target_scales[i % width];
        block->outputs[i] = (float)((block->answers[i] - unit.offset) / unit.scale);
    }
    return SNN_OK;
}

static snn_status score_blocks(const struct held_out *answerer, const struct feed *feed,
                               enum link_function link, const struct block_of_rows *block,
                               struct scorer *scorer, double *loss)
{
    const struct objective *objective = &feed->objective;
    const uint32_t targets = target_width(objective->loss, objective->outputs);
    struct scan scan;
    snni_scan_open(&scan, feed->data, answerer->rows, SCAN_ALL);
    for (size_t first = 0; scan.status == SNN_OK && first < answerer->rows.count; first += block->capacity) {
        const size_t count = smaller(answerer->rows.count - first, block->capacity);
        scan.status = answer_block(answerer, feed, &scan, first, count, block);
        if (scan.status != SNN_OK)
            break;
        const struct examples examples = snni_shard_examples(feed, &block->shard, (uint32_t)count);
        snni_scorer_add(scorer, &(struct answered){&examples, block->shard.classes, block->outputs});
        for (size_t i = 0; i < count; i++)
            *loss += row_loss(objective, link, block->outputs + i * objective->outputs,
                              examples.targets + i * targets);
    }
    return snni_scan_close(&scan);
}

snn_status snni_score_averaged(const struct held_out *answerer, const struct feed *feed,
                               const struct node *last, struct scorer *scorer, double *loss)
{
    const size_t columns = feed->encoder.links.inputs, width = feed->objective.outputs;
    const size_t rows =
        divide_up(BLOCK_BYTES, (columns + width) * sizeof(double) + snni_feed_row_bytes(feed));
    void *memory = snni_resize(NULL, snni_shard_bytes(feed, rows, false), 1);
    struct block_of_rows block = {.capacity = rows,
                                  .numbers = snni_allocate(rows, sizeof *block.numbers),
                                  .inputs = snni_allocate(rows, columns * sizeof *block.inputs),
                                  .answers = snni_allocate(rows, width * sizeof *block.answers),
                                  .outputs = snni_allocate(rows, width * sizeof *block.outputs)};
    snn_status status = SNN_ERROR_MEMORY;
    *loss = 0;
    if (memory && block.numbers && block.inputs && block.answers && block.outputs) {
        block.shard = snni_shard_in(feed, rows, false, memory);
        status = score_blocks(answerer, feed, snni_node_link(last), &block, scorer, loss);
    }
    free(memory);
    free(block.numbers);
    free(block.inputs);
    free(block.answers);
    free(block.outputs);
    return status;
}
