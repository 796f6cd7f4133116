/* scikit-learn's linear models, which are networks of one layer, and the operators that follow scores. */
#include "runtime/exchange/onnx/importer.h"

/* Of `count` units, whose coefficients lie one unit after the other. */
static snn_status linear(struct call *call, double count, struct tensor *y)
{
    const struct node transforms[] = {snni_usual_node(&snni_softmax_layer),
                                      snni_activation_node(SNN_SIGMOID)};
    const int transform = snni_onnx_word(call, "post_transform", "NONE|SOFTMAX|LOGISTIC");
    const struct tensor *x = call->inputs[0];
    struct tensor weights, biases;
    TRY(snni_onnx_list(call, "coefficients", 1, &weights));
    TRY(snni_onnx_list(call, "intercepts", 1, &biases));
    if (transform < 0 || (transform > 0 && count == 1))
        return unsupported("snn does not have its post_transform");
    if (!x->cells || x->count == 0 || x->shape.rank < 1 || x->shape.rank > 2 ||
        x->shape.dims[x->shape.rank - 1] != x->count || x->shape.rows_axis == x->shape.rank - 1)
        return unsupported("it is not applied to the whole of a row");
    if (count * (double)x->count != (double)weights.count || (biases.count && (double)biases.count != count))
        return unsupported("it has %zu coefficients and %zu intercepts for %.0f results of %zu values",
                           weights.count, biases.count, count, x->count);
    const struct matrix matrix = {weights.numbers, (size_t)count, x->count, 1};
    TRY(snni_draft_dense(call->importer->draft, x, matrix, y));
    y->shape = (struct shape){2, x->shape.rows_axis, {1, matrix.outputs}};
    if (biases.count)
        TRY(snni_onnx_arithmetic(call->importer, ADD, y, &biases, y));
    return transform ? snni_draft_apply(call->importer->draft, y, transforms[transform - 1], y) : SNN_OK;
}

static snn_status regressor(struct call *call)
{
    return linear(call, (double)int_attribute(call, "targets", 1), call->outputs);
}

/* Gives the scores. Its first output is their label, which outputs.c traces. */
static snn_status classifier(struct call *call)
{
    const onnx_attribute *texts = snni_onnx_attribute(call->node, "classlabels_strings"),
                         *numbers = snni_onnx_attribute(call->node, "classlabels_ints");
    const size_t classes = (texts ? texts->n_strings : 0) + (numbers ? numbers->n_ints : 0);
    if (call->node->n_output != 2 || classes < 2)
        return malformed("it has %zu outputs and %zu classes", call->node->n_output, classes);
    return linear(call, (double)classes, &call->outputs[1]);
}

static snn_status normalizer(struct call *call)
{
    const struct tensor *x = call->inputs[0];
    const uint32_t from = x->cells && x->count ? x->cells[0].node : RAW;
    const struct node *node = from == RAW ? NULL : &call->importer->draft->nodes[from].node;
    bool sums_to_one = node && snni_node_link(node) == LINK_SOFTMAX && node->width == x->count &&
                       x->shape.rank == 2 && x->shape.dims[1] == x->count && x->shape.rows_axis != 1;
    for (size_t i = 0; sums_to_one && i < x->count; i++) {
        const struct cell cell = x->cells[i];
        sums_to_one = cell.node == from && cell.unit == i && cell.scale == 1 && cell.shift == 0;
    }
    if (!sums_to_one || snni_onnx_word(call, "norm", "MAX|L1") != 1)
        return unsupported("snn has it only as L1 after a softmax, where it changes nothing");
    call->outputs[0] = *x;
    return SNN_OK;
}

/* A label is no value of the network: outputs.c steps over it, to the scores. */
static snn_status arg_max(struct call *call)
{
    (void)call;
    return unsupported("snn has it only as a label: the first highest score of a row, by its place or as one "
                       "name for each score");
}

const struct onnx_op snni_onnx_class_ops[] = {
    {"ml.LinearRegressor", regressor, 0, 1, 1, "coefficients|intercepts|post_transform|targets", false},
    {"ml.LinearClassifier", classifier, 0, 1, 1,
     "coefficients|intercepts|post_transform|multi_class|classlabels_ints|classlabels_strings", false},
    {"ml.Normalizer", normalizer, 0, 1, 1, "norm", false},
    {"ArgMax", arg_max, 0, 1, 1, "axis|keepdims|select_last_index", false},
    {0},
};
