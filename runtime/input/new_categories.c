#include "runtime/input/new_categories.h"

#include <stdlib.h>

#include "format/base/memory.h"
#include "format/base/numeric.h"
#include "format/dataset/link.h"
#include "format/model/checkpoint.h"
#include "format/model/stage.h"

/* For one column. Beyond them, a category is learnt only through its embedding, if the column has one. */
enum { MOST_NEW_INPUTS = 256 };

static bool takes_input(const struct node *node)
{
    return node->inputs[0] == 0 || (node_type(node)->inputs == 2 && node->inputs[1] == 0);
}

static bool can_widen(const snn_model *model)
{
    for (size_t i = 0; i < member_count(model); i++) {
        const struct graph *graph = &member_at(model, i)->member.graph;
        for (const struct node *node = graph->nodes + 1; node < graph->nodes + graph->count; node++)
            if (takes_input(node) && !node_is_dense(node))
                return false;
    }
    return true;
}

/* `to` is zeroed. Each row of weights that takes the input ends in the new ones. */
static void copy_wider(const struct graph *graph, uint32_t added, const float *from, float *to)
{
    const size_t inputs = graph->nodes[0].width;
    for (const struct node *node = graph->nodes + 1; node < graph->nodes + graph->count; node++) {
        const size_t rows = takes_input(node) ? node->width : 0;
        for (size_t row = 0; row < rows; row++, from += inputs, to += inputs + added)
            memcpy(to, from, inputs * sizeof *to);
        const size_t rest = snni_node_parameters(graph, node) - rows * inputs;
        memcpy(to, from, rest * sizeof *to);
        from += rest;
        to += rest;
    }
}

/* After a failure the network is as it was. */
static snn_status widen(snn_model *network, struct column_op op)
{
    struct member *member = &network->member;
    struct graph wider = member->graph;
    wider.nodes[0].width += op.width;
    float *tensors[TENSOR_ROLES] = {0};
    snn_status status = snni_graph_check(&wider);
    for (int role = 0; status == SNN_OK && role < TENSOR_ROLES; role++)
        if (member->tensors[role]) {
            tensors[role] = snni_allocate_aligned(snni_graph_parameters(&wider), sizeof(float));
            status = tensors[role] ? SNN_OK : SNN_ERROR_MEMORY;
        }
    if (status == SNN_OK)
        status = snni_stage_append(&network->schema, op, NULL, 0);
    for (int role = 0; role < TENSOR_ROLES; role++) {
        if (status == SNN_OK && tensors[role]) {
            float *narrow = member->tensors[role];
            copy_wider(&member->graph, op.width, narrow, tensors[role]);
            member->tensors[role] = tensors[role];
            tensors[role] = narrow;
        }
        free(tensors[role]);
    }
    if (status == SNN_OK)
        member->graph = wider;
    return status;
}

static snn_status list_new(const struct link *link, uint32_t count, struct schema_column *listed)
{
    char **names = snni_resize(listed->categories, (size_t)listed->category_count + count, sizeof *names);
    if (!names)
        return SNN_ERROR_MEMORY;
    listed->categories = names;
    for (uint32_t i = 0; i < link->column->category_count; i++) {
        if (link->meanings[i] != ABSENT)
            continue;
        names[listed->category_count] = snni_duplicate_text(link->column->categories[i]);
        if (!names[listed->category_count])
            return SNN_ERROR_MEMORY;
        listed->category_count++;
    }
    return SNN_OK;
}

static snn_status add_to_column(snn_model *model, const struct links *links, uint32_t input,
                                const snn_settings *settings)
{
    const struct link *link = &links->at[input];
    struct schema_column *listed = &model->schema.columns[input];
    uint32_t count = 0;
    for (uint32_t i = 0; listed->category_count && i < link->column->category_count; i++)
        count += link->meanings[i] == ABSENT;
    if (count == 0)
        return SNN_OK;
    const struct column_op op = {COLUMN_OP_ONE_HOT,
                                 input,
                                 .width = (uint32_t)smaller(count, MOST_NEW_INPUTS),
                                 .offset = listed->category_count,
                                 .scale = 1,
                                 .fill = -1};
    TRY(list_new(link, count, listed));
    for (size_t i = 0; i < member_count(model); i++)
        TRY(widen(member_at(model, i), op));
    const struct columns *columns = &links->data->columns;
    snni_notice(settings, "the model gains %u new categor%s of %s%s", count, count == 1 ? "y" : "ies",
                snni_column_title(columns, (uint32_t)(link->column - columns->at)).text,
                count > op.width ? "; --from-scratch would learn so many better" : "");
    return SNN_OK;
}

snn_status snni_add_new_categories(snn_model *model, const snn_dataset *data, const snn_settings *settings)
{
    const struct checkpoint *run = model->member.checkpoint;
    if ((run && run->state.data_checksum == data->checksum) || data->columns.arrays || model->imported ||
        !model->schema.columns || !model->schema.op_count || !can_widen(model))
        return SNN_OK;
    struct links links;
    snn_status status =
        snni_links_create(data, &model->schema, true, snni_settings_or_defaults(NULL), &links);
    for (uint32_t i = 0; status == SNN_OK && i < links.inputs; i++)
        status = add_to_column(model, &links, i, settings);
    snni_links_free(&links);
    return status == SNN_ERROR_MISMATCH ? SNN_OK : status;
}
