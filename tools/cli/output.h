/* The files that the tools write: their names, what they may replace, and writing them whole or not at all.
 */
#ifndef SNN_TOOLS_CLI_OUTPUT_H
#define SNN_TOOLS_CLI_OUTPUT_H

#include <stdio.h>

#include "format/os/draft.h"
#include "tools/cli/command.h"

struct path {
    char text[MAX_PATH_BYTES];
};

/* The name, in the current folder, of a file made from `source`: data/mnist.csv.gz gives mnist.snnd. */
struct path output_name(const char *source, const char *extension);

/* The bytes that come before the name of the file itself. */
size_t folder_length(const char *path);

bool file_exists(const char *path);
size_t file_bytes(const char *path);  /* 0 for all but a regular file */
FILE *open_to_read(const char *path); /* fopen(), for a path in UTF-8 on every system */

/* `other_path` may be "-", for standard input, or NULL. */
bool same_file(const char *path, const char *other_path);

/* Whether `path`, which may be NULL, is a regular file with something in it to lose. */
bool has_contents(const char *path);

/* The same, but not behind /dev/fd/N, where an output is appended. */
bool would_be_replaced(const char *path);

bool is_binary(const char *path);

/* SNN_FILE_OTHER for a file that cannot be read. */
snn_file_kind kind_of_file(const char *path);

/* `what` says why `path` is worth keeping: "is the input". */
snn_status refuse_output(const char *path, const char *what);
snn_status refuse_without_force(const char *path, const char *what);

/* Words near the start or the end of a file, by which snn knows that it wrote it. */
struct signature {
    const char *words;
    bool at_end;
};

/* Refuses an output that holds something without the signature, unless the call has --force. */
snn_status check_own_output(const struct call *call, const char *path, struct signature signature);

/* From now on, whoever cannot read the file at `path`, which may be "-" or NULL, can read no new file either.
 */
void keep_outputs_as_private_as(const char *path);

/* Refuses an output that the call reads, under any name. */
snn_status check_not_input(const struct call *call, const char *path);

/* Also refuses one that holds a model or a dataset, or that `model` was trained on. Both may be NULL. */
snn_status check_output(const struct call *call, const char *path, const snn_model *model);

/* Fails if output_open() is sure to. */
snn_status check_writable(const char *path);

struct output {
    FILE *file;
    const char *name;   /* for messages */
    struct draft draft; /* not open where `file` is written directly */
};

/* NULL and "-" mean standard output. A regular file is only replaced by output_close(). */
snn_status output_open(struct output *output, const char *path);

/* Puts the file in place if `status` is SNN_OK, and otherwise discards it. Returns the first failure. A
 * zeroed output, and one that failed to open, may be closed too. */
snn_status output_close(struct output *output, snn_status status);

#endif
