/* No buffer need be aligned, and a null's slot may hold anything. */
#include "format/arrow/decode.h"

#include <stdio.h>

#include "format/base/half.h"
#include "format/base/number.h"
#include "format/base/numeric.h"

enum { DAY_OF_1970 = 25569, LONGEST_INLINE = 12 /* bytes that a view holds itself */ };

/* The elements that a job takes of one array. */
struct run {
    const struct arrow_type *type;
    const struct ArrowArray *array;
    const uint8_t *validity, *data;
    size_t first; /* with the array's offset */
};

static snn_status refuse(const char *what)
{
    return snni_fail(SNN_ERROR_FORMAT, "is no valid Arrow array: %s", what);
}

/* Of 4 or 8 bytes. */
static int64_t integer_at(const uint8_t *data, size_t size, size_t index)
{
    int32_t narrow;
    int64_t wide;
    if (size == sizeof narrow)
        return memcpy(&narrow, data + index * size, sizeof narrow), narrow;
    return memcpy(&wide, data + index * size, sizeof wide), wide;
}

/* ---- Types that are read in bulk ---- */

#define CONVERT(type, result)                      \
    for (size_t i = 0; i < count; i++) {           \
        type x;                                    \
        memcpy(&x, data + i * sizeof x, sizeof x); \
        values[i * stride] = (double)(result);     \
    }                                              \
    return

/* Every NaN becomes the one that marks no word. */
static void convert(const struct arrow_type *type, const uint8_t *data, size_t count, double *values,
                    size_t stride)
{
    enum { SIGNED = ARROW_SIGNED << 4, UNSIGNED = ARROW_UNSIGNED << 4, FLOAT = ARROW_FLOAT << 4 };
    switch (type->kind << 4 | type->size) { /* clang-format off */
    case SIGNED | 1:   CONVERT(int8_t, x);
    case SIGNED | 2:   CONVERT(int16_t, x);
    case SIGNED | 4:   CONVERT(int32_t, x);
    case SIGNED | 8:   CONVERT(int64_t, x);
    case UNSIGNED | 1: CONVERT(uint8_t, x);
    case UNSIGNED | 2: CONVERT(uint16_t, x);
    case UNSIGNED | 4: CONVERT(uint32_t, x);
    case UNSIGNED | 8: CONVERT(uint64_t, x);
    case FLOAT | 2:    CONVERT(uint16_t, isnan(half_to_float(x)) ? NAN : half_to_float(x));
    case FLOAT | 4:    CONVERT(float, isnan(x) ? NAN : x);
    default:           CONVERT(double, isnan(x) ? NAN : x);
    } /* clang-format on */
}

static void decode_numbers(const struct run *run, const struct decoding *job)
{
    convert(run->type, run->data + run->first * run->type->size, job->count, job->values, job->stride);
    for (size_t i = 0; run->validity && i < job->count; i++)
        if (!bit_at(run->validity, run->first + i))
            job->values[i * job->stride] = NAN;
}

/* ---- Types that are read an element at a time ---- */

typedef snn_status element_fn(const struct run *run, size_t index, const struct decoding *job, double *value);

static inline snn_status decode_each(const struct run *run, const struct decoding *job, element_fn *decode)
{
    for (size_t i = 0; i < job->count; i++) {
        double *value = &job->values[i * job->stride];
        if (run->validity && !bit_at(run->validity, run->first + i))
            *value = NAN;
        else
            TRY(decode(run, run->first + i, job, value));
    }
    return SNN_OK;
}

static snn_status decode_boolean(const struct run *run, size_t index, const struct decoding *job,
                                 double *value)
{
    const char *text = bit_at(run->data, index) ? "true" : "false";
    return snni_words_value(job->words, job->column, text, strlen(text), 0, value);
}

static snn_status decode_string(const struct run *run, size_t index, const struct decoding *job,
                                double *value)
{
    const int64_t start = integer_at(run->data, run->type->size, index),
                  end = integer_at(run->data, run->type->size, index + 1),
                  last = integer_at(run->data, run->type->size, run->first + job->count);
    const char *bytes = run->array->buffers[2];
    if (start < 0 || end < start || (end > start && !bytes))
        return refuse("a string's offsets are out of order");
    return snni_words_value(job->words, job->column, bytes ? bytes + start : "", (size_t)(end - start),
                            bytes ? last - start : 0, value);
}

/* A view is a length, and then a short string itself, or else a prefix, a buffer's number and an offset.
 * Those buffers follow the views, and a last one has their sizes. */
static snn_status decode_view(const struct run *run, size_t index, const struct decoding *job, double *value)
{
    const uint8_t *view = run->data + index * run->type->size;
    const int64_t length = integer_at(view, 4, 0), buffer = integer_at(view, 4, 2),
                  offset = integer_at(view, 4, 3);
    const size_t views_left = run->first + job->count - index;
    if (length >= 0 && length <= LONGEST_INLINE)
        return snni_words_value(job->words, job->column, (const char *)view + 4, (size_t)length,
                                (int64_t)(views_left * run->type->size) - 4, value);
    const void **buffers = run->array->buffers + 2;
    const int64_t count = run->array->n_buffers - 3,
                  size = buffer >= 0 && buffer < count ? integer_at(buffers[count], 8, (size_t)buffer) : 0;
    if (length < 0 || offset < 0 || offset + length > size)
        return refuse("a string's view points outside its buffers");
    return snni_words_value(job->words, job->column, (const char *)buffers[buffer] + offset, (size_t)length,
                            size - offset, value);
}

/* Adds in the order of snni_read_date(), so that a time has the bits that its text would give. */
static snn_status decode_time(const struct run *run, size_t index, const struct decoding *job, double *value)
{
    (void)job;
    const int64_t per_second = run->type->per_second, per_day = per_second ? per_second * SECONDS_A_DAY : 1;
    int64_t ticks = integer_at(run->data, run->type->size, index);
    *value = 0;
    if (run->type->kind == ARROW_DATE) {
        const int64_t rest = ticks % per_day, days = ticks / per_day - (rest < 0);
        *value = (double)(days + DAY_OF_1970);
        ticks = rest < 0 ? rest + per_day : rest;
    }
    if (ticks && per_second) {
        const int64_t seconds = ticks / per_second;
        *value += ((double)seconds + (double)(ticks % per_second) / (double)per_second) / SECONDS_A_DAY;
    }
    return SNN_OK;
}

/* Writes a whole number of any size, backwards from `end`, and returns its start. */
static char *spell_integer(const uint8_t *bytes, size_t size, bool is_signed, char *end)
{
    enum { NINE_DIGITS = 1000000000 };
    uint32_t limbs[LARGEST_DECIMAL / sizeof(uint32_t)];
    size_t count = size / sizeof *limbs;
    memcpy(limbs, bytes, size);
    const bool negative = is_signed && bytes[size - 1] >> 7;
    for (size_t i = 0, carry = 1; negative && i < count; i++) {
        limbs[i] = ~limbs[i] + (uint32_t)carry;
        carry &= !limbs[i];
    }
    while (count) {
        uint64_t rest = 0;
        for (size_t i = count; i-- > 0; rest %= NINE_DIGITS) {
            rest = rest << 32 | limbs[i];
            limbs[i] = (uint32_t)(rest / NINE_DIGITS);
        }
        while (count && !limbs[count - 1])
            count--;
        for (int digit = 0; digit < 9 && (count || rest || !digit); digit++, rest /= 10)
            *--end = (char)('0' + rest % 10);
    }
    if (negative)
        *--end = '-';
    return end;
}

/* For an integer or a decimal that takes more than a division of two doubles to get right. */
static snn_status decode_by_digits(const struct run *run, size_t index, const struct decoding *job,
                                   double *value)
{
    enum { MOST_DIGITS = 80, EXPONENT = 16 };
    const struct arrow_type *type = run->type;
    char text[MOST_DIGITS + EXPONENT], *end = text + MOST_DIGITS;
    const char *start =
        spell_integer(run->data + index * type->size, type->size, type->kind != ARROW_UNSIGNED, end);
    if (!type->scale && job->keeps_digits)
        return snni_words_value(job->words, job->column, start, (size_t)(end - start), 0, value);
    end += snprintf(end, EXPONENT, "e%d", (int)-type->scale);
    snni_parse_number(start, (size_t)(end - start), value);
    return SNN_OK;
}

static snn_status decode_decimal(const struct run *run, size_t index, const struct decoding *job,
                                 double *value)
{
    static const double tens[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8, 1e9,
                                  1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18};
    const struct arrow_type *type = run->type;
    const uint8_t *bytes = run->data + index * type->size;
    const int64_t low = integer_at(bytes, smaller(type->size, 8), 0);
    bool exact = fabs((double)low) < 0x1p53 && (size_t)type->scale < COUNT_OF(tens);
    for (size_t i = 1; i < type->size / 8; i++)
        exact &= integer_at(bytes, 8, i) == -(low < 0);
    if (!exact)
        return decode_by_digits(run, index, job, value);
    *value = (double)low / tens[type->scale];
    return SNN_OK;
}

static snn_status restore_digits(const struct run *run, const struct decoding *job)
{
    for (size_t i = 0; i < job->count; i++)
        if (fabs(job->values[i * job->stride]) >= 0x1p53)
            TRY(decode_by_digits(run, run->first + i, job, &job->values[i * job->stride]));
    return SNN_OK;
}

/* ---- Arrays ---- */

static snn_status decode_run(const struct run *run, const struct decoding *job)
{
    switch (run->type->kind) {
    case ARROW_SIGNED:
    case ARROW_UNSIGNED:
    case ARROW_FLOAT:
        decode_numbers(run, job);
        return run->type->kind != ARROW_FLOAT && run->type->size == 8 && job->keeps_digits
                   ? restore_digits(run, job)
                   : SNN_OK;
    case ARROW_BOOLEAN:
        return decode_each(run, job, decode_boolean);
    case ARROW_DECIMAL:
        return decode_each(run, job, decode_decimal);
    case ARROW_STRING:
        return decode_each(run, job, decode_string);
    case ARROW_STRING_VIEW:
        return decode_each(run, job, decode_view);
    default:
        return decode_each(run, job, decode_time);
    }
}

static snn_status decode_plain(const struct arrow_type *type, const struct ArrowArray *array, int64_t first,
                               const struct decoding *job)
{
    if (type->kind == ARROW_OTHER || type->kind == ARROW_NULL || !job->count) {
        for (size_t i = 0; i < job->count; i++)
            job->values[i * job->stride] = NAN;
        return SNN_OK;
    }
    const int64_t buffers = type->kind == ARROW_STRING || type->kind == ARROW_STRING_VIEW ? 3 : 2;
    if (!array || array->offset < 0 || array->length < first + (int64_t)job->count)
        return refuse("it is shorter than its batch");
    if (array->n_buffers < buffers || !array->buffers[1])
        return refuse("it lacks a buffer");
    const struct run run = {type, array, validity_of(array), array->buffers[1],
                            (size_t)(array->offset + first)};
    return decode_run(&run, job);
}

/* Replaces each index by its entry. A short dictionary is decoded whole, and a long one where it is used. */
static snn_status look_up(const struct arrow_type *type, const struct ArrowArray *dictionary,
                          const struct decoding *job)
{
    double entries[LONGEST_RUN];
    const bool whole = dictionary->length <= (int64_t)job->count;
    struct decoding part = {job->words, job->column, job->keeps_digits, entries, (size_t)dictionary->length,
                            1};
    TRY(whole ? decode_plain(type, dictionary, 0, &part) : SNN_OK);
    part.count = 1;
    for (size_t i = 0; i < job->count; i++) {
        double *value = part.values = &job->values[i * job->stride];
        if (isnan(*value))
            continue;
        if (*value < 0 || *value >= (double)dictionary->length)
            return refuse("an index points outside its dictionary");
        if (whole)
            *value = entries[(size_t)*value];
        else
            TRY(decode_plain(type, dictionary, (int64_t)*value, &part));
    }
    return SNN_OK;
}

snn_status snni_arrow_decode(const struct arrow_field *field, const struct ArrowArray *array, int64_t first,
                             const struct decoding *job)
{
    if (!field->index.size)
        return decode_plain(&field->type, array, first, job);
    struct decoding indices = *job;
    indices.keeps_digits = false;
    TRY(decode_plain(&field->index, array, first, &indices));
    if (!array->dictionary || array->dictionary->length < 0)
        return refuse("it lacks its dictionary");
    return look_up(&field->type, array->dictionary, job);
}
