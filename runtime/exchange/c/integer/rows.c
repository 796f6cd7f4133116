#include "runtime/exchange/c/integer/rows.h"

#include <stdlib.h>

#include "format/base/memory.h"
#include "format/dataset/scan.h"

static snn_status visit_set(const struct links *links, struct row_set set, row_fn *visit, void *user)
{
    double *row = snni_allocate((size_t)links->inputs + links->targets, sizeof *row);
    if (!row)
        return SNN_ERROR_MEMORY;
    struct scan scan;
    snni_scan_open(&scan, links->data, set, SCAN_ALL);
    snn_status status = SNN_OK;
    while (status == SNN_OK && scan_next(&scan)) {
        snni_links_read(links, &scan.record, 0, links->inputs + links->targets, row);
        status = visit(user, row, row + links->inputs);
    }
    free(row);
    const snn_status scanned = snni_scan_close(&scan);
    return status == SNN_OK ? scanned : status;
}

snn_status snni_visit_rows(const struct links *links, size_t most, row_fn *visit, void *user)
{
    if (links->data->rows <= most)
        return visit_set(links, all_rows(links->data), visit, user);
    size_t *list = snni_row_set_sample(all_rows(links->data), most);
    if (!list)
        return SNN_ERROR_MEMORY;
    const snn_status status = visit_set(links, (struct row_set){(uint32_t)most, .list = list}, visit, user);
    free(list);
    return status;
}
