#include "tools/snnrun/sheet.h"

#include <stdlib.h>
#include <string.h>

#include "tools/cli/text.h"

void sheet_add_column(struct sheet *sheet, const char *prefix, const char *name)
{
    const size_t size = strlen(prefix) + strlen(name) + 1;
    sheet->names = resize(sheet->names, sheet->columns + 1, sizeof *sheet->names);
    sheet->names[sheet->columns] = resize(NULL, size, 1);
    snprintf(sheet->names[sheet->columns++], size, "%s%s", prefix, name);
}

void sheet_rename_column(struct sheet *sheet, size_t column, const char *name, size_t length)
{
    sheet->names[column] = resize(sheet->names[column], length + 1, 1);
    snprintf(sheet->names[column], length + 1, "%s", name);
}

void sheet_free(struct sheet *sheet)
{
    for (size_t i = 0; i < sheet->columns; i++)
        free(sheet->names[i]);
    free(sheet->names);
}

/* A number with a sign is no formula, and neither is a sign alone. To a spreadsheet, -inf is no number. */
static bool looks_like_formula(const char *text)
{
    text += strspn(text, " \t\r\n");
    if (!text[0] || !strchr("=+-@", text[0]) || !text[1])
        return false;
    char *end = NULL;
    strtod(text, &end);
    return *end || text[strspn(text, "+-.0123456789eE")];
}

static void write_csv_text(struct sheet *sheet, const char *text)
{
    const bool is_formula = looks_like_formula(text);
    if (is_formula && !sheet->met_formula)
        say(sheet->for_spreadsheet
                ? "\"%.40s\" and its like get an apostrophe in front, so that a spreadsheet keeps them as "
                  "text; "
                  "--no-spreadsheet writes them as they are"
                : "a spreadsheet would take \"%.40s\" for a formula; --spreadsheet keeps it as text there",
            text);
    sheet->met_formula = sheet->met_formula || is_formula;

    const bool quoted =
        !*text || is_formula || strpbrk(text, ",\"\r\n") || *text == ' ' || ends_with(text, " ");
    if (quoted)
        fputs(is_formula && sheet->for_spreadsheet ? "\"'" : "\"", sheet->out);
    while (*text) {
        const size_t control = sheet->for_terminal ? control_length(text) : 0;
        if (*text == '"')
            fputc('"', sheet->out);
        fputc(control ? ' ' : *text, sheet->out);
        text += control ? control : 1;
    }
    if (quoted)
        fputc('"', sheet->out);
}

/* Returns the name of the cell's column. */
static const char *begin_cell(struct sheet *sheet)
{
    if (sheet->is_json && sheet->next == 0)
        sheet->line = jsonl_line(sheet->out);
    if (!sheet->is_json && sheet->next > 0)
        fputc(',', sheet->out);
    return sheet->names[sheet->next++];
}

static void end_cell(struct sheet *sheet)
{
    if (sheet->next < sheet->columns)
        return;
    if (sheet->is_json)
        jsonl_close(&sheet->line);
    else
        fputc('\n', sheet->out);
    sheet->next = 0;
}

void sheet_write_header(struct sheet *sheet)
{
    for (size_t i = 0; i < sheet->columns && !sheet->is_json; i++)
        sheet_write_text(sheet, sheet->names[i]);
}

void sheet_write_text(struct sheet *sheet, const char *text)
{
    const char *name = begin_cell(sheet);
    if (sheet->is_json)
        jsonl_text(&sheet->line, name, text);
    else if (*text || sheet->columns == 1) /* an empty cell needs its quotes only to be no empty line */
        write_csv_text(sheet, text);
    end_cell(sheet);
}

void sheet_write_blank(struct sheet *sheet)
{
    sheet_write_text(sheet, sheet->is_json ? NULL : "");
}

void sheet_write_number(struct sheet *sheet, double value)
{
    const char *name = begin_cell(sheet);
    if (sheet->is_json)
        jsonl_number(&sheet->line, name, value);
    else
        fputs(format_exact(value).text, sheet->out);
    end_cell(sheet);
}
