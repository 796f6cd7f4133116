/* What the tools write to standard error: messages, and the one failure that ends a command. */
#ifndef SNN_TOOLS_CLI_MESSAGE_H
#define SNN_TOOLS_CLI_MESSAGE_H

#include <stdio.h>

#include <snn.h>

#include "format/os/printf.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

void set_tool_name(const char *name); /* which failures begin with */
void set_quiet(bool on);

/* For all ranks but the first: from now on the process prints nothing, not even results or its failure. */
void mute(void);
bool is_muted(void);

/* A line that stays, unless --quiet. */
void say(const char *format, ...) PRINTF_LIKE(1);

/* Lines that the next message replaces. Only a terminal shows them. */
void say_briefly(const char *format, ...) PRINTF_LIKE(1);
void erase_brief_lines(void);

/* Records why the command fails, as the library does for its calls, and yields `status`. */
#define refuse(status, ...) (record_failure(__VA_ARGS__), (status))
void record_failure(const char *format, ...) PRINTF_LIKE(1);

/* What refuse() recorded, or else the library's last error. */
const char *failure_text(void);
void print_failure(void);

/* Fails if anything written to `out` so far was lost. */
snn_status flush_results(FILE *out, const char *name);

/* Grows or makes an array. A tool that is denied the little memory that it asks for says so and exits. */
void *resize(void *array, size_t count, size_t size) __attribute__((returns_nonnull));

#endif
