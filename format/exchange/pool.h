/* Memory that is released all at once, and rationed: a small file cannot ask for a lot of it. */
#ifndef SNN_FORMAT_EXCHANGE_POOL_H
#define SNN_FORMAT_EXCHANGE_POOL_H

#include "format/base/error.h"

/* Starts as {0}. */
struct pool {
    struct pool_block *latest;
    uint64_t taken, earned; /* bytes */
    bool overdrawn;
};

/* Raises the ration for `size` bytes of real data. */
void snni_pool_earn(struct pool *pool, uint64_t size);

/* Zeroed. NULL has set the last error, and pool_failure() gives the status. */
void *snni_pool_take(struct pool *pool, size_t count, size_t size);
char *snni_pool_format(struct pool *pool, const char *format, ...) PRINTF_LIKE(2);

static inline snn_status pool_failure(const struct pool *pool)
{
    return pool->overdrawn ? SNN_ERROR_LIMIT : SNN_ERROR_MEMORY;
}

/* Points `pointer` at `count` new items, or returns from the calling function. */
#define TAKE(pool, pointer, count)                                               \
    do {                                                                         \
        (pointer) = snni_pool_take(pool, count, sizeof(__typeof__(*(pointer)))); \
        if (!(pointer))                                                          \
            return pool_failure(pool);                                           \
    } while (0)

void snni_pool_free(struct pool *pool);

#endif
