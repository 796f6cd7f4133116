#include "tools/snnrun/importance.h"

#include <stdlib.h>

static int by_falling_value(const void *left, const void *right)
{
    const struct importance *a = left, *b = right;
    if (a->value != b->value)
        return a->value > b->value ? -1 : 1;
    return (a->input > b->input) - (a->input < b->input);
}

snn_status rank_columns(const snn_model *model, const snn_dataset *data, const snn_settings *settings,
                        struct importance **ranking)
{
    const size_t count = snn_model_inputs(model);
    double *values = resize(NULL, count, sizeof *values);
    *ranking = resize(NULL, count, sizeof **ranking);
    const snn_status status = snn_explain(model, data, settings, values);
    for (size_t i = 0; status == SNN_OK && i < count; i++)
        (*ranking)[i] = (struct importance){i, values[i]};
    if (status == SNN_OK)
        qsort(*ranking, count, sizeof **ranking, by_falling_value);
    free(values);
    return status;
}

struct phrase input_label(const snn_model *model, size_t input)
{
    const char *name = snn_model_input_name(model, input);
    return name ? phrase("%s", name) : phrase("input %zu", input + 1);
}
