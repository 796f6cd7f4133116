/* Finds and loads the data that `train` is to use. */
#ifndef SNN_TOOLS_SNNRUN_TRAINING_DATA_H
#define SNN_TOOLS_SNNRUN_TRAINING_DATA_H

#include "tools/cli/command.h"
#include "tools/cli/output.h"

struct training_data {
    struct path path, valid_path;
    snn_dataset *data, *valid; /* `valid` may be NULL */
};

/* `model` is NULL where there is none yet. */
snn_status training_data_load(const struct call *call, const snn_model *model, struct training_data *found);
void training_data_free(struct training_data *found);

#endif
