/* A model in memory: its life, and what can be asked of it. */
#include "format/model/model.h"

#include <stdlib.h>

#include "format/base/memory.h"
#include "format/model/runs.h"
#include "format/model/setting_table.h"

const char *snn_version(void)
{
    return SNN_VERSION;
}

int snn_version_number(void)
{
    return SNN_VERSION_NUMBER;
}

snn_status snni_model_new(snn_model **model)
{
    *model = snni_allocate(1, sizeof **model);
    if (!*model)
        return SNN_ERROR_MEMORY;
    (*model)->member.recipe = snni_settings_or_defaults(NULL)->recipe;
    return SNN_OK;
}

snn_status snni_model_initialise(snn_model *model, uint32_t inputs, uint32_t outputs)
{
    struct graph graph = model->member.graph;
    graph_forget_int8(&graph);
    snni_graph_resize(&graph, inputs, outputs);
    TRY(snni_graph_check(&graph));
    if (outputs && graph_output(&graph)->width != outputs)
        return snni_fail(SNN_ERROR_MISMATCH, "with this data's %u inputs, the network cannot have %u outputs",
                         graph.nodes[0].width, outputs);
    float *weights = NULL;
    if (!snni_graph_is_open(&graph)) {
        weights = snni_allocate_aligned(snni_graph_parameters(&graph), sizeof *weights);
        if (!weights)
            return SNN_ERROR_MEMORY;
        snni_graph_draw_weights(&graph, model->member.recipe.seed, weights);
    }
    free(model->member.tensors[TENSOR_WEIGHTS]);
    model->member.graph = graph;
    model->member.tensors[TENSOR_WEIGHTS] = weights;
    model->weights_given = false;
    return SNN_OK;
}

snn_status snni_model_add_members(snn_model *model, uint32_t count)
{
    if (count == 1)
        return SNN_OK;
    model->others = snni_allocate(count - 1, sizeof *model->others);
    if (!model->others)
        return SNN_ERROR_MEMORY;
    model->other_count = count - 1;
    return SNN_OK;
}

snn_status snni_model_need_one_network(const snn_model *model, const char *what)
{
    if (!model->other_count)
        return SNN_OK;
    return snni_fail(SNN_ERROR_UNSUPPORTED,
                     "%s needs one network, and the model averages %u; training with --hidden, or with "
                     "--members 1 --bins 0, makes a plain one",
                     what, member_count(model));
}

/* Where no device is ahead this writes nothing, so threads may share a model. */
snn_status snni_model_fetch(const snn_model *model, bool whole)
{
    snn_status status = SNN_OK;
    bool changed = false;
    for (size_t i = 0; status == SNN_OK && i < member_count(model); i++) {
        const struct member *member = &member_at(model, i)->member;
        changed |= member->device_copy && member->device_copy->newest == NEWEST_ON_DEVICE;
        status = snni_member_fetch(member, whole);
    }
    if (changed)
        TRY(snni_model_summarise((snn_model *)model));
    return status;
}

void snni_model_try_fetch(const snn_model *model, bool whole)
{
    struct member *member = (struct member *)&model->member;
    const bool untold = member->diverged_untold || (member->device_copy && member->device_copy->finish);
    if (snni_model_fetch(model, whole) == SNN_ERROR_DIVERGED && untold)
        member->diverged_untold = true;
}

snn_status snni_model_recall(snn_model *model)
{
    for (size_t i = 0; i < member_count(model); i++)
        TRY(snni_member_recall(&member_at(model, i)->member));
    return SNN_OK;
}

snn_status snni_model_deliver(snn_status status, snn_model **model)
{
    if (status != SNN_OK) {
        snn_model_free(*model);
        *model = NULL;
    }
    return status;
}

void snn_model_free(snn_model *model)
{
    if (!model)
        return;
    for (size_t i = 0; i < member_count(model); i++) {
        snni_member_free(&member_at(model, i)->member);
        snni_schema_free(&member_at(model, i)->schema);
    }
    free(model->others);
    free(model->summary.history);
    free(model);
}

snn_status snn_model_strip(snn_model *model)
{
    if (!model)
        return snni_fail(SNN_ERROR_ARGUMENT, "snn_model_strip() was given NULL");
    TRY(snni_model_fetch(model, true));
    const bool trained = snn_model_trained(model);
    for (size_t i = 0; i < member_count(model); i++) {
        member_at(model, i)->weights_given = trained;
        snni_member_strip(&member_at(model, i)->member);
    }
    return snni_model_summarise(model);
}

bool snn_model_trained(const snn_model *model)
{
    snni_model_try_fetch(model, true);
    return model->imported || model->weights_given || model->member.stepped ||
           (model->member.checkpoint && model->member.checkpoint->state.step > 0);
}

struct model_view snni_view_of(const struct graph *graph, const float *weights, const struct schema *schema)
{
    const uint32_t width = graph->nodes[0].width;
    const struct input_stage none = {.columns = width, .width = width};
    return (struct model_view){graph,
                               weights,
                               schema->op_count ? schema_stage(schema) : none,
                               schema->stored,
                               schema->packed_size,
                               .target_scales = schema->target_scales};
}

snn_status snni_model_view(const snn_model *model, struct model_view *view)
{
    if (!model)
        return snni_fail(SNN_ERROR_ARGUMENT, "the model is NULL");
    if (!model->member.tensors[TENSOR_WEIGHTS])
        return snni_fail(SNN_ERROR_MISMATCH, NO_WEIGHTS_YET);
    TRY(snni_model_fetch(model, false));
    *view = snni_view_of(&model->member.graph, model->member.tensors[TENSOR_WEIGHTS], &model->schema);
    return SNN_OK;
}

size_t snn_model_inputs(const snn_model *model)
{
    return snni_view_of(&model->member.graph, NULL, &model->schema).stage.columns;
}

size_t snn_model_outputs(const snn_model *model)
{
    return graph_output(&model->member.graph)->width;
}

size_t snn_model_members(const snn_model *model)
{
    return member_count(model);
}

static size_t parameters_of(const struct member *member)
{
    return member->tensors[TENSOR_WEIGHTS] ? snni_graph_parameters(&member->graph) : 0;
}

size_t snn_model_parameters(const snn_model *model)
{
    size_t count = 0;
    for (size_t i = 0; i < member_count(model); i++)
        count += parameters_of(&member_at(model, i)->member);
    return count;
}

uint32_t snn_model_weights_crc32(const snn_model *model)
{
    snni_model_try_fetch(model, false);
    uint32_t crc32 = 0;
    for (size_t i = 0; i < member_count(model); i++) {
        const struct member *member = &member_at(model, i)->member;
        crc32 = snni_crc32(crc32, member->tensors[TENSOR_WEIGHTS], parameters_of(member) * sizeof(float));
    }
    return crc32;
}

snn_task snn_model_task(const snn_model *model)
{
    return model->schema.task;
}

static const char *name_at(char *const *names, size_t count, size_t index)
{
    return names && index < count ? names[index] : NULL;
}

const char *snn_model_input_name(const snn_model *model, size_t input)
{
    return snni_schema_column(&model->schema, input)->name;
}

size_t snn_model_categories(const snn_model *model, size_t input)
{
    return snni_schema_column(&model->schema, input)->category_count;
}

const char *snn_model_category_name(const snn_model *model, size_t input, size_t category)
{
    const struct schema_column *column = snni_schema_column(&model->schema, input);
    return name_at(column->categories, column->category_count, category);
}

size_t snn_model_targets(const snn_model *model)
{
    return model->schema.target_count;
}

const char *snn_model_target_name(const snn_model *model, size_t target)
{
    return name_at(model->schema.target_names, model->schema.target_count, target);
}

snn_date_kind snn_model_target_date(const snn_model *model, size_t target)
{
    const struct schema *schema = &model->schema;
    return schema->target_dates && target < schema->target_count ? schema->target_dates[target]
                                                                 : SNN_DATE_NONE;
}

size_t snn_model_classes(const snn_model *model)
{
    return model->schema.class_count;
}

const char *snn_model_class_name(const snn_model *model, size_t index)
{
    return name_at(model->schema.classes, model->schema.class_count, index);
}

double snn_model_threshold(const snn_model *model)
{
    const bool probability = snni_node_link(graph_output(&model->member.graph)) == LINK_SIGMOID;
    return probability || snni_loss_type(model->member.recipe.loss)->fits_outputs ? 0.5 : 0;
}

snn_status snn_model_setting(const snn_model *model, const char *name, char *value, size_t size)
{
    const snn_settings settings = {.table.missing = model->schema.reading.missing,
                                   .recipe = model->member.recipe};
    TRY(snn_settings_get(&settings, name, value, size));
    const snn_setting_info *info = &snni_setting_find(name)->info;
    if (info->group != SNN_SETTING_RECIPE && strcmp(info->name, "missing") != 0)
        return snni_fail(SNN_ERROR_ARGUMENT, "a model holds its recipe, and --%s is not part of that", name);
    return SNN_OK;
}
