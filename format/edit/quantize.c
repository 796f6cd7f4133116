/* Rounds a model's weights to int8, and saves a model for predicting. */
#include "format/edit/quantize.h"

#include "format/base/int8.h"

/* Inputs as many as these are taken to be of one kind, as pixels and embeddings are. */
enum { MANY_INPUTS = 256 };

/* The weights from an input are starved if none gets this code: they would be off by a tenth or more. */
enum { ENOUGH_CODE = 4 };

static bool leaves_numbers_unscaled(const struct input_stage *stage)
{
    bool any = !stage->ops;
    for (const struct column_op *op = stage->ops; op && op < stage->ops + stage->op_count; op++) {
        if (op->kind == COLUMN_OP_ONE_HOT || op->kind == COLUMN_OP_MISSING)
            continue;
        if (op->kind != COLUMN_OP_SCALE || op->scale != 1 || op->offset != 0)
            return false;
        any = true;
    }
    return any;
}

bool snni_takes_unweighted(const struct graph *graph, uint32_t taker, uint32_t source)
{
    bool carries[MAX_NODES] = {0};
    carries[source] = true;
    for (uint32_t at = source + 1; at < taker; at++) {
        const struct node *node = &graph->nodes[at];
        carries[at] = !node_has_parameters(node) && !node_is_gathered(node) &&
                      (carries[node->inputs[0]] || carries[node->inputs[node_type(node)->inputs - 1]]);
    }
    return carries[graph->nodes[taker].inputs[0]];
}

/* That is so where a few inputs are tiny and have huge weights, as a batch norm that was folded in makes
 * them. Inputs whose weights have decayed to nothing do not count. */
static bool most_inputs_starve(const float *weights, size_t units, size_t fan_in)
{
    float codes[1024] = {0}; /* the largest of each input, of a sample of them */
    const size_t stride = divide_up(fan_in, COUNT_OF(codes));
    for (size_t unit = 0; unit < units; unit++, weights += fan_in) {
        const float scale = int8_scale(weights, fan_in);
        for (size_t i = 0; scale > 0 && i * stride < fan_in; i++)
            codes[i] = fmaxf(codes[i], fabsf(weights[i * stride]) / scale);
    }
    size_t live = 0, fed = 0;
    for (size_t i = 0; i < COUNT_OF(codes); i++) {
        live += codes[i] > 1e-4F;
        fed += codes[i] >= ENOUGH_CODE;
    }
    return 2 * fed < live;
}

static size_t parameters_before(const struct graph *graph, uint32_t node)
{
    size_t count = 0;
    while (node-- > 0)
        count += snni_node_parameters(graph, &graph->nodes[node]);
    return count;
}

/* Why a dense node does not suit, or NULL. Unscaled columns come in any units, and the small weight of a
 * large one would be lost. */
static const char *objection(const struct model_view *view, uint32_t at)
{
    const struct node *node = &view->graph->nodes[at];
    const size_t fan_in = graph_fan_in(view->graph, node);
    const float *weights = view->weights + parameters_before(view->graph, at);
    if (node->int8)
        return NULL;
    if (!snni_all_finite(weights, node->width * fan_in))
        return "not all its weights are numbers";
    if (fan_in < MANY_INPUTS && leaves_numbers_unscaled(&view->stage) &&
        snni_takes_unweighted(view->graph, at, 0))
        return "it takes unscaled columns, whose sizes may differ too much for int8";
    if (most_inputs_starve(weights, node->width, fan_in))
        return "a few of its weights dwarf the others, which int8 would lose";
    return NULL;
}

bool snni_suits_int8(const struct model_view *view, uint32_t node)
{
    return node_is_dense(&view->graph->nodes[node]) && !objection(view, node);
}

static struct model_view view_of_member(const snn_model *one)
{
    return snni_view_of(&one->member.graph, one->member.tensors[TENSOR_WEIGHTS], &one->schema);
}

void snni_notice_unsuited(const snn_model *model, const snn_settings *settings)
{
    bool told[MAX_NODES] = {0}; /* members mostly have the same layers */
    for (size_t i = 0; i < member_count(model); i++) {
        const struct model_view view = view_of_member(member_at(model, i));
        for (uint32_t at = 0, layer = 0; at < view.graph->count; at++) {
            layer += node_has_parameters(&view.graph->nodes[at]);
            const char *reason = node_is_dense(&view.graph->nodes[at]) ? objection(&view, at) : NULL;
            if (reason && !told[layer])
                snni_notice(settings, "layer %u stays fp32: %s", layer, reason);
            told[layer] |= reason != NULL;
        }
    }
}

/* The rounding is the writer's, by these flags, so the model is good for nothing but saving. */
static snn_status mark_int8(snn_model *one)
{
    struct model_view view;
    TRY(snni_model_view(one, &view));
    for (uint32_t at = 0; at < view.graph->count; at++)
        one->member.graph.nodes[at].int8 = snni_suits_int8(&view, at);
    return SNN_OK;
}

static snn_status save_copy(snn_model *copy, const char *path, const snn_settings *settings)
{
    const enum weight_type type = snni_settings_or_defaults(settings)->export.weights;
    TRY(snn_model_strip(copy));
    for (size_t i = 0; i < member_count(copy); i++)
        if (type == WEIGHTS_INT8)
            TRY(mark_int8(member_at(copy, i)));
        else
            graph_forget_int8(&member_at(copy, i)->member.graph);
    TRY((type == WEIGHTS_FP16 ? snn_model_save_fp16 : snn_model_save)(copy, path));
    if (type == WEIGHTS_INT8)
        snni_notice_unsuited(copy, settings);
    return SNN_OK;
}

snn_status snn_model_save_stripped(const snn_model *model, const char *path, const snn_settings *settings)
{
    if (!model || !path)
        return snni_fail(SNN_ERROR_ARGUMENT, "snn_model_save_stripped() needs a model and a path");
    snn_model *copy = NULL;
    TRY(snn_model_clone(model, &copy));
    const snn_status status = save_copy(copy, path, settings);
    snn_model_free(copy);
    return status;
}

size_t snn_model_int8_weights(const snn_model *model)
{
    snni_model_try_fetch(model, false);
    size_t count = 0;
    for (size_t i = 0; i < member_count(model); i++) {
        const struct graph *graph = &member_at(model, i)->member.graph;
        for (const struct node *node = graph->nodes; node < graph->nodes + graph->count; node++)
            count += node->int8 ? (size_t)node->width * graph_fan_in(graph, node) : 0;
    }
    return count;
}
