/* Hands out pieces of one block of memory. Without a block it only counts, so the code that builds a thing
 * also gives its size. */
#ifndef SNN_RUNTIME_PREDICT_WORKSPACE_H
#define SNN_RUNTIME_PREDICT_WORKSPACE_H

#include "format/base/memory.h"
#include "format/base/numeric.h"

struct workspace {
    char *start; /* on a cache line, or NULL */
    size_t used;
};

static inline void *take(struct workspace *workspace, size_t count, size_t size)
{
    const size_t offset = workspace->used;
    workspace->used = capped_sum(offset, round_up(capped_product(count, size), CACHE_LINE));
    return workspace->start ? workspace->start + offset : NULL;
}

#endif
