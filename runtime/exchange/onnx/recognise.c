/* Finds GELU, SiLU, softplus, norms and softmax where an exporter has spelled them out in arithmetic.
 *
 * Each exporter has its own spelling, so this compares values rather than patterns. It walks back from a
 * refused value to one that the whole formula depends on, runs the formula on sample rows, and tests whether
 * each unit is a scale and a shift of one of snn's layers. Only smooth operators may take part, so there is
 * no threshold for the samples to miss. */
#include "format/base/numeric.h"
#include "runtime/exchange/onnx/importer.h"

enum { MAX_FORMULA = 24 /* nodes; the longest spelling seen has 12 */ };

/* The smallest show a norm's epsilon, those near 2 tell the two GELUs apart, and the largest show the tails.
 */
static const double magnitudes[] = {0, 1e-6, 1e-4, 1e-3, 0.01, 0.1, 0.5, 1, 1.5, 2, 2.5, 3, 4, 6, 20, 100};

/* Their signs alternate along a row. In one more row all are negative: that tells a softmax from one with
 * something added to its sum, and a layer norm from one that leaves the mean in, however wide they are. */
enum { SAMPLES = COUNT_OF(magnitudes) + 1, NEGATIVE_MAGNITUDE = 10 };

/* Allows for constants such as 0.79788. The two GELUs differ by 30 times as much. */
#define TOLERANCE 5e-6

/* NaN, which fits no formula, for one with a kink. */
static double evaluate_one(snn_activation activation, double x)
{
    switch (activation) {
    case SNN_TANH:
        return tanh(x);
    case SNN_SIGMOID:
        return 1 / (1 + exp(-x));
    case SNN_SILU:
        return x / (1 + exp(-x));
    case SNN_GELU:
        return x * erfc(-x * sqrt(0.5)) / 2;
    case SNN_GELU_TANH:
        return x * (1 + tanh(sqrt(2 / PI) * (x + 0.044715 * x * x * x))) / 2;
    case SNN_SIN:
        return sin(x);
    case SNN_SOFTPLUS:
        return fmax(x, 0) + log1p(exp(-fabs(x)));
    case SNN_EXP:
        return exp(x);
    default:
        return NAN;
    }
}

void snni_onnx_evaluate(const struct node *node, const double *x, size_t count, double *y)
{
    double mean = 0, largest = -INFINITY, variance = 0, sum = 0;
    for (size_t i = 0; i < count; i++) {
        mean += x[i] / (double)count;
        largest = fmax(largest, x[i]);
    }
    for (size_t i = 0; i < count; i++) {
        variance += (x[i] - mean) * (x[i] - mean) / (double)count;
        sum += exp(x[i] - largest);
    }
    const enum link_function link = snni_node_link(node);
    for (size_t i = 0; i < count; i++)
        if (is_softmax(link))
            y[i] = link == LINK_SOFTMAX ? exp(x[i] - largest) / sum : x[i] - largest - log(sum);
        else if (node_type(node) == &snni_layer_norm_layer)
            y[i] = (x[i] - mean) / sqrt(variance + node->constant);
        else if (node_type(node) == &snni_rms_norm_layer)
            y[i] = x[i] / sqrt(variance + mean * mean + node->constant);
        else
            y[i] = evaluate_one(node->activation, x[i]);
}

struct formula {
    struct value *steps[MAX_FORMULA]; /* the result first, and each before those that it depends on */
    size_t length;
    struct value *root;
    struct tensor x[SAMPLES], y[SAMPLES];
};

/* Leaves the values of the graph as they were. */
static snn_status sample(struct importer *importer, struct formula *formula, size_t row)
{
    struct tensor *x = &formula->x[row];
    TRY(snni_tensor_create(importer->region, formula->root->tensor.shape, false, x));
    for (size_t i = 0; i < x->count; i++) {
        const double scatter = fmod((double)(i * SAMPLES + row + 1) * sqrt(2), 1) + 0.5;
        x->numbers[i] = row < COUNT_OF(magnitudes) ? magnitudes[row] * ((i + row) % 2 ? scatter : -scatter)
                                                   : -NEGATIVE_MAGNITUDE * scatter;
    }
    struct value kept[MAX_FORMULA];
    const struct tensor root = formula->root->tensor;
    formula->root->tensor = *x;
    for (size_t i = 0; i < formula->length; i++)
        kept[i] = *formula->steps[i];
    snn_status status = SNN_OK;
    for (size_t i = formula->length; i-- > 0 && status == SNN_OK;)
        status = snni_onnx_run(importer, formula->steps[i]->producer);
    formula->y[row] = formula->steps[0]->tensor;
    for (size_t i = 0; i < formula->length; i++)
        *formula->steps[i] = kept[i];
    formula->root->tensor = root;
    const bool comparable = formula->y[row].numbers && formula->y[row].count == x->count;
    return status == SNN_OK && !comparable ? SNN_ERROR_UNSUPPORTED : status;
}

/* Fits a line through the first sample and the one farthest from it, and tries it on the rest. */
static bool fit_unit(const struct formula *formula, const double *expected, size_t count, size_t unit,
                     struct cell *line)
{
    const double *want = expected + unit;
    size_t far = 0;
    for (size_t row = 1; row < SAMPLES; row++)
        far = fabs(want[row * count] - want[0]) > fabs(want[far * count] - want[0]) ? row : far;
    if (far == 0)
        return false;
    const double first = formula->y[0].numbers[unit];
    const double scale = (formula->y[far].numbers[unit] - first) / (want[far * count] - want[0]);
    const double shift = first - scale * want[0];
    *line = (struct cell){.scale = scale, .shift = fabs(shift) < 1e-12 * fabs(scale) ? 0 : shift};
    for (size_t row = 0; row < SAMPLES; row++) {
        const double error = formula->y[row].numbers[unit] - (scale * want[row * count] + shift);
        if (!(fabs(error) <= TOLERANCE * fabs(scale) * (1 + fabs(want[row * count])) + 1e-12 * fabs(shift)))
            return false;
    }
    return true;
}

/* Makes the formula's result known if it is `node`, scaled and shifted. */
static snn_status try_node(struct importer *importer, const struct formula *formula, struct node node,
                           double *expected)
{
    struct value *result = formula->steps[0];
    const size_t count = formula->x[0].count;
    struct cell line;
    if (result->known)
        return SNN_OK;
    for (size_t row = 0; row < SAMPLES; row++)
        snni_onnx_evaluate(&node, formula->x[row].numbers, count, expected + row * count);
    for (size_t unit = 0; unit < count; unit++)
        if (!fit_unit(formula, expected, count, unit, &line))
            return SNN_OK;
    TRY(snni_draft_apply(importer->draft, &formula->root->tensor, node, &result->tensor));
    for (size_t unit = 0; unit < count && fit_unit(formula, expected, count, unit, &line); unit++)
        result->tensor.cells[unit] = cell_scaled(result->tensor.cells[unit], line.scale, line.shift);
    result->tensor.shape = formula->y[0].shape;
    result->known = true;
    result->refusal = NULL;
    return SNN_OK;
}

/* Any constant of the formula may be a norm's epsilon. */
static snn_status try_nodes(struct importer *importer, struct formula *formula, const struct layer_type *norm)
{
    const struct node nodes[] = {
        snni_activation_node(SNN_SILU),          snni_activation_node(SNN_GELU),
        snni_activation_node(SNN_GELU_TANH),     snni_activation_node(SNN_SIGMOID),
        snni_activation_node(SNN_SOFTPLUS),      snni_usual_node(&snni_softmax_layer),
        snni_usual_node(&snni_log_softmax_layer)};
    double *expected = NULL;
    for (size_t row = 0; row < SAMPLES; row++)
        TRY(sample(importer, formula, row));
    TAKE(importer->region, expected, SAMPLES * formula->x[0].count);
    for (size_t i = 0; i < COUNT_OF(nodes); i++)
        TRY(try_node(importer, formula, nodes[i], expected));
    for (size_t step = 0; step < formula->length; step++) {
        const onnx_node *node = formula->steps[step]->producer;
        for (size_t i = 0; i < smaller(node->n_input, 2); i++) {
            const struct value *value = snni_onnx_value(importer, node->input[i]);
            const float epsilon =
                value && value->tensor.numbers && value->tensor.count ? (float)value->tensor.numbers[0] : 0;
            if (epsilon > 0 && epsilon < 1)
                TRY(try_node(importer, formula, bare_node(norm, epsilon), expected));
        }
    }
    return SNN_OK;
}

/* The values that a formula needs from outside it, constants aside. */
struct frontier {
    struct value *values[MAX_FORMULA];
    size_t count;
};

static bool add_to_frontier(struct frontier *frontier, struct value *value)
{
    if (!value || value->stored || (value->known && !value->tensor.cells))
        return true;
    for (size_t i = 0; i < frontier->count; i++)
        if (frontier->values[i] == value)
            return true;
    if (frontier->count == MAX_FORMULA)
        return false;
    frontier->values[frontier->count++] = value;
    return true;
}

/* Moves the latest value of the frontier into the formula. False if it cannot be part of one. */
static bool extend(const struct importer *importer, struct formula *formula, struct frontier *frontier)
{
    if (frontier->count == 0 || formula->length == MAX_FORMULA)
        return false;
    size_t latest = 0;
    for (size_t i = 1; i < frontier->count; i++)
        latest = frontier->values[i]->order > frontier->values[latest]->order ? i : latest;
    struct value *value = frontier->values[latest];
    const struct onnx_op *op = value->producer ? snni_onnx_op(value->producer) : NULL;
    if (!op || !op->smooth || value->producer->n_output != 1)
        return false;
    frontier->values[latest] = frontier->values[--frontier->count];
    formula->steps[formula->length++] = value;
    for (size_t i = 0; i < value->producer->n_input; i++)
        if (!add_to_frontier(frontier, snni_onnx_value(importer, value->producer->input[i])))
            return false;
    return true;
}

static snn_status walk_back(struct importer *importer, const onnx_node *node, const struct layer_type *norm)
{
    struct formula formula = {0};
    struct frontier frontier = {0};
    if (node->n_output == 1)
        add_to_frontier(&frontier, snni_onnx_value(importer, node->output[0]));
    while (extend(importer, &formula, &frontier) && !formula.steps[0]->known) {
        formula.root = frontier.values[0];
        if (frontier.count != 1 || !formula.root->known || formula.root->tensor.integer)
            continue;
        const snn_status status = try_nodes(importer, &formula, norm);
        if (status == SNN_ERROR_MEMORY || status == SNN_ERROR_LIMIT)
            return status;
    }
    return SNN_OK;
}

/* From here on, a float cannot tell softplus(x) from x. */
#define SOFTPLUS_IS_LINEAR 15

/* PyTorch writes Where(Greater(s, threshold), x, Softplus(s) / beta), with s = beta x. The choice has a step,
 * so it is matched by its pattern, and left out. */
static bool is_guarded_softplus(struct importer *importer, const struct value *result)
{
    if (!is_made_by(result, "Where"))
        return false;
    const struct value *test = input_of(importer, result, 0), *x = input_of(importer, result, 1),
                       *y = input_of(importer, result, 2);
    const struct value *softplus = is_made_by(y, "Div") ? input_of(importer, y, 0) : y;
    if (!is_made_by(test, "Greater") || !is_made_by(softplus, "Softplus"))
        return false;
    const struct value *s = input_of(importer, test, 0);
    struct value *threshold = input_of(importer, test, 1);
    if (!x || !s || s != input_of(importer, softplus, 0) || !x->known || !y->known || !x->tensor.cells ||
        !s->tensor.cells || x->tensor.count != s->tensor.count || y->tensor.count != s->tensor.count)
        return false;
    bool same = threshold && snni_onnx_load(importer, threshold) == SNN_OK && threshold->tensor.numbers &&
                threshold->tensor.count == 1 && threshold->tensor.numbers[0] >= SOFTPLUS_IS_LINEAR;
    for (size_t i = 0; same && i < x->tensor.count; i++) {
        const struct cell own = x->tensor.cells[i],
                          due = cell_scaled(s->tensor.cells[i], y->tensor.cells[i].scale, 0);
        same = own.node == due.node && own.unit == due.unit && (float)own.scale == (float)due.scale &&
               (float)own.shift == (float)due.shift;
    }
    return same;
}

/* A layer norm ends in the RMS norm of its centred row, so it is looked for first. */
snn_status snni_onnx_recognise(struct importer *importer, const onnx_node *node)
{
    struct value *result = node->n_output == 1 ? snni_onnx_value(importer, node->output[0]) : NULL;
    if (is_guarded_softplus(importer, result)) {
        result->tensor = input_of(importer, result, 2)->tensor;
        result->known = true;
        result->refusal = NULL;
        return SNN_OK;
    }
    TRY(walk_back(importer, node, &snni_layer_norm_layer));
    return walk_back(importer, node, &snni_rms_norm_layer);
}
