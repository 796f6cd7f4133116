/* Completes a model's schema from a dataset. A trained model has all of it, an imported one may know its
 * inputs or its classes alone, and an untrained one takes everything from the data. */
#ifndef SNN_RUNTIME_INPUT_PAIRING_H
#define SNN_RUNTIME_INPUT_PAIRING_H

#include "format/dataset/link.h"
#include "format/model/model.h"
#include "runtime/input/holdout.h"
#include "runtime/input/objective.h"

struct pairing {
    struct schema schema; /* complete; borrows from the model and from `fitted` */
    struct schema fitted;
    bool keeps_inputs, keeps_answers; /* the model's own */
    uint32_t outputs;                 /* that the graph needs */
    struct objective objective;
};

enum pair_mode {
    PAIR_AS_IS,    /* the weights keep their meaning, so what is missing is fitted without scaling */
    PAIR_RESHAPED, /* all is fitted anew, and the graph's ends follow the data */
};

/* A hash grid takes its inputs from 0 to 1. */
static inline enum scaling input_scaling(const struct graph *graph, enum scaling asked)
{
    return asked != SCALE_NONE && snni_graph_has_grid(graph) ? SCALE_RANGE : asked;
}

/* Fits on `rows`. A pairing is to be freed even after a failure. */
snn_status snni_pair(const snn_model *model, const snn_dataset *data, struct row_set rows,
                     enum pair_mode mode, struct pairing *pairing);

/* Completes the schema of an imported model with the layout of the table that `links` bind it to. */
snn_status snni_pairing_take_source(struct pairing *pairing, const struct links *links);

/* Gives the model the schema, and new weights if its widths change. `pairing->schema` stays valid. */
snn_status snni_pairing_adopt(struct pairing *pairing, snn_model *model);

void snni_pairing_free(struct pairing *pairing);

#endif
