/* The weights of an exported network, in the type that the setting `weights` asks for. */
#ifndef SNN_RUNTIME_EXCHANGE_C_NARROWING_H
#define SNN_RUNTIME_EXCHANGE_C_NARROWING_H

#include "format/model/model.h"
#include "runtime/plan/program.h"

/* `wanted`, unless the operation's layer is not dense or would be harmed, and then fp32. */
enum weight_type snni_narrowed_type(const struct model_view *view, const struct op *op,
                                    const struct layer *layer, enum weight_type wanted);

/* Appends a layer's weights without its biases. Those of int8 follow a float for each unit, its scale. */
void snni_put_narrowed(struct byte_writer *writer, const float *parameters, const struct layer *layer,
                       enum weight_type type);

#endif
