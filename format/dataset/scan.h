/* Goes through rows of a dataset in a small, fixed amount of memory. A file is read and not touched where it
 * is mapped, because mapped pages stay resident.
 *
 *     snni_scan_open(&scan, data, rows, SCAN_ALL);
 *     while (scan_next(&scan))
 *         stored_value(&scan.record, column);
 *     return snni_scan_close(&scan);
 */
#ifndef SNN_FORMAT_DATASET_SCAN_H
#define SNN_FORMAT_DATASET_SCAN_H

#include "format/dataset/dataset.h"
#include "format/dataset/row_set.h"

/* The blocks that are read. */
enum scanned { SCAN_INPUTS = 1 << BLOCK_INPUTS, SCAN_ANSWERS = 1 << BLOCK_ANSWERS, SCAN_ALL = 3 };

struct scan {
    struct record record; /* the present row */
    snn_status status;    /* a failure ends the rows */

    const snn_dataset *data;
    struct row_set set;
    size_t pitch[BLOCKS];   /* 0 for a block that is not read */
    size_t position, end;   /* of the rows that are yet to be read */
    size_t read, waiting;   /* rows that were read at once, and those that follow the present one */
    uint8_t *inputs;        /* the caller's place for the next inputs, or NULL */
    size_t capacity;        /* in rows, of the next two */
    uint32_t *rows;         /* their numbers */
    uint8_t *chunk[BLOCKS]; /* their values */
    uint8_t *span;          /* a stretch of the file, with rows that are not wanted among those that are */
};

static inline struct row_set all_rows(const snn_dataset *data)
{
    return (struct row_set){.count = (uint32_t)data->rows};
}

/* Stands before the first row of the set. A failure is left in the status. */
void snni_scan_open(struct scan *scan, const snn_dataset *data, struct row_set set, enum scanned blocks);

/* Returns the status. Accepts {0}. */
snn_status snni_scan_close(struct scan *scan);

/* Goes on with `count` rows from position `first`. Unless `inputs` is NULL, theirs are read to there. */
void snni_scan_seek(struct scan *scan, size_t first, size_t count, void *inputs);

/* Has the system start fetching such rows from the disk. */
void snni_scan_expect(const struct scan *scan, size_t first, size_t count);

/* Reads more rows, and stands on the first. */
bool snni_scan_refill(struct scan *scan);

/* The number of the present row in the dataset. */
static inline uint32_t scan_row(const struct scan *scan)
{
    return scan->rows[scan->read - 1 - scan->waiting];
}

/* Moves to the next row, if there is one. */
static inline bool scan_next(struct scan *scan)
{
    if (!scan->waiting)
        return snni_scan_refill(scan);
    scan->waiting--;
    for (int block = 0; block < BLOCKS; block++)
        scan->record.in[block] += scan->pitch[block];
    return true;
}

#endif
