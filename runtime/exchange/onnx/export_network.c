/* The operations of a network, in operators of opset 17. */
#include <stdlib.h>

#include "format/base/memory.h"
#include "format/base/numeric.h"
#include "runtime/exchange/c/narrowing.h"
#include "runtime/exchange/onnx/export.h"

/* One operation, with its values and its parameters. */
struct operation {
    const struct op *op;
    struct fourier fourier;
    struct operand in, other, weights, biases;
    uint32_t units; /* of its layer */
};

static struct operand by_scalar(struct builder *b, char *op_type, struct operand x, double value)
{
    return binary(b, op_type, x, scalar(b, value));
}

/* A cosine is the sine of a quarter of a turn later. Whole turns go first, which keeps the angle's digits. */
static struct operand export_gather(struct builder *b, const struct operation *o)
{
    if (!o->fourier.octaves)
        return o->in;
    struct byte_writer frequencies = {0}, phases = {0};
    for (uint32_t i = 0; i < 2 * o->fourier.octaves; i++) {
        snni_put_f32(&frequencies, fourier_frequency(o->fourier, i / 2));
        snni_put_f32(&phases, i % 2 ? 0.25F : 0);
    }
    const struct operand last_axis = snni_build_constant(b, "axes", ONNX_INT64, &(int64_t){2}, 1, 0);
    struct operand turns = binary(b, "Unsqueeze", o->in, last_axis);
    turns = binary(b, "Mul", turns, snni_build_vector(b, "frequencies", ONNX_FLOAT, frequencies));
    turns = binary(b, "Sub", turns, unary(b, "Round", turns));
    turns = binary(b, "Add", turns, snni_build_vector(b, "phases", ONNX_FLOAT, phases));
    return unary(b, "Flatten", unary(b, "Sin", by_scalar(b, "Mul", turns, 2 * PI)));
}

static struct operand export_dense(struct builder *b, const struct operation *o)
{
    return snni_build_step(
        b, (struct step){"Gemm", {o->in, o->weights, o->biases}, .attributes = {{.name = "transB", 1}}});
}

/* Opset 17 has no Gelu, and runtimes know these spellings. `gate` rises from -1 to 1. */
static struct operand gated(struct builder *b, struct operand x, struct operand gate)
{
    return by_scalar(b, "Mul", binary(b, "Mul", x, by_scalar(b, "Add", gate, 1)), 0.5);
}

static struct operand gelu(struct builder *b, const struct operation *o)
{
    const struct operand x = o->in;
    return gated(b, x, unary(b, "Erf", by_scalar(b, "Div", x, sqrt(2))));
}

static struct operand gelu_tanh(struct builder *b, const struct operation *o)
{
    const struct operand x = o->in;
    const struct operand cubic = by_scalar(b, "Mul", binary(b, "Mul", x, binary(b, "Mul", x, x)), 0.044715);
    return gated(b, x, unary(b, "Tanh", by_scalar(b, "Mul", binary(b, "Add", x, cubic), sqrt(2 / PI))));
}

static struct operand silu(struct builder *b, const struct operation *o)
{
    const struct operand x = o->in;
    return binary(b, "Mul", x, unary(b, "Sigmoid", x));
}

static struct operand sine(struct builder *b, const struct operation *o)
{
    return unary(b, "Sin", by_scalar(b, "Mul", o->in, o->op->constant));
}

static struct operand clamp(struct builder *b, const struct operation *o)
{
    const struct operand low = scalar(b, -o->op->constant), high = scalar(b, o->op->constant);
    return snni_build_step(b, (struct step){"Clip", .inputs = {o->in, low, high}});
}

/* Either an operator, with the attribute that takes its constant, or a formula. */
static const struct {
    char *op_type, *attribute;
    struct operand (*formula)(struct builder *b, const struct operation *o);
} activations[] = {
    [SNN_IDENTITY] = {.op_type = "Identity"},
    [SNN_RELU] = {.op_type = "Relu"},
    [SNN_TANH] = {.op_type = "Tanh"},
    [SNN_SIGMOID] = {.op_type = "Sigmoid"},
    [SNN_LEAKY_RELU] = {.op_type = "LeakyRelu", "alpha"},
    [SNN_ELU] = {.op_type = "Elu", "alpha"},
    [SNN_GELU] = {.formula = gelu},
    [SNN_GELU_TANH] = {.formula = gelu_tanh},
    [SNN_SILU] = {.formula = silu},
    [SNN_SIN] = {.formula = sine},
    [SNN_SOFTPLUS] = {.op_type = "Softplus"},
    [SNN_EXP] = {.op_type = "Exp"},
    [SNN_CLAMP] = {.formula = clamp},
};
_Static_assert(COUNT_OF(activations) == ACTIVATIONS, "an activation has no export to ONNX");

static struct operand export_pointwise(struct builder *b, const struct operation *o)
{
    const struct pointwise pointwise = o->op->pointwise;
    const size_t at = pointwise.activation;
    if (pointwise.dropout > 0)
        return by_scalar(b, "Dropout", o->in, pointwise.dropout);
    if (activations[at].formula)
        return activations[at].formula(b, o);
    return snni_build_step(b,
                           (struct step){activations[at].op_type,
                                         {o->in},
                                         .attributes = {{activations[at].attribute, pointwise.alpha, true}}});
}

static struct operand export_add(struct builder *b, const struct operation *o)
{
    return binary(b, "Add", o->in, o->other);
}

static struct operand export_concat(struct builder *b, const struct operation *o)
{
    return along_row(b, "Concat", o->in, o->other);
}

static struct operand export_norm(struct builder *b, const struct operation *o)
{
    return snni_build_step(b, (struct step){"LayerNormalization",
                                            {o->in, o->weights, o->biases},
                                            .attributes = {{"epsilon", o->op->constant, true}}});
}

/* Opset 17 has no RMSNormalization. */
static struct operand export_rms_norm(struct builder *b, const struct operation *o)
{
    const struct operand last_axis = snni_build_constant(b, "axes", ONNX_INT64, &(int64_t){1}, 1, 0);
    const struct operand sum = binary(b, "ReduceSum", binary(b, "Mul", o->in, o->in), last_axis);
    const struct operand mean = by_scalar(b, "Div", sum, o->units);
    const struct operand root = unary(b, "Sqrt", by_scalar(b, "Add", mean, o->op->constant));
    return binary(b, "Mul", binary(b, "Div", o->in, root), o->weights);
}

static struct operand export_softmax(struct builder *b, const struct operation *o)
{
    return unary(b, o->op->logarithm ? "LogSoftmax" : "Softmax", o->in);
}

#define export_grid NULL /* snn_export_onnx() refuses it */

#define EXPORTER(kind, name, label) [kind] = export_##name,
static struct operand (*const exporters[])(struct builder *, const struct operation *) = {
    FORWARD_OPERATIONS(EXPORTER, EXPORTER)};

/* Runtimes fold Cast and Mul into the weights as they load them, where DequantizeLinear would run at each
 * call. */
static struct operand narrowed_weights(struct builder *b, const float *parameters, const struct layer *layer,
                                       enum weight_type type)
{
    struct byte_writer stored = {0};
    struct operand weights = {""};
    const size_t scales = type == WEIGHTS_INT8 ? layer->fan_out : 0;
    snni_put_narrowed(&stored, parameters, layer, type);
    b->bytes.failed |= stored.failed;
    if (!stored.failed) {
        weights = snni_build_constant(b, "weight", scales ? ONNX_INT8 : ONNX_FLOAT16,
                                      stored.bytes + scales * sizeof(float), layer->fan_out, layer->fan_in);
        weights =
            snni_build_step(b, (struct step){"Cast", {weights}, .attributes = {{.name = "to", ONNX_FLOAT}}});
        if (scales)
            weights = binary(b, "Mul", weights,
                             snni_build_constant(b, "weight_scale", ONNX_FLOAT, stored.bytes, scales, 1));
    }
    free(stored.bytes);
    return weights;
}

static void add_parameters(struct builder *b, const struct layer *layer, const struct model_view *view,
                           struct operation *o)
{
    const float *own = view->weights + layer->source, *biases = own + (size_t)layer->fan_out * layer->fan_in;
    const enum weight_type type = snni_narrowed_type(view, o->op, layer, b->weights);
    o->units = layer->fan_out;
    o->weights = type != WEIGHTS_FP32 ? narrowed_weights(b, view->weights, layer, type)
                                      : snni_build_constant(b, "weight", ONNX_FLOAT, own, layer->fan_out,
                                                            layer->dense ? layer->fan_in : 0);
    if (layer->biased)
        o->biases = snni_build_constant(b, "bias", ONNX_FLOAT, biases, layer->fan_out, 0);
}

/* Dropout is kept, so that a model that comes back trains as it did. */
struct operand snni_onnx_network(struct builder *b, const struct model_view *view, struct operand inputs)
{
    void *memory = snni_allocate(1, snni_program_size(view->graph));
    b->bytes.failed |= !memory;
    if (!memory)
        return inputs;
    const struct program *program = snni_lower_inference(view->graph, true, memory);
    struct operand values[MAX_NODES + 1] = {[NONE] = inputs};
    for (const struct op *op = program->ops; op < program->ops + program->op_count; op++) {
        struct operation o = {op, program->fourier, .in = values[op->in], .other = values[op->other]};
        if (op->layer != NONE)
            add_parameters(b, &program->layers[op->layer], view, &o);
        values[op->out] = exporters[op->kind](b, &o);
    }
    const struct operand outputs = values[program->output];
    free(memory);
    return outputs;
}
