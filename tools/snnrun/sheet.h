/* Writes rows under named columns, as CSV or as one JSON object a row. */
#ifndef SNN_TOOLS_SNNRUN_SHEET_H
#define SNN_TOOLS_SNNRUN_SHEET_H

#include "tools/cli/jsonl.h"

struct sheet {
    FILE *out;
    bool is_json;
    bool for_spreadsheet; /* text that a spreadsheet would run as a formula gets an apostrophe in front */
    bool for_terminal;    /* control characters become spaces */
    bool met_formula;
    size_t columns;
    char **names;
    size_t next; /* the column of the next cell */
    struct jsonl line;
};

void sheet_add_column(struct sheet *sheet, const char *prefix, const char *name);
void sheet_rename_column(struct sheet *sheet, size_t column, const char *name, size_t length);
void sheet_free(struct sheet *sheet);

/* JSON has its names in each row, and no header. */
void sheet_write_header(struct sheet *sheet);

/* Each writes the next cell, and after a row's last one ends the line. */
void sheet_write_text(struct sheet *sheet, const char *text);
void sheet_write_number(struct sheet *sheet, double value);
void sheet_write_blank(struct sheet *sheet); /* null in JSON */

#endif
