#include "runtime/exchange/safetensors/reader.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "format/base/bytes.h"
#include "format/model/graph.h"
#include "runtime/exchange/common/json.h"

/* The format allows a header of 100 MB. One for as many tensors as a network of snn's can have is far less.
 */
enum { MAX_HEADER = 16 << 20, MAX_TENSORS = 5 * MAX_NODES };

static bool is_size(const json_t *number, double most)
{
    return json_is_integer(number) && json_integer_value(number) >= 0 && json_number_value(number) <= most;
}

static snn_status read_shape(const json_t *sizes, struct stored *tensor)
{
    if (json_array_size(sizes) > MAX_RANK)
        return unsupported("has more than %d axes", MAX_RANK);
    tensor->shape = (struct shape){.rank = (int)json_array_size(sizes), .rows_axis = NO_AXIS};
    double extent = 1;
    for (int axis = 0; axis < tensor->shape.rank; axis++) {
        const json_t *size = json_array_get(sizes, (size_t)axis);
        if (!is_size(size, INFINITY))
            return malformed("has a size that is no whole number");
        tensor->shape.dims[axis] = (size_t)json_integer_value(size);
        extent *= fmax(json_number_value(size), 1);
    }
    if (extent > MAX_PARAMETERS)
        return snni_fail(SNN_ERROR_LIMIT, "has %.0f values, past the limit of %d", extent, MAX_PARAMETERS);
    tensor->count = shape_span(&tensor->shape, 0, tensor->shape.rank);
    return SNN_OK;
}

static snn_status read_entry(const json_t *entry, struct byte_reader data, struct stored *tensor)
{
    const char *type = json_string_value(json_object_get(entry, "dtype"));
    const json_t *sizes = json_object_get(entry, "shape"), *offsets = json_object_get(entry, "data_offsets");
    const json_t *begin = json_array_get(offsets, 0), *end = json_array_get(offsets, 1);
    if (!type || !json_is_array(sizes) || json_array_size(offsets) != 2 || !is_size(end, INFINITY) ||
        !is_size(begin, json_number_value(end)))
        return malformed("lacks a proper dtype, shape or data_offsets");
    tensor->element = snni_element_named(type);
    if (!tensor->element)
        return unsupported("holds %.20s, which is no type that snn reads", type);
    TRY(read_shape(sizes, tensor));
    if (!is_size(end, (double)data.left))
        return malformed("lies past the end of the file, which is cut short");
    const uint64_t size = (uint64_t)(json_integer_value(end) - json_integer_value(begin));
    if (size != (uint64_t)tensor->count * tensor->element->size)
        return malformed("has a shape of %zu values, and %" PRIu64 " bytes of %s", tensor->count, size, type);
    tensor->bytes = data.at + json_integer_value(begin);
    return SNN_OK;
}

static int by_place(const void *left, const void *right)
{
    const struct stored *a = left, *b = right;
    if (a->bytes != b->bytes)
        return a->bytes < b->bytes ? -1 : 1;
    return (a->count > b->count) - (a->count < b->count);
}

static snn_status check_tiling(struct archive *archive, struct byte_reader data)
{
    qsort(archive->tensors, archive->count, sizeof *archive->tensors, by_place);
    for (const struct stored *tensor = archive->tensors; tensor < archive->tensors + archive->count; tensor++)
        if (snni_get_array(&data, tensor->count, tensor->element->size) != tensor->bytes)
            return malformed("tensor \"%.80s\" does not start where the one before it ends", tensor->name);
    return data.left ? malformed("%zu bytes follow its last tensor", data.left) : SNN_OK;
}

static bool holds_scales_of(const struct stored *scales, const struct stored *codes)
{
    const size_t length = strlen(codes->name);
    return !strncmp(scales->name, codes->name, length) && !strcmp(scales->name + length, SCALE_SUFFIX) &&
           codes->element == snni_element_named("I8") && scales->element == snni_element_named("F32") &&
           codes->shape.rank == 2 && scales->shape.rank == 2 && scales->shape.dims[1] == 1 &&
           scales->count == codes->shape.dims[0];
}

/* Scales become part of their matrices, and leave the list. */
static void attach_scales(struct archive *archive)
{
    for (size_t at = archive->count; at-- > 0;)
        for (struct stored *codes = archive->tensors; codes < archive->tensors + archive->count; codes++)
            if (holds_scales_of(&archive->tensors[at], codes)) {
                codes->scales = archive->tensors[at].bytes;
                archive->tensors[at] = archive->tensors[--archive->count];
                break;
            }
}

snn_status snni_archive_open(struct region *region, const struct mapping *file, struct archive *archive)
{
    *archive = (struct archive){0};
    struct byte_reader data = read_bytes(file->bytes, file->size);
    const uint64_t length = snni_get_u64(&data);
    const char *text = snni_get_array(&data, length, 1);
    if (!text)
        return malformed("it is cut short, or damaged: its header claims %" PRIu64 " bytes", length);
    if (length > MAX_HEADER)
        return snni_fail(SNN_ERROR_LIMIT, "its header has %" PRIu64 " bytes, past the limit of %d", length,
                         MAX_HEADER);
    const snn_status parsed = snni_json_parse(text, (size_t)length, &archive->header);
    if (parsed != SNN_OK)
        return parsed == SNN_ERROR_FORMAT ? malformed("its header is not valid JSON: %s", snn_last_error())
                                          : parsed;
    if (json_object_size(archive->header) > MAX_TENSORS)
        return snni_fail(SNN_ERROR_LIMIT, "it has more than %d tensors", MAX_TENSORS);

    TAKE(region, archive->tensors, json_object_size(archive->header));
    for (void *at = json_object_iter(archive->header); at; at = json_object_iter_next(archive->header, at)) {
        const char *name = json_object_iter_key(at);
        if (!strcmp(name, "__metadata__")) {
            archive->metadata = json_object_iter_value(at);
            continue;
        }
        struct stored *tensor = &archive->tensors[archive->count++];
        tensor->name = name;
        const snn_status status = read_entry(json_object_iter_value(at), data, tensor);
        if (status != SNN_OK)
            return snni_fail(status, "tensor \"%.80s\" %s", name, snn_last_error());
    }
    TRY(check_tiling(archive, data));
    attach_scales(archive);
    return SNN_OK;
}

snn_status snni_archive_numbers(struct region *region, const struct stored *tensor, const double **numbers)
{
    *numbers = NULL;
    if (!tensor)
        return SNN_OK;
    if (tensor->element->kind >= ELEMENT_SIGNED && !tensor->scales)
        return unsupported(
            "tensor \"%.80s\" holds integers, and snn reads quantised weights only as it exports them",
            tensor->name);
    double *read = NULL;
    TAKE(region, read, tensor->count);
    snni_elements_read(tensor->element, tensor->bytes, tensor->element->size, tensor->count, read);
    for (size_t i = 0; tensor->scales && i < tensor->count; i++) {
        float scale;
        memcpy(&scale, tensor->scales + i / tensor->shape.dims[1] * sizeof scale, sizeof scale);
        read[i] *= scale;
    }
    *numbers = read;
    return SNN_OK;
}
