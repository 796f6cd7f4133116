/* Fits the parts of a schema that a model lacks, and checks that the graph suits the whole. */
#include "runtime/input/pairing.h"

#include <stdlib.h>
#include <string.h>

#include "format/base/memory.h"
#include "format/base/number.h"
#include "format/fit/fit.h"
#include "runtime/input/targets.h"

static const char *task_words(snn_task task)
{
    return task == SNN_TASK_CLASSIFY ? "classes" : task == SNN_TASK_RECONSTRUCT ? "the inputs" : "numbers";
}

/* Exchanges the parts that the model keeps. */
static void swap_kept(const struct pairing *pairing, struct schema *a, struct schema *b)
{
    const struct schema was[] = {*a, *b};
    struct schema *const sides[] = {b, a};
    if (pairing->keeps_inputs && pairing->keeps_answers) {
        *a = was[1];
        *b = was[0];
        return;
    }
    for (int i = 0; i < 2; i++) {
        if (pairing->keeps_inputs) {
            sides[i]->column_count = was[i].column_count;
            sides[i]->columns = was[i].columns;
            sides[i]->feature_count = was[i].feature_count;
            sides[i]->op_count = was[i].op_count;
            sides[i]->ops = was[i].ops;
        }
        if (pairing->keeps_answers) {
            sides[i]->target_count = was[i].target_count;
            sides[i]->target_names = was[i].target_names;
            sides[i]->target_scales = was[i].target_scales;
            sides[i]->class_count = was[i].class_count;
            sides[i]->classes = was[i].classes;
        }
    }
}

static bool is_number_below(const char *name, uint32_t limit)
{
    const size_t digits = strspn(name, "0123456789");
    return digits && digits < 8 && !name[digits] && strtoul(name, NULL, 10) < limit;
}

/* Ten outputs and a file with only some of the digits: the classes are the outputs' numbers. */
static snn_status number_classes(struct schema *schema, uint32_t outputs)
{
    for (uint32_t i = 0; i < schema->class_count; i++)
        if (!is_number_below(schema->classes[i], outputs))
            return SNN_OK;
    snni_names_free(schema->classes, schema->class_count);
    schema->classes = snni_allocate(outputs, sizeof *schema->classes);
    schema->class_count = outputs;
    for (uint32_t i = 0; schema->classes && i < outputs; i++)
        TRY(snni_set_text(&schema->classes[i], snni_number_text(i, 0).text));
    return schema->classes ? SNN_OK : SNN_ERROR_MEMORY;
}

/* Gives an autoencoder's outputs the units of the columns. */
static snn_status invert_stage(struct schema *schema)
{
    schema->target_scales = snni_allocate(schema->feature_count, sizeof *schema->target_scales);
    if (!schema->target_scales)
        return SNN_ERROR_MEMORY;
    for (const struct column_op *op = schema->ops; op < schema->ops + schema->op_count; op++)
        for (uint32_t i = 0; i < op->width; i++)
            schema->target_scales[op->first + i] = op->kind == COLUMN_OP_SCALE && op->scale != 0
                                                       ? (struct target_scale){op->offset, 1 / op->scale}
                                                       : (struct target_scale){.scale = 1};
    return SNN_OK;
}

static snn_status fit(const snn_model *model, const snn_dataset *data, struct row_set rows,
                      enum pair_mode mode, struct schema *schema)
{
    struct recipe recipe = model->member.recipe;
    recipe.scale = mode == PAIR_AS_IS ? SCALE_NONE : recipe.scale;
    /* An autoencoder's error must show the wild values that `auto` would hide. */
    if (data->task == SNN_TASK_RECONSTRUCT && recipe.scale == SCALE_AUTO && !data->image)
        recipe.scale = SCALE_STANDARD;
    TRY(snni_schema_fit(data, rows, input_scaling(&model->member.graph, recipe.scale), recipe.bins, schema));

    const struct node *last = graph_output(&model->member.graph);
    if (schema->task == SNN_TASK_RECONSTRUCT)
        return invert_stage(schema);
    if (schema->task == SNN_TASK_REGRESS)
        return snni_fit_target_scales(data, rows, &model->member.graph, &recipe, schema->target_scales);

    const bool fixed = !(mode == PAIR_RESHAPED && model->auto_outputs);
    const uint32_t classes = last->width == 1 ? 2 : last->width;
    if (schema->task == SNN_TASK_CLASSIFY && fixed && schema->class_count < classes)
        return number_classes(schema, classes);
    return SNN_OK;
}

static snn_status check_inputs(const snn_model *model, const struct schema *schema, bool reshape)
{
    const uint32_t width = model->member.graph.nodes[0].width;
    const uint32_t columns = model->declared_inputs ? model->declared_inputs : width;
    if (!(reshape && model->auto_inputs) && schema->column_count != columns)
        return snni_fail(
            SNN_ERROR_MISMATCH,
            "the network takes %u inputs, but the data has %u input columns; --target and --drop "
            "choose them, and `input auto` in a .net file takes any number",
            columns, schema->column_count);
    if (!reshape && schema->feature_count != width)
        return snni_fail(
            SNN_ERROR_MISMATCH,
            "the network takes %u numbers, but the data's categories and missing values make %u of them",
            width, schema->feature_count);
    return SNN_OK;
}

static snn_status choose_outputs(const snn_model *model, const struct schema *schema, bool reshape,
                                 uint32_t *outputs)
{
    const struct node *last = graph_output(&model->member.graph);
    const bool classifies = schema->task == SNN_TASK_CLASSIFY;
    const uint32_t answers = classifies ? schema->class_count : schema_scaled_outputs(schema);
    const bool may_share = classifies && answers == 2;
    if (classifies && answers < 2)
        return snni_fail(SNN_ERROR_DATA,
                         "the target has only one class, so there is nothing to learn; --target "
                         "names another column");

    if (reshape && model->auto_outputs) {
        const bool binary =
            snni_loss_type(model->member.recipe.loss)->link == LINK_SIGMOID || is_sigmoid(last);
        *outputs = may_share && binary && snni_node_link(last) != LINK_SOFTMAX ? 1 : answers;
        return SNN_OK;
    }
    *outputs = last->width;
    if (last->width == answers || (may_share && last->width == 1))
        return SNN_OK;
    return snni_fail(SNN_ERROR_MISMATCH,
                     "the network has %u output%s, but the data has %u %s; --target and --task say what to "
                     "predict, and a last width of `auto` in a .net file suits any",
                     last->width, last->width == 1 ? "" : "s", answers,
                     classifies     ? "classes"
                     : answers == 1 ? "target"
                                    : "targets");
}

snn_status snni_pair(const snn_model *model, const snn_dataset *data, struct row_set rows,
                     enum pair_mode mode, struct pairing *pairing)
{
    const bool reshape = mode == PAIR_RESHAPED;
    struct schema own = model->schema;
    *pairing = (struct pairing){
        .keeps_inputs = !reshape && own.feature_count,
        .keeps_answers = !reshape && (own.class_count || own.target_scales),
    };
    const snn_task task = snn_dataset_task(data);
    if (task == SNN_TASK_NONE && !(pairing->keeps_answers && own.task == SNN_TASK_RECONSTRUCT))
        return snni_fail(SNN_ERROR_DATA,
                         "the data has no target; --target names its column, or --labels its file");
    if (task == SNN_TASK_RECONSTRUCT && pairing->keeps_inputs && own.task != task)
        return snni_fail(SNN_ERROR_MISMATCH, "the data has no target, but the model is no autoencoder");
    if (!pairing->keeps_inputs || !pairing->keeps_answers) {
        if (!reshape && own.task != SNN_TASK_NONE && own.task != task)
            return snni_fail(SNN_ERROR_MISMATCH,
                             "the model predicts %s, but the data's target was read as %s; --task says which",
                             task_words(own.task), task_words(task));
        if (pairing->keeps_answers && own.target_count != snn_dataset_targets(data))
            return snni_fail(SNN_ERROR_MISMATCH,
                             "the model has %u targets, but the data has %zu; --target names them",
                             own.target_count, snn_dataset_targets(data));
        TRY(fit(model, data, rows, mode, &pairing->fitted));
    }
    if (pairing->keeps_inputs) /* The model's own columns have no positions in this table. */
        pairing->fitted.source_width = 0;
    pairing->schema = pairing->fitted;
    swap_kept(pairing, &pairing->schema, &own);

    if (!pairing->keeps_inputs)
        TRY(check_inputs(model, &pairing->schema, reshape));
    TRY(choose_outputs(model, &pairing->schema, reshape, &pairing->outputs));
    struct node last = *graph_output(&model->member.graph);
    last.width = pairing->outputs;
    TRY(snni_objective(&last, model->member.recipe.loss, pairing->schema.task, &pairing->objective));
    return pairing->objective.classes ? SNN_OK : snni_check_target_range(data, pairing->objective.loss);
}

snn_status snni_pairing_take_source(struct pairing *pairing, const struct links *links)
{
    struct schema whole;
    snn_status status = snni_schema_copy(&pairing->schema, &whole);
    if (status == SNN_OK)
        status = snni_schema_take_source(links, &whole);
    snni_schema_free(&pairing->fitted);
    pairing->schema = pairing->fitted = whole;
    pairing->keeps_inputs = pairing->keeps_answers = false;
    return status;
}

snn_status snni_pairing_adopt(struct pairing *pairing, snn_model *model)
{
    const uint32_t inputs = pairing->schema.feature_count;
    if (model->member.graph.nodes[0].width != inputs ||
        graph_output(&model->member.graph)->width != pairing->outputs)
        TRY(snni_model_initialise(model, inputs, pairing->outputs));
    swap_kept(pairing, &pairing->fitted, &model->schema);
    snni_schema_free(&model->schema);
    model->schema = pairing->fitted;
    pairing->fitted = (struct schema){0};
    return SNN_OK;
}

void snni_pairing_free(struct pairing *pairing)
{
    snni_schema_free(&pairing->fitted);
}
