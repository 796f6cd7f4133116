/* A dataset: its columns, and two blocks of rows that are its own or a mapped file's. scan.h reads them. */
#ifndef SNN_FORMAT_DATASET_DATASET_H
#define SNN_FORMAT_DATASET_DATASET_H

#include <string.h>

#include "format/base/file.h"
#include "format/dataset/columns.h"

/* The inputs lie apart from the targets and the weight, so that training can use them in place. */
enum block { BLOCK_INPUTS, BLOCK_ANSWERS, BLOCKS };

/* A row that did not begin one line after the row before it. Files hold these as they lie in memory. */
struct line_mark {
    uint64_t row, line;
};

struct snn_dataset {
    struct columns columns;
    uint64_t rows, checksum;
    snn_task task;
    uint32_t conventions;
    struct reading reading;
    uint32_t picture_width; /* 0 unless the source gave it */
    bool image;             /* the inputs are many, and bytes that use their range */

    /* These follow from the columns. */
    uint32_t inputs, targets;
    const struct column *target;       /* the first */
    const struct column *weight;       /* or NULL */
    const struct column *group, *time; /* that `reading` names, or NULL */
    size_t pitch[BLOCKS];
    snn_column_info *info;

    const uint8_t *blocks[BLOCKS];
    const uint8_t *marks; /* [mark_count] of struct line_mark, which lie with the blocks */
    size_t mark_count;
    struct mapping mapping;   /* where the blocks lie; if it is empty, they are to be freed */
    char *path, *labels_path; /* absolute; NULL for what was no file */
};

/* Whether the data has rows, and no more than a back end can number. */
snn_status snni_check_rows(const snn_dataset *data);

static inline enum block block_of(const struct column *column)
{
    return column->role == ROLE_INPUT ? BLOCK_INPUTS : BLOCK_ANSWERS;
}

/* The values of one row. They are packed, and so not aligned. */
struct record {
    const uint8_t *in[BLOCKS];
};

/* NaN for a missing value. */
static inline double stored_value(const struct record *record, const struct column *column)
{
    const uint8_t *at = record->in[block_of(column)] + column->offset;
    float narrow;
    double wide;
    if (column->size == 1)
        return *at;
    if (column->size == sizeof narrow)
        return memcpy(&narrow, at, sizeof narrow), narrow;
    return memcpy(&wide, at, sizeof wide), wide;
}

static inline double row_weight(const snn_dataset *data, const struct record *record)
{
    return data->weight ? stored_value(record, data->weight) : 1;
}

/* Fails for the summary of a conversion, which has no blocks. */
snn_status snni_dataset_need_rows(const snn_dataset *data);

/* Gives each column its offset, from the sizes and roles, and fills in what follows from the columns. */
snn_status snni_dataset_lay_out(snn_dataset *data);

/* Sets the checksum, from the CRC-32 of each block. */
void snni_dataset_sum(snn_dataset *data, const uint32_t crcs[BLOCKS]);

/* Ends a call that makes a dataset: after a failure, frees it and leaves NULL. Returns `status`. */
snn_status snni_dataset_deliver(snn_status status, snn_dataset **data);

/* ---- The .snnd file: docs/dataset-format.md gives the fields ---- */

extern const char *const snni_block_sections[BLOCKS];

/* Adds the sections of the answers and of the rows' lines. */
snn_status snni_dataset_write_answers(const snn_dataset *data, struct container_writer *writer);

/* Adds the section that describes the blocks. */
void snni_dataset_describe(const snn_dataset *data, struct container_writer *writer);

/* Reads the file in data->mapping, and points into it. */
snn_status snni_dataset_open(snn_dataset *data, const char *name);

#endif
