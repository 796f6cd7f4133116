#include "runtime/exchange/common/region.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "format/base/memory.h"

/* A half-precision weight is widened, transposed, copied into a layer and folded: 12 times its size. */
enum { FREE_RATION = 128 << 20, RATION_PER_BYTE = 32 };

struct region_block {
    struct region_block *earlier;
    max_align_t bytes[];
};

void snni_region_earn(struct region *region, uint64_t size)
{
    region->earned += size * RATION_PER_BYTE;
}

snn_status snni_region_spend(struct region *region, double bytes)
{
    if (bytes > (double)(FREE_RATION + region->earned - region->taken) || bytes > (double)PTRDIFF_MAX) {
        region->overdrawn = true;
        return snni_fail(SNN_ERROR_LIMIT,
                         "it asks for far more memory or work than a file of its size can need: the limit is "
                         "%d bytes, and %d for each of its own",
                         FREE_RATION, RATION_PER_BYTE);
    }
    region->taken += (uint64_t)bytes;
    return SNN_OK;
}

void *snni_region_take(struct region *region, size_t count, size_t size)
{
    const double bytes = (double)count * (double)size + sizeof(struct region_block);
    struct region_block *block =
        snni_region_spend(region, bytes) == SNN_OK ? snni_allocate(1, (size_t)bytes) : NULL;
    if (!block)
        return NULL;
    block->earlier = region->latest;
    region->latest = block;
    return block->bytes;
}

char *snni_region_format(struct region *region, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = snni_region_take(region, size, 1);
    if (text) {
        va_start(arguments, format);
        vsnprintf(text, size, format, arguments);
        va_end(arguments);
    }
    return text;
}

void snni_region_free(struct region *region)
{
    while (region->latest) {
        struct region_block *block = region->latest;
        region->latest = block->earlier;
        free(block);
    }
    *region = (struct region){0};
}
