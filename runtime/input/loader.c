#include "runtime/input/loader.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "format/base/memory.h"
#include "format/base/numeric.h"
#include "kernels/cpu/mode.h"
#include "runtime/cpu/host.h"
#include "runtime/cpu/pool.h"

enum {
    MOST_HELPERS = 4,
    BLOCKS_AHEAD = 16,       /* that the disk is told of: enough to keep an SSD busy */
    BLOCK_BYTES = 128 << 10, /* of rows that come in turn */
};

/* The memory of one shard. */
struct shard_buffer {
    struct shard shard;
    struct shard_id name;
    uint32_t stripes_read;
    bool taken;
};

struct reader {
    _Alignas(CACHE_LINE) struct scan scan;
    char failure[512]; /* a helper's last error is its own */
};

struct loader {
    struct loader_config config;
    struct backend *backend;
    void *memory; /* of all buffers; pinned for a GPU */
    struct shard_buffer *buffers;
    const struct shard_buffer *bound;
    struct examples examples; /* of that buffer */
    struct pool *pool;        /* NULL without helpers */
    struct reader readers[1 + MOST_HELPERS];
};

/* ---- Reading while the device works ---- */

/* One call to the device, and the blocks that are read meanwhile. */
struct overlap {
    struct loader *loader;
    const struct shard_buffer *working; /* NULL leaves the device alone */
    const struct step *steps;           /* NULL to infer */
    size_t count;
    float *results; /* losses or outputs */
    struct score score;
    snn_status status;

    struct shard_buffer *reading;
    uint32_t end_stripe;
    atomic_uint next_stripe;
};

static void expect_block(const struct overlap *overlap, const struct scan *scan, uint32_t stripe)
{
    const struct stripe_block block =
        snni_stripe_block(&overlap->loader->config.order, overlap->reading->name, stripe);
    for (size_t run = 0; run < COUNT_OF(block.runs); run++)
        snni_scan_expect(scan, block.runs[run].first, block.runs[run].count);
}

static void read_block(const struct overlap *overlap, struct scan *scan, uint32_t stripe)
{
    const struct loader_config *config = &overlap->loader->config;
    const size_t expected = smaller(stripe + BLOCKS_AHEAD + 1, config->order.stripes);
    for (uint32_t ahead = stripe ? stripe + BLOCKS_AHEAD : 1; ahead < expected; ahead++)
        expect_block(overlap, scan, ahead);

    const struct stripe_block block = snni_stripe_block(&config->order, overlap->reading->name, stripe);
    for (size_t run = 0, at = block.at; run < COUNT_OF(block.runs); at += block.runs[run++].count)
        snni_shard_fill(config->feed, scan, block.runs[run].first, block.runs[run].count,
                        &overlap->reading->shard, at);
}

static snn_status work(struct overlap *overlap)
{
    struct loader *loader = overlap->loader;
    const struct loader_config *config = &loader->config;
    struct backend *backend = loader->backend;
    if (loader->bound != overlap->working) {
        const uint32_t rows = snni_rows_in_shard(&config->order, overlap->working->name.index);
        loader->examples = snni_shard_examples(config->feed, &overlap->working->shard, rows);
        TRY(backend->calls->bind(backend, config->source, &loader->examples));
        loader->bound = overlap->working;
    }
    return overlap->steps ? backend->calls->train(backend, overlap->steps, overlap->count, overlap->results)
                          : backend->calls->infer(backend, overlap->results, &overlap->score);
}

/* The caller joins the readers when the device is done, in their floating-point mode. */
static void take_part(void *context, size_t part)
{
    struct overlap *overlap = context;
    struct reader *reader = &overlap->loader->readers[part];
    if (part == 0 && overlap->working)
        overlap->status = work(overlap);
    if (part == 0 && overlap->status != SNN_OK)
        return;
    const float_mode mode = enter_kernel_mode();
    for (uint32_t stripe; (stripe = atomic_fetch_add(&overlap->next_stripe, 1)) < overlap->end_stripe;)
        read_block(overlap, &reader->scan, stripe);
    restore_mode(mode);
    if (reader->scan.status != SNN_OK)
        snprintf(reader->failure, sizeof reader->failure, "%s", snn_last_error());
    if (overlap->loader->pool)
        snni_pool_rest(overlap->loader->pool);
}

static snn_status run_overlap(struct overlap *overlap)
{
    struct loader *loader = overlap->loader;
    if (!overlap->reading || overlap->reading->stripes_read >= overlap->end_stripe)
        return overlap->working ? work(overlap) : SNN_OK;
    atomic_init(&overlap->next_stripe, overlap->reading->stripes_read);
    if (loader->pool) {
        snni_pool_run(loader->pool, take_part, overlap);
        snni_pool_rest(loader->pool);
    } else {
        take_part(overlap, 0);
    }
    TRY(overlap->status);
    for (const struct reader *reader = loader->readers; reader <= loader->readers + MOST_HELPERS; reader++)
        if (reader->scan.status != SNN_OK)
            return snni_fail(reader->scan.status, "%s", reader->failure);
    overlap->reading->stripes_read = overlap->end_stripe;
    return SNN_OK;
}

/* ---- Shards in turn ---- */

static bool is_same_shard(struct shard_id a, struct shard_id b)
{
    return a.key == b.key && a.index == b.index;
}

/* The buffer that has the shard, or some of it; else one that is free, or else any but `kept`. */
static struct shard_buffer *buffer_for(struct loader *loader, struct shard_id name,
                                       const struct shard_buffer *kept)
{
    struct shard_buffer *chosen = loader->buffers;
    for (struct shard_buffer *buffer = loader->buffers; buffer < loader->buffers + loader->config.buffers;
         buffer++) {
        if (buffer->taken && is_same_shard(buffer->name, name))
            return buffer;
        if (chosen == kept || (chosen->taken && !buffer->taken))
            chosen = buffer;
    }
    if (chosen == loader->bound)
        loader->bound = NULL;
    *chosen = (struct shard_buffer){chosen->shard, name, .taken = true};
    return chosen;
}

/* Finishes reading the shard, has the device work on it, and meanwhile reads some stripes of the next. */
static snn_status run_shard(struct overlap *overlap, struct shard_id name, struct shard_id next)
{
    struct loader *loader = overlap->loader;
    const struct shard_order *order = &loader->config.order;
    struct overlap wait = {loader, .reading = buffer_for(loader, name, NULL), .end_stripe = order->stripes};
    TRY(run_overlap(&wait));
    overlap->working = wait.reading;
    if (next.index < snni_shard_count(order))
        overlap->reading = buffer_for(loader, next, overlap->working);
    return run_overlap(overlap);
}

snn_status snni_loader_train(struct loader *loader, struct step *steps, size_t count, float *losses)
{
    const struct shard_order *order = &loader->config.order;
    for (size_t first = 0, end = 0; first < count; first = end) {
        const struct shard_id name = snni_shard_of(order, &steps[first]);
        for (; end < count && is_same_shard(snni_shard_of(order, &steps[end]), name); end++)
            steps[end] = snni_step_in_shard(order, steps[end]);
        const struct shard_id next =
            end < count ? snni_shard_of(order, &steps[end]) : (struct shard_id){name.key, name.index + 1};

        /* As much of the next shard is read as is done of this one, so no call takes long. */
        const size_t done = steps[end - 1].first + steps[end - 1].rows;
        struct overlap overlap = {loader, .steps = steps + first, .count = end - first};
        overlap.results = losses + first;
        overlap.end_stripe =
            (uint32_t)divide_up(order->stripes * done, snni_rows_in_shard(order, name.index));
        TRY(run_shard(&overlap, name, next));
    }
    return SNN_OK;
}

snn_status snni_loader_infer(struct loader *loader, float *outputs, answered_fn *visit, void *user,
                             struct score *score)
{
    const struct shard_order *order = &loader->config.order;
    *score = (struct score){0};
    for (uint32_t index = 0; index < snni_shard_count(order); index++) {
        struct overlap overlap = {loader, .end_stripe = order->stripes};
        overlap.results = outputs;
        TRY(run_shard(&overlap, (struct shard_id){0, index}, (struct shard_id){0, index + 1}));
        score->loss += overlap.score.loss;
        score->hits += overlap.score.hits;
        if (outputs)
            visit(user, &(struct answered){&loader->examples, overlap.working->shard.classes, outputs});
    }
    return SNN_OK;
}

struct shard_order snni_sequential_order(uint32_t rows, size_t row_bytes, size_t bytes)
{
    const size_t shard_rows = larger(smaller(bytes / row_bytes, rows), 1);
    const size_t stripes = smaller(divide_up(shard_rows * row_bytes, BLOCK_BYTES), shard_rows);
    return (struct shard_order){rows, (uint32_t)shard_rows, (uint32_t)stripes};
}

/* ---- Opening ---- */

/* A helper that took a core from the threads that compute would hold them all up. */
static size_t spare_threads(const struct plan *plan, const snn_settings *settings)
{
    const size_t allowed =
        smaller(settings->run.threads ? settings->run.threads : SIZE_MAX, snni_host_share(1));
    const size_t busy = plan->device.id.kind == DEVICE_CPU ? plan->cpu.threads : 1;
    return allowed - smaller(allowed, busy);
}

static snn_status make_buffers(struct loader *loader)
{
    const struct loader_config *config = &loader->config;
    struct backend *backend = loader->backend;
    const size_t rows = snni_rows_in_shard(&config->order, 0),
                 bytes = snni_shard_bytes(config->feed, rows, false);
    if (backend->calls->pin)
        TRY(backend->calls->pin(backend, config->buffers * bytes, &loader->memory));
    else
        loader->memory = snni_resize(NULL, config->buffers, bytes);
    loader->buffers = snni_allocate(config->buffers, sizeof *loader->buffers);
    if (!loader->memory || !loader->buffers)
        return SNN_ERROR_MEMORY;
    for (size_t i = 0; i < config->buffers; i++)
        loader->buffers[i].shard =
            snni_shard_in(config->feed, rows, false, (char *)loader->memory + i * bytes);
    return SNN_OK;
}

snn_status snni_loader_open(const struct loader_config *config, const struct engine *engine,
                            const snn_settings *settings, struct loader **loader)
{
    struct loader *made = *loader = snni_allocate_aligned(1, sizeof *made);
    if (!made)
        return SNN_ERROR_MEMORY;
    made->config = *config;
    made->config.buffers = (uint32_t)smaller(config->buffers, snni_shard_count(&config->order));
    made->backend = engine->backend;
    TRY(make_buffers(made));

    const size_t helpers =
        smaller(smaller(spare_threads(engine->plan, settings), config->order.stripes - 1), MOST_HELPERS);
    for (size_t i = 0; i <= helpers; i++) {
        snni_scan_open(&made->readers[i].scan, config->feed->data, config->rows, SCAN_ALL);
        TRY(made->readers[i].scan.status);
    }
    return helpers ? snni_pool_create(1 + helpers, &made->pool) : SNN_OK;
}

void snni_loader_free(struct loader *loader)
{
    if (!loader)
        return;
    snni_pool_free(loader->pool);
    for (size_t i = 0; i <= MOST_HELPERS; i++)
        snni_scan_close(&loader->readers[i].scan);
    if (loader->memory && loader->backend->calls->unpin)
        loader->backend->calls->unpin(loader->backend, loader->memory);
    else
        free(loader->memory);
    free(loader->buffers);
    free(loader);
}
