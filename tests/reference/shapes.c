/* Draws networks, and words them. Most are plain chains, which every strategy should take. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "format/base/numeric.h"
#include "tests/reference/problem.h"

enum { MAX_LAYERS = 6 };

const struct limits full_limits = {.width = 1000,
                                   .batch = 512,
                                   .steps = MAX_PROBLEM_STEPS,
                                   .parameters = 400000,
                                   .multiplications = 4000000};
const struct limits small_limits = {
    .width = 70, .batch = 70, .steps = 4, .parameters = 6000, .multiplications = 100000};
const struct limits wide_limits = {.width = 2049,
                                   .batch = 300,
                                   .steps = 2,
                                   .parameters = 4400000,
                                   .multiplications = 100000000,
                                   .least_width = 1023};
const struct limits tall_limits = {.width = 129,
                                   .batch = 70001,
                                   .steps = 2,
                                   .parameters = 30000,
                                   .multiplications = 400000000,
                                   .least_batch = 1023};

struct node *graph_append(struct graph *graph, enum node_kind kind, uint32_t width)
{
    const uint32_t last = graph->count ? graph->count - 1 : 0;
    struct node *node = &graph->nodes[graph->count++];
    *node = (struct node){.kind = kind,
                          .inputs = {last},
                          .width = width ? width : graph->nodes[last].width,
                          .biased = kind == NODE_DENSE || kind == NODE_LAYER_NORM};
    return node;
}

void graph_chain(struct graph *graph, const uint32_t *widths, snn_activation activation)
{
    graph->count = 0;
    graph_append(graph, NODE_INPUT, widths[0]);
    for (size_t i = 1; widths[i]; i++) {
        graph_append(graph, NODE_DENSE, widths[i]);
        if (widths[i + 1])
            graph_append(graph, NODE_ACTIVATION, 0)->activation = activation;
    }
}

/* Past the full limits: the most, a power of two or its neighbour, or any. */
static uint32_t draw_large_size(struct dice *dice, uint32_t most)
{
    if (dice_chance(dice, 0.3))
        return most;
    if (dice_chance(dice, 0.3))
        return dice_between(dice, 1024, most);
    const uint32_t power = 1U << dice_between(dice, 10, (uint32_t)log2(most));
    return power + dice_between(dice, 0, 2) - 1;
}

/* Mostly a power of two or its neighbour, where tiles and vectors end. */
static uint32_t draw_size(struct dice *dice, uint32_t most)
{
    static const uint32_t awkward[] = {1, 1, 7, 10, 37, 48, 96, 100, 160, 200, 320, 784, 1000};
    if (most > full_limits.width && dice_chance(dice, 0.4))
        return draw_large_size(dice, most);
    for (;;) {
        uint32_t size = 0;
        if (dice_chance(dice, 0.55)) {
            size = 1U << dice_between(dice, 2, 9);
            size = size + dice_between(dice, 0, 2) - 1;
        } else if (dice_chance(dice, 0.5)) {
            size = awkward[dice_between(dice, 0, COUNT_OF(awkward) - 1)];
        } else {
            size = dice_between(dice, 1, 300);
        }
        if (size <= most)
            return size;
    }
}

static snn_activation draw_activation(struct dice *dice)
{
    return dice_chance(dice, 0.35) ? SNN_RELU : (snn_activation)dice_between(dice, SNN_RELU, ACTIVATIONS - 1);
}

static void append_activation(struct dice *dice, struct graph *graph, snn_activation activation)
{
    struct node *node = graph_append(graph, NODE_ACTIVATION, 0);
    node->activation = activation;
    if (activation == SNN_LEAKY_RELU || activation == SNN_ELU)
        node->constant = dice_uniform(dice, 0.01, activation == SNN_ELU ? 1.5 : 0.3);
    if (activation == SNN_SIN || activation == SNN_CLAMP)
        node->constant = dice_uniform(dice, 0.5, 1.5);
}

static void maybe_append_dropout(struct dice *dice, struct graph *graph, double probability)
{
    if (dice_chance(dice, probability))
        graph_append(graph, NODE_DROPOUT, 0)->constant = dice_uniform(dice, 0.05, 0.5);
}

static bool has_lone_unit(const struct graph *graph)
{
    for (uint32_t n = graph_gathered(graph); n < graph->count; n++)
        if (graph->nodes[n].width == 1)
            return true;
    return false;
}

/* A norm takes the scale out of its input. Of very few values, or of multiples of one unit's, that leaves
 * little but a sign, and a gradient whose terms cancel down to their rounding errors. */
static void maybe_append_norm(struct dice *dice, struct graph *graph, double probability)
{
    if (graph_output(graph)->width < 4 || has_lone_unit(graph) || !dice_chance(dice, probability))
        return;
    struct node *node = graph_append(graph, dice_chance(dice, 0.6) ? NODE_LAYER_NORM : NODE_RMS_NORM, 0);
    node->biased = node->biased && dice_chance(dice, 0.7);
    node->constant = dice_chance(dice, 0.5) ? 1e-5F : 1e-2F;
}

/* Few octaves, since each doubles the rounding error of an input. It has dice of its own, so that the
 * layers after the input are the same with features and without. */
static void append_input(struct dice *dice, struct graph *graph, uint32_t width)
{
    const uint32_t octaves =
        width > 1 && dice_chance(dice, 0.1) ? dice_between(dice, 1, (uint32_t)smaller(width / 2, 4)) : 0;
    graph_append(graph, NODE_INPUT, octaves ? width / (2 * octaves) : width);
    if (!octaves)
        return;
    struct node *node = graph_append(graph, NODE_FOURIER, graph->nodes[0].width * 2 * octaves);
    node->octaves = (uint8_t)octaves;
    node->constant = dice_uniform(dice, 2, 8);
}

/* Adds any earlier node of the same width to the last: also the input, and the last itself. */
static void append_add(struct dice *dice, struct graph *graph)
{
    uint32_t other = 0;
    do
        other = dice_between(dice, graph_gathered(graph), graph->count - 1);
    while (graph->nodes[other].width != graph_output(graph)->width);
    struct node *node = graph_append(graph, NODE_ADD, 0);
    node->inputs[1] = node->inputs[0];
    node->inputs[dice_between(dice, 0, 1)] = other;
}

/* Joins any earlier node to the last, on either side. */
static void maybe_append_concat(struct dice *dice, struct graph *graph, double probability)
{
    if (!dice_chance(dice, probability))
        return;
    const uint32_t other = dice_between(dice, graph_gathered(graph), graph->count - 1);
    struct node *node = graph_append(graph, NODE_CONCAT, 0);
    node->width += graph->nodes[other].width;
    node->inputs[1] = node->inputs[0];
    node->inputs[dice_between(dice, 0, 1)] = other;
}

/* A hidden layer with any of the other kinds of node, in any of the places where they are met. */
static void append_ornate_layer(struct dice *dice, struct graph *graph, uint32_t width)
{
    const bool residual = dice_chance(dice, 0.35);
    struct node *dense = graph_append(graph, NODE_DENSE, residual ? 0 : width);
    dense->biased = dice_chance(dice, 0.7);
    maybe_append_norm(dice, graph, 0.25);
    maybe_append_dropout(dice, graph, 0.08);
    if (residual && dice_chance(dice, 0.3))
        append_add(dice, graph);
    if (dense->width > 1 && dice_chance(dice, 0.15))
        graph_append(graph, dice_chance(dice, 0.6) ? NODE_SOFTMAX : NODE_LOG_SOFTMAX, 0);
    else if (dice_chance(dice, 0.9))
        append_activation(dice, graph, draw_activation(dice));
    if (dice_chance(dice, 0.08))
        append_activation(dice, graph, (snn_activation)dice_between(dice, SNN_IDENTITY, SNN_TANH));
    maybe_append_dropout(dice, graph, 0.3);
    if (residual)
        append_add(dice, graph);
    maybe_append_concat(dice, graph, 0.15);
    maybe_append_norm(dice, graph, 0.1);
}

/* A last `exp` never follows a concat, whose earlier values may be of any size. */
static void append_head(struct dice *dice, const struct limits *limits, bool ornate, struct shape *shape)
{
    struct graph *graph = &shape->graph;
    const bool classes = shape->loss == SNN_LOSS_CROSS_ENTROPY || shape->loss == SNN_LOSS_SOFT_CROSS_ENTROPY;
    const uint32_t width = draw_size(dice, dice_chance(dice, 0.8) ? 20 : limits->width);
    struct node *dense = graph_append(graph, NODE_DENSE, classes && width < 2 ? 2 : width);
    dense->biased = !ornate || dice_chance(dice, 0.7);
    maybe_append_norm(dice, graph, ornate ? 0.1 : 0);
    maybe_append_concat(dice, graph, ornate && shape->loss != SNN_LOSS_POISSON ? 0.15 : 0);
    if (classes) {
        if (dice_chance(dice, 0.8))
            graph_append(graph, dice_chance(dice, 0.8) ? NODE_SOFTMAX : NODE_LOG_SOFTMAX, 0);
    } else if (shape->loss == SNN_LOSS_BINARY_CROSS_ENTROPY) {
        if (dice_chance(dice, 0.8))
            append_activation(dice, graph, SNN_SIGMOID);
    } else if (shape->loss == SNN_LOSS_POISSON) {
        append_activation(dice, graph, SNN_EXP);
    } else if (ornate && width > 1 && dice_chance(dice, 0.2)) {
        graph_append(graph, NODE_SOFTMAX, 0);
    } else if (dice_chance(dice, 0.2)) {
        const snn_activation last = draw_activation(dice);
        if (last != SNN_EXP || graph_output(graph)->kind != NODE_CONCAT)
            append_activation(dice, graph, last);
    }
}

static void draw_graph(struct dice *dice, const struct limits *limits, uint32_t layers, bool ornate,
                       struct shape *shape)
{
    struct graph *graph = &shape->graph;
    const snn_activation usual = draw_activation(dice);
    const bool mixed = dice_chance(dice, 0.2), dropout = dice_chance(dice, 0.2);
    graph->count = 0;
    const uint32_t inputs = draw_size(dice, limits->width);
    append_input(&(struct dice){~dice->state}, graph, inputs);
    maybe_append_norm(dice, graph, ornate ? 0.1 : 0);
    maybe_append_dropout(dice, graph, ornate ? 0.15 : 0);
    for (uint32_t layer = 1; layer < layers; layer++) {
        const uint32_t width = draw_size(dice, limits->width);
        if (ornate) {
            append_ornate_layer(dice, graph, width);
            continue;
        }
        graph_append(graph, NODE_DENSE, width);
        append_activation(dice, graph, mixed ? draw_activation(dice) : usual);
        maybe_append_dropout(dice, graph, dropout ? 0.8 : 0);
    }
    append_head(dice, limits, ornate, shape);
}

static size_t dense_weights(const struct graph *graph)
{
    size_t count = 0;
    for (const struct node *node = graph->nodes; node < graph->nodes + graph->count; node++)
        if (node->kind == NODE_DENSE)
            count += (size_t)node->width * graph_fan_in(graph, node);
    return count;
}

static uint32_t widest(const struct graph *graph)
{
    uint32_t width = 0;
    for (uint32_t n = 0; n < graph->count; n++)
        width = (uint32_t)larger(width, graph->nodes[n].width);
    return width;
}

void shape_draw(struct dice *dice, const struct limits *limits, struct shape *shape)
{
    static const snn_loss losses[] = {SNN_LOSS_MSE,           SNN_LOSS_MSE,     SNN_LOSS_CROSS_ENTROPY,
                                      SNN_LOSS_CROSS_ENTROPY, SNN_LOSS_HUBER,   SNN_LOSS_BINARY_CROSS_ENTROPY,
                                      SNN_LOSS_MAE,           SNN_LOSS_POISSON, SNN_LOSS_SOFT_CROSS_ENTROPY};
    const uint32_t layers = dice_between(dice, 1, dice_chance(dice, 0.5) ? 4 : MAX_LAYERS);
    const bool ornate = dice_chance(dice, 0.3);
    shape->loss = losses[dice_between(dice, 0, COUNT_OF(losses) - 1)];
    shape->optimizer =
        dice_chance(dice, 0.5) ? SNN_SGD : (snn_optimizer)dice_between(dice, SNN_ADAM, SNN_ADAMW);
    shape->momentum = shape->optimizer == SNN_SGD && dice_chance(dice, 0.4);
    shape->decay = shape->optimizer == SNN_ADAMW || dice_chance(dice, 0.25);
    shape->batch = (limits->least_batch ? draw_large_size : draw_size)(dice, limits->batch);
    const size_t most = smaller(limits->parameters, limits->multiplications / shape->batch);
    do
        draw_graph(dice, limits, layers, ornate, shape);
    while (dense_weights(&shape->graph) > most || widest(&shape->graph) < limits->least_width);
}

/* Most shapes get none of the last three, which only some strategies have. */
void shape_draw_updates(struct dice *dice, struct shape *shape)
{
    struct graph *graph = &shape->graph;
    shape->own_constants = shape->optimizer != SNN_SGD && dice_chance(dice, 0.5);
    if (!dice_chance(dice, 0.35))
        return;
    shape->averages = dice_chance(dice, 0.6);
    shape->clips = dice_chance(dice, 0.4);
    if (!dice_chance(dice, 0.4))
        return;
    uint32_t learner = 0;
    do
        learner = dice_between(dice, 1, graph->count - 1);
    while (graph->nodes[learner].kind != NODE_DENSE);
    for (uint32_t n = 1; n < graph->count; n++)
        graph->nodes[n].frozen =
            n != learner && node_has_parameters(&graph->nodes[n]) && dice_chance(dice, 0.7);
}

__attribute__((format(printf, 3, 4))) static void append(char *text, size_t size, const char *format, ...)
{
    const size_t length = strlen(text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + length, size - length, format, arguments);
    va_end(arguments);
}

static void describe_node(const struct node *node, char *text, size_t size)
{
    static const char *const activations[] = {"identity", "relu", "tanh",      "sigmoid", "leaky_relu",
                                              "elu",      "gelu", "gelu_tanh", "silu",    "sin",
                                              "softplus", "exp",  "clamp"};
    static const char *const kinds[NODE_KINDS] = {
        [NODE_SOFTMAX] = "softmax", [NODE_LOG_SOFTMAX] = "log_softmax", [NODE_DROPOUT] = "dropout",
        [NODE_LAYER_NORM] = "norm", [NODE_RMS_NORM] = "rms_norm",       [NODE_HASH_GRID] = "hash_grid"};
    if (node->kind == NODE_DENSE)
        append(text, size, " >%u", node->width);
    else if (node->kind == NODE_FOURIER)
        append(text, size, " fourier(%d)", node->octaves);
    else if (node->kind == NODE_ADD || node->kind == NODE_CONCAT)
        append(text, size, " %s(%u,%u)", node->kind == NODE_ADD ? "add" : "concat", node->inputs[0],
               node->inputs[1]);
    else
        append(text, size, " %s", kinds[node->kind] ? kinds[node->kind] : activations[node->activation]);
    if ((node->kind == NODE_DENSE || node->kind == NODE_LAYER_NORM) && !node->biased)
        append(text, size, "(no bias)");
    if (node->frozen)
        append(text, size, "(frozen)");
}

void problem_describe(const struct problem *problem, char *text, size_t size)
{
    static const char *const optimizers[] = {"sgd", "adam", "adamw"};
    const struct shape *shape = &problem->shape;
    const struct examples *train = &problem->train;
    snprintf(text, size, "%u", shape->graph.nodes[0].width);
    for (uint32_t n = 1; n < shape->graph.count; n++)
        describe_node(&shape->graph.nodes[n], text, size);
    append(
        text, size, "; %s, %s%s%s%s%s%s, batch %u; %u rows of %zu %s%s%s%s%s%s; infers %u by %u",
        snni_loss_type(shape->loss)->name, optimizers[shape->optimizer], shape->momentum ? "+momentum" : "",
        shape->decay ? "+decay" : "", shape->own_constants ? "+constants" : "",
        shape->clips ? "+clipping" : "", shape->averages ? "+average" : "", shape->batch, train->count,
        train->pitch, shape->whole[0] ? "whole " : "", train->type == VALUES_BYTE ? "bytes" : "floats",
        train->scale ? ", scaled" : "", train->subset ? ", subset" : "", train->weights ? ", weighted" : "",
        problem->steps[0].order_key ? ", shuffled" : "", problem->infer.count, problem->infer_rows);
}
