/* Tells a model from a dataset by the start of its file. */
#include <string.h>

#include "format/container/layout.h"

/* Only a regular file is opened: to look into a pipe would use up its bytes. */
snn_status snn_file_kind_of(const char *path, snn_file_kind *kind)
{
    *kind = SNN_FILE_OTHER;
    struct file_info file;
    if (snni_os_path_info(path, &file) == 0 && file.type == FILE_STREAM)
        return SNN_OK;
    uint8_t start[HEADER_SIZE];
    size_t size = 0;
    int descriptor, error = snni_os_open(path, &descriptor);
    if (!error) {
        error = snni_os_read(descriptor, start, sizeof start, true, &size);
        snni_os_close(descriptor);
    }
    if (error)
        return snni_fail(SNN_ERROR_IO, "cannot read %s: %s", path, strerror(error));
    if (snni_container_recognise(start, size))
        *kind = snni_container_kind(start, size) == CONTAINER_DATASET ? SNN_FILE_DATASET : SNN_FILE_MODEL;
    return SNN_OK;
}
