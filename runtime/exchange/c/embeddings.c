#include "runtime/exchange/c/embeddings.h"

#include <stdlib.h>

#include "format/base/memory.h"

struct keyed {
    uint64_t key;
    uint32_t entry;
};

static int by_key(const void *a, const void *b)
{
    const uint64_t x = ((const struct keyed *)a)->key, y = ((const struct keyed *)b)->key;
    return (x > y) - (x < y);
}

void snni_put_embeddings(const struct input_stage *stage, const struct column_op *op,
                         struct byte_writer *keys, struct byte_writer *embeddings)
{
    const struct lookup *lookup = lookup_of(stage, op);
    struct keyed *order = snni_allocate(lookup->entries, sizeof *order);
    keys->failed |= !order;
    if (!order)
        return;
    for (uint32_t entry = 1; entry < lookup->entries; entry++) {
        const uint32_t *cells = entry_key(lookup, op->width, entry)->cells;
        order[entry] = (struct keyed){(uint64_t)cells[0] * KEY_RADIX + cells[1] + 1, entry};
    }
    qsort(order, lookup->entries, sizeof *order, by_key);
    for (uint32_t i = 0; i < lookup->entries; i++) {
        snni_put_u64(keys, order[i].key);
        snni_put_bytes(embeddings, entry_key(lookup, op->width, order[i].entry) + 1,
                       op->width * sizeof(float));
    }
    free(order);
}
