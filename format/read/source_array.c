/* Arrays in the IDX and NPY formats. The first dimension counts the rows, and the others are flattened. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "format/base/half.h"
#include "format/base/memory.h"
#include "format/base/numeric.h"
#include "format/read/source.h"
#include "format/read/text.h"

enum { MAX_DIMENSIONS = 32, MAX_NPY_HEADER = 1 << 16, MOST_DIGITS = 24 /* with a sign and a NUL */ };

struct shape {
    uint64_t sizes[MAX_DIMENSIONS];
    uint32_t count;
};

bool snni_array_recognise(const char *bytes, size_t size)
{
    const bool utf32 = size > 2 && (!bytes[2] || bytes[2] == '\xFE');
    return size >= 2 && (!memcmp(bytes, "\x93NUMPY", smaller(size, 6)) || (!bytes[0] && !bytes[1] && !utf32));
}

static uint64_t read_integer(const void *bytes, size_t size, bool big_endian)
{
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++)
        value = value << 8 | ((const uint8_t *)bytes)[big_endian ? i : size - 1 - i];
    return value;
}

static snn_status want_header(struct source *source, size_t size)
{
    source->start = size;
    TRY(snni_stream_want(&source->stream, size));
    if (stream_left(&source->stream) < size)
        return snni_fail(SNN_ERROR_FORMAT, "%s is cut short: it ends inside its header", source->stream.name);
    return SNN_OK;
}

static snn_status too_many_dimensions(const struct source *source)
{
    return snni_fail(SNN_ERROR_LIMIT, "%s has more than the limit of %d dimensions", source->stream.name,
                     MAX_DIMENSIONS);
}

/* Two zeros, a type, a count of dimensions, and their sizes. All is big-endian. */
static snn_status read_idx_header(struct source *source, struct shape *shape)
{
    static const struct {
        char code, type, size;
    } types[] = {{8, 'u', 1}, {9, 'i', 1}, {11, 'i', 2}, {12, 'i', 4}, {13, 'f', 4}, {14, 'f', 8}};
    TRY(want_header(source, 4));
    const char *header = stream_text(&source->stream);
    shape->count = (uint8_t)header[3];
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (types[i].code == header[2])
            source->array = (struct array_source){types[i].type, (size_t)types[i].size, .swapped = true};
    if (!source->array.type || !shape->count)
        return snni_fail(SNN_ERROR_FORMAT, "%s is no table: it is neither text nor an IDX or NPY array",
                         source->stream.name);
    if (shape->count > MAX_DIMENSIONS)
        return too_many_dimensions(source);
    TRY(want_header(source, 4 + 4 * (size_t)shape->count));
    for (size_t i = 0; i < shape->count; i++)
        shape->sizes[i] = read_integer(stream_text(&source->stream) + 4 + 4 * i, 4, true);
    return SNN_OK;
}

/* The header is a dictionary in Python: {'descr': '<f4', 'fortran_order': False, 'shape': (3, 2), } */
static const char *npy_value(const char *header, const char *key)
{
    const char *found = strstr(header, key);
    return found ? found + strlen(key) + strspn(found + strlen(key), "'\": ") : "";
}

static snn_status parse_npy_type(struct source *source, const char *type)
{
    struct array_source *array = &source->array;
    if (*type && strchr("<>|=", *type) && type[1]) {
        array->swapped = *type == '>';
        array->type = (char)(type[1] == 'b' ? 'u' : type[1]);
        array->size = smaller(strtoul(type + 2, NULL, 10), MAX_CELL + 1) * (array->type == 'U' ? 4 : 1);
    }
    const size_t size = array->size;
    const bool text = (array->type == 'U' || array->type == 'S') && size;
    const bool number = array->type && strchr("iuf", array->type) && size <= 8 && !(size & (size - 1)) &&
                        size > (array->type == 'f');
    if (!text && !number)
        return snni_fail(
            SNN_ERROR_UNSUPPORTED,
            "%s holds objects, records or other values that are not plain numbers; save the array "
            "after .astype('float32')",
            source->stream.name);
    if (size > MAX_CELL)
        return snni_fail(SNN_ERROR_LIMIT, "%s has strings that are longer than the limit of %d bytes",
                         source->stream.name, MAX_CELL);
    return SNN_OK;
}

static snn_status parse_npy_header(struct source *source, const char *header, struct shape *shape)
{
    struct array_source *array = &source->array;
    TRY(parse_npy_type(source, npy_value(header, "descr")));
    array->by_columns = *npy_value(header, "fortran_order") == 'T';
    const char *at = npy_value(header, "shape");
    for (at += *at == '('; is_digit(*at); at += strspn(at, "L, ")) {
        if (shape->count == MAX_DIMENSIONS)
            return too_many_dimensions(source);
        char *end;
        shape->sizes[shape->count++] = strtoull(at, &end, 10);
        at = end;
    }
    if (*at != ')' || !shape->count)
        return snni_fail(SNN_ERROR_FORMAT, "%s has no rows, or its NPY header is damaged",
                         source->stream.name);
    if (array->by_columns && shape->count > 2)
        return snni_fail(SNN_ERROR_UNSUPPORTED,
                         "%s has %u dimensions in Fortran order; save it after numpy.ascontiguousarray()",
                         source->stream.name, shape->count);
    return SNN_OK;
}

static snn_status read_npy_header(struct source *source, struct shape *shape)
{
    TRY(want_header(source, 12));
    const char *bytes = stream_text(&source->stream);
    const size_t field = bytes[6] == 1 ? 2 : 4, length = read_integer(bytes + 8, field, false);
    if (memcmp(bytes, "\x93NUMPY", 6) != 0)
        return snni_fail(SNN_ERROR_FORMAT, "%s is damaged: its NPY header is not valid", source->stream.name);
    if (length > MAX_NPY_HEADER)
        return snni_fail(SNN_ERROR_LIMIT, "%s has an NPY header that is longer than the limit of %d bytes",
                         source->stream.name, MAX_NPY_HEADER);
    TRY(want_header(source, 8 + field + length));
    char *header = snni_allocate(length + 1, 1);
    if (!header)
        return SNN_ERROR_MEMORY;
    memcpy(header, stream_text(&source->stream) + 8 + field, length);
    const snn_status status = parse_npy_header(source, header, shape);
    free(header);
    return status;
}

static snn_status check_size(const struct source *source, uint64_t rows, uint64_t width,
                             const snn_settings *settings)
{
    const char *file = source->stream.name;
    const uint64_t pitch = width * source->array.size;
    if (!width)
        return snni_fail(SNN_ERROR_DATA, "%s has no columns", file);
    if (width > MAX_COLUMNS)
        return snni_fail(SNN_ERROR_LIMIT, "%s has more than the limit of %d columns", file, MAX_COLUMNS);
    if (rows > MAX_ROWS)
        return snni_fail(SNN_ERROR_LIMIT, "%s has more than the limit of %d rows", file, MAX_ROWS);
    if (pitch > MAX_LINE)
        return snni_fail(SNN_ERROR_LIMIT, "%s has rows that are longer than the limit of %d bytes", file,
                         MAX_LINE);
    if (source->array.by_columns && rows * pitch > snni_memory_allowed(settings))
        return snni_fail(SNN_ERROR_MEMORY,
                         "%s is in Fortran order, so it has to be held whole, and takes more memory than is "
                         "allowed; save it with numpy.ascontiguousarray()",
                         file);
    return SNN_OK;
}

snn_status snni_array_open(struct source *source, const snn_settings *settings)
{
    struct shape shape = {0};
    TRY(*stream_text(&source->stream) ? read_npy_header(source, &shape) : read_idx_header(source, &shape));
    uint64_t width = 1;
    for (uint32_t i = 1; i < shape.count; i++)
        if (__builtin_mul_overflow(width, shape.sizes[i], &width))
            width = UINT64_MAX;
    TRY(check_size(source, shape.sizes[0], width, settings));
    source->is_array = true;
    source->width = source->filled_width = (uint32_t)width;
    source->array.rows = shape.sizes[0];
    for (uint32_t i = shape.count - 1; i > 1 && source->picture_width <= 1; i--)
        source->picture_width = (uint32_t)shape.sizes[i];
    source->array.text = snni_allocate(larger(source->array.size, MOST_DIGITS), 1);
    return source->array.text ? snni_stream_skip(&source->stream, source->start) : SNN_ERROR_MEMORY;
}

static bool holds_text(const struct array_source *array)
{
    return array->type == 'S' || array->type == 'U';
}

static const uint8_t *value_at(const struct array_source *array, uint32_t column)
{
    return array->row + column * array->size * (array->by_columns ? array->rows : 1);
}

/* Text is padded with zeros, which cleaning takes out. */
static snn_status read_texts(struct source *source)
{
    const struct array_source *array = &source->array;
    cut_cells(&source->cells, 0);
    source->cells.invalid = false;
    for (uint32_t column = 0; column < source->width; column++) {
        const uint8_t *at = value_at(array, column);
        char *end = array->type == 'S' ? copy_to(array->text, at, array->size) : array->text;
        for (size_t i = 0; array->type == 'U' && i < array->size; i += 4)
            end = snni_put_utf8(end, (uint32_t)read_integer(at + i, 4, array->swapped));
        TRY(snni_cells_add(&source->cells, array->text, (size_t)(end - array->text)));
    }
    if (source->cells.invalid)
        return snni_fail(SNN_ERROR_DATA, "%s, row %zu is not UTF-8; save the array after numpy.char.decode()",
                         source->stream.name, (size_t)source->line);
    return SNN_OK;
}

/* An array that lies by columns is held whole, as each of its rows is spread over all of it. */
snn_status snni_array_next(struct source *source, bool wait, enum arrival *arrival)
{
    struct array_source *array = &source->array;
    struct stream *stream = &source->stream;
    const size_t pitch = source->width * array->size, whole = array->by_columns ? array->rows * pitch : 0;
    const bool ended = source->line == array->rows;
    const size_t wanted = ended ? whole + 1 : larger(whole, pitch);
    if (!wait && stream_left(stream) < wanted && !stream->text.ended)
        TRY(snni_stream_more(stream, false));
    *arrival = ROW_LATER;
    if (!wait && !stream->seekable && stream_left(stream) < wanted)
        return SNN_OK;
    TRY(snni_stream_want(stream, wanted));
    *arrival = ended ? ROWS_ENDED : ROW_READY;
    if (ended != (stream_left(stream) < wanted))
        return snni_fail(SNN_ERROR_FORMAT, "%s %s the %zu rows that its header promises", stream->name,
                         ended ? "has more bytes than" : "is cut short: it does not hold",
                         (size_t)array->rows);
    if (ended)
        return SNN_OK;
    array->row = (const uint8_t *)stream_text(stream) + (array->by_columns ? source->line * array->size : 0);
    source->bytes = array->type == 'u' && array->size == 1 && !array->by_columns ? array->row : NULL;
    stream->text.at += array->by_columns ? 0 : pitch;
    source->line++;
    return holds_text(array) ? read_texts(source) : SNN_OK;
}

static double read_float(uint64_t bits, size_t size)
{
    double wide;
    memcpy(&wide, &bits, sizeof wide);
    if (size == sizeof wide)
        return wide;
    return size == sizeof(float) ? float_from_bits((uint32_t)bits) : half_to_float((uint16_t)bits);
}

void snni_array_cell(const struct source *source, uint32_t column, struct cell *cell)
{
    const struct array_source *array = &source->array;
    if (holds_text(array)) {
        snni_cell_read(cell_text(&source->cells, column), cell_length(&source->cells, column),
                       CONVENTION_POINT, cell);
        return;
    }
    const uint64_t bits = read_integer(value_at(array, column), array->size, array->swapped),
                   sign = (uint64_t)0x80 << 8 * ((array->size - 1) % 8);
    *cell = number_cell(array->type == 'f'   ? read_float(bits, array->size)
                        : array->type == 'i' ? (double)(int64_t)((bits ^ sign) - sign)
                                             : (double)bits);

    /* Identifiers this large may be equal as doubles, so they keep their digits. */
    if (array->type != 'f' && fabs(cell->value) >= 0x1p53) {
        const bool negative = cell->value < 0;
        snprintf(array->text, MOST_DIGITS, "%s%" PRIu64, negative ? "-" : "", negative ? -bits : bits);
        cell->text = array->text;
    }
}
