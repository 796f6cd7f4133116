/* The last pass over a table, which packs its rows into the two blocks of a dataset. */
#ifndef SNN_FORMAT_GUESS_PACK_H
#define SNN_FORMAT_GUESS_PACK_H

#include "format/guess/survey.h"

/* `data` has its columns laid out, and gets its rows: in memory, or in a temporary file if they are many. */
snn_status snni_pack_dataset(struct table *table, const struct survey *survey, snn_dataset *data);

/* Writes a .snnd file instead. `data` gets only the count and the checksum of the rows. */
snn_status snni_pack_file(struct table *table, const struct survey *survey, snn_dataset *data,
                          const char *path);

#endif
