/* The parts of snn_export_onnx(). */
#ifndef SNN_RUNTIME_EXCHANGE_ONNX_EXPORT_H
#define SNN_RUNTIME_EXCHANGE_ONNX_EXPORT_H

#include "format/model/model.h"
#include "runtime/exchange/onnx/builder.h"

/* The network's inputs, as floats, from the `raw` columns of that `type`. */
struct operand snni_onnx_input_stage(struct builder *b, const struct input_stage *stage, struct operand raw,
                                     int type);

/* The outputs of one network. */
struct operand snni_onnx_network(struct builder *b, const struct model_view *view, struct operand inputs);

#endif
