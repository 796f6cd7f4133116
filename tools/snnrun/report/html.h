/* Writes text and tables into a page. Whatever comes from a user's file goes through html_text(). */
#ifndef SNN_TOOLS_SNNRUN_REPORT_HTML_H
#define SNN_TOOLS_SNNRUN_REPORT_HTML_H

#include "tools/cli/grid.h"

/* Near the end of every page. A report replaces only a file that has it. */
#define HTML_SIGNATURE "<footer>Made by snn "

void html_text(FILE *out, const char *text);

/* `opening` is a tag's name and its attributes: `p class="note"`. */
void html_element(FILE *out, const char *opening, const char *text);

/* Writes the grid as a table and frees it. */
void html_table(FILE *out, struct grid grid);

/* Everything before and after the page's own content. */
void html_begin_page(FILE *out, const char *title);
void html_end_page(FILE *out);

/* A box with a heading, half of the page wide unless `wide`. */
void html_begin_section(FILE *out, const char *heading, bool wide);
void html_end_section(FILE *out);

#endif
