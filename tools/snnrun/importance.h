/* A model's columns in the order of their importance, for `explain` and the report. */
#ifndef SNN_TOOLS_SNNRUN_IMPORTANCE_H
#define SNN_TOOLS_SNNRUN_IMPORTANCE_H

#include "tools/cli/text.h"

struct importance {
    size_t input;
    double value;
};

/* *ranking has one for each input, the largest first, and is to be freed even after a failure. */
snn_status rank_columns(const snn_model *model, const snn_dataset *data, const snn_settings *settings,
                        struct importance **ranking);

/* The input's name, or its number where it has none. */
struct phrase input_label(const snn_model *model, size_t input);

#endif
