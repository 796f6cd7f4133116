#include "format/arrow/frame.h"

#include <stdlib.h>

#include "format/arrow/decode.h"
#include "format/base/memory.h"
#include "format/base/numeric.h"
#include "format/base/words.h"

#define FRAME "the data frame"

enum { CHUNK_VALUES = 1 << 17 /* which stay in a core's cache between their decoding and their use */ };

/* ---- The stream ---- */

void snni_arrow_release(struct ArrowArrayStream *stream)
{
    if (stream && stream->release) {
        stream->release(stream);
        stream->release = NULL;
    }
}

static void release_batch(struct frame *frame)
{
    if (frame->batch.release)
        frame->batch.release(&frame->batch);
    frame->batch = (struct ArrowArray){0};
    frame->decoded = 0;
}

static snn_status check_call(struct frame *frame, int error)
{
    if (!error)
        return SNN_OK;
    const char *why = frame->stream.get_last_error(&frame->stream);
    return snni_fail(SNN_ERROR_IO, "cannot read " FRAME ": %s", why && *why ? why : strerror(error));
}

/* What a failed call has left in its struct is not to be released. */
static snn_status take_batch(struct frame *frame)
{
    struct ArrowArray batch = {0};
    release_batch(frame);
    TRY(check_call(frame, frame->stream.get_next(&frame->stream, &batch)));
    if (!batch.release) {
        snni_arrow_release(&frame->stream);
        return SNN_OK;
    }
    frame->batch = batch;
    if (batch.length < 0 || batch.offset < 0 || batch.n_children != frame->child_count)
        return snni_fail(SNN_ERROR_FORMAT, FRAME " has a batch that does not fit its schema");
    return SNN_OK;
}

/* ---- Columns ---- */

static bool is_pandas_index(const char *name)
{
    return name && !strncmp(name, "__index_level_", strlen("__index_level_"));
}

static snn_status copy_name(struct source *source, uint32_t column, const char *name)
{
    if (strlen(name) > MAX_NAME)
        return snni_fail(SNN_ERROR_LIMIT,
                         FRAME ": the name of column %u is longer than the limit of %d bytes", column + 1,
                         MAX_NAME);
    cut_cells(&source->cells, 0);
    TRY(snni_cells_add(&source->cells, name, strlen(name)));
    source->names[column] = snni_duplicate_text(cell_text(&source->cells, 0));
    return source->names[column] ? SNN_OK : SNN_ERROR_MEMORY;
}

static snn_status copy_names(const struct frame *frame, const struct ArrowSchema *schema)
{
    struct source *source = frame->source;
    source->names = snni_allocate(source->width, sizeof *source->names);
    if (!source->names)
        return SNN_ERROR_MEMORY;
    for (uint32_t i = 0; i < source->width; i++) {
        const char *name = schema->children[frame->columns[i].child]->name;
        TRY(copy_name(source, i, name ? name : ""));
    }
    return SNN_OK;
}

static snn_status list_columns(struct frame *frame, const struct ArrowSchema *schema)
{
    if (strcmp(schema->format, "+s") != 0)
        return snni_fail(SNN_ERROR_UNSUPPORTED,
                         "the Arrow stream holds a single array, and not a table of columns");
    if (schema->n_children > MAX_COLUMNS)
        return snni_fail(SNN_ERROR_LIMIT, FRAME " has more than the limit of %d columns", MAX_COLUMNS);
    frame->child_count = schema->n_children;
    frame->from_pandas = snni_arrow_has_key(schema, "pandas");
    frame->columns = snni_allocate((size_t)schema->n_children, sizeof *frame->columns);
    if (!frame->columns)
        return SNN_ERROR_MEMORY;
    uint32_t width = 0;
    bool named = false;
    for (uint32_t i = 0; i < schema->n_children; i++) {
        const struct ArrowSchema *child = schema->children[i];
        if (is_pandas_index(child->name))
            continue;
        const struct arrow_field field = snni_arrow_field(child);
        frame->columns[width++] = (struct frame_column){field, .child = i};
        frame->has_dates |= field.type.kind == ARROW_DATE || field.type.kind == ARROW_TIME;
        named |= child->name && *child->name;
    }
    if (!width)
        return snni_fail(SNN_ERROR_DATA, FRAME " has no columns");
    frame->source->width = frame->source->filled_width = width;
    return named ? copy_names(frame, schema) : SNN_OK;
}

snn_status snni_frame_open(struct frame *frame, struct ArrowArrayStream *stream, bool twice,
                           struct source *source)
{
    if (!stream->release)
        return snni_fail(SNN_ERROR_ARGUMENT, "the Arrow stream was released, or has been read already");
    *frame = (struct frame){.stream = *stream, .source = source, .spools = twice};
    stream->release = NULL;
    source->stream = (struct stream){.name = FRAME, .spool = -1};
    source->is_array = true;

    struct ArrowSchema schema = {0};
    TRY(check_call(frame, frame->stream.get_schema(&frame->stream, &schema)));
    if (!schema.release)
        return snni_fail(SNN_ERROR_FORMAT, "the Arrow stream has no schema");
    const snn_status status = list_columns(frame, &schema);
    schema.release(&schema);
    TRY(status);

    frame->capacity = (uint32_t)smaller(divide_up(CHUNK_VALUES, source->width), LONGEST_RUN);
    frame->values = snni_resize(NULL, frame->capacity, source->width * sizeof *frame->values);
    frame->bytes = snni_resize(NULL, frame->capacity, source->width);
    frame->date_text = snni_resize(NULL, DATE_TEXT_SIZE, 1);
    return frame->values && frame->bytes && frame->date_text ? SNN_OK : SNN_ERROR_MEMORY;
}

void snni_frame_close(struct frame *frame)
{
    release_batch(frame);
    snni_arrow_release(&frame->stream);
    snni_words_free(&frame->words);
    snni_spool_free(&frame->spool);
    free(frame->columns);
    free(frame->values);
    free(frame->bytes);
    free(frame->date_text);
}

/* Puts the column's name before the last error. */
static snn_status blame(const struct frame *frame, uint32_t column, snn_status status)
{
    char *const *names = frame->source->names;
    if (status == SNN_ERROR_MEMORY)
        return status;
    return snni_fail(status, "column %u%s%s%s of " FRAME " %s", column + 1, names ? " (\"" : "",
                     snni_excerpt(names ? names[column] : "").text, names ? "\")" : "", snn_last_error());
}

snn_status snni_frame_check_type(const struct frame *frame, uint32_t column)
{
    const char *other = frame->columns[column].field.other;
    if (!other)
        return SNN_OK;
    snni_set_error("holds %s, which snn does not read; cast it to numbers or strings, or leave it out",
                   other);
    return blame(frame, column, SNN_ERROR_UNSUPPORTED);
}

/* The rest of the chunk is decoded again. */
void snni_frame_set_detail(struct frame *frame, uint32_t column, enum detail detail)
{
    frame->columns[column].detail = detail;
    frame->decoded -= frame->chunk.rows - frame->given;
    frame->chunk.rows = frame->given;
}

/* ---- Chunks ---- */

/* A batch is a struct, whose offset adds to those of its children, and whose nulls hide their values. */
static snn_status decode_chunk(struct frame *frame)
{
    static const struct arrow_field unread = {0};
    const struct ArrowArray *batch = &frame->batch;
    const int64_t first = batch->offset + frame->decoded, left = batch->length - frame->decoded;
    const size_t width = frame->source->width, rows = left < frame->capacity ? (size_t)left : frame->capacity;
    for (uint32_t i = 0; i < width; i++) {
        const struct frame_column *column = &frame->columns[i];
        const struct decoding job = {&frame->words,     i,    column->detail == DETAIL_CELLS,
                                     frame->values + i, rows, width};
        const snn_status status = snni_arrow_decode(column->detail == DETAIL_NONE ? &unread : &column->field,
                                                    batch->children[column->child], first, &job);
        if (status != SNN_OK)
            return blame(frame, i, status);
    }
    const uint8_t *validity = validity_of(batch);
    for (size_t i = 0; validity && i < rows * width; i++)
        if (!bit_at(validity, (size_t)first + i / width))
            frame->values[i] = NAN;
    frame->decoded += (int64_t)rows;
    frame->chunk = (struct chunk){(uint32_t)rows, .value_size = sizeof(double)};
    return SNN_OK;
}

/* Adding 2^52 leaves a whole number in a double's lowest bits. The inner loop has no exit, so that it
 * vectorises. */
static bool narrow_to_bytes(const double *restrict values, size_t count, uint8_t *restrict bytes)
{
    enum { BLOCK = 1024 };
    uint64_t wrong = 0;
    for (size_t start = 0; start < count && !wrong; start += BLOCK)
        for (size_t i = start, end = smaller(start + BLOCK, count); i < end; i++) {
            const double shifted = values[i] + 0x1p52;
            const uint64_t whole = bits_of(shifted) - bits_of(0x1p52);
            bytes[i] = (uint8_t)whole;
            wrong |= whole >> 8 | (bits_of(shifted - 0x1p52) ^ bits_of(values[i]));
        }
    return !wrong;
}

static void *chunk_values(const struct frame *frame, size_t *size)
{
    *size = (size_t)frame->chunk.rows * frame->source->width * frame->chunk.value_size;
    return frame->chunk.value_size == 1 ? (void *)frame->bytes : frame->values;
}

/* The spool has each chunk's struct, its values, and its new words. */
static snn_status spool_chunk(struct frame *frame, uint32_t first_word)
{
    struct chunk *chunk = &frame->chunk;
    if (!frame->has_dates &&
        narrow_to_bytes(frame->values, (size_t)chunk->rows * frame->source->width, frame->bytes))
        chunk->value_size = 1;
    struct byte_writer words = {0};
    snni_words_write(&frame->words, first_word, &words);
    chunk->word_bytes = words.size;
    size_t size;
    const void *values = chunk_values(frame, &size);
    snn_status status =
        words.failed ? SNN_ERROR_MEMORY : snni_spool_write(&frame->spool, chunk, sizeof *chunk);
    if (status == SNN_OK)
        status = snni_spool_write(&frame->spool, values, size);
    if (status == SNN_OK)
        status = snni_spool_write(&frame->spool, words.bytes, words.size);
    free(words.bytes);
    return status;
}

static snn_status replay_chunk(struct frame *frame)
{
    TRY(snni_spool_read(&frame->spool, &frame->chunk, sizeof frame->chunk));
    size_t size;
    void *values = chunk_values(frame, &size);
    TRY(snni_spool_read(&frame->spool, values, size));
    size = (size_t)frame->chunk.word_bytes;
    void *words = snni_resize(NULL, size, 1);
    snn_status status = words ? snni_spool_read(&frame->spool, words, size) : SNN_ERROR_MEMORY;
    if (status == SNN_OK)
        status = snni_words_read(&frame->words, read_bytes(words, size));
    free(words);
    return status;
}

/* Leaves the chunk without rows if there are none to be had. Words are pruned at the same places in every
 * pass, so that they get the same numbers. */
static snn_status next_chunk(struct frame *frame, bool wait)
{
    frame->chunk.rows = frame->given = 0;
    snni_words_prune(&frame->words);
    if (!frame->stream.release)
        return frame->spool.at < frame->spool.size ? replay_chunk(frame) : SNN_OK;
    while (wait && frame->stream.release && frame->decoded == frame->batch.length)
        TRY(take_batch(frame));
    if (frame->decoded == frame->batch.length)
        return SNN_OK;
    const uint32_t first_word = frame->words.count;
    TRY(decode_chunk(frame));
    return frame->spools ? spool_chunk(frame, first_word) : SNN_OK;
}

/* ---- Rows ---- */

snn_status snni_frame_next(struct frame *frame, bool wait, enum arrival *arrival)
{
    if (frame->given == frame->chunk.rows)
        TRY(next_chunk(frame, wait));
    *arrival = frame->chunk.rows ? ROW_READY : frame->stream.release ? ROW_LATER : ROWS_ENDED;
    if (*arrival != ROW_READY)
        return SNN_OK;
    const size_t start = (size_t)frame->given++ * frame->source->width;
    frame->row = frame->values + start;
    frame->source->bytes = frame->chunk.value_size == 1 ? frame->bytes + start : NULL;
    frame->source->line++;
    return SNN_OK;
}

void snni_frame_rewind(struct frame *frame)
{
    snni_words_free(&frame->words);
    frame->source->line = frame->spool.at = frame->chunk.rows = frame->given = 0;
}

void snni_frame_cell(const struct frame *frame, uint32_t column, unsigned conventions, struct cell *cell)
{
    const struct arrow_type *type = &frame->columns[column].field.type;
    const struct word *word = word_of(&frame->words, frame->row[column]);
    *cell = word ? word->cell : number_cell(frame->row[column]);
    if (cell->needs)
        snni_cell_read(cell->text, strlen(cell->text), conventions, cell);
    if (cell->kind != CELL_NUMBER || (type->kind != ARROW_DATE && type->kind != ARROW_TIME))
        return;
    cell->kind = CELL_DATE;
    cell->text = snni_spell_date(cell->value, type->kind == ARROW_DATE, type->zoned, frame->date_text);
    if (type->zoned)
        memcpy(cell->unit, ZONED_UNIT, sizeof ZONED_UNIT);
}
