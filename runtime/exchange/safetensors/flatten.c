/* Replays a model into a draft, which folds scales and shifts as it does for an import. */
#include "runtime/exchange/safetensors/flatten.h"

#include "runtime/exchange/common/precision.h"

/* ---- The input stage ---- */

/* Gives the flat network more inputs. The draft takes them at once, or it would move their scaling into a
 * schema again. */
static snn_status add_inputs(struct flattening *job, size_t count, struct cell *cells)
{
    struct tensor x;
    TRY(snni_draft_columns(job->draft, vector_shape(count), &x));
    TRY(snni_draft_take_inputs(job->draft, &x, &x));
    for (size_t i = 0; i < count; i++)
        cells[i] = x.cells[i];
    return SNN_OK;
}

static snn_status flatten_scale(struct flattening *job, const struct column_op *op, struct cell *cells)
{
    TRY(add_inputs(job, 1, cells));
    job->names.columns[cells->unit].name = (char *)snn_model_input_name(job->model, op->column);
    *cells = cell_scaled(*cells, op->scale, -op->offset * op->scale);
    return SNN_OK;
}

static snn_status flatten_one_hot(struct flattening *job, const struct column_op *op, struct cell *cells)
{
    job->notices[op->kind] =
        "it takes a 0 or 1 for each category of a column: the metadata \"snn.columns\" lists its inputs";
    TRY(add_inputs(job, op->width, cells));
    const char *column = snn_model_input_name(job->model, op->column);
    const bool listed = op->offset >= 0 && op->offset < UINT32_MAX;
    for (size_t i = 0; column && i < op->width; i++) {
        const char *category =
            listed ? snn_model_category_name(job->model, op->column, (size_t)op->offset + i) : NULL;
        char *name =
            snni_region_format(&job->region, "%s%s%s", column, category ? "=" : "", category ? category : "");
        if (!name)
            return region_failure(&job->region);
        job->names.columns[cells[i].unit].name = name;
    }
    return SNN_OK;
}

static snn_status flatten_missing(struct flattening *job, const struct column_op *op, struct cell *cells)
{
    job->notices[op->kind] = "it cannot take missing values, as the model does; an ONNX export can";
    *cells = (struct cell){0};
    return SNN_OK;
}

static snn_status flatten_op(struct flattening *job, const struct column_op *op, struct cell *cells)
{
    switch (op->kind) {
    case COLUMN_OP_SCALE:
        return flatten_scale(job, op, cells);
    case COLUMN_OP_ONE_HOT:
        return flatten_one_hot(job, op, cells);
    case COLUMN_OP_MISSING:
        return flatten_missing(job, op, cells);
    case COLUMN_OP_CLIP:
    case COLUMN_OP_LOG:
    case COLUMN_OP_BINS:
    case COLUMN_OP_FREQUENT:
    case COLUMN_OP_CYCLE:
    case COLUMN_OP_WEEKDAY:
    case COLUMN_OP_LOOKUP:
        break;
    }
    const char *name = snn_model_input_name(job->model, op->column);
    return snni_fail(
        SNN_ERROR_UNSUPPORTED,
        "safetensors hold only layers, and the model does more to its input %u%s%s%s than a layer "
        "can; export it to ONNX or C, or train it with --members 1 --scale standard",
        op->column + 1, name ? " (\"" : "", name ? name : "", name ? "\")" : "");
}

static snn_status flatten_stage(struct flattening *job, const struct input_stage *stage, uint32_t width,
                                struct tensor *x)
{
    job->names = job->model->schema;
    TAKE(&job->region, job->names.columns, width);
    TRY(snni_tensor_create(&job->region, vector_shape(width), true, x));
    if (!stage->ops)
        TRY(add_inputs(job, width, x->cells));
    for (const struct column_op *op = stage->ops; op && op < stage->ops + stage->op_count; op++) {
        TRY(flatten_op(job, op, x->cells + op->first));
        job->mixes_scales |= op->scale != stage->ops->scale || op->offset != 0;
    }
    job->names.column_count = job->draft->column_count;
    if (!stage_needs_doubles(stage))
        return SNN_OK;
    job->centres = true;
    job->notices[COLUMN_OP_SCALE] =
        "a column lies far from 0 for its spread, so the first layer only centres the "
        "inputs; where floats cannot hold them, call .double() on the network";
    return snni_draft_centre(job->draft, x);
}

/* ---- The network ---- */

struct replay {
    struct draft *draft;
    const struct node *node;
    const float *weights;
    const struct tensor *in, *other;
    struct tensor *out;
};

static snn_status replay_gather(const struct replay *r)
{
    if (r->node->octaves)
        return unsupported(
            "safetensors has no way to hold the model's Fourier features: export it as .onnx or .c");
    *r->out = *r->in;
    return SNN_OK;
}

static snn_status replay_dense(const struct replay *r)
{
    const size_t count = r->node->width * r->in->count;
    double *weights = NULL;
    TAKE(r->draft->region, weights, count);
    for (size_t i = 0; i < count; i++)
        weights[i] = r->weights[i];
    return snni_draft_dense(r->draft, r->in, (struct matrix){weights, r->node->width, r->in->count, 1},
                            r->out);
}

/* Any row operation too: the draft takes its node as it is, and its weights as scales. */
static snn_status replay_pointwise(const struct replay *r)
{
    TRY(snni_draft_apply(r->draft, r->in, *r->node, r->out));
    for (size_t i = 0; r->weights && i < r->out->count; i++)
        r->out->cells[i].scale = r->weights[i];
    return SNN_OK;
}

static snn_status replay_add(const struct replay *r)
{
    return snni_draft_add(r->draft, r->in, r->other, r->out);
}

static snn_status replay_concat(const struct replay *r)
{
    return snni_tensor_join(r->draft->region, r->in, r->other, r->out);
}

static snn_status replay_grid(const struct replay *r)
{
    (void)r;
    return unsupported("safetensors has no way to hold the model's hash grid: export it as .c");
}

#define REPLAYER(kind, name, label) [kind] = replay_##name,
#define ROW_REPLAYER(kind, name, label) [kind] = replay_pointwise,
static snn_status (*const replayers[])(const struct replay *) = {FORWARD_OPERATIONS(REPLAYER, ROW_REPLAYER)};

/* Dropout is kept, as a module of its own. */
static snn_status lower(struct flattening *job, const struct graph *graph)
{
    char *memory = NULL;
    TAKE(&job->region, memory, snni_program_size(graph));
    job->program = snni_lower_inference(graph, true, memory);
    return SNN_OK;
}

/* The gather reads values[NONE]. */
static snn_status replay_network(struct flattening *job, const struct model_view *view, struct tensor *values)
{
    const struct program *program = job->program;
    for (const struct op *op = program->ops; op < program->ops + program->op_count; op++) {
        const struct layer *layer = op->layer == NONE ? NULL : &program->layers[op->layer];
        const struct replay r = {job->draft,
                                 &view->graph->nodes[op->node],
                                 layer ? view->weights + layer->source : NULL,
                                 &values[op->in],
                                 &values[op->other],
                                 &values[op->out]};
        TRY(replayers[op->kind](&r));
        for (size_t i = 0; layer && layer->biased && i < layer->fan_out; i++) {
            r.out->cells[i].shift += r.weights[(size_t)layer->fan_out * layer->fan_in + i];
            r.out->cells[i].biased = true;
        }
    }
    return SNN_OK;
}

snn_status snni_flatten(struct flattening *job)
{
    struct model_view view;
    struct tensor *values = NULL;
    TRY(snni_model_view(job->model, &view));
    TRY(snni_model_need_one_network(job->model, "the export to safetensors"));
    snni_region_earn(&job->region, snni_graph_parameters(view.graph) * sizeof *view.weights);
    TRY(snni_draft_create(&job->region, &job->draft));
    TRY(lower(job, view.graph));
    TAKE(&job->region, values, job->program->value_count + 1);
    TRY(flatten_stage(job, &view.stage, job->program->inputs, &values[NONE]));
    TRY(replay_network(job, &view, values));

    const struct tensor *y = &values[job->program->output];
    for (size_t i = 0; view.target_scales && i < y->count; i++)
        y->cells[i] = cell_scaled(y->cells[i], view.target_scales[i].scale, view.target_scales[i].offset);
    job->flat->member.recipe = job->model->member.recipe;
    TRY(snni_draft_finish(job->draft, y, job->flat));
    return lower(job, &job->flat->member.graph);
}
