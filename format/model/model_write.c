/* Writes the sections of a .snn file. */
#include "format/base/int8.h"
#include "format/base/number.h"
#include "format/base/numeric.h"
#include "format/model/checkpoint.h"
#include "format/model/error_table.h"
#include "format/model/model.h"
#include "format/model/sections.h"
#include "format/model/setting_table.h"

static void write_graph(const struct graph *graph, struct container_writer *writer)
{
    struct byte_writer fields = {0};
    snni_put_u32(&fields, graph->count);
    for (const struct node *node = graph->nodes; node < graph->nodes + graph->count; node++) {
        snni_put_u8(&fields, (uint8_t)node->kind);
        snni_put_u8(&fields, (uint8_t)node->activation);
        snni_put_u8(&fields, node->biased);
        snni_put_u8(&fields, node->octaves);
        snni_put_u32(&fields, node->inputs[0]);
        snni_put_u32(&fields, node->inputs[1]);
        snni_put_u32(&fields, node->width);
        snni_put_f32(&fields, node->constant);
        if (node_is_grid(node)) {
            snni_put_u8(&fields, node->lattice.levels);
            snni_put_u8(&fields, node->lattice.features);
            snni_put_u8(&fields, node->lattice.log2_entries);
            snni_put_u32(&fields, node->lattice.resolution);
        }
    }
    snni_container_add_fields(writer, GRAPH_SECTION, 0, &fields);
}

static void write_layer_names(const snn_model *model, struct container_writer *writer)
{
    const struct graph *graph = &model->member.graph;
    bool needed = false;
    for (uint32_t at = 1; at < graph->count; at++)
        needed |= graph->nodes[at].frozen || *model->layer_names[at].text;
    if (!needed)
        return;
    struct byte_writer fields = {0};
    for (uint32_t at = 1; at < graph->count; at++) {
        snni_put_u32(&fields, graph->nodes[at].frozen ? LAYER_FROZEN : 0);
        snni_put_text(&fields, model->layer_names[at].text);
    }
    snni_container_add_fields(writer, LAYER_NAMES_SECTION, SECTION_OPTIONAL, &fields);
}

/* Names and values as text, so that settings can be added. */
static void write_recipe(const struct recipe *recipe, struct container_writer *writer)
{
    const snn_settings settings = {.recipe = *recipe};
    struct value_room room;
    struct byte_writer fields = {0};
    uint32_t count = 0;
    for (const struct setting *row = NULL; (row = snni_recipe_next_stated(recipe, row));)
        count++;
    snni_put_u32(&fields, count);
    for (const struct setting *row = NULL; (row = snni_recipe_next_stated(recipe, row));) {
        snni_put_text(&fields, row->info.name);
        snni_put_text(&fields, snni_value_print(row, &settings, &room));
    }
    snni_container_add_fields(writer, RECIPE_SECTION, 0, &fields);
}

static void write_origin(const snn_model *model, bool weights_given, struct container_writer *writer)
{
    struct byte_writer fields = {0};
    snni_put_u32(&fields, (model->auto_inputs ? AUTO_INPUTS : 0) | (model->auto_outputs ? AUTO_OUTPUTS : 0) |
                              (model->imported ? IMPORTED : 0) | (weights_given ? WEIGHTS_GIVEN : 0));
    snni_put_u32(&fields, model->declared_inputs);
    snni_put_u32(&fields, model->source_crc32);
    snni_container_add_fields(writer, ORIGIN_SECTION, SECTION_OPTIONAL, &fields);
}

static snn_status write_half_weights(const snn_model *model, struct container_writer *writer)
{
    snni_section_begin(writer, HALF_WEIGHTS_SECTION, 0);
    uint16_t halves[1024];
    for (size_t done = 0, count = snni_graph_parameters(&model->member.graph); done < count;
         done += COUNT_OF(halves)) {
        const size_t piece = smaller(count - done, COUNT_OF(halves));
        for (size_t i = 0; i < piece; i++) {
            halves[i] = float_to_half(model->member.tensors[TENSOR_WEIGHTS][done + i]);
            if ((halves[i] & HALF_INFINITY) == HALF_INFINITY)
                return snni_fail(SNN_ERROR_LIMIT, "a weight of %s does not fit fp16, which ends at 65504",
                                 snni_float_text(model->member.tensors[TENSOR_WEIGHTS][done + i]).text);
        }
        TRY(snni_section_write(writer, halves, piece * sizeof *halves));
    }
    snni_section_end(writer);
    return SNN_OK;
}

static void write_weights(const struct graph *graph, const float *weights, struct container_writer *writer)
{
    if (!graph_has_int8(graph)) {
        snni_container_add(writer, WEIGHTS_SECTION, 0, weights, snni_graph_parameters(graph) * sizeof(float));
        return;
    }
    struct byte_writer fields = {0};
    for (size_t at = 0; at < int8_flag_bytes(graph); at++)
        snni_put_u8(&fields, at < graph->count && graph->nodes[at].int8);
    for (const struct node *node = graph->nodes; node < graph->nodes + graph->count; node++) {
        const size_t fan_in = graph_fan_in(graph, node), coded = node->int8 ? node->width * fan_in : 0;
        if (node->int8)
            snni_put_int8(&fields, weights, node->width, fan_in);
        snni_put_bytes(&fields, "\0\0", -coded % sizeof(float));
        snni_put_bytes(&fields, weights + coded, (snni_node_parameters(graph, node) - coded) * sizeof(float));
        weights += snni_node_parameters(graph, node);
    }
    snni_container_add_fields(writer, INT8_WEIGHTS_SECTION, 0, &fields);
}

/* A file of halves is for predicting, so it holds no checkpoint. */
static snn_status write_sections(const snn_model *model, const char *path, bool halves,
                                 struct container_writer *writer)
{
    write_graph(&model->member.graph, writer);
    write_layer_names(model, writer);
    write_recipe(&model->member.recipe, writer);
    const bool has_checkpoint = model->member.checkpoint && !halves;
    write_origin(model, has_checkpoint ? model->weights_given : snn_model_trained(model), writer);
    snni_schema_write(&model->schema, graph_has_int8(&model->member.graph), writer);
    if (!model->member.tensors[TENSOR_WEIGHTS])
        return SNN_OK;
    if (model->member.errors)
        snni_container_add(writer, ERRORS_SECTION, SECTION_OPTIONAL, model->member.errors,
                           model->schema.target_count * sizeof *model->member.errors);
    if (halves)
        return write_half_weights(model, writer);
    write_weights(&model->member.graph, model->member.tensors[TENSOR_WEIGHTS], writer);
    return has_checkpoint ? snni_checkpoint_write(&model->member, path, writer) : SNN_OK;
}

/* Ends the writer. */
static snn_status write_container(const snn_model *model, const char *path, bool halves,
                                  struct container_writer *writer)
{
    snn_status status = snni_model_fetch(model, true);
    for (size_t i = 0; status == SNN_OK && i < member_count(model); i++) {
        if (i)
            snni_container_add(writer, MEMBER_SECTION, 0, &model->member.folds, sizeof model->member.folds);
        status = write_sections(member_at(model, i), path, halves, writer);
    }
    if (status == SNN_OK)
        return snni_container_commit(writer);
    snni_container_abandon(writer);
    return status;
}

snn_status snni_model_write(const snn_model *model, const char *path, bool halves)
{
    struct container_writer *writer = NULL;
    TRY(snni_container_create(path, CONTAINER_MODEL, &writer));
    return write_container(model, path, halves, writer);
}

snn_status snn_model_save_memory(const snn_model *model, void *bytes, size_t capacity, size_t *size)
{
    if (!model || !size)
        return snni_fail(SNN_ERROR_ARGUMENT,
                         "snn_model_save_memory() needs a model and a place for the size");
    struct container_memory memory = {bytes, .capacity = bytes ? capacity : 0};
    struct container_writer *writer = NULL;
    *size = 0;
    TRY(snni_container_create_in(&memory, CONTAINER_MODEL, &writer));
    TRY(write_container(model, NULL, false, writer));
    *size = memory.size;
    if (bytes && memory.size > capacity)
        return snni_fail(SNN_ERROR_MEMORY, "the model takes %zu bytes, and was given room for %zu",
                         memory.size, capacity);
    return SNN_OK;
}
