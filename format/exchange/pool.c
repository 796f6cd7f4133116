#include "format/exchange/pool.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "format/base/memory.h"

/* A half-precision weight is widened, transposed, copied into a layer and folded: 12 times its size. */
enum { FREE_RATION = 256 << 20, RATION_PER_BYTE = 32 };

struct pool_block {
    struct pool_block *earlier;
    max_align_t bytes[];
};

void snni_pool_earn(struct pool *pool, uint64_t size)
{
    pool->earned += size * RATION_PER_BYTE;
}

void *snni_pool_take(struct pool *pool, size_t count, size_t size)
{
    const double bytes = (double)count * (double)size + sizeof(struct pool_block);
    if (bytes > (double)(FREE_RATION + pool->earned - pool->taken) || bytes > (double)PTRDIFF_MAX) {
        pool->overdrawn = true;
        snni_set_error("it asks for far more memory than a file of its size can need");
        return NULL;
    }
    struct pool_block *block = snni_allocate(1, (size_t)bytes);
    if (!block)
        return NULL;
    block->earlier = pool->latest;
    pool->latest = block;
    pool->taken += (uint64_t)bytes;
    return block->bytes;
}

char *snni_pool_format(struct pool *pool, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = snni_pool_take(pool, size, 1);
    if (text) {
        va_start(arguments, format);
        vsnprintf(text, size, format, arguments);
        va_end(arguments);
    }
    return text;
}

void snni_pool_free(struct pool *pool)
{
    while (pool->latest) {
        struct pool_block *block = pool->latest;
        pool->latest = block->earlier;
        free(block);
    }
    *pool = (struct pool){0};
}
