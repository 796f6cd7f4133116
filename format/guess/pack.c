#include "format/guess/pack.h"

#include <stdlib.h>

#include "format/base/memory.h"
#include "format/base/numeric.h"
#include "format/guess/split_columns.h"

enum { BATCH_BYTES = 256 << 10 };

/* Neighbouring columns of the table that lie side by side in a block too. */
struct run {
    uint32_t column, count; /* more than one only if all are stored as plain bytes */
};

struct packing {
    struct table *table;
    const struct survey *survey;
    snn_dataset *data;
    struct run *runs;
    uint32_t run_count;
    uint8_t *batch[BLOCKS];
    uint32_t crcs[BLOCKS];
    struct byte_writer marks; /* of the batch's lines */
    uint64_t next_line;       /* on which a row needs no mark */

    /* The rows go to a scratch file if there is one, and else stay in the batch. With a writer, the inputs go
     * straight to that, and only the answers wait their turn. */
    int scratch;                          /* or -1 */
    uint64_t starts[BLOCKS], marks_start; /* in that file */
    struct container_writer *writer;
};

static void end_packing(struct packing *job)
{
    free(job->runs);
    free(job->marks.bytes);
    free(job->batch[BLOCK_INPUTS]);
    free(job->batch[BLOCK_ANSWERS]);
    snni_container_abandon(job->writer);
    if (job->scratch >= 0)
        snni_os_close(job->scratch);
}

static bool is_plain_byte(const struct packing *job, uint32_t index)
{
    const struct column *column = &job->data->columns.at[index];
    return index < job->table->data.width && column->role == ROLE_INPUT && column->size == 1 &&
           !has_categories(column);
}

static snn_status find_runs(struct packing *job)
{
    const struct columns *columns = &job->data->columns;
    job->runs = snni_allocate(columns->width, sizeof *job->runs);
    for (uint32_t i = 0; job->runs && i < columns->width; i++) {
        if (i && is_plain_byte(job, i) && is_plain_byte(job, i - 1))
            job->runs[job->run_count - 1].count++;
        else if (columns->at[i].size)
            job->runs[job->run_count++] = (struct run){i, 1};
    }
    return job->runs ? SNN_OK : SNN_ERROR_MEMORY;
}

static snn_status changed(const struct packing *job)
{
    return snni_fail(SNN_ERROR_IO, "%s changed while it was being read", job->data->columns.file);
}

/* Clears `answered` if the cell is a missing target or weight. */
static snn_status pack_cell(const struct packing *job, uint32_t index, uint8_t *const rows[BLOCKS],
                            bool *answered)
{
    const struct column *column = &job->data->columns.at[index];
    const struct tally *tally = &job->survey->tallies[index];
    struct cell cell;
    survey_cell(job->survey, job->table, index, &cell);
    double value = cell.value + 0.0; /* -0 is 0 */
    if (column->role == ROLE_DROPPED) {
        value = snni_split_value(&cell);
    } else if (has_categories(column) && cell.kind != CELL_MISSING) {
        const struct entry *entry = snni_dictionary_find(&tally->values, &cell);
        if (!entry)
            return changed(job);
        value = entry->index;
    } else if (isnan(value) ? !column->missing : value < tally->least || value > tally->most) {
        return changed(job);
    }
    *answered &= !isnan(value) || column->role == ROLE_INPUT || column->role == ROLE_DROPPED;

    uint8_t *at = rows[block_of(column)] + column->offset;
    if (column->size == sizeof(double))
        memcpy(at, &value, sizeof value);
    else if (column->size == sizeof(float))
        memcpy(at, &(float){(float)value}, sizeof(float));
    else
        *at = isnan(value) ? 0 : (uint8_t)value;
    return SNN_OK;
}

static snn_status pack_row(const struct packing *job, size_t row, bool *answered)
{
    const snn_dataset *data = job->data;
    uint8_t *const rows[BLOCKS] = {job->batch[BLOCK_INPUTS] + row * data->pitch[BLOCK_INPUTS],
                                   job->batch[BLOCK_ANSWERS] + row * data->pitch[BLOCK_ANSWERS]};
    const uint8_t *bytes = job->table->data.bytes;
    *answered = true;
    for (const struct run *run = job->runs; run < job->runs + job->run_count; run++) {
        if (bytes && run->count > 1)
            memcpy(rows[BLOCK_INPUTS] + data->columns.at[run->column].offset, bytes + run->column,
                   run->count);
        else
            for (uint32_t i = 0; i < run->count; i++)
                TRY(pack_cell(job, run->column + i, rows, answered));
    }
    return SNN_OK;
}

static snn_status flush(struct packing *job, size_t rows)
{
    snn_dataset *data = job->data;
    for (int i = 0; i < BLOCKS; i++) {
        const size_t size = rows * data->pitch[i];
        job->crcs[i] = snni_crc32(job->crcs[i], job->batch[i], size);
        if (job->writer && i == BLOCK_INPUTS)
            TRY(snni_section_write(job->writer, job->batch[i], size));
        else if (job->scratch >= 0)
            TRY(snni_scratch_write(job->scratch, job->starts[i] + data->rows * data->pitch[i], job->batch[i],
                                   size));
    }
    data->rows += rows;
    const uint64_t place = job->marks_start + data->mark_count * sizeof(struct line_mark);
    data->mark_count += job->marks.size / sizeof(struct line_mark);
    const size_t size = job->marks.size;
    job->marks.size = 0;
    if (job->marks.failed)
        return SNN_ERROR_MEMORY;
    return job->scratch >= 0 && size ? snni_scratch_write(job->scratch, place, job->marks.bytes, size)
                                     : SNN_OK;
}

static void mark_line(struct packing *job, uint64_t row)
{
    const struct line_mark mark = {row, job->table->data.line};
    if (mark.line != job->next_line)
        snni_put_bytes(&job->marks, &mark, sizeof mark);
    job->next_line = mark.line + 1;
}

static snn_status pack_rows(struct packing *job)
{
    snn_dataset *data = job->data;
    const size_t pitch = data->pitch[BLOCK_INPUTS] + data->pitch[BLOCK_ANSWERS];
    const size_t capacity = job->scratch >= 0 ? divide_up(BATCH_BYTES, pitch) : job->survey->rows;
    for (int i = 0; i < BLOCKS; i++) {
        job->batch[i] = snni_allocate_aligned(larger(capacity, BATCH_BYTES / larger(data->pitch[i], 1) + 1),
                                              data->pitch[i]);
        if (!job->batch[i])
            return SNN_ERROR_MEMORY;
    }
    TRY(find_runs(job));
    TRY(snni_table_rewind(job->table));
    size_t held = 0;
    for (uint64_t row = 0; row < job->survey->rows; row++) {
        enum arrival arrival;
        bool answered;
        TRY(snni_table_next(job->table, true, &arrival));
        TRY(arrival == ROW_READY ? pack_row(job, held, &answered) : changed(job));
        if (answered)
            mark_line(job, data->rows + held++);
        if (held == capacity) {
            TRY(flush(job, held));
            held = 0;
        }
    }
    TRY(flush(job, held));
    snni_dataset_sum(data, job->crcs);
    if (!data->rows)
        return snni_fail(SNN_ERROR_DATA, "no row of %s has a value for its target; --target names another",
                         data->columns.file);
    if (data->rows < job->survey->rows)
        snni_notice(job->table->settings,
                    "leaving out %zu of the %zu rows of %s, which lack their target or weight",
                    (size_t)(job->survey->rows - data->rows), (size_t)job->survey->rows, data->columns.file);
    return SNN_OK;
}

/* Rows in memory would take from what a run may use. Where that is what is free, they may have a part. */
static bool stays_in_memory(const struct packing *job)
{
    const snn_settings *settings = job->table->settings;
    const uint64_t size =
        job->survey->rows * (job->data->pitch[BLOCK_INPUTS] + job->data->pitch[BLOCK_ANSWERS]);
    return size <= BATCH_BYTES || (!settings->run.memory && size <= snni_memory_allowed(settings) / 4);
}

static snn_status pack_in_memory(struct packing *job)
{
    TRY(pack_rows(job));
    for (int i = 0; i < BLOCKS; i++) {
        job->data->blocks[i] = job->batch[i];
        job->batch[i] = NULL;
    }
    job->data->marks = job->marks.bytes;
    job->marks.bytes = NULL;
    return SNN_OK;
}

/* Leaves the dataset without its inputs if they have gone to a writer. */
static snn_status pack_in_scratch(struct packing *job)
{
    snn_dataset *data = job->data;
    job->starts[BLOCK_ANSWERS] = job->writer ? 0 : job->survey->rows * data->pitch[BLOCK_INPUTS];
    job->marks_start = job->starts[BLOCK_ANSWERS] + job->survey->rows * data->pitch[BLOCK_ANSWERS];
    TRY(snni_file_scratch(&job->scratch));
    TRY(pack_rows(job));
    TRY(snni_file_map_open(job->scratch, data->columns.file, &data->mapping));
    data->blocks[BLOCK_INPUTS] = job->writer ? NULL : data->mapping.bytes;
    data->blocks[BLOCK_ANSWERS] = data->mapping.bytes + job->starts[BLOCK_ANSWERS];
    data->marks = data->mapping.bytes + job->marks_start;
    return SNN_OK;
}

snn_status snni_pack_dataset(struct table *table, const struct survey *survey, snn_dataset *data)
{
    struct packing job = {table, survey, data, .scratch = -1};
    const snn_status status = stays_in_memory(&job) ? pack_in_memory(&job) : pack_in_scratch(&job);
    end_packing(&job);
    return status;
}

static snn_status write_file(struct packing *job, const char *path)
{
    TRY(snni_container_create(path, CONTAINER_DATASET, &job->writer));
    snni_section_begin(job->writer, snni_block_sections[BLOCK_INPUTS], 0);
    TRY(pack_in_scratch(job));
    snni_section_end(job->writer);
    TRY(snni_dataset_write_answers(job->data, job->writer));
    snni_dataset_describe(job->data, job->writer);
    struct container_writer *writer = job->writer;
    job->writer = NULL;
    return snni_container_commit(writer);
}

snn_status snni_pack_file(struct table *table, const struct survey *survey, snn_dataset *data,
                          const char *path)
{
    struct packing job = {table, survey, data, .scratch = -1};
    const snn_status status = write_file(&job, path);
    end_packing(&job);
    return status;
}
