/* The two ends of a draft: source columns going in, and a model coming out. */
#include <string.h>

#include "format/base/memory.h"
#include "format/base/numeric.h"
#include "runtime/exchange/draft/draft.h"

snn_status snni_draft_create(struct region *region, struct draft **draft)
{
    TAKE(region, *draft, 1);
    (*draft)->region = region;
    (*draft)->count = 1;
    return SNN_OK;
}

snn_status snni_draft_source(struct draft *draft, struct column_op op, struct cell *cell)
{
    if (draft->source_count == draft->source_capacity) {
        struct source *more = NULL;
        const size_t capacity = larger(2 * (size_t)draft->source_capacity, 1024);
        TAKE(draft->region, more, capacity);
        if (draft->source_count)
            memcpy(more, draft->sources, draft->source_count * sizeof *more);
        draft->sources = more;
        draft->source_capacity = (uint32_t)capacity;
    }
    op.width = 1;
    op.scale = 1;
    draft->sources[draft->source_count] = (struct source){.op = op};
    *cell = (struct cell){.scale = 1, .node = RAW, .unit = draft->source_count++};
    return SNN_OK;
}

/* A missing value stays NaN, as it does in the source framework. */
snn_status snni_draft_columns(struct draft *draft, struct shape shape, struct tensor *x)
{
    TRY(snni_tensor_create(draft->region, shape, true, x));
    if (draft->column_count + x->count > MAX_WIDTH)
        return snni_fail(SNN_ERROR_LIMIT, "it has more than %d inputs", MAX_WIDTH);
    for (size_t i = 0; i < x->count; i++)
        TRY(snni_draft_source(draft, (struct column_op){.column = draft->column_count++, .fill = NAN},
                              &x->cells[i]));
    return SNN_OK;
}

bool snni_draft_has_only_columns(const struct draft *draft, const struct tensor *x)
{
    bool only = x->cells && draft->nodes[0].node.width == 0;
    for (size_t i = 0; only && i < x->count; i++) {
        const struct cell cell = x->cells[i];
        only = cell.scale == 0 || (cell.node == RAW && isfinite(cell.scale) && isfinite(cell.shift) &&
                                   draft->sources[cell.unit].op.kind == COLUMN_OP_SCALE &&
                                   draft->sources[cell.unit].op.limit == 0);
    }
    return only;
}

static void scale_as(struct source *source, struct cell cell)
{
    source->op.scale = cell.scale;
    source->op.offset = 0 - cell.shift / cell.scale;
    source->shift = cell.shift;
}

snn_status snni_draft_limit_columns(struct draft *draft, const struct tensor *x, double limit,
                                    struct tensor *y)
{
    struct tensor limited;
    TRY(snni_tensor_create(draft->region, x->shape, true, &limited));
    for (size_t i = 0; i < x->count; i++) {
        struct cell cell = x->cells[i], fresh;
        if (cell.scale == 0) {
            cell.shift = fmin(fmax(cell.shift, -limit), limit);
        } else {
            TRY(snni_draft_source(draft, draft->sources[cell.unit].op, &fresh));
            cell.unit = fresh.unit;
            scale_as(&draft->sources[cell.unit], cell);
            draft->sources[cell.unit].op.limit = (float)limit;
        }
        limited.cells[i] = cell;
    }
    limited.integer = x->integer;
    *y = limited;
    return SNN_OK;
}

static snn_status take_source(struct draft *draft, struct source *source, struct cell cell)
{
    if (draft->sealed)
        return unsupported("it reads the input in a new way, after another layer has taken all of it");
    source->taken = true;
    source->unit = source->op.first = draft->nodes[0].node.width++;
    if (source->op.kind != COLUMN_OP_SCALE)
        return SNN_OK;

    /* A limit lies evenly around 0, so it can follow a later scale but not a later shift. */
    const double factor = cell.scale / source->op.scale;
    const float limit = (float)(source->op.limit * fabs(factor));
    const bool only_scaled = fabs(cell.shift - factor * source->shift) <= 1e-12 * fabs(cell.shift);
    if (source->op.limit == 0 || (only_scaled && isnormal(limit))) {
        scale_as(source, cell);
        source->op.limit = source->op.limit == 0 ? 0 : limit;
    }
    return SNN_OK;
}

snn_status snni_draft_take_inputs(struct draft *draft, const struct tensor *x, struct tensor *y)
{
    struct tensor taken;
    TRY(snni_tensor_create(draft->region, x->shape, true, &taken));
    for (size_t i = 0; i < x->count; i++) {
        struct cell cell = tensor_cell(x, i);
        if (!isfinite(cell.scale) || !isfinite(cell.shift))
            return unsupported("its input is scaled or shifted by something that is not a finite number");
        if (cell.scale != 0 && cell.node == RAW) {
            struct source *source = &draft->sources[cell.unit];
            if (!source->taken)
                TRY(take_source(draft, source, cell));
            const double scale = cell.scale / source->op.scale;
            cell = (struct cell){cell.shift - scale * source->shift, scale, .node = 0, .unit = source->unit};
        }
        taken.cells[i] = cell;
    }
    *y = taken;
    return SNN_OK;
}

static snn_status make_stage(const struct draft *draft, struct schema *schema)
{
    const uint32_t count = draft->nodes[0].node.width;
    schema->ops = snni_allocate(count, sizeof *schema->ops);
    if (!schema->ops)
        return SNN_ERROR_MEMORY;
    schema->op_count = schema->feature_count = count;
    schema->column_count = draft->column_count;
    for (const struct source *source = draft->sources; source < draft->sources + draft->source_count;
         source++) {
        if (!source->taken)
            continue;
        if (!isfinite(source->op.offset))
            return unsupported("it scales an input by too small a number");
        schema->ops[source->unit] = source->op;
    }
    return SNN_OK;
}

/* Sets places[i] to the number that draft node i has in `graph`, or leaves 0 if it is not needed. */
static snn_status make_graph(const struct draft *draft, uint32_t output, uint32_t *places,
                             struct graph *graph)
{
    places[output] = 1;
    for (uint32_t i = output; i > 0; i--)
        if (places[i])
            places[draft->nodes[i].node.inputs[0]] = places[draft->nodes[i].node.inputs[1]] = 1;
    places[0] = 0;
    snni_graph_begin(graph, draft->nodes[0].node.width);
    for (uint32_t i = 1; i <= output; i++) {
        struct node node = draft->nodes[i].node;
        node.inputs[0] = places[node.inputs[0]];
        node.inputs[1] = places[node.inputs[1]];
        places[i] = places[i] ? snni_graph_append(graph, node) : 0;
    }
    return snni_graph_check(graph);
}

static void copy_parameters(const struct draft_node *from, const struct graph *graph, const struct node *node,
                            float *to)
{
    const size_t fan_in = node_is_dense(node) ? graph_fan_in(graph, node) : 1;
    for (size_t unit = 0; unit < node->width; unit++)
        memcpy(to + unit * fan_in, from->weights + unit * from->fan_in, from->fan_in * sizeof *to);
    if (node->biased)
        memcpy(to + node->width * fan_in, from->biases, node->width * sizeof *to);
}

snn_status snni_draft_finish(struct draft *draft, const struct tensor *output, snn_model *model)
{
    uint32_t last = 0, places[MAX_DRAFT_NODES] = {0};
    TRY(snni_draft_settle_output(draft, output, &last));
    TRY(make_graph(draft, last, places, &model->member.graph));
    TRY(make_stage(draft, &model->schema));
    float *weights = model->member.tensors[TENSOR_WEIGHTS] =
        snni_allocate_aligned(snni_graph_parameters(&model->member.graph), sizeof *weights);
    if (!weights)
        return SNN_ERROR_MEMORY;
    for (uint32_t i = 1; i <= last; i++) {
        const struct node *node = &model->member.graph.nodes[places[i]];
        if (node_has_parameters(node))
            copy_parameters(&draft->nodes[i], &model->member.graph, node, weights);
        weights += snni_node_parameters(&model->member.graph, node);
    }
    return SNN_OK;
}
