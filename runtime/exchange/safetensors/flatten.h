/* A safetensors file has no place for a schema, so a model's scaling goes into its layers. */
#ifndef SNN_RUNTIME_EXCHANGE_SAFETENSORS_FLATTEN_H
#define SNN_RUNTIME_EXCHANGE_SAFETENSORS_FLATTEN_H

#include "format/model/model.h"
#include "runtime/exchange/common/region.h"

/* Gives the new model `flat` a graph and weights that compute what `model` does, without a schema. It takes a
 * raw value for each column of numbers, which may not be missing, and a 0 or 1 for each category. */
snn_status snni_flatten(struct region *region, const snn_model *model, snn_model *flat);

#endif
