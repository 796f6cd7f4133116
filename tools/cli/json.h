/* Writes JSON, an object a line. In a list, `key` is NULL. */
#ifndef SNN_TOOLS_CLI_JSON_H
#define SNN_TOOLS_CLI_JSON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

enum { JSON_DEPTH = 4 };

struct json {
    FILE *out;
    int depth;
    char closers[JSON_DEPTH];
    bool after_value;
};

/* Opens a line's object. */
struct json json_line(FILE *out);
void json_object(struct json *json, const char *key);
void json_list(struct json *json, const char *key);

/* Closes the innermost object or list, and with the outermost ends the line. */
void json_close(struct json *json);

void json_text(struct json *json, const char *key, const char *text); /* null for NULL */
void json_number(struct json *json, const char *key, double value);   /* null unless it is finite */
void json_count(struct json *json, const char *key, size_t count);
void json_bool(struct json *json, const char *key, bool value);
void json_numbers(struct json *json, const char *key, const double *values, size_t count);

/* Leaves the key out for NaN, by which the library marks a figure that does not apply. */
void json_figure(struct json *json, const char *key, double value);

#endif
