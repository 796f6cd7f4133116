/* A model's names as metadata, which both kinds of file have room for: a JSON array under each key. */
#ifndef SNN_RUNTIME_EXCHANGE_COMMON_NAMES_H
#define SNN_RUNTIME_EXCHANGE_COMMON_NAMES_H

#include "format/model/model.h"
#include "runtime/exchange/common/json.h"

/* Adds those of "snn.columns", "snn.categories", "snn.targets" and "snn.classes" that the schema has to an
 * object of strings. */
snn_status snni_names_write(const struct schema *schema, json_t *metadata);

/* Gives an imported model those that fit it. `metadata` may be NULL. */
snn_status snni_names_read(const json_t *metadata, snn_model *model);

/* Makes the model a classifier, if `names` is an array of strings that suits its outputs. */
snn_status snni_names_set_classes(const json_t *names, snn_model *model);

/* Names the model's columns, if `names` is an array with a string for each. */
snn_status snni_names_set_columns(const json_t *names, snn_model *model);

#endif
