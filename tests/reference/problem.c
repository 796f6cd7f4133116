/* Gives a shape data, weights and a script on which float32 can be held to the bounds. Three things would
 * magnify rounding past any bound, and are kept out of the problems:
 *
 *   a kink        A row that comes near one is drawn again. So where there are kinks, no row is used twice.
 *   Adam at zero  Its moments start as if a few steps had been taken, so it never divides 0 by 0.
 *   chaos         A twin of the reference runs with its weights rounded and jostled, and must stay close. */
#include "tests/reference/problem.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

#include "format/base/numeric.h"

enum { ROW_ATTEMPTS = 50, VALUE_ATTEMPTS = 6, EARLIER_UPDATES = 5 };
enum { WHOLE_FAN_IN = 2 }; /* keeps the variance from layer to layer, as a ReLU halves it */

static const double KINK_MARGIN = 1e-4;

static double distance(const double *a, const double *b, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        const double difference = a[i] - (b ? b[i] : 0);
        sum += difference * difference;
    }
    return sqrt(sum);
}

static double ratio(double error, double size)
{
    if (isnan(error) || isnan(size))
        return INFINITY;
    return error == 0 ? 0 : error / size;
}

double relative_error(const double *got, const double *want, const double *start, size_t count)
{
    return ratio(distance(got, want, count), distance(want, start, count));
}

double part_error(const struct problem *problem, const double *got, uint32_t node, bool biases)
{
    const struct node *owner = &problem->shape.graph.nodes[node];
    const size_t *starts = &problem->start->starts[node];
    const size_t split = starts[1] - (owner->biased && starts[1] > starts[0] ? owner->width : 0);
    const size_t first = biases ? split : starts[0], count = (biases ? starts[1] : split) - first;
    const double *start = problem->start->weights + first, *want = problem->end->weights + first;
    const double rounding = problem->step_count * (FLT_EPSILON / 2.0) * distance(start, NULL, count);
    return ratio(distance(got + first, want, count), distance(want, start, count) + rounding / TRAINED_BOUND);
}

/* ---- Data ---- */

bool graph_has_kinks(const struct graph *graph)
{
    for (uint32_t n = 0; n < graph->count; n++)
        if (reference_has_kink(&graph->nodes[n]))
            return true;
    return false;
}

static float *draw_floats(struct dice *dice, size_t count, double low, double high)
{
    float *values = reference_allocate(count, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = dice_uniform(dice, low, high);
    return values;
}

/* A half times a whole number, of up to so many either way. */
static float draw_halves(struct dice *dice, uint32_t most)
{
    return ((float)dice_between(dice, 0, 2 * most) - (float)most) / 2;
}

/* Bytes are half zeros, as images are. */
static void draw_inputs(struct dice *dice, const struct problem *problem, size_t row)
{
    const struct examples *train = &problem->train;
    const bool whole = problem->shape.whole[0];
    for (size_t i = 0; i < problem->shape.graph.nodes[0].width; i++) {
        const size_t at = row * train->pitch + i;
        if (train->type != VALUES_BYTE)
            ((float *)train->inputs)[at] = whole ? draw_halves(dice, 2) : dice_uniform(dice, -1.5, 1.5);
        else if (dice_chance(dice, 0.5))
            ((uint8_t *)train->inputs)[at] = 0;
        else
            ((uint8_t *)train->inputs)[at] = (uint8_t)dice_between(dice, 1, train->scale && !whole ? 255 : 2);
    }
}

static float *draw_targets(struct dice *dice, const struct shape *shape, size_t rows)
{
    const uint32_t width = graph_output(&shape->graph)->width;
    if (shape->loss == SNN_LOSS_SOFT_CROSS_ENTROPY)
        return draw_floats(dice, rows * width, 0, 2.0 / width);
    if (shape->loss == SNN_LOSS_MSE || shape->loss == SNN_LOSS_HUBER || shape->loss == SNN_LOSS_AUTO)
        return draw_floats(dice, rows * width, -1, 2);
    const bool classes = shape->loss == SNN_LOSS_CROSS_ENTROPY;
    const size_t count = classes ? rows : rows * width;
    float *targets = reference_allocate(count, sizeof *targets);
    for (size_t i = 0; i < count; i++) {
        targets[i] = (float)dice_between(dice, 0,
                                         classes                           ? width - 1
                                         : shape->loss == SNN_LOSS_POISSON ? 3
                                                                           : 1);
        if (shape->loss == SNN_LOSS_MAE) /* on either side of the outputs, and clear of the kink */
            targets[i] = targets[i] > 0 ? 10 : -10;
    }
    return targets;
}

static uint32_t *draw_subset(struct dice *dice, uint32_t rows)
{
    uint32_t *subset = reference_allocate(rows, sizeof *subset);
    for (uint32_t i = 0; i < rows; i++) {
        const uint32_t j = dice_between(dice, 0, i);
        subset[i] = subset[j];
        subset[j] = i;
    }
    return subset;
}

static void draw_scaling(struct dice *dice, struct examples *train, uint32_t width)
{
    const double unit = train->type == VALUES_BYTE ? 1.0 / 128 : 1, shift = dice_chance(dice, 0.5) ? 0.5 : 0;
    train->scale = draw_floats(dice, width, 0.5 * unit, 1.5 * unit);
    train->shift = draw_floats(dice, width, -shift, shift);
}

static void draw_whole_scaling(struct dice *dice, struct examples *train, uint32_t width)
{
    float *scale = reference_allocate(width, sizeof *scale),
          *shift = reference_allocate(width, sizeof *shift);
    for (uint32_t i = 0; i < width; i++) {
        scale[i] = dice_chance(dice, 0.5) ? 1 : -1;
        shift[i] = draw_halves(dice, 1);
    }
    train->scale = scale;
    train->shift = shift;
}

static void draw_examples(struct dice *dice, struct problem *problem)
{
    struct examples *train = &problem->train;
    const uint32_t width = problem->shape.graph.nodes[0].width, batch = problem->shape.batch;
    const uint32_t batches = graph_has_kinks(&problem->shape.graph) ? (uint32_t)larger(problem->step_count, 2)
                                                                    : dice_between(dice, 1, 4);
    train->count = (batches - 1) * batch + (dice_chance(dice, 0.8) ? dice_between(dice, 1, batch) : batch);
    train->rows = train->count + (dice_chance(dice, 0.5) ? dice_between(dice, 1, 9) : 0);
    train->pitch = width + (dice_chance(dice, 0.4) ? dice_between(dice, 1, 5) : 0);
    train->type = dice_chance(dice, 0.35) ? VALUES_BYTE : VALUES_FLOAT;
    if (dice_chance(dice, train->type == VALUES_BYTE ? 0.85 : 0.5))
        (problem->shape.whole[0] ? draw_whole_scaling : draw_scaling)(dice, train, width);
    train->subset = dice_chance(dice, 0.4) ? draw_subset(dice, train->rows) : NULL;
    train->weights = dice_chance(dice, 0.25) ? draw_floats(dice, train->rows, 0, 2) : NULL;
    train->targets = draw_targets(dice, &problem->shape, train->rows);

    const size_t size = train->rows * train->pitch * value_size(train->type);
    train->inputs = memset(reference_allocate(size, 1), 0xff, size);
    for (uint32_t i = 0; i < train->count; i++)
        draw_inputs(dice, problem, train->subset ? train->subset[i] : i);

    problem->infer = *train;
    problem->infer.count = dice_between(dice, 1, (uint32_t)smaller(train->count, 2 * batch + 3));
    if (train->subset)
        problem->infer.subset += train->count - problem->infer.count;
    problem->infer_rows = dice_between(dice, problem->infer.count / 3 + 1, problem->infer.count + 2);
}

static void draw_constants(struct dice *dice, const struct shape *shape, struct reference *start)
{
    if (shape->own_constants) {
        start->beta1 = dice_uniform(dice, 0.5, 0.95);
        start->beta2 = dice_uniform(dice, 0.9, 0.99);
        start->epsilon = dice_uniform(dice, 1e-5, 1e-3);
    }
    if (shape->averages)
        start->average_decay = dice_uniform(dice, 0.5, 0.99);
}

/* The script starts within an epoch, so that full batches follow the short one. */
static void draw_script(struct dice *dice, struct problem *problem)
{
    const uint32_t count = problem->train.count, batch = problem->shape.batch;
    const struct reference *start = problem->start;
    const double decay = start->average_decay;
    const bool shuffled = dice_chance(dice, 0.7),
               reshuffled = shuffled && !graph_has_kinks(&problem->shape.graph);
    uint32_t first = batch * dice_between(dice, 0, (count - 1) / batch);
    uint32_t order_key = shuffled ? dice_bits(dice) | 1 : 0;
    for (uint32_t s = 0; s < problem->step_count; s++) {
        const uint32_t rows = (uint32_t)smaller(batch, count - first), t = EARLIER_UPDATES + s + 1;
        problem->steps[s] = (struct step){.first = first,
                                          .rows = rows,
                                          .order_key = order_key,
                                          .dropout_key = dice_bits(dice),
                                          .share = 1.0F / (float)rows,
                                          .first_unbias = (float)(1 / (1 - pow(start->beta1, t))),
                                          .second_unbias = (float)(1 / sqrt(1 - pow(start->beta2, t))),
                                          .average_share = (float)((1 - decay) / (1 - pow(decay, t)))};
        first = first + rows < count ? first + rows : 0;
        if (first == 0 && reshuffled)
            order_key = dice_bits(dice) | 1;
    }
}

/* ---- The start ---- */

void draw_whole_weights(struct dice *dice, struct reference *start, uint32_t n)
{
    const struct node *node = &start->graph->nodes[n];
    const size_t fan_in = graph_fan_in(start->graph, node);
    double *weights = start->weights + start->starts[n];
    for (size_t unit = 0; unit < node->width; unit++) {
        for (int i = 0; i < WHOLE_FAN_IN; i++) {
            const size_t input = dice_between(dice, 0, (uint32_t)fan_in - 1);
            weights[unit * fan_in + input] = dice_chance(dice, 0.5) ? 1 : -1;
        }
        if (node->biased)
            weights[node->width * fan_in + unit] = draw_halves(dice, 1);
    }
}

/* An error in the input of `exp` is a relative error in its output, so the last dense layer before it stays
 * small. */
static double dense_reach(const struct graph *graph, uint32_t n)
{
    bool gives_exponents = graph_output(graph)->activation == SNN_EXP;
    for (uint32_t later = n + 1; later < graph->count; later++)
        gives_exponents &= graph->nodes[later].kind != NODE_DENSE;
    return sqrt(4.5 / graph_fan_in(graph, &graph->nodes[n])) / (gives_exponents ? 4 : 1);
}

static void draw_weights(struct dice *dice, const struct shape *shape, struct reference *start)
{
    for (uint32_t n = 1; n < start->graph->count; n++) {
        const struct node *node = &start->graph->nodes[n];
        const bool dense = node->kind == NODE_DENSE;
        if (dense && shape->whole[n]) {
            draw_whole_weights(dice, start, n);
            continue;
        }
        const double reach = dense ? dense_reach(start->graph, n) : 0.5;
        const bool gains = !dense && node->kind != NODE_HASH_GRID;
        for (size_t i = start->starts[n]; i < start->starts[n + 1]; i++) {
            if (node->biased && i + node->width >= start->starts[n + 1])
                start->weights[i] = dice_uniform(dice, -0.2, 0.2);
            else
                start->weights[i] = dice_uniform(dice, gains - reach, gains + reach);
        }
    }
}

/* Moments of the size that gradients like the present one would have left. */
static void draw_moments(struct dice *dice, const struct shape *shape, struct reference *start)
{
    const double overall = distance(start->gradient, NULL, start->count) / sqrt((double)start->count);
    for (uint32_t n = 1; n < start->graph->count; n++) {
        const size_t first = start->starts[n], count = start->starts[n + 1] - first;
        const double typical = distance(start->gradient + first, NULL, count) / sqrt((double)count + 1);
        for (size_t i = first; i < first + count; i++) {
            const double size = typical + overall / 10, second = size * size * EARLIER_UPDATES / 1000;
            if (shape->momentum || shape->optimizer != SNN_SGD)
                start->first[i] = dice_uniform(dice, -size / 10, size / 10);
            if (shape->optimizer != SNN_SGD)
                start->second[i] = dice_uniform(dice, second / 2, second * 2);
        }
    }
}

/* Decay that is a fifth of the update, and rates that move the weights as far as is stable. */
static void draw_optimizer(struct dice *dice, struct problem *problem)
{
    const struct shape *shape = &problem->shape;
    struct reference *start = problem->start;
    const struct step *probe =
        &problem->steps[problem->step_count > 1 && problem->steps[0].rows < shape->batch];
    const double loss = reference_gradient(start, &problem->train, probe);
    start->updates = EARLIER_UPDATES;
    start->optimizer.kind = shape->optimizer;
    start->optimizer.momentum = shape->momentum ? dice_uniform(dice, 0.5, 0.95) : 0;
    if (shape->clips) /* at a norm that most steps pass */
        start->clip_norm = (float)(dice_uniform(dice, 0.2, 0.6) * reference_gradient_norm(start));
    memcpy(start->average, start->weights, start->count * sizeof(double));
    draw_moments(dice, shape, start);

    struct reference *moved = reference_copy(start);
    reference_update(moved, 1);
    const double size = distance(start->weights, NULL, start->count);
    const double stride = distance(moved->weights, start->weights, start->count);
    double descent = 0;
    for (size_t i = 0; i < start->count; i++)
        descent += start->gradient[i] * (start->weights[i] - moved->weights[i]);
    reference_free(moved);

    const double pull =
        shape->optimizer == SNN_ADAMW ? stride : distance(start->gradient, NULL, start->count);
    start->optimizer.weight_decay = shape->decay ? (float)(pull / size / 5) : 0;
    const double rate = fmin(0.03 * size / stride, 0.3 * loss / fabs(descent));
    for (uint32_t s = 0; s < problem->step_count; s++)
        problem->steps[s].rate = dice_uniform(dice, rate / 2, rate);
}

/* ---- The solution ---- */

/* Whether a device is sure to have the row at hand on the same side of every kink. */
static bool row_is_safe(const struct shape *shape, const struct reference *reference)
{
    if (!shape->whole[0])
        return reference_kink_distance(reference) >= KINK_MARGIN;
    for (uint32_t n = 0; n < shape->graph.count; n++)
        for (uint32_t i = 0; shape->whole[n] && i < shape->graph.nodes[n].width; i++)
            if (!every_format_holds(reference->values[n][i]))
                return false;
    return true;
}

static bool avoid_kinks(struct dice *dice, struct problem *problem, const struct step *step)
{
    for (uint32_t row = 0; row < step->rows; row++) {
        for (uint32_t attempt = 0;; attempt++) {
            const uint32_t example = reference_forward(problem->end, &problem->train, step, row);
            if (row_is_safe(&problem->shape, problem->end))
                break;
            if (attempt == ROW_ATTEMPTS)
                return false;
            draw_inputs(dice, problem, example);
        }
    }
    return true;
}

size_t problem_outputs(const struct problem *problem)
{
    return (size_t)problem->infer.count * graph_output(&problem->shape.graph)->width;
}

struct answers problem_answers(const struct problem *problem, struct reference *reference)
{
    struct answers answers = {.outputs = reference_allocate(problem_outputs(problem), sizeof(double))};
    answers.score = reference_infer(reference, &problem->infer, answers.outputs);
    return answers;
}

static bool solve(struct dice *dice, struct problem *problem)
{
    problem->end = reference_copy(problem->start);
    for (uint32_t s = 0; s < problem->step_count; s++) {
        const struct step *step = &problem->steps[s];
        if (graph_has_kinks(&problem->shape.graph) && !avoid_kinks(dice, problem, step))
            return false;
        problem->losses[s] = reference_gradient(problem->end, &problem->train, step);
        reference_update(problem->end, step->rate);
    }
    problem->before = problem_answers(problem, problem->start);
    problem->after = problem_answers(problem, problem->end);
    return true;
}

struct problem *problem_of(uint32_t seed, const struct shape *shape, uint32_t steps)
{
    struct dice dice = {(uint64_t)seed << 32 | 1};
    for (uint32_t attempt = 0; attempt < VALUE_ATTEMPTS; attempt++) {
        struct problem *problem = reference_allocate(1, sizeof *problem);
        problem->seed = seed;
        problem->shape = *shape;
        problem->step_count = steps;
        problem->start = reference_create(&problem->shape.graph, shape->loss);
        draw_examples(&dice, problem);
        draw_constants(&dice, shape, problem->start);
        draw_script(&dice, problem);
        draw_weights(&dice, shape, problem->start);
        draw_optimizer(&dice, problem);
        if (solve(&dice, problem) && problem_is_tame(&dice, problem)) {
            problem_bound(problem, IN_FP32);
            return problem;
        }
        problem_free(problem);
    }
    return NULL;
}

struct problem *problem_draw(uint32_t seed, const struct limits *limits)
{
    struct dice dice = {(uint64_t)seed << 32};
    struct problem *problem = NULL;
    while (!problem) {
        struct shape shape = {0};
        shape_draw(&dice, limits, &shape);
        shape_draw_updates(&(struct dice){~dice.state}, &shape);
        problem = problem_of(seed, &shape, limits->steps);
    }
    return problem;
}

void problem_free(struct problem *problem)
{
    if (!problem)
        return;
    const struct examples *train = &problem->train;
    const void *owned[] = {train->inputs,           train->scale,          train->shift,
                           train->targets,          train->weights,        train->subset,
                           problem->before.outputs, problem->after.outputs};
    for (size_t i = 0; i < COUNT_OF(owned); i++)
        free((void *)owned[i]);
    reference_free(problem->start);
    reference_free(problem->end);
    free(problem);
}
