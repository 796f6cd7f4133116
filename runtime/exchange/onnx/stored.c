/* Reads a stored tensor: from raw bytes, from a typed list, or from a file beside the model. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "format/base/number.h"
#include "format/os/file.h"
#include "format/os/path.h"
#include "runtime/exchange/common/element.h"
#include "runtime/exchange/onnx/importer.h"

enum { LOCATION_EXTERNAL = 1 };

struct stored_bytes {
    const void *at;
    size_t size, stride;
};

/* Halves and narrow integers lie in the low bytes of wider list items. */
static struct stored_bytes find_inside(const onnx_tensor *stored, const struct element *element)
{
    const struct stored_bytes raw = {stored->raw_data.data, stored->raw_data.len, element->size};
    const bool integer = element->kind >= ELEMENT_SIGNED;
    if (raw.size)
        return raw;
    if (element->size < 4 || (element->size == 4 && element->kind == ELEMENT_SIGNED))
        return (struct stored_bytes){stored->int32_data, stored->n_int32_data * 4, 4};
    if (element->kind == ELEMENT_UNSIGNED)
        return (struct stored_bytes){stored->uint64_data, stored->n_uint64_data * 8, 8};
    if (integer)
        return (struct stored_bytes){stored->int64_data, stored->n_int64_data * 8, 8};
    return element->size == 4 ? (struct stored_bytes){stored->float_data, stored->n_float_data * 4, 4}
                              : (struct stored_bytes){stored->double_data, stored->n_double_data * 8, 8};
}

static const char *entry_of(const onnx_tensor *stored, const char *key)
{
    for (size_t i = 0; i < stored->n_external_data; i++)
        if (!strcmp(stored->external_data[i]->key, key))
            return stored->external_data[i]->value;
    return NULL;
}

static bool climbs(const char *location)
{
    for (const char *at = location; *at; at += strcspn(at, "/\\"), at += *at != '\0')
        if (strcspn(at, "/\\") == 2 && !strncmp(at, "..", 2))
            return true;
    return *location == '/' || *location == '\\' || is_on_drive(location);
}

/* Whether `path` lies under the folder whose name is the first `length` bytes of `folder`. */
static bool is_under(const char *path, const char *folder, size_t length)
{
    return !strncmp(path, folder, length) && (length <= path_root_length(folder) || path[length] == '/');
}

/* Once links are followed, the data lies under the folder where the model is named or where it really is.
 * Download caches link both files into one store. */
static snn_status locate(const char *model_path, const char *location, char found[MAX_PATH_BYTES],
                         struct file_info *status)
{
    const int prefix = (int)(path_name(model_path) - model_path);
    char path[MAX_PATH_BYTES], folder[MAX_PATH_BYTES], model[MAX_PATH_BYTES];
    snprintf(path, sizeof path, "%.*s.", prefix, model_path);
    int error = snni_os_real_path(path, folder);
    if (!error)
        error = snni_os_real_path(model_path, model);
    const bool fits = snprintf(path, sizeof path, "%.*s%s", prefix, model_path, location) < MAX_PATH_BYTES;
    if (!error)
        error = fits ? snni_os_real_path(path, found) : ENAMETOOLONG;
    if (error && !climbs(location))
        return snni_fail(SNN_ERROR_IO, "is in %.200s, which cannot be read: %s", location, strerror(error));
    if (climbs(location) || !(is_under(found, folder, strlen(folder)) ||
                              is_under(found, model, (size_t)(strrchr(model, '/') - model))))
        return malformed("is in %.200s, which is outside the model's folder", location);
    if (snni_os_path_info(found, status) != 0 || status->type != FILE_REGULAR)
        return malformed("is in %.200s, which is not a plain file", location);
    return SNN_OK;
}

struct data_file {
    const struct data_file *earlier;
    uint64_t device, inode;
};

/* A file raises the ration once, however many tensors claim its bytes. */
static snn_status earn_once(struct importer *importer, const struct file_info *status)
{
    for (const struct data_file *file = importer->data_files; file; file = file->earlier)
        if (file->device == status->device && file->inode == status->inode)
            return SNN_OK;
    struct data_file *file = NULL;
    TAKE(importer->region, file, 1);
    *file = (struct data_file){importer->data_files, status->device, status->inode};
    importer->data_files = file;
    snni_region_earn(importer->region, status->size);
    return SNN_OK;
}

static snn_status find_outside(struct importer *importer, const onnx_tensor *stored, uint64_t needed,
                               struct mapping *file, struct stored_bytes *bytes)
{
    const char *location = entry_of(stored, "location"), *offset_text = entry_of(stored, "offset"),
               *length_text = entry_of(stored, "length");
    uint64_t offset = 0, length = needed;
    if (!location || (offset_text && !snni_parse_count(offset_text, strlen(offset_text), &offset)) ||
        (length_text && !snni_parse_count(length_text, strlen(length_text), &length)))
        return malformed("does not say properly where its external data lies");
    char path[MAX_PATH_BYTES];
    struct file_info status;
    TRY(locate(importer->import->path, location, path, &status));
    TRY(snni_file_map(path, file));
    if (offset > file->size || length > file->size - offset)
        return malformed("lies past the end of %.200s, which is cut short or belongs to another model",
                         location);
    bytes->at = file->bytes + offset;
    bytes->size = (size_t)length;
    return earn_once(importer, &status);
}

static snn_status read_numbers(struct importer *importer, const onnx_tensor *stored,
                               const struct element *element, struct shape shape, struct mapping *file,
                               struct tensor *tensor)
{
    const size_t count = shape_span(&shape, 0, shape.rank);
    struct stored_bytes bytes = {.stride = element->size};
    if (stored->data_location == LOCATION_EXTERNAL)
        TRY(find_outside(importer, stored, (uint64_t)count * element->size, file, &bytes));
    else
        bytes = find_inside(stored, element);
    if (bytes.size != (uint64_t)count * bytes.stride)
        return malformed("has a shape of %zu values, and data for %zu", count, bytes.size / bytes.stride);
    TRY(snni_tensor_create(importer->region, shape, false, tensor));
    snni_elements_read(element, bytes.at, bytes.stride, count, tensor->numbers);
    tensor->integer = element->kind >= ELEMENT_SIGNED;
    return SNN_OK;
}

snn_status snni_onnx_read_tensor(struct importer *importer, const onnx_tensor *stored, struct tensor *tensor)
{
    const struct element *element = snni_element_numbered(stored->data_type);
    if (!element)
        return unsupported("holds type %d, which is no number that snn reads", (int)stored->data_type);
    if (stored->n_dims > MAX_RANK)
        return unsupported("has more than %d axes", MAX_RANK);
    struct shape shape = {.rank = (int)stored->n_dims, .rows_axis = NO_AXIS};
    double extent = 1;
    for (int axis = 0; axis < shape.rank; axis++) {
        if (stored->dims[axis] < 0)
            return malformed("has a negative size");
        shape.dims[axis] = (size_t)stored->dims[axis];
        extent *= fmax((double)stored->dims[axis], 1);
    }
    if (extent > MAX_PARAMETERS)
        return snni_fail(SNN_ERROR_LIMIT, "has %.0f values, past the limit of %d", extent, MAX_PARAMETERS);
    struct mapping file = {0};
    const snn_status status = read_numbers(importer, stored, element, shape, &file, tensor);
    snni_file_unmap(&file);
    return status;
}
