#include "tools/cli/output.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "format/os/access.h"
#include "format/os/path.h"
#include "tools/cli/interrupt.h"
#include "tools/cli/system.h"
#include "tools/cli/text.h"

struct path output_name(const char *source, const char *extension)
{
    char stem[MAX_PATH_BYTES / 2];
    snprintf(stem, sizeof stem, "%s", strcmp(source, "-") == 0 ? "data" : path_name(source));
    if (ends_with(stem, ".gz"))
        stem[strlen(stem) - strlen(".gz")] = '\0';

    /* adult.test must not take the place of adult.data. */
    char *dot = strrchr(stem, '.');
    if (dot && dot != stem && !ends_with(stem, ".test") && !ends_with(stem, ".valid"))
        *dot = '\0';

    struct path name;
    snprintf(name.text, sizeof name.text, "%s%s", stem, extension);
    return name;
}

size_t folder_length(const char *path)
{
    return (size_t)(path_name(path) - path);
}

bool same_file(const char *path, const char *other_path)
{
    struct file_info one, other;
    if (!other_path)
        return false;
    const int error = strcmp(other_path, "-") == 0 ? snni_os_file_info(STANDARD_INPUT, &other)
                                                   : snni_os_path_info(other_path, &other);
    return !error && snni_os_path_info(path, &one) == 0 && one.device == other.device &&
           one.inode == other.inode;
}

bool file_exists(const char *path)
{
    return snni_os_path_info(path, &(struct file_info){0}) == 0;
}

size_t file_bytes(const char *path)
{
    struct file_info file;
    return snni_os_path_info(path, &file) == 0 && file.type == FILE_REGULAR ? (size_t)file.size : 0;
}

bool has_contents(const char *path)
{
    return path && file_bytes(path) > 0;
}

FILE *open_to_read(const char *path)
{
    int descriptor;
    return snni_os_open(path, &descriptor) == 0 ? stream_of(descriptor, "rb") : NULL;
}

/* Up to a kilobyte from the start of a file, or from its end. */
struct excerpt {
    char bytes[1024];
    size_t size;
};

static struct excerpt read_excerpt(const char *path, bool from_end)
{
    struct excerpt excerpt = {0};
    int file;
    if (snni_os_open(path, &file) != 0)
        return excerpt;
    const size_t all = file_bytes(path), size = all < sizeof excerpt.bytes ? all : sizeof excerpt.bytes;
    if (snni_os_read_at(file, from_end ? all - size : 0, excerpt.bytes, size) == 0)
        excerpt.size = size;
    snni_os_close(file);
    return excerpt;
}

bool would_be_replaced(const char *path)
{
    struct place place;
    return has_contents(path) && snni_place_find(path, &place) == 0 && !place.stream;
}

bool is_binary(const char *path)
{
    const struct excerpt start = read_excerpt(path, false);
    return memchr(start.bytes, '\0', start.size);
}

snn_status check_own_output(const struct call *call, const char *path, struct signature signature)
{
    if (!would_be_replaced(path) || call_switch(call, "force"))
        return SNN_OK;
    const struct excerpt excerpt = read_excerpt(path, signature.at_end);
    for (size_t at = 0; at + strlen(signature.words) <= excerpt.size; at++)
        if (memcmp(excerpt.bytes + at, signature.words, strlen(signature.words)) == 0)
            return SNN_OK;
    return refuse_without_force(path, "was not written by snn");
}

snn_file_kind kind_of_file(const char *path)
{
    snn_file_kind kind = SNN_FILE_OTHER;
    return snn_file_kind_of(path, &kind) == SNN_OK ? kind : SNN_FILE_OTHER;
}

snn_status refuse_output(const char *path, const char *what)
{
    return refuse(SNN_ERROR_ARGUMENT, "%s %s, and would be lost; name another output", path, what);
}

snn_status refuse_without_force(const char *path, const char *what)
{
    return refuse(SNN_ERROR_ARGUMENT, "%s %s, and would be lost; --force replaces it", path, what);
}

void keep_outputs_as_private_as(const char *path)
{
    if (path)
        snni_os_keep_as_private_as(strcmp(path, "-") == 0 ? "/dev/stdin" : path);
}

snn_status check_not_input(const struct call *call, const char *path)
{
    const char *const inputs[] = {call->operand, "-", call_flag(call, "data", NULL),
                                  call_flag(call, "valid", NULL), call_flag(call, "labels", NULL)};
    for (size_t i = 0; has_contents(path) && i < COUNT_OF(inputs); i++)
        if (same_file(path, inputs[i]))
            return refuse_output(path, "is the input");
    return SNN_OK;
}

snn_status check_output(const struct call *call, const char *path, const snn_model *model)
{
    if (!has_contents(path))
        return SNN_OK;
    const snn_file_kind kind = kind_of_file(path);
    if (kind != SNN_FILE_OTHER)
        return refuse_output(path, kind == SNN_FILE_MODEL ? "holds a model" : "holds a dataset");
    const snn_status status = check_not_input(call, path);
    if (status == SNN_OK && model &&
        (same_file(path, snn_model_data_path(model)) || same_file(path, snn_model_valid_path(model)) ||
         same_file(path, snn_model_labels_path(model))))
        return refuse_output(path, "is the model's own data");
    return status;
}

static snn_status cannot_write(const char *name, int error)
{
    return error ? refuse(SNN_ERROR_IO, "cannot write %s: %s", name, strerror(error)) : SNN_OK;
}

snn_status check_writable(const char *path)
{
    if (strcmp(path, "-") == 0)
        return SNN_OK;
    struct draft draft;
    const int error = snni_os_draft_open(&draft, path);
    snni_sidecar_remove(&draft.file);
    return cannot_write(path, error);
}

/* A stream is written as the results come, and has no draft. */
static int open_descriptor(struct draft *draft, const char *path, int *descriptor)
{
    int error = snni_place_find(path, &draft->target);
    if (!error && draft->target.stream)
        return snni_os_open_stream(&draft->target, descriptor);
    error = snni_os_draft_open(draft, path);
    if (!error && draft->file.path[0])
        remove_on_interrupt(draft->file.path);
    return error ? error : snni_os_duplicate(draft->file.descriptor, descriptor);
}

snn_status output_open(struct output *output, const char *path)
{
    const bool standard = !path || strcmp(path, "-") == 0;
    *output = (struct output){
        standard ? stdout : NULL, standard ? "standard output" : path, {.file.descriptor = -1}};
    if (standard)
        return SNN_OK;
    int descriptor = -1, error = open_descriptor(&output->draft, path, &descriptor);
    if (!error && !(output->file = stream_of(descriptor, "wb")))
        error = errno;
    if (error)
        snni_sidecar_remove(&output->draft.file);
    return cannot_write(path, error);
}

static snn_status commit(struct output *output)
{
    int error = snni_os_draft_sync(&output->draft);
    if (!error)
        error = snni_os_draft_commit(&output->draft, NULL);
    if (error && output->draft.rescue[0])
        return refuse(SNN_ERROR_IO, "cannot write %s: %s; it is saved as %s instead", output->name,
                      strerror(error), output->draft.rescue);
    return cannot_write(output->name, error);
}

snn_status output_close(struct output *output, snn_status status)
{
    if (!output->file)
        return status;
    if (status == SNN_OK)
        status = flush_results(output->file, output->name);
    if (status == SNN_OK && output->draft.file.descriptor >= 0)
        status = commit(output);
    remove_on_interrupt(NULL);
    snni_sidecar_remove(&output->draft.file);
    if (output->file != stdout)
        fclose(output->file);
    output->file = NULL;
    return status;
}
