/* Fits a schema, with its input stage, to rows of a dataset. docs/tables.md says what a column becomes. */
#ifndef SNN_FORMAT_FIT_FIT_H
#define SNN_FORMAT_FIT_FIT_H

#include "format/dataset/encode.h"

/* The stage is fitted on these rows alone, less those of weight 0. The categories are all of the dataset's.
 * Under SCALE_AUTO, `bins` from 1 on asks for the rich stage. Targets are left unscaled, since only the
 * network's last layer and its loss can tell whether they may be scaled. */
snn_status snni_schema_fit(const snn_dataset *data, struct row_set rows, enum scaling scale, uint32_t bins,
                           struct schema *schema);

/* Readies an encoder for training on these rows: each gets embeddings that were fitted without its fold, and
 * any other row those of them all. Does nothing for a stage without lookups. */
snn_status snni_encoder_fold(struct encoder *encoder, struct row_set rows);

/* Fills the schema's lookups anew from these rows of an encoder's data, for all the categories of `columns`.
 */
snn_status snni_refit_lookups(struct schema *schema, const struct schema_column *columns,
                              const struct encoder *encoder, struct row_set rows);

#endif
