/* The columns that --group and --time name, which choose the rows for validation. */
#ifndef SNN_FORMAT_GUESS_SPLIT_COLUMNS_H
#define SNN_FORMAT_GUESS_SPLIT_COLUMNS_H

#include "format/dataset/dataset.h"
#include "format/read/cell.h"

/* Before the roles are guessed: the groups of new rows are new too, so that column is no input. */
snn_status snni_leave_out_group(struct columns *columns, const snn_settings *settings);

/* Once they are settled: has the dataset remember both columns, and store them even if they are left out. */
snn_status snni_keep_split_columns(snn_dataset *data, const snn_settings *settings);

/* Fails if the settings name others than a .snnd file was converted with. */
snn_status snni_check_split_columns(const snn_dataset *data, const snn_settings *settings);

/* What is stored of a cell in such a column that is left out. Text becomes a hash that precedes any time. */
double snni_split_value(const struct cell *cell);

#endif
