#include "runtime/exchange/onnx/builder.h"

#include "format/base/numeric.h"

static char *numbered(struct builder *builder, const char *stem, size_t number)
{
    char *name = snni_region_format(builder->region, "%s_%zu", stem, number);
    builder->failed |= !name;
    return name ? name : "";
}

static struct step *last_step(struct builder *builder)
{
    return &builder->steps[builder->graph.n_node - 1];
}

char *snni_build_step(struct builder *builder, char *op_type, char *a, char *b, char *c)
{
    struct step *made = &builder->steps[builder->graph.n_node];
    *made = (struct step){.node = SNNI__ONNX__NODE__INIT};
    made->inputs[0] = a;
    made->inputs[1] = b;
    made->inputs[2] = c;
    made->node.name = made->output = numbered(builder, op_type, builder->graph.n_node);
    made->node.op_type = op_type;
    made->node.input = made->inputs;
    made->node.n_input = 1 + (size_t)(b != NULL) + (c != NULL);
    made->node.output = &made->output;
    made->node.n_output = 1;
    made->node.attribute = made->attribute_list;
    builder->node_list[builder->graph.n_node++] = &made->node;
    return made->output;
}

static onnx_attribute *attribute(struct builder *builder, char *name, int type)
{
    struct step *of = last_step(builder);
    onnx_attribute *made = &of->attributes[of->node.n_attribute];
    snni__onnx__attribute__init(made);
    made->name = name;
    made->has_type = true;
    made->type = type;
    of->attribute_list[of->node.n_attribute++] = made;
    return made;
}

char *snni_build_int(struct builder *builder, char *name, int64_t value)
{
    onnx_attribute *made = attribute(builder, name, ATTRIBUTE_INT);
    made->has_i = true;
    made->i = value;
    return last_step(builder)->output;
}

char *snni_build_float(struct builder *builder, char *name, float value)
{
    onnx_attribute *made = attribute(builder, name, ATTRIBUTE_FLOAT);
    made->has_f = true;
    made->f = value;
    return last_step(builder)->output;
}

char *snni_build_constant(struct builder *builder, const char *stem, int type, const void *items, size_t rows,
                          size_t columns)
{
    struct constant *made = &builder->constants[builder->graph.n_initializer];
    *made = (struct constant){SNNI__ONNX__TENSOR__INIT, {(int64_t)rows, (int64_t)columns}};
    onnx_tensor *tensor = &made->tensor;
    const size_t count = larger(rows, 1) * larger(columns, 1);
    tensor->name = numbered(builder, stem, builder->graph.n_initializer);
    tensor->dims = made->dims;
    tensor->n_dims = (size_t)(rows > 0) + (columns > 0);
    tensor->has_data_type = true;
    tensor->data_type = type;
    if (type == ONNX_STRING) {
        tensor->string_data = (ProtobufCBinaryData *)items;
        tensor->n_string_data = count;
    } else {
        const size_t size = type == ONNX_FLOAT ? sizeof(float) : sizeof(int64_t);
        tensor->has_raw_data = true;
        tensor->raw_data = (ProtobufCBinaryData){type == ONNX_BOOL ? count : count * size, (uint8_t *)items};
    }
    builder->constant_list[builder->graph.n_initializer++] = tensor;
    return tensor->name;
}

char *snni_build_scalar(struct builder *builder, double value)
{
    float *stored = snni_region_take(builder->region, 1, sizeof *stored);
    builder->failed |= !stored;
    if (stored)
        *stored = (float)value;
    return snni_build_constant(builder, "scalar", ONNX_FLOAT, stored, 0, 0);
}

/* A tensor of any number of rows. */
static void port(struct builder *builder, char *name, int type, size_t width)
{
    const size_t index = builder->graph.n_input + builder->graph.n_output;
    struct port *made = &builder->ports[index];
    *made = (struct port){SNNI__ONNX__VALUE_INFO__INIT,
                          SNNI__ONNX__TYPE__INIT,
                          SNNI__ONNX__TENSOR_TYPE__INIT,
                          SNNI__ONNX__SHAPE__INIT,
                          {SNNI__ONNX__DIMENSION__INIT, SNNI__ONNX__DIMENSION__INIT},
                          {&made->dims[0], &made->dims[1]}};
    made->info.name = name;
    made->info.type = &made->type;
    made->type.tensor_type = &made->tensor;
    made->tensor.has_elem_type = true;
    made->tensor.elem_type = type;
    made->tensor.shape = &made->shape;
    made->shape.dim = made->dim_list;
    made->shape.n_dim = width ? 2 : 1;
    made->dims[0].dim_param = "batch";
    made->dims[1].has_dim_value = true;
    made->dims[1].dim_value = (int64_t)width;
    builder->port_list[index] = &made->info;
}

snn_status snni_build_begin(struct region *region, char *input, size_t width, struct builder **builder)
{
    TAKE(region, *builder, 1);
    struct builder *made = *builder;
    made->region = region;
    snni__onnx__graph__init(&made->graph);
    made->graph.name = "snn";
    made->graph.node = made->node_list;
    made->graph.initializer = made->constant_list;
    made->graph.input = made->port_list;
    made->graph.output = made->port_list + 1;
    port(made, input, ONNX_FLOAT, width);
    made->graph.n_input = 1;
    return SNN_OK;
}

char *snni_build_output(struct builder *builder, char *name, int type, size_t width)
{
    port(builder, name, type, width);
    builder->graph.n_output++;
    return last_step(builder)->output = name;
}
