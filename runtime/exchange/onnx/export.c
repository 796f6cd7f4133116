/* Writes a model in standard ONNX operators: encode the columns, run each network, scale or name the answer.
 */
#include "runtime/exchange/onnx/export.h"

#include <stdlib.h>
#include <string.h>

#include "format/edit/quantize.h"
#include "runtime/exchange/common/names.h"
#include "runtime/exchange/common/precision.h"

static struct operand unscale(struct builder *b, const struct target_scale *targets, size_t count,
                              struct operand y)
{
    struct byte_writer scales = {0}, offsets = {0};
    bool needed = false;
    for (size_t i = 0; i < count; i++)
        needed |= targets[i].scale != 1 || targets[i].offset != 0;
    if (!needed)
        return y;
    for (size_t i = 0; i < count; i++) {
        snni_put_f32(&scales, (float)targets[i].scale);
        snni_put_f32(&offsets, (float)targets[i].offset);
    }
    y = binary(b, "Mul", y, snni_build_vector(b, "target_scales", ONNX_FLOAT, scales));
    return binary(b, "Add", y, snni_build_vector(b, "target_offsets", ONNX_FLOAT, offsets));
}

static void add_label(struct builder *b, const snn_model *model, struct operand scores)
{
    const struct schema *schema = &model->schema;
    struct byte_writer names = {0};
    for (size_t i = 0; i < schema->class_count; i++) {
        const ProtobufCBinaryData name = {strlen(schema->classes[i]), (uint8_t *)schema->classes[i]};
        snni_put_bytes(&names, &name, sizeof name);
    }
    if (snn_model_outputs(model) == 1) /* the first class scores its mirror image in the threshold */
        scores = along_row(b, "Concat", binary(b, "Sub", scalar(b, 2 * snn_model_threshold(model)), scores),
                           scores);
    const struct step highest = {
        "ArgMax", {scores}, .attributes = {{.name = "axis", 1}, {.name = "keepdims", 0}}};
    const struct step label = {
        "Gather",
        {snni_build_vector(b, "classes", ONNX_STRING, names), snni_build_step(b, highest)},
        .output = {"label"}};
    snni_build_port(b, false, snni_build_step(b, label), ONNX_STRING, 0);
}

/* Of one member, whose weights were fetched. */
static struct operand answer(struct builder *b, const snn_model *member, struct operand raw, int type)
{
    const struct model_view view =
        snni_view_of(&member->member.graph, member->member.tensors[TENSOR_WEIGHTS], &member->schema);
    const struct operand inputs = snni_onnx_input_stage(b, &view.stage, raw, type);
    const struct operand y = snni_onnx_network(b, &view, inputs);
    return view.target_scales ? unscale(b, view.target_scales, snn_model_outputs(member), y) : y;
}

static void build_graph(struct builder *b, const snn_model *model, int type)
{
    const size_t outputs = snn_model_outputs(model);
    const struct operand raw = {"input"};
    snni_build_port(b, true, raw, type, snn_model_inputs(model));
    struct operand y = answer(b, model, raw, type);
    for (size_t i = 1; i < member_count(model); i++)
        y = binary(b, "Add", y, answer(b, member_at(model, i), raw, type));
    if (model->other_count)
        y = binary(b, "Div", y, scalar(b, member_count(model)));
    y = snni_build_step(b, (struct step){"Identity", {y}, .output = {"output"}});
    snni_build_port(b, false, y, ONNX_FLOAT, outputs);
    if (model->schema.classes && model->schema.class_count == (outputs == 1 ? 2 : outputs))
        add_label(b, model, y);
}

snn_status snn_export_onnx(const snn_model *model, const char *path, const snn_settings *settings)
{
    struct model_view view;
    TRY(snni_model_view(model, &view));
    if (snni_graph_has_grid(view.graph))
        return snni_fail(SNN_ERROR_UNSUPPORTED,
                         "the export to ONNX has no form for a hash grid: export the model as .c");
    bool doubles = stage_needs_doubles(&view.stage);
    for (size_t i = 1; i < member_count(model); i++) {
        TRY(snni_model_view(member_at(model, i), &view));
        doubles |= stage_needs_doubles(&view.stage);
    }
    struct builder builder = {.weights = snni_settings_or_defaults(settings)->export.weights};
    build_graph(&builder, model, doubles ? ONNX_DOUBLE : ONNX_FLOAT);

    snni_json_begin();
    json_t *metadata = json_object();
    snn_status status = snni_json_outcome(snni_names_write(&model->schema, metadata));
    if (status == SNN_OK)
        status = snni_build_save(&builder, metadata, path);
    if (status == SNN_OK && builder.weights == WEIGHTS_INT8)
        snni_notice_unsuited(model, settings);
    if (status == SNN_OK && doubles)
        snni_notice(settings,
                    "%s takes doubles, as a column's values differ too little for a float to tell apart",
                    path);
    if (status == SNN_OK && json_object_get(metadata, "snn.categories"))
        snni_notice(settings,
                    "%s takes a category as its place from 0 in the lists of its metadata \"snn.categories\"",
                    path);
    json_decref(metadata);
    free(builder.bytes.bytes);
    return status;
}
