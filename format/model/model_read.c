/* Reads the sections of a .snn file, and checks them against each other. */
#include <stdlib.h>

#include "format/base/file.h"
#include "format/base/int8.h"
#include "format/base/memory.h"
#include "format/base/numeric.h"
#include "format/model/error_table.h"
#include "format/model/runs.h"
#include "format/model/sections.h"
#include "format/model/setting_table.h"

static const char known_sections[] =
    ORIGIN_SECTION " " GRAPH_SECTION " " LAYER_NAMES_SECTION " " WEIGHTS_SECTION " " HALF_WEIGHTS_SECTION
                   " " RECIPE_SECTION " " ERRORS_SECTION " " SCHEMA_SECTIONS " " CHECKPOINT_SECTIONS
                   " " MEMBER_SECTION " " INT8_WEIGHTS_SECTION;

static snn_status read_graph(const struct container *container, struct graph *graph)
{
    struct section section;
    TRY(snni_container_require(container, GRAPH_SECTION, &section));
    struct byte_reader reader = snni_section_reader(&section);
    graph->count = snni_get_u32(&reader);
    if (graph->count > MAX_NODES)
        return snni_fail(SNN_ERROR_LIMIT, "%s is past the limit of %d layers", container->name,
                         MAX_NODES - 1);
    for (size_t i = 0; i < graph->count; i++) {
        const uint8_t kind = snni_get_u8(&reader), activation = snni_get_u8(&reader);
        if (!node_is_known(&(struct node){kind, .activation = activation}))
            return snni_fail(SNN_ERROR_VERSION, "%s needs a newer snn: this one does not know its layer %zu",
                             container->name, i);
        struct node *node = &graph->nodes[i];
        *node = (struct node){.kind = kind, .activation = activation, .biased = snni_get_u8(&reader)};
        node->octaves = snni_get_u8(&reader);
        node->inputs[0] = snni_get_u32(&reader);
        node->inputs[1] = snni_get_u32(&reader);
        node->width = snni_get_u32(&reader);
        node->constant = snni_get_f32(&reader);
        if (node_is_grid(node)) {
            node->lattice.levels = snni_get_u8(&reader);
            node->lattice.features = snni_get_u8(&reader);
            node->lattice.log2_entries = snni_get_u8(&reader);
            node->lattice.resolution = snni_get_u32(&reader);
        }
    }
    if (!read_in_full(&reader))
        return snni_section_invalid(container, GRAPH_SECTION);
    const snn_status status = snni_graph_check(graph);
    if (status == SNN_ERROR_LIMIT)
        return snni_fail(status, "%s: %s", container->name, snn_last_error());
    if (status != SNN_OK)
        return snni_fail(SNN_ERROR_FORMAT, "%s is damaged: %s", container->name, snn_last_error());
    return SNN_OK;
}

static snn_status read_recipe(const struct container *container, struct recipe *recipe)
{
    struct section section;
    TRY(snni_container_require(container, RECIPE_SECTION, &section));
    struct byte_reader reader = snni_section_reader(&section);
    snn_settings settings = *snni_settings_or_defaults(NULL);
    for (uint32_t left = snni_get_count(&reader, 2 * sizeof(uint32_t)); left > 0; left--) {
        const char *name = snni_get_text(&reader), *value = snni_get_text(&reader);
        if (!name || !value)
            return snni_section_invalid(container, RECIPE_SECTION);
        const struct setting *row = snni_setting_find(name);
        if (!row || row->info.group != SNN_SETTING_RECIPE ||
            snni_value_parse(row, value, &settings) != SNN_OK)
            return snni_fail(SNN_ERROR_VERSION,
                             "%s needs a newer snn: this one has no recipe with \"%.40s %.40s\"",
                             container->name, name, value);
    }
    *recipe = settings.recipe;
    return read_in_full(&reader) ? SNN_OK : snni_section_invalid(container, RECIPE_SECTION);
}

static snn_status read_origin(const struct container *container, snn_model *model)
{
    struct section section;
    if (!snni_container_find(container, ORIGIN_SECTION, &section)) {
        model->weights_given = true;
        return SNN_OK;
    }
    struct byte_reader reader = snni_section_reader(&section);
    const uint32_t flags = snni_get_u32(&reader);
    model->auto_inputs = flags & AUTO_INPUTS;
    model->auto_outputs = flags & AUTO_OUTPUTS;
    model->imported = flags & IMPORTED;
    model->weights_given = flags & WEIGHTS_GIVEN;
    model->declared_inputs = snni_get_u32(&reader);
    model->source_crc32 = snni_get_u32(&reader);
    return reader.failed ? snni_section_invalid(container, ORIGIN_SECTION) : SNN_OK;
}

static bool answers_fit(const struct schema *schema, uint32_t outputs)
{
    if (schema->task == SNN_TASK_CLASSIFY)
        return schema->target_count == 1 && schema->class_count == larger(outputs, 2) &&
               !schema->target_scales;
    if (schema->task == SNN_TASK_RECONSTRUCT)
        return schema->feature_count == outputs && schema->target_scales && !schema->target_count &&
               !schema->class_count;
    return schema->target_count == (schema->task == SNN_TASK_REGRESS ? outputs : 0) && !schema->class_count;
}

static snn_status check_schema(const struct container *container, const struct graph *graph,
                               const struct schema *schema)
{
    if ((schema->feature_count && schema->feature_count != graph->nodes[0].width) ||
        !answers_fit(schema, graph_output(graph)->width))
        return snni_fail(SNN_ERROR_FORMAT, "%s is damaged: its columns do not fit its network",
                         container->name);
    return SNN_OK;
}

/* ---- Weights ---- */

/* Whether rounding the unit's weights would give this scale and these codes again. */
static bool unit_is_sound(float scale, const int8_t *codes, size_t fan_in)
{
    int largest = 0;
    for (size_t i = 0; i < fan_in; i++)
        largest = abs(codes[i]) > largest ? abs(codes[i]) : largest;
    const float weight = (float)largest * scale;
    return largest == (scale != 0 ? LARGEST_CODE : 0) && isfinite(weight) && int8_scale(&weight, 1) == scale;
}

/* Checks the section's aligned bytes, and marks the graph's int8 nodes. Gives where the parameters start. */
static snn_status read_int8(const struct container *container, struct byte_reader reader, struct graph *graph,
                            const float **words)
{
    const uint8_t *flags = snni_get_array(&reader, int8_flag_bytes(graph), 1);
    *words = (const void *)reader.at;
    for (uint32_t at = 0; at < graph->count && !reader.failed; at++) {
        struct node *node = &graph->nodes[at];
        if (flags[at] > 1)
            return snni_section_newer(container, INT8_WEIGHTS_SECTION, "a type of weights");
        node->int8 = flags[at];
        const size_t units = node->width, fan_in = graph_fan_in(graph, node);
        const size_t count = node->int8 ? stored_words(units, fan_in, true) + node->biased * units
                                        : snni_node_parameters(graph, node);
        const float *scales = snni_get_array(&reader, count, sizeof(float));
        for (size_t unit = 0; node->int8 && unit < units && !reader.failed; unit++)
            reader.failed =
                !node_is_dense(node) ||
                !unit_is_sound(scales[unit], (const int8_t *)(scales + units) + unit * fan_in, fan_in);
    }
    return read_in_full(&reader) ? SNN_OK : snni_section_invalid(container, INT8_WEIGHTS_SECTION);
}

static void decode_int8(const struct graph *graph, const float *words, float *weights)
{
    for (const struct node *node = graph->nodes; node < graph->nodes + graph->count; node++) {
        size_t floats = snni_node_parameters(graph, node);
        if (node->int8) {
            const size_t fan_in = graph_fan_in(graph, node);
            const struct stored_layer layer = stored_layer_at(words, node->width, fan_in, true);
            for (size_t unit = 0; unit < node->width; unit++)
                for (size_t input = 0; input < fan_in; input++, floats--)
                    *weights++ = stored_weight(&layer, fan_in, unit, input);
            words = layer.biases;
        }
        memcpy(weights, words, floats * sizeof(float));
        weights += floats;
        words += floats;
    }
}

/* How much int8 weights take depends on the section's bytes, but is never more than two floats each. */
static snn_status find_weights(const struct container *container, const struct graph *graph,
                               struct section *section, enum weight_type *type)
{
    *type = snni_container_find(container, INT8_WEIGHTS_SECTION, section)   ? WEIGHTS_INT8
            : snni_container_find(container, HALF_WEIGHTS_SECTION, section) ? WEIGHTS_FP16
                                                                            : WEIGHTS_FP32;
    if (*type == WEIGHTS_FP32)
        TRY(snni_container_require(container, WEIGHTS_SECTION, section));
    const uint64_t size =
        (uint64_t)snni_graph_parameters(graph) * (*type == WEIGHTS_FP16 ? sizeof(uint16_t) : sizeof(float));
    const bool fits =
        *type == WEIGHTS_INT8 ? section->full_size <= MAX_NODES + 2 * size : section->full_size == size;
    return fits ? SNN_OK : snni_section_invalid(container, section->type);
}

static snn_status widen_weights(const struct container *container, struct byte_reader stored,
                                enum weight_type type, struct member *member)
{
    const size_t count = snni_graph_parameters(&member->graph);
    const float *words = NULL;
    if (type == WEIGHTS_INT8)
        TRY(read_int8(container, stored, &member->graph, &words));
    float *weights = member->tensors[TENSOR_WEIGHTS] = snni_allocate_aligned(count, sizeof(float));
    if (!weights)
        return SNN_ERROR_MEMORY;
    if (type == WEIGHTS_INT8)
        decode_int8(&member->graph, words, weights);
    for (size_t i = 0; type == WEIGHTS_FP16 && i < count; i++)
        weights[i] = half_to_float(((const uint16_t *)(const void *)stored.at)[i]);
    return SNN_OK;
}

static snn_status read_weights(const struct container *container, struct member *member)
{
    struct section section;
    enum weight_type type;
    void *stored = NULL;
    TRY(find_weights(container, &member->graph, &section, &type));
    TRY(snni_section_copy(container, &section, &stored));
    if (type == WEIGHTS_FP32) {
        member->tensors[TENSOR_WEIGHTS] = stored;
        return SNN_OK;
    }
    const snn_status status =
        widen_weights(container, read_bytes(stored, (size_t)section.full_size), type, member);
    free(stored);
    return status;
}

static snn_status read_network(const struct container *container, const char *path, snn_model *model)
{
    TRY(read_graph(container, &model->member.graph));
    TRY(snni_layer_names_read(container, model));
    TRY(read_recipe(container, &model->member.recipe));
    TRY(read_origin(container, model));
    TRY(snni_schema_read(container, &model->schema));
    TRY(check_schema(container, &model->member.graph, &model->schema));
    if (snni_graph_is_open(&model->member.graph))
        return SNN_OK;
    TRY(read_weights(container, &model->member));
    TRY(snni_error_tables_read(container, model->schema.target_count, &model->member.errors));
    return snni_checkpoint_read(container, path, &model->member);
}

/* ---- Members ---- */

static snn_status count_members(const struct container *file, uint32_t *count)
{
    struct container part = {0};
    struct section marker;
    for (*count = 0; snni_container_next_part(file, MEMBER_SECTION, &part, &marker);)
        if (++*count > MAX_MEMBERS)
            return snni_fail(SNN_ERROR_LIMIT, "%s is past the limit of %d members", file->name, MAX_MEMBERS);
    return SNN_OK;
}

/* Only the first member names the columns. */
static bool is_like_first(const snn_model *model, const snn_model *other)
{
    const struct schema *a = &model->schema, *b = &other->schema;
    return a->task == b->task && a->column_count == b->column_count && a->class_count == b->class_count &&
           !b->columns && !model->imported && !other->imported &&
           snn_model_inputs(model) == snn_model_inputs(other) &&
           snn_model_outputs(model) == snn_model_outputs(other) &&
           snni_node_link(graph_output(&model->member.graph)) ==
               snni_node_link(graph_output(&other->member.graph));
}

static snn_status join_member(const struct container *file, const struct section *marker, uint32_t index,
                              snn_model *model)
{
    struct byte_reader fields = snni_section_reader(marker);
    const uint32_t folds = snni_get_u32(&fields);
    snn_model *other = member_at(model, index);
    if (!read_in_full(&fields) || (folds && folds != member_count(model)) || !is_like_first(model, other))
        return snni_fail(SNN_ERROR_FORMAT, "%s is damaged: its members do not fit each other", file->name);
    model->member.folds = other->member.folds = folds;
    other->member.fold = index;
    return SNN_OK;
}

static snn_status read_model(const void *bytes, size_t size, const char *path, snn_model *model)
{
    struct container file, part = {0};
    struct section marker;
    uint32_t count;
    TRY(snni_container_open(&file, bytes, size, path ? path : "the model", CONTAINER_MODEL, known_sections));
    TRY(count_members(&file, &count));
    TRY(snni_model_add_members(model, count));
    for (uint32_t i = 0; snni_container_next_part(&file, MEMBER_SECTION, &part, &marker); i++) {
        TRY(read_network(&part, path, member_at(model, i)));
        if (i)
            TRY(join_member(&file, &marker, i, model));
    }
    return snni_model_summarise(model);
}

snn_status snni_model_read(const void *bytes, size_t size, const char *path, snn_model **model)
{
    TRY(snni_model_new(model));
    return snni_model_deliver(read_model(bytes, size, path, *model), model);
}

/* ---- In place ---- */

static snn_status view_network(const struct container *container, struct graph *graph,
                               struct model_view *view)
{
    TRY(read_graph(container, graph));
    if (snni_graph_is_open(graph))
        return snni_fail(SNN_ERROR_MISMATCH, NO_WEIGHTS_YET);
    struct schema schema = {0};
    TRY(snni_schema_view(container, &schema));
    TRY(check_schema(container, graph, &schema));
    struct section weights;
    enum weight_type type;
    TRY(find_weights(container, graph, &weights, &type));
    if (type == WEIGHTS_FP16 || weights.flags & SECTION_DEFLATED)
        return snni_fail(SNN_ERROR_UNSUPPORTED,
                         "the model's weights are %s, and only plain fp32 and int8 are used in place",
                         type == WEIGHTS_FP16 ? "fp16" : "deflated");
    *view = snni_view_of(graph, (const float *)(const void *)weights.bytes, &schema);
    view->coded = type == WEIGHTS_INT8;
    return view->coded ? read_int8(container, snni_section_reader(&weights), graph, &view->weights) : SNN_OK;
}

static snn_status view_next_member(struct member_views *views, struct model_view *view)
{
    return views->next < member_count(views->model)
               ? snni_model_view(member_at(views->model, views->next++), view)
               : SNN_OK;
}

static snn_status view_next_part(struct member_views *views, struct model_view *view)
{
    struct section marker;
    const bool more = snni_container_next_part(&views->file, MEMBER_SECTION, &views->part, &marker);
    return more ? view_network(&views->part, &views->graph, view) : SNN_OK;
}

void snni_views_of_model(const snn_model *model, struct member_views *views)
{
    views->view_next = view_next_member;
    views->model = model;
    views->next = 0;
}

snn_status snni_views_of_bytes(const void *bytes, size_t size, struct member_views *views)
{
    uint32_t count;
    views->view_next = view_next_part;
    views->part = (struct container){0};
    if (!bytes || (uintptr_t)bytes % sizeof(double) != 0)
        return snni_fail(SNN_ERROR_ARGUMENT, "a model that is used in place must be aligned to 8 bytes");
    TRY(snni_container_open(&views->file, bytes, size, "the model", CONTAINER_MODEL, known_sections));
    return count_members(&views->file, &count);
}

snn_status snni_next_view(struct member_views *views, struct model_view *view)
{
    view->graph = NULL;
    TRY(views->view_next(views, view));
    if (!view->graph) {
        views->next = 0;
        views->part = (struct container){0};
    }
    return SNN_OK;
}

/* ---- Loading ---- */

snn_status snn_model_load(const char *path, snn_model **model)
{
    if (model)
        *model = NULL;
    if (!path || !model)
        return snni_fail(SNN_ERROR_ARGUMENT, "snn_model_load() was given NULL");
    struct mapping file;
    TRY(snni_file_load(path, &file));
    const snn_status status = snni_model_read(file.bytes, file.size, path, model);
    snni_file_unmap(&file);
    return status;
}

snn_status snn_model_load_memory(const void *bytes, size_t size, snn_model **model)
{
    if (model)
        *model = NULL;
    if (!bytes || !model)
        return snni_fail(SNN_ERROR_ARGUMENT, "snn_model_load_memory() was given NULL");
    return snni_model_read(bytes, size, NULL, model);
}
