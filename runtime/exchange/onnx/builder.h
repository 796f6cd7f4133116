/* Builds the message of an ONNX graph. A step takes the names of values and returns the name of its result.
 * Running out of memory sticks, and gives empty names from then on. */
#ifndef SNN_RUNTIME_EXCHANGE_ONNX_BUILDER_H
#define SNN_RUNTIME_EXCHANGE_ONNX_BUILDER_H

#include "format/model/graph.h"
#include "runtime/exchange/common/region.h"
#include "runtime/exchange/onnx/onnx.h"

enum { MAX_STEPS = 10 * MAX_NODES + 32 /* a GELU by tanh takes 9 */, MAX_OPERANDS = 3 };

struct step {
    onnx_node node;
    char *inputs[MAX_OPERANDS], *output;
    onnx_attribute attributes[2], *attribute_list[2];
};

struct constant {
    onnx_tensor tensor;
    int64_t dims[2];
};

struct port {
    onnx_value_info info;
    onnx_type type;
    onnx_tensor_type tensor;
    onnx_shape shape;
    onnx_dimension dims[2], *dim_list[2];
};

struct builder {
    struct region *region;
    bool failed;
    onnx_graph graph;
    struct step steps[MAX_STEPS];
    struct constant constants[MAX_STEPS];
    struct port ports[3];
    onnx_node *node_list[MAX_STEPS];
    onnx_tensor *constant_list[MAX_STEPS];
    onnx_value_info *port_list[3];
};

/* With one input of floats, called `input`. */
snn_status snni_build_begin(struct region *region, char *input, size_t width, struct builder **builder);

/* `b` and `c` may be NULL. */
char *snni_build_step(struct builder *builder, char *op_type, char *a, char *b, char *c);

/* These add an attribute to the last step, and return that step's result. */
char *snni_build_int(struct builder *builder, char *name, int64_t value);
char *snni_build_float(struct builder *builder, char *name, float value);

/* Borrows `items`. A size of 0 leaves its axis out. */
char *snni_build_constant(struct builder *builder, const char *stem, int type, const void *items, size_t rows,
                          size_t columns);
char *snni_build_scalar(struct builder *builder, double value);

/* Renames the last step's result, and makes it an output. A width of 0 leaves that axis out. */
char *snni_build_output(struct builder *builder, char *name, int type, size_t width);

#endif
