/* The C that an exported model runs its operations with. It must give the same answers under -ffast-math, so
 * it never lets an exponential overflow, and keeps an order of arithmetic that matters by a volatile. */
#include "format/base/numeric.h"
#include "runtime/exchange/c/export.h"

#define EACH(routine, parameters, statements)                                                              \
    .name = (routine), .text = "static void " routine "(const float *x, float *y, long n" parameters ")\n" \
                               "{\n"                                                                       \
                               "    for (long i = 0; i < n; i++) {\n"                                      \
                               "        " statements ";\n"                                                 \
                               "    }\n"                                                                   \
                               "}\n"

/* top / (1 + exp(-z)) */
#define LOGISTIC(top, z)       \
    "const float z = " z ";\n" \
    "        y[i] = " top " / (1.0f + expf(z < -80.0f ? 80.0f : -z))"

/* Each operation has an array of routines: one, or one for each activation or type of weights, or a second
 * for its logarithm. */
static const struct c_routine routines_pointwise[] = {
    [SNN_IDENTITY] = {EACH("copy", "", "y[i] = x[i]")},
    [SNN_RELU] = {EACH("relu", "", "y[i] = x[i] < 0.0f ? 0.0f : x[i]")},
    [SNN_TANH] = {EACH("hyperbolic_tangent", "", "y[i] = tanhf(x[i])")},
    [SNN_SIGMOID] = {EACH("sigmoid", "", LOGISTIC("1.0f", "x[i]"))},
    [SNN_LEAKY_RELU] = {EACH("leaky_relu", ", float slope", "y[i] = x[i] > 0.0f ? x[i] : slope * x[i]"),
                        .takes_constant = true},
    [SNN_ELU] = {EACH("elu", ", float alpha", "y[i] = x[i] > 0.0f ? x[i] : alpha * expm1f(x[i])"),
                 .takes_constant = true},
    [SNN_GELU] = {EACH("gelu", "", "y[i] = 0.5f * x[i] * (1.0f + erff(0.70710678f * x[i]))")},
    [SNN_GELU_TANH] = {EACH("gelu_tanh", "",
                            LOGISTIC("x[i]", "1.5957691f * x[i] * (1.0f + 0.044715f * x[i] * x[i])"))},
    [SNN_SILU] = {EACH("silu", "", LOGISTIC("x[i]", "x[i]"))},
    [SNN_SIN] = {EACH("sine", ", float frequency", "y[i] = sinf(frequency * x[i])"), .takes_constant = true},
    [SNN_SOFTPLUS] = {EACH("softplus", "",
                           "y[i] = (x[i] < 0.0f ? 0.0f : x[i]) + log1pf(expf(-fabsf(x[i])))")},
    [SNN_EXP] = {EACH("exponential", "", "y[i] = expf(x[i])")},
    [SNN_CLAMP] = {EACH("clamp", ", float limit",
                        "y[i] = x[i] > limit ? limit : x[i] < -limit ? -limit : x[i]"),
                   .takes_constant = true},
};
_Static_assert(COUNT_OF(routines_pointwise) == ACTIVATIONS, "an activation has no export to C");

static const struct c_routine routines_gather[] = {{
    "fourier",
    "static void fourier(const float *x, float *y, long n, long fan_in, float period)\n"
    "{\n"
    "    const long octaves = n / 2 / fan_in;\n"
    "    const volatile float lowest = 1.0f / period;\n"
    "    for (long i = 0; i < n / 2; i++) {\n"
    "        const volatile float turns = x[i / octaves] * (lowest * (float)(1L << (i % octaves)));\n"
    "        const float angle = 6.28318531f * (turns - roundf(turns));\n"
    "        y[2 * i] = sinf(angle);\n"
    "        y[2 * i + 1] = cosf(angle);\n"
    "    }\n"
    "}\n",
    .takes_fan_in = true,
    .takes_constant = true,
}};

#define DENSE(routine, helpers, parameters, sum)                                               \
    .name = (routine), .takes_fan_in = true,                                                   \
    .text = helpers "static void " routine "(const float *x, float *y, long n, long fan_in,\n" \
                    "    " parameters ", const float *biases)\n"                               \
                    "{\n"                                                                      \
                    "    for (long i = 0; i < n; i++, weights += fan_in) {\n" sum "    }\n"    \
                    "}\n"

/* A half is made without denormal floats, which fast math takes for zeros. */
#define FROM_HALF                                                                              \
    "static float from_half(uint32_t half)\n"                                                  \
    "{\n"                                                                                      \
    "    const uint32_t magnitude = half & 0x7fffu, bits = (magnitude << 13) + 0x38000000u;\n" \
    "    float value;\n"                                                                       \
    "    memcpy(&value, &bits, sizeof value);\n"                                               \
    "    value = magnitude < 0x400u ? (float)magnitude / 16777216.0f : value;\n"               \
    "    return half > 0x7fffu ? -value : value;\n"                                            \
    "}\n\n"

#define SUM_FROM_BIAS(weight)                          \
    "        float sum = biases ? biases[i] : 0.0f;\n" \
    "        for (long k = 0; k < fan_in; k++)\n"      \
    "            sum += " weight " * x[k];\n"          \
    "        y[i] = sum;\n"

static const struct c_routine routines_dense[] = {
    [WEIGHTS_FP32] = {DENSE("dense", "", "const float *weights", SUM_FROM_BIAS("weights[k]"))},
    [WEIGHTS_FP16] = {DENSE("dense_fp16", FROM_HALF, "const uint16_t *weights",
                            SUM_FROM_BIAS("from_half(weights[k])"))},
    [WEIGHTS_INT8] = {DENSE("dense_int8", "", "const int8_t *weights, const float *scales",
                            "        float sum = 0.0f;\n"
                            "        for (long k = 0; k < fan_in; k++)\n"
                            "            sum += (float)weights[k] * x[k];\n"
                            "        y[i] = sum * scales[i] + (biases ? biases[i] : 0.0f);\n")},
};

static const struct c_routine routines_add[] = {
    {EACH("add", ", const float *other", "y[i] = x[i] + other[i]")}};

static const struct c_routine routines_concat[] = {
    {EACH("concat", ", const float *other, long fan_in", "y[i] = i < fan_in ? x[i] : other[i - fan_in]"),
     .takes_fan_in = true}};

static const struct c_routine routines_grid[] = {{
    "hash_grid",
    "/* A level is its scale, its vertices along an axis (0 if they are hashed) and its entries. */\n"
    "static void hash_grid(const float *x, float *y, long n, long fan_in, const float *table,\n"
    "                      const float *level, long features)\n"
    "{\n"
    "    static const uint32_t primes[] = {1u, 2654435761u, 805459861u, 3674653429u};\n"
    "    memset(y, 0, (size_t)n * sizeof *y);\n"
    "    for (long at = 0; at < n; at += features, table += (long)level[2] * features, level += 3) {\n"
    "        const uint32_t side = (uint32_t)level[1];\n"
    "        for (int corner = 0; corner < 1 << fan_in; corner++) {\n"
    "            uint32_t entry = 0, stride = 1;\n"
    "            float weight = 1.0f;\n"
    "            for (long axis = 0; axis < fan_in; axis++, stride *= side) {\n"
    "                const float inside = x[axis] < 0.0f ? 0.0f : x[axis] > 1.0f ? 1.0f : x[axis];\n"
    "                const volatile float scaled = inside * level[0], position = scaled + 0.5f;\n"
    "                const uint32_t cell = position > 0.0f ? (uint32_t)position : 0;\n"
    "                const uint32_t vertex = cell + (uint32_t)(corner >> axis & 1);\n"
    "                weight *= 1.0f - fabsf(position - (float)vertex);\n"
    "                entry = side ? entry + vertex * stride : entry ^ vertex * primes[axis];\n"
    "            }\n"
    "            for (long i = 0; i < features; i++)\n"
    "                y[at + i] += weight * table[(long)(entry % (uint32_t)level[2]) * features + i];\n"
    "        }\n"
    "    }\n"
    "}\n",
    .takes_fan_in = true,
}};

static const struct c_routine routines_norm[] = {{
    "layer_norm",
    "static void layer_norm(const float *x, float *y, long n, float epsilon, const float *gains,\n"
    "                       const float *biases)\n"
    "{\n"
    "    float mean = 0.0f, squares = 0.0f;\n"
    "    for (long i = 0; i < n; i++)\n"
    "        mean += x[i];\n"
    "    mean /= (float)n;\n"
    "    for (long i = 0; i < n; i++)\n"
    "        squares += (x[i] - mean) * (x[i] - mean);\n"
    "    const float shrink = 1.0f / sqrtf(squares / (float)n + epsilon);\n"
    "    for (long i = 0; i < n; i++)\n"
    "        y[i] = (x[i] - mean) * shrink * gains[i] + (biases ? biases[i] : 0.0f);\n"
    "}\n",
    .takes_constant = true,
}};

static const struct c_routine routines_rms_norm[] = {{
    "rms_norm",
    "static void rms_norm(const float *x, float *y, long n, float epsilon, const float *gains,\n"
    "                     const float *biases)\n"
    "{\n"
    "    float squares = 0.0f;\n"
    "    (void)biases;\n"
    "    for (long i = 0; i < n; i++)\n"
    "        squares += x[i] * x[i];\n"
    "    const float shrink = 1.0f / sqrtf(squares / (float)n + epsilon);\n"
    "    for (long i = 0; i < n; i++)\n"
    "        y[i] = x[i] * shrink * gains[i];\n"
    "}\n",
    .takes_constant = true,
}};

#define SOFTMAX(routine, result)                                                             \
    .name = (routine), .text = "static void " routine "(const float *x, float *y, long n)\n" \
                               "{\n"                                                         \
                               "    float largest = x[0], sum = 0.0f;\n"                     \
                               "    for (long i = 1; i < n; i++)\n"                          \
                               "        largest = x[i] > largest ? x[i] : largest;\n"        \
                               "    for (long i = 0; i < n; i++)\n"                          \
                               "        sum += expf(x[i] - largest);\n"                      \
                               "    for (long i = 0; i < n; i++)\n"                          \
                               "        y[i] = " result ";\n"                                \
                               "}\n"

static const struct c_routine routines_softmax[] = {
    {SOFTMAX("softmax", "expf(x[i] - largest) / sum")},
    {SOFTMAX("log_softmax", "x[i] - largest - logf(sum)")},
};

#define ROUTINES(kind, name, label) [kind] = routines_##name,
static const struct c_routine *const routines[] = {FORWARD_OPERATIONS(ROUTINES, ROUTINES)};

/* The program is not fused, so only a pointwise operation has an activation. */
const struct c_routine *snni_c_routine(const struct c_member *member, const struct op *op)
{
    const struct program *program = member->program;
    if (op->kind == OP_DENSE)
        return &routines_dense[member->weight_types[op->layer]];
    if (op->kind == OP_GATHER && !program->fourier.octaves)
        return op->out == program->output ? &routines_pointwise[SNN_IDENTITY] : NULL;
    return &routines[op->kind][op->logarithm ? 1 : op->pointwise.activation];
}
