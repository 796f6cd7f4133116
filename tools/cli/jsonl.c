#include "tools/cli/jsonl.h"

#include <math.h>

#include "tools/cli/text.h"

static void write_string(FILE *out, const char *text)
{
    fputc('"', out);
    for (; *text; text++) {
        if (*text == '"' || *text == '\\')
            fprintf(out, "\\%c", *text);
        else if (!control_length(text))
            fputc(*text, out);
        else {
            text += control_length(text) - 1; /* its last byte is its code point */
            fprintf(out, "\\u%04x", (unsigned char)*text);
        }
    }
    fputc('"', out);
}

static void begin_value(struct jsonl *json, const char *key)
{
    if (json->after_value)
        fputs(", ", json->out);
    if (key) {
        write_string(json->out, key);
        fputs(": ", json->out);
    }
    json->after_value = true;
}

static void open_brackets(struct jsonl *json, const char *key, const char *brackets)
{
    begin_value(json, key);
    fputc(brackets[0], json->out);
    json->closers[json->depth++] = brackets[1];
    json->after_value = false;
}

struct jsonl jsonl_line(FILE *out)
{
    struct jsonl json = {.out = out};
    jsonl_object(&json, NULL);
    return json;
}

void jsonl_object(struct jsonl *json, const char *key)
{
    open_brackets(json, key, "{}");
}

void jsonl_list(struct jsonl *json, const char *key)
{
    open_brackets(json, key, "[]");
}

void jsonl_close(struct jsonl *json)
{
    fputc(json->closers[--json->depth], json->out);
    json->after_value = true;
    if (json->depth == 0)
        fputc('\n', json->out);
}

void jsonl_text(struct jsonl *json, const char *key, const char *text)
{
    begin_value(json, key);
    if (text)
        write_string(json->out, text);
    else
        fputs("null", json->out);
}

void jsonl_number(struct jsonl *json, const char *key, double value)
{
    begin_value(json, key);
    fputs(isfinite(value) ? format_exact(value).text : "null", json->out);
}

void jsonl_count(struct jsonl *json, const char *key, size_t count)
{
    begin_value(json, key);
    fprintf(json->out, "%zu", count);
}

void jsonl_bool(struct jsonl *json, const char *key, bool value)
{
    begin_value(json, key);
    fputs(value ? "true" : "false", json->out);
}

void jsonl_figure(struct jsonl *json, const char *key, double value)
{
    if (!isnan(value))
        jsonl_number(json, key, value);
}

void jsonl_numbers(struct jsonl *json, const char *key, const double *values, size_t count)
{
    jsonl_list(json, key);
    for (size_t i = 0; i < count; i++)
        jsonl_number(json, NULL, values[i]);
    jsonl_close(json);
}
