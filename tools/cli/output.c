#include "tools/cli/output.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/os/access.h"
#include "tools/cli/interrupt.h"
#include "tools/cli/text.h"

struct path output_name(const char *source, const char *extension)
{
    const char *slash = strrchr(source, '/');
    char stem[NAME_MAX + 1];
    snprintf(stem, sizeof stem, "%s", strcmp(source, "-") == 0 ? "data" : slash ? slash + 1 : source);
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

bool same_file(const char *path, const char *other_path)
{
    struct stat one, other;
    if (!other_path)
        return false;
    const int found = strcmp(other_path, "-") == 0 ? fstat(STDIN_FILENO, &other) : stat(other_path, &other);
    return found == 0 && stat(path, &one) == 0 && one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

bool has_contents(const char *path)
{
    struct stat file;
    return path && stat(path, &file) == 0 && S_ISREG(file.st_mode) && file.st_size > 0;
}

/* Up to a kilobyte from the start of a file, or from its end. */
struct excerpt {
    char bytes[1024];
    size_t size;
};

static struct excerpt read_excerpt(const char *path, bool from_end)
{
    struct excerpt excerpt = {0};
    FILE *file = fopen(path, "rb");
    if (!file)
        return excerpt;
    if (from_end)
        fseek(file, -(long)sizeof excerpt.bytes, SEEK_END); /* a shorter file stays at its start */
    excerpt.size = fread(excerpt.bytes, 1, sizeof excerpt.bytes, file);
    fclose(file);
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
    if (memmem(excerpt.bytes, excerpt.size, signature.words, strlen(signature.words)))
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
    if (!error && !(output->file = fdopen(descriptor, "w"))) {
        error = errno;
        close(descriptor);
    }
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
