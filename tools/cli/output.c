#include "tools/cli/output.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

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
    const int found = strcmp(other_path, "-") == 0 ? fstat(STDIN_FILENO, &other) : stat(other_path, &other);
    return found == 0 && stat(path, &one) == 0 && one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

snn_status check_output(const char *path, const char *input)
{
    struct stat file;
    if (!path || stat(path, &file) != 0 || !S_ISREG(file.st_mode))
        return SNN_OK;
    if (same_file(path, input))
        return refuse(SNN_ERROR_ARGUMENT, "%s is the input, and would be lost; name another output", path);

    snn_file_kind kind = SNN_FILE_OTHER;
    if (snn_file_kind_of(path, &kind) == SNN_OK && kind == SNN_FILE_MODEL)
        return refuse(SNN_ERROR_ARGUMENT, "%s holds a model, which would be lost; name another output", path);
    return SNN_OK;
}

/* The draft lies beside the file that a link leads to, and takes on that file's permissions. */
static FILE *open_draft(struct output *output, const struct stat *old)
{
    if (!realpath(output->name, output->path.text))
        snprintf(output->path.text, PATH_MAX, "%s", output->name);
    if (snprintf(output->draft.text, PATH_MAX, "%s.%d.part", output->path.text, (int)getpid()) >= PATH_MAX) {
        errno = ENAMETOOLONG;
        return NULL;
    }
    FILE *file = fopen(output->draft.text, "wx");
    if (file)
        remove_on_interrupt(output->draft.text);
    if (file && old)
        fchmod(fileno(file), old->st_mode & ACCESSPERMS);
    return file;
}

snn_status output_open(struct output *output, const char *path)
{
    if (!path || strcmp(path, "-") == 0) {
        *output = (struct output){.file = stdout, .name = "standard output"};
        return SNN_OK;
    }
    *output = (struct output){.name = path};
    struct stat old;
    const bool exists = stat(path, &old) == 0;
    output->file =
        exists && !S_ISREG(old.st_mode) ? fopen(path, "w") : open_draft(output, exists ? &old : NULL);
    return output->file ? SNN_OK : refuse(SNN_ERROR_IO, "cannot write %s: %s", path, strerror(errno));
}

snn_status output_close(struct output *output, snn_status status)
{
    if (!output->file)
        return status;
    if (status == SNN_OK)
        status = flush_results(output->file, output->name);

    const char *draft = output->draft.text;
    if (*draft) {
        if (status == SNN_OK && (fsync(fileno(output->file)) != 0 || rename(draft, output->path.text) != 0))
            status = refuse(SNN_ERROR_IO, "cannot write %s: %s", output->name, strerror(errno));
        if (status != SNN_OK)
            unlink(draft);
        remove_on_interrupt(NULL);
    }
    if (output->file != stdout)
        fclose(output->file);
    output->file = NULL;
    return status;
}
