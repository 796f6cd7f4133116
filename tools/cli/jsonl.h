/* Writes JSON Lines: an object a line. In a list, `key` is NULL. Names that start with json_ belong to
 * Jansson. */
#ifndef SNN_TOOLS_CLI_JSONL_H
#define SNN_TOOLS_CLI_JSONL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

enum { JSONL_DEPTH = 4 };

struct jsonl {
    FILE *out;
    int depth;
    char closers[JSONL_DEPTH];
    bool after_value;
};

/* Opens a line's object. */
struct jsonl jsonl_line(FILE *out);
void jsonl_object(struct jsonl *json, const char *key);
void jsonl_list(struct jsonl *json, const char *key);

/* Closes the innermost object or list, and with the outermost ends the line. */
void jsonl_close(struct jsonl *json);

void jsonl_text(struct jsonl *json, const char *key, const char *text); /* null for NULL */
void jsonl_number(struct jsonl *json, const char *key, double value);   /* null unless it is finite */
void jsonl_count(struct jsonl *json, const char *key, size_t count);
void jsonl_bool(struct jsonl *json, const char *key, bool value);
void jsonl_numbers(struct jsonl *json, const char *key, const double *values, size_t count);

/* Leaves the key out for NaN, by which the library marks a figure that does not apply. */
void jsonl_figure(struct jsonl *json, const char *key, double value);

#endif
