/* Cuts the front out of a model: its input stage, and the layers that lead to a given one. */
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

/* The targets become columns that are left out, so the model's tables can still be read by their names. */
static snn_status leave_out_targets(struct schema *schema)
{
    char **ignored =
        snni_resize(schema->ignored, schema->ignored_count + schema->target_count, sizeof *ignored);
    if (!ignored)
        return SNN_ERROR_MEMORY;
    schema->ignored = ignored;
    for (uint32_t i = 0; schema->target_names && i < schema->target_count; i++) {
        if (schema->target_names[i])
            ignored[schema->ignored_count++] = schema->target_names[i];
        schema->target_names[i] = NULL;
    }
    snni_schema_free(&(struct schema){.target_count = schema->target_count,
                                      .class_count = schema->class_count,
                                      .target_names = schema->target_names,
                                      .target_scales = schema->target_scales,
                                      .target_dates = schema->target_dates,
                                      .classes = schema->classes,
                                      .target_positions = schema->target_positions});
    schema->task = SNN_TASK_NONE;
    schema->target_count = schema->class_count = schema->source_width = 0;
    schema->target_names = schema->classes = NULL;
    schema->target_scales = NULL;
    schema->target_dates = NULL;
    schema->target_positions = NULL;
    return SNN_OK;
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
        status = leave_out_targets(&cut->schema);
    snni_member_forget_errors(&cut->member);
    cut_graph(cut, last);
    cut->member.recipe.loss = SNN_LOSS_AUTO;
    cut->member.recipe.class_weights = CLASS_WEIGHTS_NONE;
    cut->auto_outputs = false;
    cut->source_crc32 = 0;
    return snni_model_deliver(status, front);
}
