/* Finds and loads the data that `train` or `sweep` is to use. */
#ifndef SNN_TOOLS_SNNRUN_TRAINING_DATA_H
#define SNN_TOOLS_SNNRUN_TRAINING_DATA_H

#include "tools/cli/command.h"
#include "tools/cli/output.h"

struct training_data {
    struct path path, valid_path;
    snn_dataset *data, *valid; /* `valid` may be NULL */
};

/* clang-format off */
#define TRAINING_DATA_FLAGS                                                                                    \
    {.name = "data", .type = "FILE",                                                                           \
     .help = "a dataset or a table; without it, the model's last data, or the only .snnd beside the model"},   \
    {.name = "valid", .type = "FILE", .help = "data to validate on, in place of the holdout"}
/* clang-format on */

/* A table is read by the model's columns, so that a table's flags need to be given only once. */
enum model_columns {
    COLUMNS_REQUIRED, /* the model is trained further */
    COLUMNS_IF_THERE, /* a table that differs is read anew */
    COLUMNS_ANEW,     /* keeping only the model's target and what it left out */
};

/* Whether the table or dataset at `path` holds the very rows that the model was last trained on. */
bool is_training_data(const snn_model *model, const char *path);

/* Whether the call says what any column is. */
bool has_column_flags(const struct call *call);

/* `model` is NULL where there is none yet. */
snn_status training_data_load(const struct call *call, const snn_model *model, enum model_columns columns,
                              struct training_data *found);
void training_data_tell(const struct training_data *found);
void training_data_free(struct training_data *found);

#endif
