/* Cuts the front out of a model: its input stage, and the layers that lead to a given one. */
#include <stdlib.h>
#include <string.h>

#include "format/base/memory.h"
#include "format/base/number.h"
#include "format/model/model.h"

/* The node of the `number`-th layer with parameters, or the activation that ends its line. 0 if none is. */
static uint32_t numbered_node(const struct graph *graph, uint64_t number)
{
    for (uint32_t at = 1; at < graph->count; at++) {
        if (!node_has_parameters(&graph->nodes[at]) || --number)
            continue;
        const struct node *next = &graph->nodes[at + 1];
        return at + (at + 1 < graph->count && node_type(next)->ends_line && next->inputs[0] == at);
    }
    return 0;
}

static snn_status find_last(const snn_model *model, const char *layer, uint32_t *last)
{
    const struct graph *graph = &model->member.graph;
    uint64_t number = 0;
    if (snni_layer_find(model, layer, last) != SNN_OK)
        *last = snni_parse_count(layer, strlen(layer), &number) ? numbered_node(graph, number) : 0;
    while (node_type(&graph->nodes[*last])->training_only)
        *last = graph->nodes[*last].inputs[0];
    if (*last == 0)
        return snni_fail(
            SNN_ERROR_ARGUMENT,
            "the model has no layer \"%.40s\" to cut after: give a name from its .net text, or a "
            "number from 1 to %zu",
            layer, snn_model_layers(model));
    return SNN_OK;
}

/* Keeps `last` and the nodes that feed it, which move to the front with their names and parameters. */
static void cut_graph(snn_model *model, uint32_t last)
{
    struct member *member = &model->member;
    const struct graph whole = member->graph;
    bool needed[MAX_NODES] = {0};
    needed[last] = true;
    for (uint32_t at = last; at > 0; at--)
        if (needed[at])
            needed[whole.nodes[at].inputs[0]] = needed[whole.nodes[at].inputs[1]] = true;

    uint32_t places[MAX_NODES] = {0};
    float *to = member->tensors[TENSOR_WEIGHTS], *from = to;
    member->graph.count = 1;
    for (uint32_t at = 1; at <= last; at++) {
        struct node node = whole.nodes[at];
        const size_t parameters = snni_node_parameters(&whole, &node);
        if (needed[at]) {
            node.inputs[0] = places[node.inputs[0]];
            node.inputs[1] = places[node.inputs[1]];
            places[at] = snni_graph_append(&member->graph, node);
            model->layer_names[places[at]] = model->layer_names[at];
            memmove(to, from, parameters * sizeof *to);
            to += parameters;
        }
        from += parameters;
    }
    for (uint32_t at = member->graph.count; at < whole.count; at++)
        model->layer_names[at] = (struct layer_name){0};
}

/* Where a node's values start among the outputs, counted from 1; 0 for a hidden layer. */
static uint32_t place_in_outputs(const struct graph *graph, uint32_t wanted)
{
    uint32_t places[MAX_NODES] = {0};
    places[graph->count - 1] = 1;
    for (uint32_t at = graph->count - 1; at > wanted; at--) {
        const struct node *node = &graph->nodes[at];
        if (!places[at] || node->kind != NODE_CONCAT)
            continue;
        places[node->inputs[1]] = places[at] + graph_fan_in(graph, node);
        places[node->inputs[0]] = places[at];
    }
    return places[wanted];
}

/* Moves `count` items to the front of an array, which is freed if that is none. */
static void *keep_items(void *items, size_t size, size_t first, size_t count)
{
    if (items && count)
        return memmove(items, (char *)items + first * size, count * size);
    free(items);
    return NULL;
}

/* The other targets become columns that are left out, so the model's tables can still be read by name. */
static snn_status keep_targets(struct schema *schema, uint32_t first, uint32_t count)
{
    char **ignored =
        snni_resize(schema->ignored, schema->ignored_count + schema->target_count, sizeof *ignored);
    if (!ignored)
        return SNN_ERROR_MEMORY;
    schema->ignored = ignored;
    for (uint32_t i = 0; schema->target_names && i < schema->target_count; i++)
        if (schema->target_names[i] && (i < first || i >= first + count))
            ignored[schema->ignored_count++] = schema->target_names[i];
    schema->target_names = keep_items(schema->target_names, sizeof *schema->target_names, first, count);
    schema->target_scales = keep_items(schema->target_scales, sizeof *schema->target_scales, first, count);
    schema->target_dates = keep_items(schema->target_dates, sizeof *schema->target_dates, first, count);
    schema->target_count = count;
    schema->task = count ? SNN_TASK_REGRESS : SNN_TASK_NONE;

    snni_names_free(schema->classes, schema->class_count);
    free(schema->target_positions);
    schema->classes = NULL;
    schema->target_positions = NULL;
    schema->class_count = schema->source_width = 0;
    return SNN_OK;
}

/* A slice that ends in outputs of a regression answers as its model does, in the targets' own units. */
static snn_status cut_targets(snn_model *model, uint32_t last)
{
    const struct graph *graph = &model->member.graph;
    if (last == graph->count - 1 && model->schema.target_scales)
        return SNN_OK;
    const uint32_t place = place_in_outputs(graph, last);
    if (place && model->schema.task == SNN_TASK_REGRESS)
        return keep_targets(&model->schema, place - 1, graph->nodes[last].width);
    model->member.recipe.loss = SNN_LOSS_AUTO;
    model->member.recipe.class_weights = CLASS_WEIGHTS_NONE;
    return keep_targets(&model->schema, 0, 0);
}

snn_status snn_model_slice(const snn_model *model, const char *layer, snn_model **front)
{
    if (front)
        *front = NULL;
    if (!model || !layer || !front)
        return snni_fail(SNN_ERROR_ARGUMENT,
                         "snn_model_slice() needs a model, a layer and a place for the result");
    struct model_view view;
    uint32_t last;
    TRY(snni_model_need_one_network(model, "a slice"));
    TRY(snni_model_view(model, &view));
    TRY(find_last(model, layer, &last));
    TRY(snn_model_clone(model, front));

    snn_model *cut = *front;
    snn_status status = snn_model_strip(cut);
    if (status == SNN_OK)
        status = cut_targets(cut, last);
    snni_member_forget_errors(&cut->member);
    cut_graph(cut, last);
    cut->auto_outputs = false;
    cut->source_crc32 = 0;
    return snni_model_deliver(status, front);
}
