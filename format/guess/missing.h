/* Which cells of a table are missing values. snni_cell_read() knows the usual spellings; here --missing takes
 * their place, and a quoted "NA" may be a word. */
#ifndef SNN_FORMAT_GUESS_MISSING_H
#define SNN_FORMAT_GUESS_MISSING_H

#include "format/dataset/dataset.h"
#include "format/read/split.h"

/* Starts as {0}, which stands for the usual spellings. */
struct missing {
    bool given;               /* by --missing */
    bool has_byte;            /* a whole number from 0 to 255 is listed, so a row of bytes may lack values */
    struct dictionary listed; /* each word as text, and each number by its value too */
};

/* `words` is the setting, and may be NULL. To be freed even after a failure. */
snn_status snni_missing_parse(const char *words, struct missing *missing);
void snni_missing_free(struct missing *missing);

/* Makes a cell missing if --missing lists it, and a word if only the usual spellings do. */
void snni_missing_apply(const struct missing *missing, struct cell *cell);

/* Whether the quotes in a row mark its words, as R's do, and are not simply around every cell. */
bool snni_quotes_mark_words(const struct cells *row);

/* Fails if a .snnd file holds a value that `words` lists, since it is too late to make that missing. */
snn_status snni_missing_check_dataset(const char *words, const snn_dataset *data);

#endif
