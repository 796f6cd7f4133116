/* Where a pipeline's rows are during a fit: all in memory if they fit, and else in their file, from which
 * they stream. docs/large-data.md has the rules. */
#include <stdlib.h>

#include "format/base/memory.h"
#include "format/base/number.h"
#include "format/base/numeric.h"
#include "runtime/input/pipeline.h"

enum {
    MOST_SHARD_BYTES = 128 << 20, /* so that the order is the same under any generous limit */
    VALID_SHARDS_IN_A_SHARD = 4,  /* by size */
    SAMPLE_BATCHES = 16,

    /* Larger blocks read faster, and more of them mix better. Both grow as the root of a shard's size, from
     * 128 blocks of 16 KiB in 2 MiB. */
    BLOCK_BYTES_PER_STRIPE = 128,
    FEWEST_STRIPES = 64,
};

static size_t host_room(const struct pipeline *pipeline, const snn_settings *settings)
{
    return room_beside(&pipeline->split.held, snni_memory_allowed(settings));
}

static size_t output_bytes(const struct pipeline *pipeline)
{
    return snni_loss_type(pipeline->objective.loss)->takes_class
               ? 0
               : pipeline->objective.outputs * sizeof(float);
}

/* ---- Holding all the rows ---- */

size_t snni_held_bytes(const struct pipeline *pipeline)
{
    size_t bytes = pipeline->valid.count * output_bytes(pipeline);
    for (const struct feed *feed = pipeline->feeds; feed < pipeline->feeds + SOURCES && feed->data; feed++)
        bytes = capped_sum(bytes, capped_product((size_t)feed->data->rows, snni_feed_row_bytes(feed)));
    const size_t listed =
        pipeline->split.held.count ? pipeline->split.train.count + pipeline->split.held.count : 0;
    return bytes + listed * sizeof *pipeline->subsets;
}

/* Every row names the version of the lookups that it is trained with, as some member does train on it. */
static snn_status use_pool(struct pipeline *pipeline)
{
    struct encoder encoder = pipeline->feeds->encoder;
    struct pooled_rows *pooled = &pipeline->pool->layouts[encoder.pitch > encoder.links.inputs];
    pipeline->pooled = pooled;
    if (pooled->users++)
        return SNN_OK;
    const snn_dataset *data = pipeline->feeds->data;
    const size_t row_bytes = encoder.pitch * value_size(encoder.type);
    pooled->inputs = snni_resize(NULL, data->rows, row_bytes);
    if (!pooled->inputs)
        return SNN_ERROR_MEMORY;
    encoder.folded = all_rows(data);
    struct scan scan;
    snni_scan_open(&scan, data, all_rows(data), SCAN_ALL);
    for (char *row = pooled->inputs; scan_next(&scan); row += row_bytes)
        snni_encode_inputs(&encoder, &scan, row);
    return snni_scan_close(&scan);
}

/* Takes in the first rows of the data, or of the validation. Those of a mapped file are copied, since another
 * process may change it. */
static snn_status hold(struct pipeline *pipeline, enum source source, uint32_t rows,
                       struct examples *examples)
{
    const bool trains = source == SOURCE_TRAIN, pooled = trains && pipeline->pooled;
    const struct feed *feed = trains ? pipeline->feeds : valid_feed(pipeline);
    const bool mapped = feed->data->mapping.bytes && !feed->data->mapping.on_heap;
    const bool in_place = pooled || (feed->encoder.form == ROWS_VERBATIM && !mapped && !pipeline->streams);
    void *block = snni_resize(NULL, snni_shard_bytes(feed, rows, in_place), 1);
    if (!block)
        return SNN_ERROR_MEMORY;
    pipeline->held[source] = snni_shard_in(feed, rows, in_place, block);
    *examples = snni_shard_examples(feed, &pipeline->held[source], rows);
    if (pooled)
        examples->inputs = pipeline->pooled->inputs;
    struct scan scan;
    snni_scan_open(&scan, feed->data, trains ? all_rows(feed->data) : valid_rows(pipeline),
                   in_place ? snni_answer_blocks(&feed->encoder) : SCAN_ALL);
    snni_shard_fill(feed, &scan, 0, rows, &pipeline->held[source], 0);
    return snni_scan_close(&scan);
}

static snn_status hold_all(struct pipeline *pipeline)
{
    const struct split *split = &pipeline->split;
    const uint32_t rows = split->train.count + split->held.count;
    const struct encoder *encoder = &pipeline->feeds->encoder;
    if (pipeline->pool && encoder->form == ROWS_RAW)
        TRY(use_pool(pipeline));
    TRY(hold(pipeline, SOURCE_TRAIN, rows, &pipeline->train));
    if (pipeline->feeds[SOURCE_INFER].data)
        return hold(pipeline, SOURCE_INFER, pipeline->valid.count, &pipeline->valid);
    if (!split->held.count)
        return SNN_OK;

    pipeline->subsets = snni_resize(NULL, rows, sizeof *pipeline->subsets);
    if (!pipeline->subsets)
        return SNN_ERROR_MEMORY;
    snni_row_set_list(&split->train, 0, split->train.count, pipeline->subsets);
    snni_row_set_list(&split->held, 0, split->held.count, pipeline->subsets + split->train.count);
    pipeline->train.subset = pipeline->subsets;
    pipeline->train.count = split->train.count;

    /* Held-out rows take the lookups' last version, so those of the pool do not serve. */
    if (pipeline->pooled && encoder->pitch > encoder->links.inputs)
        return hold(pipeline, SOURCE_INFER, split->held.count, &pipeline->valid);
    pipeline->valid = pipeline->train;
    pipeline->valid.subset = pipeline->subsets + split->train.count;
    pipeline->valid.count = split->held.count;
    return SNN_OK;
}

snn_status snni_pipeline_hold(struct pipeline *pipeline, struct row_pool *pool, uint32_t batch,
                              bool has_streamed, const snn_settings *settings)
{
    pipeline->pool = pool;
    const size_t room = host_room(pipeline, settings);
    pipeline->streams = has_streamed || snni_held_bytes(pipeline) > room;
    if (!pipeline->streams)
        return hold_all(pipeline);
    if (!settings->run.autotune)
        return SNN_OK;
    const uint32_t count = pipeline->train.count;
    const size_t sample =
        smaller((size_t)SAMPLE_BATCHES * batch, room / snni_feed_row_bytes(pipeline->feeds));
    const snn_status status =
        hold(pipeline, SOURCE_TRAIN, (uint32_t)smaller(sample, count), &pipeline->train);
    pipeline->train.count = count;
    return status;
}

void snni_pipeline_release(struct pipeline *pipeline)
{
    for (int source = 0; source < SOURCES && !pipeline->borrowed; source++) {
        free(pipeline->held[source].targets);
        pipeline->held[source] = (struct shard){0};
    }
    if (!pipeline->borrowed)
        free(pipeline->subsets);
    if (pipeline->pooled && --pipeline->pooled->users == 0)
        free(pipeline->pooled->inputs);
    pipeline->pooled = NULL;
    pipeline->subsets = NULL;
    pipeline->train = (struct examples){.count = pipeline->train.count};
    pipeline->valid = (struct examples){.count = pipeline->valid.count};
}

/* ---- Streaming ---- */

static size_t shard_bytes(const struct pipeline *pipeline, size_t shard_rows)
{
    return smaller(shard_rows, pipeline->train.count) * snni_feed_row_bytes(pipeline->feeds);
}

static size_t valid_row_bytes(const struct pipeline *pipeline)
{
    return snni_feed_row_bytes(valid_feed(pipeline)) + output_bytes(pipeline);
}

/* The shards of validation decide how its loss is summed, so they follow from those of training. */
static struct shard_order valid_order(const struct pipeline *pipeline, size_t shard_rows)
{
    return snni_sequential_order(pipeline->valid.count, valid_row_bytes(pipeline),
                                 shard_rows * snni_feed_row_bytes(pipeline->feeds) / VALID_SHARDS_IN_A_SHARD);
}

static size_t streamed_bytes(const struct pipeline *pipeline, size_t shard_rows)
{
    const size_t valid_rows = pipeline->valid.count ? valid_order(pipeline, shard_rows).shard_rows : 0;
    return 2 * (shard_bytes(pipeline, shard_rows) + valid_rows * valid_row_bytes(pipeline));
}

size_t snni_least_streamed_bytes(const struct pipeline *pipeline, uint32_t batch)
{
    return streamed_bytes(pipeline, batch);
}

static struct sharding sharding_within(const struct pipeline *pipeline, uint32_t batch, size_t room)
{
    const size_t parts = VALID_SHARDS_IN_A_SHARD + (pipeline->valid.count > 0);
    const size_t bytes = smaller(room / 2 / parts * VALID_SHARDS_IN_A_SHARD, MOST_SHARD_BYTES);
    const size_t rows = larger(bytes / snni_feed_row_bytes(pipeline->feeds) / batch, 1) * batch;
    const size_t stripes = (size_t)sqrt((double)shard_bytes(pipeline, rows) / BLOCK_BYTES_PER_STRIPE);
    return (struct sharding){(uint32_t)rows, (uint32_t)smaller(larger(stripes, FEWEST_STRIPES), rows)};
}

/* Each member gets an equal share of the memory, but messages speak of the whole. */
static size_t for_all_members(const struct pipeline *pipeline, size_t bytes)
{
    return pipeline->pool ? pipeline->pool->members * bytes : bytes;
}

static snn_status too_little(size_t needed, const char *where)
{
    return snni_fail(
        SNN_ERROR_MEMORY,
        "the data does not fit in %s, and streaming it takes at least %zuK; allow more, or lower "
        "--batch",
        where, divide_up(needed, 1024));
}

snn_status snni_pipeline_choose_sharding(struct pipeline *pipeline, struct backend *backend, uint32_t batch,
                                         const snn_settings *settings, struct sharding *sharding)
{
    const struct sharding recorded = *sharding;
    *sharding = (struct sharding){0};
    size_t device_room = SIZE_MAX;
    if (backend->calls->room)
        TRY(backend->calls->room(backend, &device_room));
    if (!pipeline->streams && !recorded.shard_rows && snni_held_bytes(pipeline) <= device_room)
        return SNN_OK;

    snni_pipeline_release(pipeline);
    const size_t room = smaller(host_room(pipeline, settings), device_room);
    const bool as_before = recorded.shard_rows && recorded.shard_rows % batch == 0 &&
                           streamed_bytes(pipeline, recorded.shard_rows) <= room;
    *sharding = as_before ? recorded : sharding_within(pipeline, batch, room);
    const size_t needed = streamed_bytes(pipeline, sharding->shard_rows);
    if (needed <= room)
        return SNN_OK;
    if (room == device_room)
        return too_little(needed, "the GPU's free memory");
    return too_little(for_all_members(pipeline, needed + mark_bytes(&pipeline->split.held)),
                      settings->run.memory ? "--memory" : "the free memory");
}

/* Validation rows that fit beside the shards of training are read only once. */
static snn_status stream(struct pipeline *pipeline, const struct engine *engine, struct sharding sharding,
                         const snn_settings *settings)
{
    snni_pipeline_release(pipeline);
    pipeline->streams = true;
    const size_t room = host_room(pipeline, settings), bytes = shard_bytes(pipeline, sharding.shard_rows);
    const struct shard_order order = {pipeline->train.count, sharding.shard_rows, sharding.stripes};
    const struct loader_config training = {pipeline->feeds, pipeline->split.train, order, SOURCE_TRAIN, 2};
    const size_t whole = for_all_members(pipeline, snni_held_bytes(pipeline));
    snni_notice(settings, "streaming the data in %u shards of %s MB, as all of it would take %s MB of memory",
                snni_shard_count(&order), snni_number_text(round((double)bytes / 1e3) / 1e3, 6).text,
                snni_number_text(round((double)whole / 1e3) / 1e3, 9).text);
    TRY(snni_loader_open(&training, engine, settings, &pipeline->loaders[SOURCE_TRAIN]));
    if (!pipeline->valid.count)
        return SNN_OK;

    struct loader_config scoring = {valid_feed(pipeline), valid_rows(pipeline),
                                    valid_order(pipeline, sharding.shard_rows), SOURCE_INFER, 2};
    const uint32_t shards = snni_shard_count(&scoring.order);
    if (2 * bytes + (size_t)shards * scoring.order.shard_rows * valid_row_bytes(pipeline) <= room)
        scoring.buffers = shards;
    return snni_loader_open(&scoring, engine, settings, &pipeline->loaders[SOURCE_INFER]);
}

snn_status snni_pipeline_bind(struct pipeline *pipeline, const struct engine *engine,
                              struct sharding sharding, const snn_settings *settings)
{
    struct backend *backend = engine->backend;
    if (sharding.shard_rows)
        TRY(stream(pipeline, engine, sharding, settings));
    else
        TRY(backend->calls->bind(backend, SOURCE_TRAIN, &pipeline->train));
    if (!pipeline->streams && pipeline->valid.count)
        TRY(backend->calls->bind(backend, SOURCE_INFER, &pipeline->valid));
    if (!output_bytes(pipeline))
        return SNN_OK;
    const size_t rows =
        pipeline->streams ? valid_order(pipeline, sharding.shard_rows).shard_rows : pipeline->valid.count;
    pipeline->outputs = snni_allocate(rows, output_bytes(pipeline));
    pipeline->squared_errors = snni_allocate(pipeline->objective.outputs, sizeof *pipeline->squared_errors);
    return pipeline->outputs && pipeline->squared_errors ? SNN_OK : SNN_ERROR_MEMORY;
}

snn_status snni_pipeline_train(const struct pipeline *pipeline, struct backend *backend, struct step *steps,
                               size_t count, float *losses)
{
    if (pipeline->streams)
        return snni_loader_train(pipeline->loaders[SOURCE_TRAIN], steps, count, losses);
    return backend->calls->train(backend, steps, count, losses);
}
