#include "format/dataset/scan.h"

#include <stdlib.h>

#include "format/base/memory.h"
#include "format/base/numeric.h"

enum {
    CHUNK_BYTES = 64 << 10, /* read at a time; it stays in a core's own cache */
    CHUNK_ROWS = 4096,
    GAP_BYTES = 8 << 10, /* copying so much costs about as much as another call to the system */
};

void snni_scan_open(struct scan *scan, const snn_dataset *data, struct row_set set, enum scanned blocks)
{
    *scan = (struct scan){.status = snni_dataset_need_rows(data), .data = data, .set = set, .end = set.count};
    for (int block = 0; block < BLOCKS; block++)
        scan->pitch[block] = blocks & 1U << block ? data->pitch[block] : 0;
    const size_t pitch = larger(scan->pitch[BLOCK_INPUTS] + scan->pitch[BLOCK_ANSWERS], 1);
    scan->capacity = larger(smaller(CHUNK_BYTES / pitch, CHUNK_ROWS), 1);
    scan->rows = snni_resize(NULL, scan->capacity, sizeof *scan->rows);
    scan->span = snni_resize(NULL, CHUNK_BYTES, 1);
    for (int block = 0; block < BLOCKS; block++)
        scan->chunk[block] = snni_resize(NULL, scan->capacity, scan->pitch[block]);
    if (!scan->rows || !scan->span || !scan->chunk[BLOCK_INPUTS] || !scan->chunk[BLOCK_ANSWERS])
        scan->status = SNN_ERROR_MEMORY;
}

snn_status snni_scan_close(struct scan *scan)
{
    const snn_status status = scan->status;
    free(scan->rows);
    free(scan->span);
    for (int block = 0; block < BLOCKS; block++)
        free(scan->chunk[block]);
    *scan = (struct scan){0};
    return status;
}

void snni_scan_seek(struct scan *scan, size_t first, size_t count, void *inputs)
{
    scan->position = first;
    scan->end = first + count;
    scan->waiting = 0;
    scan->inputs = inputs;
}

/* Rows that lie far apart are left to be fetched one by one. */
void snni_scan_expect(const struct scan *scan, size_t first, size_t count)
{
    if (count == 0 || scan->set.list)
        return;
    const size_t row = row_at(&scan->set, first), spanned = row_at(&scan->set, first + count - 1) + 1 - row;
    for (int block = 0; block < BLOCKS; block++) {
        const size_t pitch = scan->pitch[block];
        if (pitch && (spanned < 2 * count || (spanned - count) * pitch < count * GAP_BYTES))
            snni_mapping_expect(&scan->data->mapping, scan->data->blocks[block] + row * pitch,
                                spanned * pitch);
    }
}

/* How many of the rows are best read in one go. */
static size_t neighbours(const uint32_t *rows, size_t count, size_t pitch)
{
    size_t taken = 1;
    while (taken < count && rows[taken] > rows[taken - 1] &&
           (rows[taken] - rows[taken - 1] - 1) * pitch <= GAP_BYTES &&
           (rows[taken] + 1 - rows[0]) * pitch <= CHUNK_BYTES)
        taken++;
    return taken;
}

static snn_status fetch(const struct scan *scan, enum block block, size_t count, uint8_t *to)
{
    const snn_dataset *data = scan->data;
    const size_t pitch = scan->pitch[block];
    for (size_t done = 0, taken = 0; pitch && done < count; done += taken, to += taken * pitch) {
        const uint32_t *rows = scan->rows + done;
        taken = neighbours(rows, count - done, pitch);
        const size_t spanned = rows[taken - 1] + 1 - rows[0];
        TRY(snni_mapping_read(&data->mapping, data->blocks[block] + rows[0] * pitch, spanned * pitch,
                              spanned > taken ? scan->span : to, data->columns.file));
        for (size_t i = 0; spanned > taken && i < taken; i++)
            memcpy(to + i * pitch, scan->span + (rows[i] - rows[0]) * pitch, pitch);
    }
    return SNN_OK;
}

bool snni_scan_refill(struct scan *scan)
{
    const size_t count = smaller(scan->capacity, scan->end - scan->position);
    if (count == 0 || scan->status != SNN_OK)
        return false;
    snni_row_set_list(&scan->set, scan->position, count, scan->rows);
    for (enum block block = 0; block < BLOCKS; block++) {
        uint8_t *to = block == BLOCK_INPUTS && scan->inputs ? scan->inputs : scan->chunk[block];
        scan->record.in[block] = to;
        scan->status = fetch(scan, block, count, to);
        if (scan->status != SNN_OK)
            return false;
    }
    if (scan->inputs)
        scan->inputs += count * scan->pitch[BLOCK_INPUTS];
    scan->position += count;
    scan->read = count;
    scan->waiting = count - 1;
    return true;
}
