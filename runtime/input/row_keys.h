/* Gives each row of a dataset the number by which it is held out or not. A key that is a hash lies in [0, 1),
 * and depends neither on the other rows nor on the order of the columns. */
#ifndef SNN_RUNTIME_INPUT_ROW_KEYS_H
#define SNN_RUNTIME_INPUT_ROW_KEYS_H

#include "format/dataset/scan.h"
#include "format/model/checkpoint.h"

/* Is given each row in turn. The key of a row that has no time is NaN. */
typedef void key_fn(void *user, uint32_t row, const struct record *record, double key);
snn_status snni_visit_keys(const snn_dataset *data, enum row_key kind, key_fn *visit, void *user);

/* The kind of key that suits the data. */
snn_status snni_choose_key(const snn_dataset *data, enum row_key *kind);

#endif
