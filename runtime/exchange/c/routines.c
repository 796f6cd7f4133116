/* The C that an exported model runs its nodes with. All but dense() may work in place. */
#include "runtime/exchange/c/export.h"

#define EACH(name, parameters, formula)                                                \
    {                                                                                  \
        name, "static void " name "(const float *x, float *y, long n" parameters ")\n" \
              "{\n"                                                                    \
              "    for (long i = 0; i < n; i++)\n"                                     \
              "        y[i] = " formula ";\n"                                          \
              "}\n"                                                                    \
    }

static const struct c_routine activations[] = {
    [SNN_RELU] = EACH("relu", "", "x[i] < 0.0f ? 0.0f : x[i]"),
    [SNN_TANH] = EACH("hyperbolic_tangent", "", "tanhf(x[i])"),
    [SNN_SIGMOID] = EACH("sigmoid", "", "1.0f / (1.0f + expf(-x[i]))"),
    [SNN_LEAKY_RELU] = EACH("leaky_relu", ", float slope", "x[i] > 0.0f ? x[i] : slope * x[i]"),
    [SNN_ELU] = EACH("elu", ", float alpha", "x[i] > 0.0f ? x[i] : alpha * expm1f(x[i])"),
    [SNN_GELU] = EACH("gelu", "", "0.5f * x[i] * (1.0f + erff(0.70710678f * x[i]))"),
    [SNN_GELU_TANH] =
        EACH("gelu_tanh", "", "x[i] / (1.0f + expf(-1.5957691f * x[i] * (1.0f + 0.044715f * x[i] * x[i])))"),
    [SNN_SILU] = EACH("silu", "", "x[i] / (1.0f + expf(-x[i]))"),
};

#define FIND_LARGEST                          \
    "    float largest = x[0], sum = 0.0f;\n" \
    "    for (long i = 1; i < n; i++)\n"      \
    "        largest = x[i] > largest ? x[i] : largest;\n"

static const struct c_routine nodes[NODE_KINDS] = {
    [NODE_DENSE] = {"dense",
                    "static void dense(const float *x, float *y, long n, long fan_in, const float *weights,\n"
                    "                  const float *biases)\n"
                    "{\n"
                    "    for (long i = 0; i < n; i++, weights += fan_in) {\n"
                    "        float sum = biases ? biases[i] : 0.0f;\n"
                    "        for (long k = 0; k < fan_in; k++)\n"
                    "            sum += weights[k] * x[k];\n"
                    "        y[i] = sum;\n"
                    "    }\n"
                    "}\n"},
    [NODE_SOFTMAX] = {"softmax", "static void softmax(const float *x, float *y, long n)\n"
                                 "{\n" FIND_LARGEST "    for (long i = 0; i < n; i++) {\n"
                                 "        y[i] = expf(x[i] - largest);\n"
                                 "        sum += y[i];\n"
                                 "    }\n"
                                 "    for (long i = 0; i < n; i++)\n"
                                 "        y[i] /= sum;\n"
                                 "}\n"},
    [NODE_LOG_SOFTMAX] = {"log_softmax", "static void log_softmax(const float *x, float *y, long n)\n"
                                         "{\n" FIND_LARGEST "    for (long i = 0; i < n; i++)\n"
                                         "        sum += expf(x[i] - largest);\n"
                                         "    sum = logf(sum);\n"
                                         "    for (long i = 0; i < n; i++)\n"
                                         "        y[i] = x[i] - largest - sum;\n"
                                         "}\n"},
    [NODE_LAYER_NORM] =
        {"layer_norm",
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
         "}\n"},
    [NODE_FOURIER] = {"fourier",
                      "static void fourier(const float *x, float *y, long n, long octaves, float period)\n"
                      "{\n"
                      "    for (long i = n / 2 - 1; i >= 0; i--) {\n"
                      "        const float turns = x[i / octaves] / period * (float)(1L << (i % octaves));\n"
                      "        const float angle = 6.28318531f * (turns - roundf(turns));\n"
                      "        y[2 * i] = sinf(angle);\n"
                      "        y[2 * i + 1] = cosf(angle);\n"
                      "    }\n"
                      "}\n"},
    [NODE_ADD] = EACH("add", ", const float *other", "x[i] + other[i]"),
};

const struct c_routine *snni_c_routine(const struct node *node)
{
    const struct c_routine *routine =
        node->kind == NODE_ACTIVATION ? &activations[node->activation] : &nodes[node->kind];
    return routine->name ? routine : NULL;
}
