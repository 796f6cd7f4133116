/* Takes a back end through rows that do not fit in memory. While the device works on one shard, the next is
 * read: by helpers if threads are to spare, and else by the caller, with the disk told what is coming.
 * Nothing runs between calls. */
#ifndef SNN_RUNTIME_INPUT_LOADER_H
#define SNN_RUNTIME_INPUT_LOADER_H

#include "runtime/device/engine.h"
#include "runtime/input/feed.h"
#include "runtime/input/shard_order.h"

struct loader;

/* What a loader is opened for. */
struct loader_config {
    const struct feed *feed;
    struct row_set rows;
    struct shard_order order;
    enum source source;
    uint32_t buffers; /* shards in memory: 2, or one for each if none is to be read twice */
};

/* The feed and the engine must outlive the loader, which is to be freed even after a failure. */
snn_status snni_loader_open(const struct loader_config *config, const struct engine *engine,
                            const snn_settings *settings, struct loader **loader);
void snni_loader_free(struct loader *loader);

/* Like the back end's train(), for the steps of whole epochs. It rewrites their positions and order keys. */
snn_status snni_loader_train(struct loader *loader, struct step *steps, size_t count, float *losses);

/* What a network made of some rows. */
struct answered {
    const struct examples *examples;
    const float *classes; /* [row of the examples], for a classifier */
    const float *outputs; /* [examples->count][the graph's width] */
};

typedef void answered_fn(void *user, const struct answered *answered);

/* Like the back end's infer(), but shows the outputs to `visit`, a shard at a time. `outputs` has room for
 * those of one shard, or is NULL, and then there are no visits. */
snn_status snni_loader_infer(struct loader *loader, float *outputs, answered_fn *visit, void *user,
                             struct score *score);

/* An order that leaves the rows as they are, in shards of at most `bytes`, but of a row at least. */
struct shard_order snni_sequential_order(uint32_t rows, size_t row_bytes, size_t bytes);

#endif
