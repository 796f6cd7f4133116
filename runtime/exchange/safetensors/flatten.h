/* A safetensors file has no place for a schema, so a model's scaling goes into its layers. */
#ifndef SNN_RUNTIME_EXCHANGE_SAFETENSORS_FLATTEN_H
#define SNN_RUNTIME_EXCHANGE_SAFETENSORS_FLATTEN_H

#include "runtime/exchange/draft/draft.h"
#include "runtime/plan/program.h"

struct flattening {
    const snn_model *model;
    struct region region;
    struct draft *draft;

    /* The results. */
    snn_model *flat;                      /* which starts as a new model */
    const struct program *program;        /* of `flat` */
    struct schema names;                  /* of its inputs and outputs, borrowed */
    bool mixes_scales;                    /* its first weights have columns' scales folded in, which differ */
    bool centres;                         /* those are its second, as node 1 only centres the inputs */
    const char *notices[COLUMN_OP_KINDS]; /* how it differs in what it takes */
};

/* Makes a network that computes what the model does, without a schema. It takes a raw value for each column
 * of numbers, which may not be missing, and a 0 or 1 for each category. */
snn_status snni_flatten(struct flattening *job);

#endif
