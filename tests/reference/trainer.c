/* The reference's memory, losses, optimizers and scores. */
#include <stdlib.h>
#include <string.h>

#include "tests/reference/reference.h"

void *reference_allocate(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size);
    if (!memory)
        abort();
    return memory;
}

static size_t parameters_of(const struct graph *graph, const struct node *node)
{
    if (node->kind == NODE_HASH_GRID)
        return reference_grid_parameters(node, graph->nodes[0].width);
    if (node->kind != NODE_DENSE && node->kind != NODE_LAYER_NORM && node->kind != NODE_RMS_NORM)
        return 0;
    const size_t fan_in = node->kind == NODE_DENSE ? graph->nodes[node->inputs[0]].width : 1;
    return (fan_in + node->biased) * node->width;
}

struct reference *reference_create(const struct graph *graph, snn_loss loss)
{
    struct reference *reference = reference_allocate(1, sizeof *reference);
    reference->graph = graph;
    reference->loss = loss;
    reference->beta1 = 0.9;
    reference->beta2 = 0.999;
    reference->epsilon = 1e-8;
    for (uint32_t n = 0; n < graph->count; n++) {
        const size_t width = graph->nodes[n].width;
        reference->starts[n + 1] = reference->starts[n] + parameters_of(graph, &graph->nodes[n]);
        reference->values[n] = reference_allocate(3 * width, sizeof(double));
        reference->deltas[n] = reference->values[n] + width;
        reference->factors[n] = reference->deltas[n] + width;
    }
    reference->count = reference->starts[graph->count];
    reference->weights = reference_allocate(5 * reference->count, sizeof(double));
    reference->first = reference->weights + reference->count;
    reference->second = reference->first + reference->count;
    reference->gradient = reference->second + reference->count;
    reference->average = reference->gradient + reference->count;
    return reference;
}

struct reference *reference_copy(const struct reference *reference)
{
    struct reference *copy = reference_create(reference->graph, reference->loss);
    copy->optimizer = reference->optimizer;
    copy->beta1 = reference->beta1;
    copy->beta2 = reference->beta2;
    copy->epsilon = reference->epsilon;
    copy->clip_norm = reference->clip_norm;
    copy->average_decay = reference->average_decay;
    copy->updates = reference->updates;
    memcpy(copy->weights, reference->weights, 5 * reference->count * sizeof(double));
    return copy;
}

void reference_free(struct reference *reference)
{
    if (!reference)
        return;
    for (uint32_t n = 0; n < MAX_NODES; n++)
        free(reference->values[n]);
    free(reference->weights);
    free(reference);
}

/* The cross-entropies and Poisson's loss take the input of a last node that makes probabilities or rates. */
static uint32_t scored_node(const struct reference *reference)
{
    const uint32_t last = reference->graph->count - 1;
    const struct node *node = &reference->graph->nodes[last];
    if (reference->loss == SNN_LOSS_CROSS_ENTROPY || reference->loss == SNN_LOSS_SOFT_CROSS_ENTROPY)
        return node->kind == NODE_SOFTMAX || node->kind == NODE_LOG_SOFTMAX ? node->inputs[0] : last;
    if (reference->loss == SNN_LOSS_BINARY_CROSS_ENTROPY)
        return node->kind == NODE_ACTIVATION && node->activation == SNN_SIGMOID ? node->inputs[0] : last;
    if (reference->loss == SNN_LOSS_POISSON)
        return node->kind == NODE_ACTIVATION && node->activation == SNN_EXP ? node->inputs[0] : last;
    return last;
}

/* Each loss gives its value, and its derivative by each output in `derivatives`. */
static double cross_entropy(const double *logits, uint32_t width, int class, double *derivatives)
{
    if (class < 0)
        return 0;
    const double total = reference_log_sum_exp(logits, width);
    for (uint32_t i = 0; i < width; i++)
        derivatives[i] = exp(logits[i] - total) - ((int)i == class);
    return total - logits[class];
}

static double soft_cross_entropy(const double *logits, uint32_t width, const float *targets,
                                 double *derivatives)
{
    const double total = reference_log_sum_exp(logits, width);
    double loss = 0, mass = 0;
    for (uint32_t i = 0; i < width; i++) {
        loss += targets[i] * (total - logits[i]);
        mass += targets[i];
    }
    for (uint32_t i = 0; i < width; i++)
        derivatives[i] = mass * exp(logits[i] - total) - targets[i];
    return loss;
}

static double mean_loss(snn_loss loss, const double *outputs, uint32_t width, const float *targets,
                        double *derivatives)
{
    double sum = 0;
    for (uint32_t i = 0; i < width; i++) {
        const double error = outputs[i] - targets[i];
        if (loss == SNN_LOSS_MSE) {
            sum += error * error;
            derivatives[i] = 2 * error / width;
        } else if (loss == SNN_LOSS_HUBER) {
            const double clipped = fmax(-1, fmin(1, error));
            sum += clipped * (error - clipped / 2);
            derivatives[i] = clipped / width;
        } else if (loss == SNN_LOSS_MAE) {
            sum += fabs(error);
            derivatives[i] = ((error > 0) - (error < 0)) / (double)width;
        } else if (loss == SNN_LOSS_POISSON) {
            const double rate = exp(outputs[i]), count = targets[i];
            sum += (count > 0 ? count * log(count / rate) : 0) - count + rate;
            derivatives[i] = (rate - count) / width;
        } else {
            const double total = reference_log_sum_exp((const double[]){0, outputs[i]}, 2);
            sum += targets[i] * (total - outputs[i]) + (1 - (double)targets[i]) * total;
            derivatives[i] = (exp(outputs[i] - total) - targets[i]) / width;
        }
    }
    return sum / width;
}

/* The loss of the row at hand times its weight and `share`. Sets the deltas of the scored node. */
static double row_loss(struct reference *reference, const struct examples *examples, size_t example,
                       double share)
{
    const uint32_t node = scored_node(reference), width = reference->graph->nodes[node].width;
    const double *outputs = reference->values[node];
    double *derivatives = reference->deltas[node];
    const double loss =
        reference->loss == SNN_LOSS_CROSS_ENTROPY
            ? cross_entropy(outputs, width, (int)examples->targets[example], derivatives)
        : reference->loss == SNN_LOSS_SOFT_CROSS_ENTROPY
            ? soft_cross_entropy(outputs, width, examples->targets + example * width, derivatives)
            : mean_loss(reference->loss, outputs, width, examples->targets + example * width, derivatives);
    const double weight = share * (examples->weights ? examples->weights[example] : 1);
    for (uint32_t i = 0; i < width; i++)
        derivatives[i] *= weight;
    return weight * loss;
}

double reference_gradient(struct reference *reference, const struct examples *examples,
                          const struct step *step)
{
    double loss = 0;
    memset(reference->gradient, 0, reference->count * sizeof(double));
    for (uint32_t row = 0; row < step->rows; row++) {
        const uint32_t example = reference_forward(reference, examples, step, row);
        loss += row_loss(reference, examples, example, step->share);
        reference_backward(reference);
        for (uint32_t n = 1; n < reference->graph->count; n++)
            for (uint32_t i = 0; i < reference->graph->nodes[n].width; i++)
                reference->steepest = fmax(reference->steepest, fabs(reference->deltas[n][i]) / step->share);
    }
    return loss;
}

static void update_sgd(struct reference *r, size_t i, double gradient, double rate)
{
    r->first[i] = r->optimizer.momentum * r->first[i] + gradient + r->optimizer.weight_decay * r->weights[i];
    r->weights[i] -= rate * r->first[i];
}

/* `masses` are what the moments' weights add up to so far. */
static void update_adam(struct reference *r, size_t i, double gradient, double rate, const double masses[2])
{
    const bool decoupled = r->optimizer.kind == SNN_ADAMW;
    const double decay = r->optimizer.weight_decay * r->weights[i];
    gradient += decoupled ? 0 : decay;
    r->first[i] += (1 - r->beta1) * (gradient - r->first[i]);
    r->second[i] += (1 - r->beta2) * (gradient * gradient - r->second[i]);
    const double direction = r->first[i] / masses[0] / (sqrt(r->second[i] / masses[1]) + r->epsilon);
    r->weights[i] -= rate * (direction + (decoupled ? decay : 0));
}

double reference_gradient_norm(const struct reference *reference)
{
    double squares = 0;
    for (uint32_t n = 0; n < reference->graph->count; n++)
        for (size_t i = reference->starts[n]; i < reference->starts[n + 1]; i++)
            squares +=
                reference->graph->nodes[n].frozen ? 0 : reference->gradient[i] * reference->gradient[i];
    return sqrt(squares);
}

/* The average is the weighted mean of the weights after each update. An earlier one counts less by the decay.
 */
void reference_update(struct reference *reference, double rate)
{
    struct reference *r = reference;
    const double t = ++r->updates, masses[] = {1 - pow(r->beta1, t), 1 - pow(r->beta2, t)};
    const double decay = r->average_decay, earlier = (decay - pow(decay, t)) / (1 - decay);
    const double factor = r->clip_norm > 0 ? fmin(1, r->clip_norm / (reference_gradient_norm(r) + 1e-6)) : 1;
    for (uint32_t n = 0; n < r->graph->count; n++) {
        for (size_t i = r->starts[n]; !r->graph->nodes[n].frozen && i < r->starts[n + 1]; i++) {
            const bool moves = r->graph->nodes[n].kind != NODE_HASH_GRID || r->gradient[i] != 0;
            if (moves && r->optimizer.kind == SNN_SGD)
                update_sgd(r, i, factor * r->gradient[i], rate);
            else if (moves)
                update_adam(r, i, factor * r->gradient[i], rate, masses);
            r->average[i] = (earlier * r->average[i] + r->weights[i]) / (earlier + 1);
        }
    }
}

double *reference_answering(const struct reference *reference)
{
    return reference->average_decay > 0 ? reference->average : reference->weights;
}

/* By how much the row at hand is a hit: negative for a miss. */
static double hit_margin(const struct reference *reference, const struct examples *examples, size_t example)
{
    const uint32_t node = scored_node(reference), width = reference->graph->nodes[node].width;
    const double *logits = reference->values[node];
    double margin = INFINITY;
    if (reference->loss == SNN_LOSS_BINARY_CROSS_ENTROPY) {
        for (uint32_t i = 0; i < width; i++)
            margin = fmin(margin, examples->targets[example * width + i] > 0.5F ? logits[i] : -logits[i]);
        return margin;
    }
    if (reference->loss != SNN_LOSS_CROSS_ENTROPY || examples->targets[example] < 0)
        return -INFINITY;
    const uint32_t class = (uint32_t)examples->targets[example];
    for (uint32_t i = 0; i < width; i++)
        if (i != class)
            margin = fmin(margin, logits[class] - logits[i]);
    return margin;
}

struct reference_score reference_infer(struct reference *reference, const struct examples *examples,
                                       double *outputs)
{
    const uint32_t last = reference->graph->count - 1;
    const size_t width = reference->graph->nodes[last].width;
    struct reference_score score = {0};
    double *latest = reference->weights;
    reference->weights = reference_answering(reference);
    for (uint32_t row = 0; row < examples->count; row++) {
        const uint32_t example = reference_forward(reference, examples, NULL, row);
        memcpy(outputs + row * width, reference->values[last], width * sizeof(double));
        if (!examples->targets || reference->loss == SNN_LOSS_AUTO)
            continue;
        const double margin = hit_margin(reference, examples, example);
        score.loss += row_loss(reference, examples, example, 1);
        score.hits += margin > 0;
        for (int i = 0; i < TIES; i++)
            score.toss_ups[i] += fabs(margin) < TIE * (1 << i);
    }
    reference->weights = latest;
    return score;
}
