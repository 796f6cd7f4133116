/* Replays a model into a draft, which folds scales and shifts as it does for an import. */
#include "runtime/exchange/safetensors/flatten.h"

#include "runtime/exchange/draft/draft.h"

/* The draft must take its columns as they are, or it would move their scaling into a schema again. */
static snn_status scaled_inputs(struct draft *draft, const snn_model *model, struct tensor *x)
{
    const struct schema *schema = &model->schema;
    const size_t width = model->member.graph.nodes[0].width;
    size_t present = width;
    for (uint32_t i = 0; i < schema->op_count; i++)
        present -= schema->ops[i].kind == COLUMN_OP_MISSING;
    struct tensor columns;
    TRY(snni_draft_columns(draft, vector_shape(present), &columns));
    TRY(snni_draft_take_inputs(draft, &columns, &columns));
    TRY(snni_tensor_create(draft->region, vector_shape(width), true, x));
    const struct input_stage stage = schema_stage(schema);
    for (uint32_t i = 0, column = 0; i < width; i++) {
        const struct column_op *feature = stage.ops ? column_op_of(&stage, i) : NULL;
        if (!feature || feature->kind != COLUMN_OP_MISSING)
            x->cells[i] = columns.cells[column++];
        if (feature && feature->kind == COLUMN_OP_SCALE)
            x->cells[i] = cell_scaled(x->cells[i], feature->scale, -feature->offset * feature->scale);
    }
    return SNN_OK;
}

static snn_status replay_layer(struct draft *draft, const struct node *node, const struct tensor *x,
                               const float *parameters, struct tensor *y)
{
    const bool dense = node->kind == NODE_DENSE;
    const size_t count = (size_t)node->width * (dense ? x->count : 1);
    if (dense) {
        double *weights = NULL;
        TAKE(draft->region, weights, count);
        for (size_t i = 0; i < count; i++)
            weights[i] = parameters[i];
        TRY(snni_draft_dense(draft, x, (struct matrix){weights, node->width, x->count, 1}, y));
    } else {
        TRY(snni_draft_apply(draft, x, (struct node){.kind = NODE_LAYER_NORM, .constant = node->constant},
                             y));
    }
    for (size_t i = 0; i < node->width; i++) {
        y->cells[i] =
            cell_scaled(y->cells[i], dense ? 1 : parameters[i], node->biased ? parameters[count + i] : 0);
        y->cells[i].biased = node->biased;
    }
    return SNN_OK;
}

snn_status snni_flatten(struct region *region, const snn_model *model, snn_model *flat)
{
    const struct graph *graph = &model->member.graph;
    const float *parameters = model->member.tensors[TENSOR_WEIGHTS];
    struct draft *draft = NULL;
    struct tensor *values = NULL;
    snni_region_earn(region, snni_graph_parameters(graph) * sizeof *parameters);
    TRY(snni_draft_create(region, &draft));
    TAKE(region, values, graph->count);
    TRY(scaled_inputs(draft, model, values));
    for (uint32_t i = 1; i < graph->count; i++) {
        const struct node *node = &graph->nodes[i];
        const struct tensor *x = &values[node->inputs[0]];
        if (node_has_parameters(node))
            TRY(replay_layer(draft, node, x, parameters, &values[i]));
        else if (node->kind == NODE_ADD)
            TRY(snni_draft_add(draft, x, &values[node->inputs[1]], &values[i]));
        else
            TRY(snni_draft_apply(draft, x, *node, &values[i]));
        parameters += snni_node_parameters(graph, node);
    }
    const struct tensor *y = &values[graph->count - 1];
    const struct target_scale *scales = model->schema.target_scales;
    for (size_t i = 0; scales && i < y->count; i++)
        y->cells[i] = cell_scaled(y->cells[i], scales[i].scale, scales[i].offset);
    flat->member.recipe = model->member.recipe;
    return snni_draft_finish(draft, y, flat);
}
