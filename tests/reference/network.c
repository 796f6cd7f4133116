/* One row through a graph, forward and backward. */
#include <string.h>

#include "tests/reference/reference.h"

/* A node's view of the row. */
struct site {
    const struct node *node;
    uint32_t fan_in, width;
    const double *x, *other, *weights, *biases, *factors, *dy;
    double *y, *dx, *dother, *dweights, *dbiases;
    struct rounding rounding;
};

static struct site site_of(const struct reference *reference, uint32_t n)
{
    const struct node *node = &reference->graph->nodes[n];
    const uint32_t from = node->inputs[0],
                   other = node->inputs[node->kind == NODE_ADD || node->kind == NODE_CONCAT];
    const size_t weights = reference->starts[n];
    const size_t biases = reference->starts[n + 1] - (node->biased ? node->width : 0);
    const bool learns = reference->starts[n + 1] > weights;
    return (struct site){.node = node,
                         .rounding = reference->rounding,
                         .fan_in = reference->graph->nodes[from].width,
                         .width = node->width,
                         .x = reference->values[from],
                         .dx = reference->deltas[from],
                         .other = reference->values[other],
                         .dother = reference->deltas[other],
                         .y = reference->values[n],
                         .dy = reference->deltas[n],
                         .factors = reference->factors[n],
                         .weights = reference->weights + weights,
                         .dweights = reference->gradient + weights,
                         .biases = reference->weights + (learns ? biases : 0),
                         .dbiases = reference->gradient + (learns ? biases : 0)};
}

static void dense_forward(const struct site *s)
{
    for (size_t o = 0; o < s->width; o++) {
        double sum = s->node->biased ? s->biases[o] : 0;
        for (size_t i = 0; i < s->fan_in; i++)
            sum += s->weights[o * s->fan_in + i] * s->x[i];
        s->y[o] = sum;
    }
}

static void dense_backward(const struct site *s)
{
    for (size_t o = 0; o < s->width; o++) {
        const double dy = s->dy[o];
        for (size_t i = 0; i < s->fan_in; i++) {
            s->dweights[o * s->fan_in + i] += dy * s->x[i];
            s->dx[i] += dy * s->weights[o * s->fan_in + i];
        }
        if (s->node->biased)
            s->dbiases[o] += dy;
    }
}

static double gelu_angle(double x)
{
    return sqrt(2 / M_PI) * (x + 0.044715 * x * x * x);
}

static double activation_value(snn_activation activation, double alpha, double x)
{
    switch (activation) {
    case SNN_RELU:
        return fmax(x, 0);
    case SNN_TANH:
        return tanh(x);
    case SNN_SIGMOID:
        return (1 + tanh(x / 2)) / 2;
    case SNN_LEAKY_RELU:
        return fmax(x, 0) + alpha * fmin(x, 0);
    case SNN_ELU:
        return x > 0 ? x : alpha * (exp(x) - 1);
    case SNN_GELU:
        return x * erfc(-x / M_SQRT2) / 2;
    case SNN_GELU_TANH:
        return x * (1 + tanh(gelu_angle(x))) / 2;
    case SNN_SILU:
        return x * (1 + tanh(x / 2)) / 2;
    case SNN_SIN:
        return sin(alpha * x);
    case SNN_SOFTPLUS:
        return x > 40 ? x : log1p(exp(x));
    case SNN_EXP:
        return exp(x);
    case SNN_CLAMP:
        return fmax(-alpha, fmin(x, alpha));
    case SNN_IDENTITY:
        break;
    }
    return x;
}

static double sech_squared(double x)
{
    return 1 / (cosh(x) * cosh(x));
}

static double activation_derivative(snn_activation activation, double alpha, double x)
{
    switch (activation) {
    case SNN_RELU:
        return x > 0;
    case SNN_TANH:
        return sech_squared(x);
    case SNN_SIGMOID:
        return sech_squared(x / 2) / 4;
    case SNN_LEAKY_RELU:
        return x > 0 ? 1 : alpha;
    case SNN_ELU:
        return x > 0 ? 1 : alpha * exp(x);
    case SNN_GELU:
        return erfc(-x / M_SQRT2) / 2 + x * exp(-x * x / 2) / sqrt(2 * M_PI);
    case SNN_GELU_TANH:
        return (1 + tanh(gelu_angle(x))) / 2 +
               x / 2 * sech_squared(gelu_angle(x)) * sqrt(2 / M_PI) * (1 + 0.134145 * x * x);
    case SNN_SILU:
        return (1 + tanh(x / 2)) / 2 + x * sech_squared(x / 2) / 4;
    case SNN_SIN:
        return alpha * cos(alpha * x);
    case SNN_SOFTPLUS:
        return (1 + tanh(x / 2)) / 2;
    case SNN_EXP:
        return exp(x);
    case SNN_CLAMP:
        return fabs(x) < alpha;
    case SNN_IDENTITY:
        break;
    }
    return 1;
}

static void activation_forward(const struct site *s)
{
    for (uint32_t i = 0; i < s->width; i++)
        s->y[i] = activation_value(s->node->activation, s->node->constant, s->x[i]);
}

static void activation_backward(const struct site *s)
{
    for (uint32_t i = 0; i < s->width; i++) {
        double derivative = activation_derivative(s->node->activation, s->node->constant, s->x[i]);
        round_values(s->rounding, &derivative, 1);
        s->dx[i] += s->dy[i] * derivative;
    }
}

double reference_log_sum_exp(const double *x, uint32_t count)
{
    double top = x[0], sum = 0;
    for (uint32_t i = 0; i < count; i++)
        top = fmax(top, x[i]);
    for (uint32_t i = 0; i < count; i++)
        sum += exp(x[i] - top);
    return top + log(sum);
}

static void softmax_forward(const struct site *s)
{
    const double total = reference_log_sum_exp(s->x, s->width);
    for (uint32_t i = 0; i < s->width; i++)
        s->y[i] = s->node->kind == NODE_SOFTMAX ? exp(s->x[i] - total) : s->x[i] - total;
}

static void softmax_backward(const struct site *s)
{
    double mean = 0;
    for (uint32_t i = 0; i < s->width; i++)
        mean += s->dy[i] * s->y[i];
    for (uint32_t i = 0; i < s->width; i++)
        s->dx[i] += s->y[i] * (s->dy[i] - mean);
}

static void log_softmax_backward(const struct site *s)
{
    double sum = 0;
    for (uint32_t i = 0; i < s->width; i++)
        sum += s->dy[i];
    for (uint32_t i = 0; i < s->width; i++)
        s->dx[i] += s->dy[i] - exp(s->y[i]) * sum;
}

static void dropout_forward(const struct site *s)
{
    for (uint32_t i = 0; i < s->width; i++)
        s->y[i] = s->x[i] * s->factors[i];
}

static void dropout_backward(const struct site *s)
{
    for (uint32_t i = 0; i < s->width; i++)
        s->dx[i] += s->dy[i] * s->factors[i];
}

struct spread {
    double mean, deviation;
};

static struct spread spread_of(const struct site *s)
{
    double mean = 0, variance = 0;
    for (uint32_t i = 0; i < s->width; i++)
        mean += s->x[i] / s->width;
    for (uint32_t i = 0; i < s->width; i++)
        variance += (s->x[i] - mean) * (s->x[i] - mean) / s->width;
    return (struct spread){mean, sqrt(variance + s->node->constant)};
}

static void norm_forward(const struct site *s)
{
    const struct spread spread = spread_of(s);
    for (uint32_t i = 0; i < s->width; i++)
        s->y[i] =
            (s->x[i] - spread.mean) / spread.deviation * s->weights[i] + (s->node->biased ? s->biases[i] : 0);
}

static void norm_backward(const struct site *s)
{
    const struct spread spread = spread_of(s);
    double along_mean = 0, along_unit = 0;
    for (uint32_t i = 0; i < s->width; i++) {
        const double unit = (s->x[i] - spread.mean) / spread.deviation;
        along_mean += s->dy[i] * s->weights[i] / s->width;
        along_unit += s->dy[i] * s->weights[i] * unit / s->width;
        s->dweights[i] += s->dy[i] * unit;
        if (s->node->biased)
            s->dbiases[i] += s->dy[i];
    }
    for (uint32_t i = 0; i < s->width; i++) {
        const double unit = (s->x[i] - spread.mean) / spread.deviation;
        s->dx[i] += (s->dy[i] * s->weights[i] - along_mean - unit * along_unit) / spread.deviation;
    }
}

static double root_mean_square(const struct site *s)
{
    double mean = 0;
    for (uint32_t i = 0; i < s->width; i++)
        mean += s->x[i] * s->x[i] / s->width;
    return sqrt(mean + s->node->constant);
}

static void rms_norm_forward(const struct site *s)
{
    const double root = root_mean_square(s);
    for (uint32_t i = 0; i < s->width; i++)
        s->y[i] = s->x[i] / root * s->weights[i];
}

static void rms_norm_backward(const struct site *s)
{
    const double root = root_mean_square(s);
    double by_root = 0;
    for (uint32_t i = 0; i < s->width; i++) {
        by_root -= s->dy[i] * s->weights[i] * s->x[i] / (root * root);
        s->dweights[i] += s->dy[i] * s->x[i] / root;
    }
    for (uint32_t i = 0; i < s->width; i++)
        s->dx[i] += (s->dy[i] * s->weights[i] + by_root * s->x[i] / s->width) / root;
}

static void add_forward(const struct site *s)
{
    for (uint32_t i = 0; i < s->width; i++)
        s->y[i] = s->x[i] + s->other[i];
}

static void add_backward(const struct site *s)
{
    for (uint32_t i = 0; i < s->width; i++) {
        s->dx[i] += s->dy[i];
        s->dother[i] += s->dy[i];
    }
}

static void concat_forward(const struct site *s)
{
    for (uint32_t i = 0; i < s->width; i++)
        s->y[i] = i < s->fan_in ? s->x[i] : s->other[i - s->fan_in];
}

static void concat_backward(const struct site *s)
{
    for (uint32_t i = 0; i < s->width; i++)
        *(i < s->fan_in ? &s->dx[i] : &s->dother[i - s->fan_in]) += s->dy[i];
}

/* Radians for a unit of the input, in features `i` and `i + 1`. */
static double angular_frequency(const struct site *s, uint32_t i)
{
    return 2 * M_PI * pow(2, i / 2 % s->node->octaves) / s->node->constant;
}

static void fourier_forward(const struct site *s)
{
    for (uint32_t i = 0; i < s->width; i += 2) {
        const double angle = angular_frequency(s, i) * s->x[i / (s->width / s->fan_in)];
        s->y[i] = sin(angle);
        s->y[i + 1] = cos(angle);
    }
}

static void fourier_backward(const struct site *s)
{
    for (uint32_t i = 0; i < s->width; i += 2)
        s->dx[i / (s->width / s->fan_in)] +=
            angular_frequency(s, i) * (s->dy[i] * s->y[i + 1] - s->dy[i + 1] * s->y[i]);
}

static void grid_forward(const struct site *s)
{
    reference_grid(s->node, s->fan_in, &(struct grid_operands){s->x, s->weights, .y = s->y});
}

static void grid_backward(const struct site *s)
{
    reference_grid(s->node, s->fan_in,
                   &(struct grid_operands){s->x, s->weights, s->dy, s->y, s->dx, s->dweights});
}

static const struct {
    void (*forward)(const struct site *);
    void (*backward)(const struct site *);
} rules[NODE_KINDS] = {
    [NODE_DENSE] = {dense_forward, dense_backward},
    [NODE_ACTIVATION] = {activation_forward, activation_backward},
    [NODE_SOFTMAX] = {softmax_forward, softmax_backward},
    [NODE_LOG_SOFTMAX] = {softmax_forward, log_softmax_backward},
    [NODE_DROPOUT] = {dropout_forward, dropout_backward},
    [NODE_LAYER_NORM] = {norm_forward, norm_backward},
    [NODE_ADD] = {add_forward, add_backward},
    [NODE_FOURIER] = {fourier_forward, fourier_backward},
    [NODE_RMS_NORM] = {rms_norm_forward, rms_norm_backward},
    [NODE_CONCAT] = {concat_forward, concat_backward},
    [NODE_HASH_GRID] = {grid_forward, grid_backward},
};

static void read_inputs(const struct examples *examples, size_t example, uint32_t width, double *x)
{
    for (uint32_t i = 0; i < width; i++) {
        const size_t at = example * examples->pitch + i;
        x[i] = examples->type == VALUES_BYTE ? (double)((const uint8_t *)examples->inputs)[at]
                                             : (double)((const float *)examples->inputs)[at];
        if (examples->scale)
            x[i] = x[i] * examples->scale[i] + examples->shift[i];
    }
}

static void draw_mask(struct reference *reference, uint32_t n, const struct step *step, uint32_t position)
{
    const struct node *node = &reference->graph->nodes[n];
    const double share = step ? node->constant : 0;
    for (uint32_t i = 0; i < node->width; i++) {
        const bool dropped = step && reference_drops(step->dropout_key, n, position, i, share);
        reference->factors[n][i] = dropped ? 0 : 1 / (1 - share);
    }
}

uint32_t reference_forward(struct reference *reference, const struct examples *examples,
                           const struct step *step, uint32_t row)
{
    const struct graph *graph = reference->graph;
    const uint32_t position = step ? step->first + row : row;
    uint32_t example = position;
    if (step && step->order_key)
        example = reference_shuffle(step->order_key, position, examples->count);
    if (examples->subset)
        example = examples->subset[example];

    read_inputs(examples, example, graph->nodes[0].width, reference->values[0]);
    for (uint32_t n = 1; n < graph->count; n++) {
        if (graph->nodes[n].kind == NODE_DROPOUT)
            draw_mask(reference, n, step, position);
        const struct site site = site_of(reference, n);
        if (site.node->kind == NODE_DENSE)
            round_values(site.rounding, reference->values[site.node->inputs[0]], site.fan_in);
        rules[site.node->kind].forward(&site);
    }
    for (uint32_t n = 0; n < graph->count; n++)
        memset(reference->deltas[n], 0, graph->nodes[n].width * sizeof(double));
    return example;
}

void reference_backward(struct reference *reference)
{
    for (uint32_t n = reference->graph->count - 1; n > 0; n--) {
        const struct site site = site_of(reference, n);
        if (site.node->kind == NODE_DENSE)
            round_deltas(site.rounding, reference->deltas[n], site.width);
        rules[site.node->kind].backward(&site);
    }
}

bool reference_has_kink(const struct node *node)
{
    return node->kind == NODE_ACTIVATION &&
           (node->activation == SNN_RELU || node->activation == SNN_LEAKY_RELU ||
            node->activation == SNN_CLAMP || (node->activation == SNN_ELU && node->constant != 1));
}

double reference_kink_distance(const struct reference *reference)
{
    double nearest = INFINITY;
    for (uint32_t n = 1; n < reference->graph->count; n++) {
        const struct node *node = &reference->graph->nodes[n];
        const double *x = reference->values[node->inputs[0]];
        const double kink = node->activation == SNN_CLAMP ? node->constant : 0;
        for (uint32_t i = 0; reference_has_kink(node) && i < node->width; i++)
            if (fabs(x[i]) != kink)
                nearest = fmin(nearest, fabs(fabs(x[i]) - kink));
    }
    return nearest;
}
