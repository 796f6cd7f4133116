/* Short names for the messages of onnx.proto, and the numbers that ONNX gives its types. */
#ifndef SNN_RUNTIME_EXCHANGE_ONNX_ONNX_H
#define SNN_RUNTIME_EXCHANGE_ONNX_ONNX_H

#include <onnx.pb-c.h>

typedef Snni__Onnx__Attribute onnx_attribute;
typedef Snni__Onnx__Dimension onnx_dimension;
typedef Snni__Onnx__Entry onnx_entry;
typedef Snni__Onnx__Graph onnx_graph;
typedef Snni__Onnx__Model onnx_model;
typedef Snni__Onnx__Node onnx_node;
typedef Snni__Onnx__OperatorSet onnx_operator_set;
typedef Snni__Onnx__Shape onnx_shape;
typedef Snni__Onnx__Tensor onnx_tensor;
typedef Snni__Onnx__TensorType onnx_tensor_type;
typedef Snni__Onnx__Type onnx_type;
typedef Snni__Onnx__ValueInfo onnx_value_info;

enum {
    ONNX_FLOAT = 1,
    ONNX_INT8 = 3,
    ONNX_INT64 = 7,
    ONNX_STRING = 8,
    ONNX_BOOL = 9,
    ONNX_FLOAT16 = 10,
    ONNX_DOUBLE = 11
};
enum { ATTRIBUTE_FLOAT = 1, ATTRIBUTE_INT = 2 };

/* Protocol buffers end there. */
#define ONNX_MAX_BYTES ((size_t)INT32_MAX)

#endif
