#include "runtime/train/freeze.h"

#include <stdlib.h>
#include <string.h>

#include "format/base/memory.h"
#include "format/base/number.h"
#include "format/base/words.h"

/* ---- Reading the list ---- */

/* Numbers count the layers that have parameters, from 1. */
static snn_status find_numbered(const snn_model *model, uint64_t number, const char *word, uint32_t *node)
{
    const struct graph *graph = &model->member.graph;
    for (*node = 0; *node < graph->count; ++*node)
        if (node_has_parameters(&graph->nodes[*node]) && --number == 0)
            return SNN_OK;
    return snni_fail(SNN_ERROR_ARGUMENT, "there is no layer %s: those with weights count from 1 to %zu",
                     snni_excerpt(word).text, snn_model_layers(model));
}

/* The name on the line "code: dense 8 relu" is the activation's, and stands for the dense layer. */
static snn_status find_layer(const snn_model *model, const char *word, uint32_t *node)
{
    const struct node *nodes = model->member.graph.nodes;
    uint64_t number = 0;
    if (snni_parse_count(word, strlen(word), &number))
        return find_numbered(model, number, word, node);
    TRY(snni_layer_find(model, word, node));
    if (!node_has_parameters(&nodes[*node]) && node_type(&nodes[*node])->ends_line)
        *node = nodes[*node].inputs[0];
    if (!node_has_parameters(&nodes[*node]))
        return snni_fail(SNN_ERROR_ARGUMENT, "the layer \"%s\" has no weights", word);
    return SNN_OK;
}

/* An item is a layer, whose name may have hyphens, or else the two ends of a range with one between them. */
static snn_status mark_item(const snn_model *model, char *item, bool *frozen)
{
    uint32_t first = 0, last = 0;
    item += strspn(item, " ");
    char *end = find_layer(model, item, &first) == SNN_OK ? NULL : strchr(item, '-');
    if (end)
        *end++ = '\0';
    TRY(find_layer(model, item, &first));
    TRY(find_layer(model, end ? end : item, &last));
    if (last < first)
        return snni_fail(SNN_ERROR_ARGUMENT, "the range from %s to %s runs backwards", item, end);
    for (uint32_t node = first; node <= last; node++)
        frozen[node] = node_has_parameters(&model->member.graph.nodes[node]);
    return SNN_OK;
}

static snn_status read_list(const snn_model *model, const char *text, bool *frozen)
{
    char *list = snni_duplicate_text(text), *rest = list;
    snn_status status = list ? SNN_OK : SNN_ERROR_MEMORY;
    while (rest && status == SNN_OK)
        status = mark_item(model, snni_next_item(&rest, ","), frozen);
    free(list);
    return status == SNN_ERROR_ARGUMENT ? snni_fail(status, "--freeze: %s", snn_last_error()) : status;
}

snn_status snni_mark_frozen(snn_model *model, const snn_settings *settings)
{
    struct graph *graph = &model->member.graph;
    bool frozen[MAX_NODES] = {0};
    if (!settings->run.freeze)
        return SNN_OK;
    if (!snni_word_is(settings->run.freeze, "none"))
        TRY(read_list(model, settings->run.freeze, frozen));
    for (uint32_t node = 0; node < graph->count; node++)
        graph->nodes[node].frozen = frozen[node];
    return SNN_OK;
}

/* ---- Training ---- */

/* A run may go on from other weights than those that answer. A frozen layer keeps the ones that answer. */
static void hold_still(struct member *member, enum tensor_role role)
{
    const struct graph *graph = &member->graph;
    size_t start = 0;
    for (uint32_t node = 0; member->tensors[role] && node < graph->count; node++) {
        const size_t count = snni_node_parameters(graph, &graph->nodes[node]);
        if (graph->nodes[node].frozen)
            memcpy(member->tensors[role] + start, member->tensors[TENSOR_WEIGHTS] + start,
                   count * sizeof(float));
        start += count;
    }
}

snn_status snni_freeze(snn_model *model, const snn_settings *settings)
{
    TRY(snni_mark_frozen(model, settings));
    hold_still(&model->member, TENSOR_LATEST);
    hold_still(&model->member, TENSOR_AVERAGE);
    return SNN_OK;
}

snn_status snni_freeze_new_model(snn_model **model, const snn_settings *settings)
{
    snn_status status = SNN_OK;
    for (size_t i = 0; status == SNN_OK && i < member_count(*model); i++)
        status = snni_freeze(member_at(*model, i), settings);
    return snni_model_deliver(status, model);
}

snn_status snni_check_frozen(const struct graph *graph, const snn_settings *settings, bool notice)
{
    uint32_t layers = 0, frozen = 0;
    for (const struct node *node = graph->nodes; node < graph->nodes + graph->count; node++) {
        layers += node_has_parameters(node);
        frozen += node->frozen;
    }
    if (frozen && frozen == layers)
        return snni_fail(SNN_ERROR_ARGUMENT,
                         "every layer is frozen, so nothing would learn; list fewer with --freeze, or none");
    if (frozen && notice && !settings->run.freeze)
        snni_notice(settings, "%u of the %u layers %s frozen; --freeze none lets all learn", frozen, layers,
                    frozen == 1 ? "is" : "are");
    return SNN_OK;
}
