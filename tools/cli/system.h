/* What the commands need of the system beyond ISO C and format/os. posix/ and windows/ define it. */
#ifndef SNN_TOOLS_CLI_SYSTEM_H
#define SNN_TOOLS_CLI_SYSTEM_H

#include <stdbool.h>
#include <stdio.h>

#include "format/os/clock.h"

extern const char NULL_DEVICE[];

/* Comes first. From then on the standard streams pass bytes as they are, and a terminal shows UTF-8. */
void prepare_streams(void);

/* The errno of a write to a stream that has just failed. */
int write_errno(void);

bool is_terminal(FILE *stream);

/* Of the terminal behind standard error, or 0. */
size_t terminal_rows(void);

/* fdopen() for a descriptor of format/os, which is closed if that fails. `mode` is "rb" or "wb". */
FILE *stream_of(int descriptor, const char *mode);

/* Calls `visit` with each name in the folder, in no order. */
void list_folder(const char *path, void (*visit)(void *user, const char *name), void *user);

#endif
