#include "runtime/exchange/onnx/builder.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "format/base/file.h"
#include "format/base/numeric.h"
#include "runtime/exchange/common/element.h"

/* The first opset with LayerNormalization, and the version of the format that came with it. */
enum { OPSET = 17, IR_VERSION = 8 };

/* A message with these fields set. */
#define MESSAGE(name, ...)                                                              \
    {                                                                                   \
        .base = PROTOBUF_C_MESSAGE_INIT(&snni__onnx__##name##__descriptor), __VA_ARGS__ \
    }

struct packer {
    ProtobufCBuffer base;
    struct byte_writer *to;
};

static void append(ProtobufCBuffer *packer, size_t size, const uint8_t *bytes)
{
    snni_put_bytes(((struct packer *)packer)->to, bytes, size);
}

static void pack(struct byte_writer *to, const void *message)
{
    protobuf_c_message_pack_to_buffer(message, &(struct packer){{append}, to}.base);
}

struct operand snni_build_step(struct builder *builder, struct step step)
{
    if (!*step.output.name)
        snprintf(step.output.name, sizeof step.output.name, "%s_%" PRIu32, step.op_type, builder->names++);
    char *inputs[] = {step.inputs[0].name, step.inputs[1].name, step.inputs[2].name};
    char *output = step.output.name;
    onnx_attribute attributes[COUNT_OF(step.attributes)], *list[] = {&attributes[0], &attributes[1]};
    onnx_node node = MESSAGE(node, .name = output, .op_type = step.op_type, .input = inputs, .n_output = 1,
                             .output = &output, .attribute = list);
    while (node.n_input < COUNT_OF(inputs) && *inputs[node.n_input])
        node.n_input++;
    for (size_t i = 0; i < COUNT_OF(list) && step.attributes[i].name; i++, node.n_attribute++) {
        const bool is_float = step.attributes[i].is_float;
        const double value = step.attributes[i].value;
        attributes[i] = (onnx_attribute)MESSAGE(attribute, .name = step.attributes[i].name, .has_type = true,
                                                .type = is_float ? ATTRIBUTE_FLOAT : ATTRIBUTE_INT,
                                                .has_f = is_float, .f = (float)value, .has_i = !is_float,
                                                .i = is_float ? 0 : (int64_t)value);
    }
    pack(&builder->bytes, &(onnx_graph)MESSAGE(graph, .n_node = 1, .node = &(onnx_node *){&node}));
    return step.output;
}

static size_t item_size(int type)
{
    return type == ONNX_STRING ? sizeof(ProtobufCBinaryData) : snni_element_numbered(type)->size;
}

struct operand snni_build_constant(struct builder *builder, const char *stem, int type, const void *items,
                                   size_t rows, size_t columns)
{
    struct operand constant;
    snprintf(constant.name, sizeof constant.name, "%s_%" PRIu32, stem, builder->names++);
    const size_t count = larger(rows, 1) * larger(columns, 1);
    int64_t dims[] = {(int64_t)rows, (int64_t)columns};
    onnx_tensor tensor = MESSAGE(tensor, .name = constant.name, .n_dims = (size_t)(rows > 0) + (columns > 0),
                                 .dims = dims, .has_data_type = true, .data_type = type);
    if (type == ONNX_STRING) {
        tensor.string_data = (ProtobufCBinaryData *)items;
        tensor.n_string_data = count;
    } else {
        tensor.has_raw_data = true;
        tensor.raw_data = (ProtobufCBinaryData){count * item_size(type), (uint8_t *)items};
    }
    pack(&builder->bytes,
         &(onnx_graph)MESSAGE(graph, .n_initializer = 1, .initializer = &(onnx_tensor *){&tensor}));
    return constant;
}

struct operand snni_build_vector(struct builder *builder, const char *stem, int type,
                                 struct byte_writer items)
{
    builder->bytes.failed |= items.failed;
    const size_t count = items.size / item_size(type);
    const struct operand vector =
        count ? snni_build_constant(builder, stem, type, items.bytes, count, 0) : (struct operand){""};
    free(items.bytes);
    return vector;
}

void snni_build_port(struct builder *builder, bool is_input, struct operand value, int type, size_t width)
{
    onnx_dimension rows = MESSAGE(dimension, .dim_param = "batch");
    onnx_dimension columns = MESSAGE(dimension, .has_dim_value = true, .dim_value = (int64_t)width);
    onnx_dimension *dims[] = {&rows, &columns};
    onnx_shape shape = MESSAGE(shape, .n_dim = width ? 2 : 1, .dim = dims);
    onnx_tensor_type tensor = MESSAGE(tensor_type, .has_elem_type = true, .elem_type = type, .shape = &shape);
    onnx_type of_port = MESSAGE(type, .tensor_type = &tensor);
    onnx_value_info info = MESSAGE(value_info, .name = value.name, .type = &of_port), *list = &info;
    pack(&builder->bytes, &(onnx_graph)MESSAGE(graph, .n_input = is_input, .input = &list,
                                               .n_output = !is_input, .output = &list));
}

/* All of the model but its graph, and then the start of that field: its tag, and its size as a varint. */
static void pack_head(struct byte_writer *head, json_t *metadata, size_t graph_size)
{
    enum { GRAPH_TAG = 7 << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED };
    onnx_operator_set opset = MESSAGE(operator_set, .has_version = true, .version = OPSET), *opsets = &opset;
    pack(head,
         &(onnx_model)MESSAGE(model, .has_ir_version = true, .ir_version = IR_VERSION, .producer_name = "snn",
                              .producer_version = SNN_VERSION, .n_opset_import = 1, .opset_import = &opsets));
    for (void *at = json_object_iter(metadata); at; at = json_object_iter_next(metadata, at)) {
        onnx_entry entry = MESSAGE(entry, .key = (char *)json_object_iter_key(at),
                                   .value = (char *)json_string_value(json_object_iter_value(at)));
        pack(head,
             &(onnx_model)MESSAGE(model, .n_metadata_props = 1, .metadata_props = &(onnx_entry *){&entry}));
    }
    snni_put_u8(head, GRAPH_TAG);
    for (; graph_size >= 0x80; graph_size >>= 7)
        snni_put_u8(head, (uint8_t)(graph_size | 0x80));
    snni_put_u8(head, (uint8_t)graph_size);
}

snn_status snni_build_save(struct builder *builder, json_t *metadata, const char *path)
{
    struct byte_writer head = {0}, *graph = &builder->bytes;
    pack(graph, &(onnx_graph)MESSAGE(graph, .name = "snn"));
    pack_head(&head, metadata, graph->size);
    struct file_writer *file = NULL;
    snn_status status = SNN_ERROR_MEMORY;
    if (head.size + graph->size > ONNX_MAX_BYTES)
        status = snni_fail(SNN_ERROR_LIMIT,
                           "the model is past the 2 GiB of an ONNX file: export it as safetensors");
    else if (!head.failed && !graph->failed)
        status = snni_file_create(path, &file);
    if (status == SNN_OK) {
        snni_file_write(file, head.bytes, head.size);
        snni_file_write(file, graph->bytes, graph->size);
        status = snni_file_commit(file);
    }
    free(head.bytes);
    return status;
}
