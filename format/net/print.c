/* Writes a model's layers and recipe as the text of a .net file. */
#include <stdio.h>
#include <stdlib.h>

#include "format/base/number.h"
#include "format/model/setting_table.h"
#include "format/net/net.h"

/* A node shows its name if it was given one, or if anything but the next node takes it. */
static void find_named(const snn_model *model, bool named[MAX_NODES])
{
    const struct graph *graph = &model->member.graph;
    for (uint32_t i = 1; i < graph->count; i++) {
        const struct node *node = &graph->nodes[i];
        named[i] = *model->layer_names[i].text;
        named[node->inputs[0]] |= node->inputs[0] != i - 1;
        named[node->inputs[1]] |= node_type(node)->inputs == 2;
    }
}

/* Whether node `index` is written at the end of the line of the one before. */
static bool ends_line(const struct graph *graph, const bool named[MAX_NODES], uint32_t index)
{
    const struct node *node = &graph->nodes[index], *before = node - 1;
    if (index >= graph->count || named[index - 1] || node->inputs[0] != index - 1)
        return false;
    return node_type(node)->ends_line &&
           (node_is_dense(before) || (named[index] && !node_type(before)->ends_line));
}

static void print_argument(struct byte_writer *text, size_t count)
{
    snni_put_format(text, count ? " %zu" : " auto", count);
}

static void print_node(struct byte_writer *text, const snn_model *model, const bool named[MAX_NODES],
                       uint32_t index)
{
    const struct node *node = &model->member.graph.nodes[index];
    const struct layer_type *type = node_type(node);
    snni_put_format(text, "%s", snni_node_name(node));
    for (uint32_t i = 0; type->inputs == 2 && i < 2; i++)
        if (i == 1 || node->inputs[0] == 0 || named[node->inputs[0]])
            snni_put_format(text, " %s", snni_layer_name(model, node->inputs[i]).text);
    uint32_t counts[MAX_ARGUMENTS] = {0};
    if (type->list_arguments)
        type->list_arguments(node, counts);
    for (uint32_t i = 0; i < type->arguments; i++)
        print_argument(text, counts[i]);
    const float usual = snni_node_usual_constant(node);
    if (usual != 0 && node->constant != usual)
        snni_put_format(text, " %s", snni_float_text(node->constant).text);
    if (type->biases && !node->biased)
        snni_put_format(text, " no_bias");
}

void snni_net_print(const snn_model *model, struct byte_writer *text)
{
    const struct graph *graph = &model->member.graph;
    bool named[MAX_NODES] = {0};
    find_named(model, named);
    snni_put_format(text, "input");
    print_argument(text, snn_model_inputs(model));
    snni_put_format(text, "\n");
    for (uint32_t first = 1, last; first < graph->count; first = last + 1) {
        last = first + ends_line(graph, named, first + 1);
        const struct node *node = &graph->nodes[first];
        if (named[last])
            snni_put_format(text, "%s: ", snni_layer_name(model, last).text);
        print_node(text, model, named, first);
        if (last != first) {
            snni_put_format(text, " ");
            print_node(text, model, named, last);
        }
        if (node->frozen)
            snni_put_format(text, " frozen");
        if (node_type(node)->inputs == 1 && node->inputs[0] != first - 1)
            snni_put_format(text, " from %s", snni_layer_name(model, node->inputs[0]).text);
        snni_put_format(text, "\n");
    }

    const snn_settings settings = {.recipe = model->member.recipe};
    struct value_room room;
    for (const struct setting *row = NULL; (row = snni_recipe_next_stated(&settings.recipe, row));)
        snni_put_format(text, "%s %s\n", row->info.name, snni_value_print(row, &settings, &room));
}

size_t snn_model_describe(const snn_model *model, char *text, size_t size)
{
    struct byte_writer net = {0};
    snni_net_print(model, &net);
    const int length = snprintf(text, size, "%s", net.failed ? "" : (const char *)net.bytes);
    free(net.bytes);
    return (size_t)length;
}
