/* The parts that read delimited text: its opening, its lines, its footer and its rows. */
#ifndef SNN_FORMAT_READ_TEXT_SOURCE_H
#define SNN_FORMAT_READ_TEXT_SOURCE_H

#include "format/read/source.h"

snn_status snni_text_open(struct source *source, const struct table_settings *flags,
                          const struct schema *schema, bool eager);

/* Cuts the next line into source->bytes or source->cells. A comment has neither. */
snn_status snni_text_next_line(struct source *source, bool wait, enum arrival *arrival);

/* Fails if a cell of the whole line at `text` has stray quotes that have caught rows between them. */
snn_status snni_text_check_quotes(const struct source *source, const char *text, const char *end,
                                  uint64_t line);

snn_status snni_text_refuse_bytes(const struct source *source, uint64_t line);

/* Whether the rows have ended, and the present line begins totals, notes or a spreadsheet's empty rows. If
 * so, passes over the rest of the text. */
snn_status snni_text_pass_footer(struct source *source, bool *passed);

snn_status snni_text_next_row(struct source *source, bool wait, enum arrival *arrival);

#endif
