/* Shows a dataset's rows, or a sample of them, to a function. */
#ifndef SNN_RUNTIME_EXCHANGE_C_INTEGER_ROWS_H
#define SNN_RUNTIME_EXCHANGE_C_INTEGER_ROWS_H

#include "format/dataset/link.h"

/* Gets a row as snn_dataset_read() gives it. A failure ends the rows. */
typedef snn_status row_fn(void *user, const double *inputs, const double *answers);

/* If there are more than `most` rows, it takes so many, spread evenly, and the same ones each time. */
snn_status snni_visit_rows(const struct links *links, size_t most, row_fn *visit, void *user);

#endif
