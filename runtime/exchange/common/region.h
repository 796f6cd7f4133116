/* Memory that is released all at once, and rationed: a small file cannot ask for a lot of it. */
#ifndef SNN_RUNTIME_EXCHANGE_COMMON_REGION_H
#define SNN_RUNTIME_EXCHANGE_COMMON_REGION_H

#include "format/base/error.h"

enum { BLOCK_OVERHEAD = 16 }; /* bytes that malloc() takes beside a block, which count against a ration */

/* Starts as {0}. */
struct region {
    struct region_block *latest;
    uint64_t taken, earned; /* bytes */
    bool overdrawn;
};

/* Raises the ration for `size` bytes of real data. */
void snni_region_earn(struct region *region, uint64_t size);

/* Draws on the ration without taking memory, so that it bounds work too. */
snn_status snni_region_spend(struct region *region, double bytes);

/* Zeroed. NULL has set the last error, and region_failure() gives the status. */
void *snni_region_take(struct region *region, size_t count, size_t size);
char *snni_region_format(struct region *region, const char *format, ...) PRINTF_LIKE(2);

/* A macro, so that analysers see that it is never SNN_OK. */
#define region_failure(region) ((region)->overdrawn ? SNN_ERROR_LIMIT : SNN_ERROR_MEMORY)

/* Points `pointer` at `count` new items, or returns from the calling function. */
#define TAKE(region, pointer, count)                                                 \
    do {                                                                             \
        (pointer) = snni_region_take(region, count, sizeof(__typeof__(*(pointer)))); \
        if (!(pointer))                                                              \
            return region_failure(region);                                           \
    } while (0)

void snni_region_free(struct region *region);

#endif
