/* Builds the bytes of an ONNX graph. Protocol buffers merge messages that follow each other, so each part is
 * packed at once as a graph of its own, and borrows nothing. Running out of memory sticks in `bytes`. */
#ifndef SNN_RUNTIME_EXCHANGE_ONNX_BUILDER_H
#define SNN_RUNTIME_EXCHANGE_ONNX_BUILDER_H

#include "format/base/bytes.h"
#include "format/model/settings.h"
#include "runtime/exchange/common/json.h"
#include "runtime/exchange/onnx/onnx.h"

/* Starts as {0}. */
struct builder {
    struct byte_writer bytes;
    uint32_t names; /* given out so far */
    enum weight_type weights;
};

/* A value of the graph. */
struct operand {
    char name[32]; /* empty for an input that is left out */
};

struct step {
    char *op_type;
    struct operand inputs[3];
    struct {
        char *name;
        double value;
        bool is_float;
    } attributes[2];
    struct operand output; /* numbered, unless it is given */
};

struct operand snni_build_step(struct builder *builder, struct step step);

/* A size of 0 leaves its axis out. Strings are ProtobufCBinaryData. */
struct operand snni_build_constant(struct builder *builder, const char *stem, int type, const void *items,
                                   size_t rows, size_t columns);

/* Of items in a writer, which it frees. */
struct operand snni_build_vector(struct builder *builder, const char *stem, int type,
                                 struct byte_writer items);

/* Declares an input or an output of any number of rows. A width of 0 leaves that axis out. */
void snni_build_port(struct builder *builder, bool is_input, struct operand value, int type, size_t width);

/* Writes the file. `metadata` is an object of strings. */
snn_status snni_build_save(struct builder *builder, json_t *metadata, const char *path);

static inline struct operand unary(struct builder *b, char *op_type, struct operand x)
{
    return snni_build_step(b, (struct step){op_type, .inputs = {x}});
}

static inline struct operand binary(struct builder *b, char *op_type, struct operand x, struct operand y)
{
    return snni_build_step(b, (struct step){op_type, .inputs = {x, y}});
}

static inline struct operand along_row(struct builder *b, char *op_type, struct operand x, struct operand y)
{
    return snni_build_step(b, (struct step){op_type, {x, y}, .attributes = {{.name = "axis", 1}}});
}

static inline struct operand scalar(struct builder *b, double value)
{
    return snni_build_constant(b, "scalar", ONNX_FLOAT, &(float){(float)value}, 0, 0);
}

#endif
