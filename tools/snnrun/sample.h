/* What `predict` does on a terminal, where no rows are about to arrive. */
#ifndef SNN_TOOLS_SNNRUN_SAMPLE_H
#define SNN_TOOLS_SNNRUN_SAMPLE_H

#include "tools/cli/command.h"

/* Answers a few rows of the model's own data beside their true values, and says how to pass other data. */
snn_status show_sample(const struct call *call, const snn_model *model);

#endif
