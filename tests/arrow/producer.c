#include "tests/arrow/producer.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "format/base/half.h"

enum { GARBAGE = 0xA5, MOST_FIELDS = 80 };

static struct producer {
    struct stream_plan plan;
    const char *next; /* batch, or NULL after the last */
    int calls, unreleased;
    bool over; /* the stream has failed or ended */
} producer;

int unreleased(void)
{
    return producer.unreleased;
}

/* ---- Memory, which a schema or a batch keeps in one chain ---- */

static void **chain;

/* With a `skew` of 1, the bytes are unaligned. */
static void *take(size_t size, int fill, size_t skew)
{
    void **block = malloc(sizeof *block + skew + size);
    *block = chain;
    chain = block;
    return memset((char *)(block + 1) + skew, fill, size);
}

static void *hand_over(void)
{
    void *all = chain;
    chain = NULL;
    producer.unreleased++;
    return all;
}

static void free_chain(void **block)
{
    ck_assert_msg(block, "a child was released by itself");
    for (void **next; block; block = next) {
        next = *block;
        free(block);
    }
    producer.unreleased--;
}

static void release_schema(struct ArrowSchema *schema)
{
    free_chain(schema->private_data);
    schema->release = NULL;
}

static void release_array(struct ArrowArray *array)
{
    free_chain(array->private_data);
    array->release = NULL;
}

static char *copy_of(const char *text, size_t length)
{
    return memcpy(take(length + 1, 0, 0), text, length);
}

/* ---- Schemas ---- */

static struct ArrowSchema *make_field(char *text)
{
    struct ArrowSchema *field = take(sizeof *field, 0, 0);
    const char *name = strchr(text, '=') ? strsep(&text, "=") : NULL, *format = strsep(&text, ">");
    *field = (struct ArrowSchema){format, name, .flags = ARROW_FLAG_NULLABLE, .release = release_schema};
    if (text) {
        field->dictionary = take(sizeof *field, 0, 0);
        *field->dictionary = (struct ArrowSchema){text, .release = release_schema};
    }
    return field;
}

static struct ArrowSchema make_schema(void)
{
    struct ArrowSchema schema = {"+s", "", producer.plan.metadata, .release = release_schema,
                                 .children = take(MOST_FIELDS * sizeof(void *), 0, 0)};
    for (char *rest = copy_of(producer.plan.fields, strlen(producer.plan.fields)); rest && *rest;)
        schema.children[schema.n_children++] = make_field(strsep(&rest, " "));
    return schema;
}

/* ---- Arrays, from cells that are NULL for a null ---- */

static size_t size_of(const char *format)
{
    if (*format == 'd')
        return strchr(strchr(format, ',') + 1, ',') ? strtoul(strrchr(format, ',') + 1, NULL, 10) / 8 : 16;
    if (*format == 't')
        return !strcmp(format, "tdD") || !strcmp(format, "tts") || !strcmp(format, "ttm") ? 4 : 8;
    return strchr("cC", *format) ? 1 : strchr("sSe", *format) ? 2 : strchr("iIfu", *format) ? 4 : 8;
}

static void put_integer(uint8_t *to, size_t size, const char *text)
{
    const int sign = *text == '-' ? -1 : 1;
    memset(to, 0, size);
    for (text += sign < 0; *text; text++)
        for (int i = 0, carry = sign * (*text - '0'); i < (int)size; i++) {
            carry += 10 * to[i];
            to[i] = (uint8_t)carry;
            carry = (carry - to[i]) / 256;
        }
}

static void *make_numbers(const char *format, char **cells, size_t count)
{
    const size_t size = size_of(format);
    uint8_t *data = take(count * size, GARBAGE, 1);
    for (size_t i = 0; i < count; i++) {
        const double value = cells[i] ? strtod(cells[i], NULL) : 0;
        const void *floats[] = {&(uint16_t){float_to_half((float)value)}, &(float){(float)value}, &value};
        if (cells[i] && strchr("efg", *format))
            memcpy(data + i * size, floats[*format - 'e'], size);
        else if (cells[i])
            put_integer(data + i * size, size, cells[i]);
    }
    return data;
}

/* Sets a bit for each cell that is `word`, or without one for each that is not null. */
static void *make_bits(char **cells, size_t count, const char *word)
{
    uint8_t *bits = take((count + 7) / 8, 0, 1);
    for (size_t i = 0; i < count; i++)
        bits[i / 8] |= (uint8_t)((cells[i] && (!word || !strcmp(cells[i], word))) << i % 8);
    return bits;
}

static void make_strings(struct ArrowArray *array, size_t size, char **cells, size_t count)
{
    size_t end = 0;
    for (size_t i = 0; i < count; i++)
        end += cells[i] ? strlen(cells[i]) : 1;
    uint8_t *offsets = take((count + 1) * size, 0, 1), *bytes = end ? take(end, GARBAGE, 1) : NULL;
    end = 0;
    for (size_t i = 0; i < count; i++) {
        const size_t length = cells[i] ? strlen(cells[i]) : 1;
        if (cells[i] && bytes)
            memcpy(bytes + end, cells[i], length);
        end += length;
        memcpy(offsets + (i + 1) * size, &(uint64_t){end}, size);
    }
    array->buffers[array->n_buffers++] = offsets;
    array->buffers[array->n_buffers++] = bytes;
}

/* Each long string has a buffer of its own, and begins at its fourth byte. */
static void make_views(struct ArrowArray *array, char **cells, size_t count)
{
    uint8_t *views = take(count * 16, GARBAGE, 1), *sizes = take(count * sizeof(int64_t), 0, 1);
    array->buffers[array->n_buffers++] = views;
    for (size_t i = 0; i < count; i++) {
        if (!cells[i])
            continue;
        const size_t length = strlen(cells[i]), buffer = (size_t)array->n_buffers - 2;
        int32_t view[4] = {(int32_t)length};
        memcpy(&view[1], cells[i], length <= 12 ? length : 4);
        if (length > 12) {
            view[2] = (int32_t)buffer, view[3] = 3;
            char *bytes = take(3 + length, GARBAGE, 1);
            memcpy(bytes + 3, cells[i], length);
            memcpy(sizes + buffer * sizeof(int64_t), &(uint64_t){3 + length}, sizeof(int64_t));
            array->buffers[array->n_buffers++] = bytes;
        }
        memcpy(views + i * sizeof view, view, sizeof view);
    }
    array->buffers[array->n_buffers++] = sizes;
}

/* `cells` has the column's offset of nulls before it. */
static struct ArrowArray *make_plain(const char *format, char **cells, size_t length)
{
    const size_t offset = (size_t)producer.plan.column_offset, count = offset + length;
    struct ArrowArray *array = take(sizeof *array, 0, 0);
    *array = (struct ArrowArray){(int64_t)length, .offset = (int64_t)offset, .release = release_array};
    if (strchr("n+zw", *format))
        return array;
    for (size_t i = 0; i < length; i++)
        array->null_count = cells[i] ? array->null_count : offset ? -1 : array->null_count + 1;
    cells -= offset;
    array->buffers = take((count + 3) * sizeof(void *), 0, 0);
    array->buffers[array->n_buffers++] = array->null_count ? make_bits(cells, count, NULL) : NULL;
    if (*format == 'v')
        make_views(array, cells, count);
    else if (*format == 'u' || *format == 'U')
        make_strings(array, size_of(format), cells, count);
    else
        array->buffers[array->n_buffers++] =
            *format == 'b' ? make_bits(cells, count, "true") : make_numbers(format, cells, count);
    return array;
}

static char **make_cells(size_t count)
{
    const size_t offset = (size_t)producer.plan.column_offset;
    return (char **)take((offset + count) * sizeof(char *), 0, 0) + offset;
}

/* A dictionary has its entries in the order of their coming. The cell "??" is an entry that is null. */
static struct ArrowArray *make_column(const struct ArrowSchema *field, char **cells, size_t count)
{
    if (!field->dictionary)
        return make_plain(field->format, cells, count);
    char **entries = make_cells(count);
    size_t size = 0;
    for (size_t i = 0; i < count; i++) {
        size_t index = 0;
        while (cells[i] && index < size && strcmp(entries[index], cells[i]) != 0)
            index++;
        if (cells[i] && index == size)
            entries[size++] = cells[i];
        if (cells[i])
            snprintf(cells[i] = take(24, 0, 0), 24, "%zu", index);
    }
    for (size_t i = 0; i < size; i++)
        entries[i] = strcmp(entries[i], "??") ? entries[i] : NULL;
    struct ArrowArray *array = make_plain(field->format, cells, count);
    array->dictionary = make_plain(field->dictionary->format, entries, size);
    return array;
}

static struct ArrowArray make_batch(const char *text, size_t length)
{
    const struct ArrowSchema schema = make_schema();
    const size_t width = (size_t)schema.n_children, offset = (size_t)producer.plan.batch_offset;
    size_t count = offset + (length > 0);
    for (size_t i = 0; i < length; i++)
        count += text[i] == ';';
    char **columns[MOST_FIELDS], *rest = copy_of(text, length);
    for (size_t i = 0; i < width; i++)
        columns[i] = make_cells(count);
    for (size_t row = offset; row < count; row++)
        for (size_t i = 0; i < width; i++) {
            char *cell = strsep(&rest, i + 1 < width ? "," : ";");
            columns[i][row] = strcmp(cell, "?") ? cell : NULL;
        }
    struct ArrowArray batch = {(int64_t)(count - offset),
                               0,
                               (int64_t)offset,
                               1,
                               schema.n_children,
                               take(sizeof(void *), 0, 0),
                               take(width * sizeof(void *), 0, 0),
                               .release = release_array};
    for (size_t i = 0; i < width; i++)
        batch.children[i] = make_column(schema.children[i], columns[i], count);
    return batch;
}

/* ---- The stream ---- */

static bool call_fails(const struct ArrowArrayStream *stream)
{
    ck_assert_msg(stream->release && stream->private_data == &producer && !producer.over,
                  "the stream is over");
    ck_assert_msg(producer.unreleased == 1, "a schema or a batch is still held");
    return producer.over = ++producer.calls == producer.plan.failing_call;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema)
{
    memset(schema, GARBAGE, sizeof *schema);
    if (call_fails(stream))
        return EIO;
    *schema = make_schema();
    schema->private_data = hand_over();
    return 0;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *batch)
{
    memset(batch, GARBAGE, sizeof *batch);
    if (call_fails(stream))
        return EIO;
    if (!producer.next && producer.plan.repeats-- > 0)
        producer.next = producer.plan.rows;
    batch->release = NULL;
    producer.over = !producer.next;
    if (producer.over)
        return 0;
    const size_t length = strcspn(producer.next, "|");
    *batch = make_batch(producer.next, length);
    batch->private_data = hand_over();
    producer.next = producer.next[length] ? producer.next + length + 1 : NULL;
    if (producer.plan.tamper)
        producer.plan.tamper(batch);
    return 0;
}

static const char *get_last_error(struct ArrowArrayStream *stream)
{
    ck_assert_msg(stream->release && producer.calls == producer.plan.failing_call, "no call has failed");
    return "the database has gone away";
}

static void release_stream(struct ArrowArrayStream *stream)
{
    producer.over = true;
    producer.unreleased--;
    stream->release = NULL;
}

struct ArrowArrayStream *stream_by(struct stream_plan plan)
{
    static struct ArrowArrayStream stream;
    ck_assert_int_eq(producer.unreleased, 0);
    producer = (struct producer){plan, plan.rows, .unreleased = 1};
    stream = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, &producer};
    return &stream;
}

/* ---- Its consumers ---- */

snn_status try_frame(const snn_model *model, struct ArrowArrayStream *stream, const char *flags,
                     snn_dataset **data)
{
    static snn_dataset *latest;
    snn_dataset_free(latest);
    const snn_status status = model ? snn_dataset_from_arrow_for(model, stream, settings_of(flags), &latest)
                                    : snn_dataset_from_arrow(stream, settings_of(flags), &latest);
    ck_assert(!stream->release && !unreleased());
    *data = latest;
    return status;
}

snn_dataset *frame_of(struct ArrowArrayStream *stream, const char *flags)
{
    snn_dataset *data;
    ASSERT_OK(try_frame(NULL, stream, flags, &data));
    return data;
}

snn_status try_frame_reading(const snn_model *model, struct ArrowArrayStream *stream, const char *flags,
                             const char **rows)
{
    snn_reader *reader;
    snn_status status = snn_reader_open_arrow(model, stream, settings_of(flags), &reader);
    ck_assert(!stream->release);
    if (status == SNN_OK)
        status = try_draining(model, reader, rows);
    ck_assert_int_eq(unreleased(), 0);
    return status;
}

const char *read_frame_for(const snn_model *model, struct ArrowArrayStream *stream, const char *flags)
{
    const char *rows = NULL;
    ASSERT_OK(try_frame_reading(model, stream, flags, &rows));
    return rows;
}
