/* Turns cells into nodes, with as few layers as the source has wherever that can be done. */
#include "runtime/exchange/draft/draft.h"

#include <string.h>

enum { NO_NODE = RAW + 1, MANY_NODES };

static snn_status with_parameters(struct draft *draft, struct node node, uint32_t fan_in,
                                  struct draft_node *made)
{
    if ((uint64_t)node.width * fan_in > MAX_PARAMETERS)
        return snni_fail(SNN_ERROR_LIMIT, "a layer has more than %d parameters", MAX_PARAMETERS);
    *made = (struct draft_node){.node = node, .fan_in = fan_in};
    TAKE(draft->region, made->weights, (size_t)node.width * fan_in);
    TAKE(draft->region, made->biases, node.width);
    return SNN_OK;
}

static bool are_twins(const struct draft_node *a, const struct draft_node *b)
{
    if (!snni_nodes_equal(&a->node, &b->node) || a->fan_in != b->fan_in || node_type(&a->node)->training_only)
        return false;
    const size_t row = a->node.width * sizeof(float);
    return !a->weights || !b->weights ||
           (!memcmp(a->biases, b->biases, row) && !memcmp(a->weights, b->weights, row * a->fan_in));
}

/* A value that feeds two others is settled twice, and must not become two layers. */
static snn_status append(struct draft *draft, const struct draft_node *made, uint32_t *node)
{
    for (*node = 1; *node < draft->count; ++*node)
        if (are_twins(&draft->nodes[*node], made))
            return SNN_OK;
    if (draft->count == MAX_DRAFT_NODES)
        return snni_fail(SNN_ERROR_LIMIT, "a network may have at most %d layers", MAX_NODES - 1);
    draft->nodes[draft->count++] = *made;
    return SNN_OK;
}

/* Any node but a dense one. A norm starts with gains of 1. */
static snn_status append_over(struct draft *draft, struct node node, uint32_t *appended)
{
    node.width = draft->nodes[node.inputs[0]].node.width;
    if (node.kind == NODE_CONCAT)
        node.width += draft->nodes[node.inputs[1]].node.width;
    if (node.width > MAX_WIDTH)
        return snni_fail(SNN_ERROR_LIMIT, "a width of %u is past the limit of %d", node.width, MAX_WIDTH);
    struct draft_node made = {.node = node};
    if (node_has_parameters(&node)) {
        TRY(with_parameters(draft, node, 1, &made));
        for (uint32_t unit = 0; unit < node.width; unit++)
            made.weights[unit] = 1;
    }
    return append(draft, &made, appended);
}

/* Adds or joins a node to those so far, of which there may be none. */
static snn_status accumulate(struct draft *draft, enum node_kind kind, uint32_t *so_far, uint32_t node)
{
    if (*so_far != NO_NODE)
        return append_over(draft, (struct node){.kind = kind, .inputs = {*so_far, node}}, so_far);
    *so_far = node;
    return SNN_OK;
}

static snn_status units_of(struct draft *draft, uint32_t node, struct shape shape, struct tensor *y)
{
    TRY(snni_tensor_create(draft->region, shape, true, y));
    for (uint32_t unit = 0; unit < y->count; unit++)
        y->cells[unit] = (struct cell){.scale = 1, .node = node, .unit = unit};
    return SNN_OK;
}

/* What the cells of a tensor have in common. */
struct survey {
    uint32_t node; /* the one that they read, NO_NODE or MANY_NODES */
    bool in_order; /* they are all its units, each in its place */
    bool unscaled; /* none is scaled, shifted or constant */
    bool biased;
    bool reads[MAX_DRAFT_NODES];
};

static void survey_cells(const struct draft *draft, const struct tensor *x, struct survey *found)
{
    *found = (struct survey){.node = NO_NODE, .in_order = true, .unscaled = true};
    for (size_t i = 0; i < x->count; i++) {
        const struct cell cell = x->cells[i];
        found->unscaled &= (float)cell.scale == 1 && cell.shift == 0;
        found->biased |= cell.biased || cell.shift != 0;
        if (cell.scale == 0)
            continue;
        found->node = found->node == NO_NODE || found->node == cell.node ? cell.node : MANY_NODES;
        found->in_order &= cell.unit == i;
        found->reads[cell.node] = true;
    }
    found->in_order &= found->node < RAW && x->count == draft->nodes[found->node].node.width;
}

static bool may_fold_into(const struct draft *draft, uint32_t node, const struct survey *found)
{
    const struct layer_type *type = node_type(&draft->nodes[node].node);
    return type->weights != NO_WEIGHTS && (type->biases || !found->biased) && !draft->nodes[node].exact;
}

/* A copy of a dense node or a norm whose units are those cells of `x` that read it, with all the shifts if
 * `shifted`. The other units are 0. */
static snn_status fold(struct draft *draft, const struct tensor *x, uint32_t from, bool shifted,
                       uint32_t *node)
{
    const struct draft_node *old = &draft->nodes[from];
    struct node shape = old->node;
    shape.width = (uint32_t)x->count;
    struct draft_node made;
    TRY(with_parameters(draft, shape, old->fan_in, &made));
    for (size_t i = 0; i < x->count; i++) {
        const struct cell cell = x->cells[i];
        double bias = shifted ? cell.shift : 0;
        made.node.biased |= shifted && (cell.biased || cell.shift != 0);
        if (cell.scale != 0 && cell.node == from) {
            const float *row = old->weights + (size_t)cell.unit * old->fan_in;
            for (size_t k = 0; k < old->fan_in; k++)
                made.weights[i * old->fan_in + k] = (float)(cell.scale * row[k]);
            bias += cell.scale * old->biases[cell.unit];
        }
        made.biases[i] = (float)bias;
    }
    return append(draft, &made, node);
}

/* A dense node for the product of `matrix` with those cells of `x` that read `from`, and with all the shifts
 * if `shifted`. */
static snn_status multiply(struct draft *draft, const struct tensor *x, struct matrix matrix, uint32_t from,
                           bool shifted, uint32_t *node)
{
    const struct node dense = {.kind = NODE_DENSE, .inputs = {from}, .width = (uint32_t)matrix.outputs};
    struct draft_node made;
    TRY(with_parameters(draft, dense, draft->nodes[from].node.width, &made));
    for (size_t output = 0; output < matrix.outputs; output++) {
        double bias = 0;
        for (size_t i = matrix.at ? 0 : output; i < (matrix.at ? x->count : output + 1); i++) {
            const struct cell *cell = &x->cells[i];
            const double weight =
                matrix.at ? matrix.at[output * matrix.output_stride + i * matrix.input_stride] : 1;
            if (cell->scale != 0 && cell->node == from)
                made.weights[output * made.fan_in + cell->unit] += (float)(weight * cell->scale);
            bias += shifted ? weight * cell->shift : 0;
        }
        made.biases[output] = (float)bias;
        made.node.biased |= bias != 0;
    }
    return append(draft, &made, node);
}

/* The sum of a dense node for each node that `x` reads. */
static snn_status combine(struct draft *draft, const struct tensor *x, const struct survey *found,
                          struct matrix matrix, uint32_t *sum)
{
    if (found->node == NO_NODE || matrix.outputs == 0)
        return unsupported("its result does not depend on the model's input");
    *sum = NO_NODE;
    for (uint32_t from = 0; from < MAX_DRAFT_NODES; from++) {
        uint32_t term = 0;
        if (!found->reads[from])
            continue;
        if (!matrix.at && may_fold_into(draft, from, found) && node_is_dense(&draft->nodes[from].node))
            TRY(fold(draft, x, from, *sum == NO_NODE, &term));
        else
            TRY(multiply(draft, x, matrix, from, *sum == NO_NODE, &term));
        TRY(accumulate(draft, NODE_ADD, sum, term));
    }
    return SNN_OK;
}

/* [1 - p, p], for p = sigmoid(z), is softmax([0, z]), which cross-entropy can train. */
static bool is_two_class_answer(const struct node *node, const struct tensor *x)
{
    const struct cell *cells = x->cells;
    return snni_node_link(node) == LINK_SIGMOID && x->count == 2 && cells[0].unit == cells[1].unit &&
           cells[0].scale == -1 && cells[0].shift == 1 && cells[1].scale == 1 && cells[1].shift == 0;
}

/* Where cells pick units of an activation, pick before it instead, so that a dense layer can take the slice.
 * If so, changes `x` to those earlier cells, and `then` is what is to be done to them. */
static bool step_back(const struct draft *draft, const struct tensor *x, const struct survey *found,
                      struct node *then)
{
    if (found->node >= RAW)
        return false;
    const struct node *node = &draft->nodes[found->node].node;
    const bool picks = node->kind == NODE_ACTIVATION && found->unscaled && !found->in_order &&
                       node_is_dense(&draft->nodes[node->inputs[0]].node);
    if (!picks && !is_two_class_answer(node, x))
        return false;
    for (size_t i = 0; i < x->count; i++)
        x->cells[i] =
            (struct cell){.scale = picks || i == 1, .node = node->inputs[0], .unit = x->cells[i].unit};
    *then = picks ? *node : snni_usual_node(&snni_softmax_layer);
    return true;
}

static snn_status settle_as_they_are(struct draft *draft, const struct tensor *x, const struct survey *found,
                                     uint32_t *node)
{
    const struct node *only = found->in_order ? &draft->nodes[found->node].node : NULL;
    if (only && may_fold_into(draft, found->node, found) &&
        (!found->unscaled || (found->biased && !only->biased)))
        return fold(draft, x, found->node, true, node);
    const bool input_may_widen = found->node == 0 && !draft->sealed && x->count < draft->column_count;
    if (!only || !found->unscaled || input_may_widen)
        return combine(draft, x, found, (struct matrix){.outputs = x->count}, node);
    *node = found->node;
    draft->sealed |= *node == 0;
    return SNN_OK;
}

/* May change the cells. */
static snn_status settle_run(struct draft *draft, const struct tensor *cells, uint32_t *node)
{
    struct survey found;
    struct node then;
    survey_cells(draft, cells, &found);
    if (!step_back(draft, cells, &found, &then))
        return settle_as_they_are(draft, cells, &found, node);
    survey_cells(draft, cells, &found);
    TRY(settle_as_they_are(draft, cells, &found, &then.inputs[0]));
    return append_over(draft, then, node);
}

/* The number of cells from `first` on that read one node, and no cell after them does; or else of all. */
static size_t run_length(const struct tensor *x, size_t first)
{
    uint32_t node = NO_NODE;
    size_t end = first;
    for (; end < x->count && (x->cells[end].scale == 0 || node == NO_NODE || x->cells[end].node == node);
         end++)
        node = x->cells[end].scale == 0 ? node : x->cells[end].node;
    for (size_t i = end; i < x->count; i++)
        if (x->cells[i].scale != 0 && x->cells[i].node == node)
            return x->count - first;
    return end - first;
}

/* The node whose units are exactly the cells of `x`, made if need be. Runs that each read a node of their own
 * are joined, so that training keeps them apart. */
static snn_status settle(struct draft *draft, const struct tensor *x, uint32_t *node)
{
    struct tensor cells;
    TRY(snni_draft_take_inputs(draft, x, &cells));
    *node = NO_NODE;
    size_t first = 0;
    do {
        const size_t count = run_length(&cells, first);
        uint32_t run = 0;
        TRY(settle_run(draft, &(struct tensor){vector_shape(count), count, .cells = cells.cells + first},
                       &run));
        TRY(accumulate(draft, NODE_CONCAT, node, run));
        first += count;
    } while (first < cells.count);
    return SNN_OK;
}

/* A graph that only scales its columns has that in its input stage, and still needs one layer. */
snn_status snni_draft_settle_output(struct draft *draft, const struct tensor *x, uint32_t *node)
{
    TRY(settle(draft, x, node));
    if (*node != 0)
        return SNN_OK;
    struct tensor inputs;
    TRY(units_of(draft, 0, x->shape, &inputs));
    return multiply(draft, &inputs, (struct matrix){.outputs = inputs.count}, 0, false, node);
}

snn_status snni_draft_centre(struct draft *draft, const struct tensor *x)
{
    const uint32_t width = draft->nodes[0].node.width;
    struct draft_node made;
    TRY(with_parameters(draft, (struct node){.kind = NODE_DENSE, .width = width, .biased = true}, width,
                        &made));
    made.exact = true;
    for (struct cell *cell = x->cells; cell < x->cells + x->count; cell++) {
        if (cell->scale == 0)
            continue;
        made.weights[(size_t)cell->unit * width + cell->unit] = 1;
        made.biases[cell->unit] = (float)(cell->shift / cell->scale);
        cell->shift -= cell->scale * made.biases[cell->unit];
        cell->node = draft->count;
    }
    return append(draft, &made, &(uint32_t){0});
}

snn_status snni_draft_dense(struct draft *draft, const struct tensor *x, struct matrix matrix,
                            struct tensor *y)
{
    if (matrix.outputs > MAX_WIDTH)
        return snni_fail(SNN_ERROR_LIMIT, "a width of %zu is past the limit of %d", matrix.outputs,
                         MAX_WIDTH);
    struct tensor cells;
    struct survey found;
    uint32_t node = 0;
    TRY(snni_draft_take_inputs(draft, x, &cells));
    survey_cells(draft, &cells, &found);
    if (found.in_order && may_fold_into(draft, found.node, &found)) { /* it keeps its own biases */
        TRY(settle_as_they_are(draft, &cells, &found, &node));
        TRY(units_of(draft, node, cells.shape, &cells));
        survey_cells(draft, &cells, &found);
    }
    TRY(combine(draft, &cells, &found, matrix, &node));
    return units_of(draft, node, vector_shape(matrix.outputs), y);
}

snn_status snni_draft_apply(struct draft *draft, const struct tensor *x, struct node node, struct tensor *y)
{
    uint32_t applied = 0;
    if (!isfinite(node.constant))
        return unsupported("it has a constant that is not a finite number");
    TRY(settle(draft, x, &node.inputs[0]));
    TRY(append_over(draft, node, &applied));
    return units_of(draft, applied, x->shape, y);
}

snn_status snni_draft_activate(struct draft *draft, const struct tensor *x, snn_activation activation,
                               struct tensor *y)
{
    return snni_draft_apply(draft, x, snni_activation_node(activation), y);
}

/* Whether each sum of two cells is a cell. */
static bool adds_in_place(const struct tensor *a, const struct tensor *b)
{
    for (size_t i = 0; i < a->count; i++) {
        const struct cell x = tensor_cell(a, i), y = tensor_cell(b, i);
        if (x.scale != 0 && y.scale != 0 && (x.node != y.node || x.unit != y.unit))
            return false;
    }
    return true;
}

snn_status snni_draft_add(struct draft *draft, const struct tensor *a, const struct tensor *b,
                          struct tensor *y)
{
    if (!adds_in_place(a, b)) {
        uint32_t sum = 0, term = 0;
        TRY(settle(draft, a, &sum));
        TRY(settle(draft, b, &term));
        TRY(accumulate(draft, NODE_ADD, &sum, term));
        return units_of(draft, sum, a->shape, y);
    }
    struct tensor sum;
    TRY(snni_tensor_create(draft->region, a->shape, a->cells || b->cells, &sum));
    for (size_t i = 0; i < sum.count; i++) {
        const struct cell left = tensor_cell(a, i), right = tensor_cell(b, i);
        const struct cell *read = left.scale != 0 ? &left : &right;
        tensor_set(
            &sum, i,
            (struct cell){left.shift + right.shift, left.scale + right.scale, read->node, read->unit, true});
    }
    *y = sum;
    return SNN_OK;
}
