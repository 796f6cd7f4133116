/* Runs one node: finds its operator, checks its attributes and gathers its inputs. */
#include <string.h>

#include "format/base/numeric.h"
#include "format/base/words.h"
#include "runtime/exchange/onnx/importer.h"

const struct onnx_op *snni_onnx_op(const onnx_node *node)
{
    static const struct onnx_op *const tables[] = {snni_onnx_layer_ops,  snni_onnx_math_ops,
                                                   snni_onnx_shape_ops,  snni_onnx_pick_ops,
                                                   snni_onnx_column_ops, snni_onnx_class_ops};
    const bool ml = !strcmp(node->domain, "ai.onnx.ml");
    if (!ml && *node->domain && strcmp(node->domain, "ai.onnx") != 0)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const struct onnx_op *op = tables[i]; op->name; op++)
            if (ml == !strncmp(op->name, "ml.", 3) && !strcmp(op->name + (ml ? 3 : 0), node->op_type))
                return op;
    return NULL;
}

const onnx_attribute *snni_onnx_attribute(const onnx_node *node, const char *name)
{
    for (size_t i = 0; i < node->n_attribute; i++)
        if (!strcmp(node->attribute[i]->name, name))
            return node->attribute[i];
    return NULL;
}

int snni_onnx_word(const struct call *call, const char *name, const char *words)
{
    const onnx_attribute *attribute = snni_onnx_attribute(call->node, name);
    char word[16] = "";
    if (!attribute)
        return 0;
    if (attribute->s.len == 0 || attribute->s.len >= sizeof word)
        return -1;
    memcpy(word, attribute->s.data, attribute->s.len);
    return snni_word_place(word, words);
}

snn_status snni_onnx_list(const struct call *call, const char *name, size_t input, struct tensor *list)
{
    const onnx_attribute *attribute = snni_onnx_attribute(call->node, name);
    const struct tensor *given = input < call->node->n_input ? call->inputs[input] : NULL;
    *list = given ? *given : (struct tensor){0};
    if (list->cells)
        return unsupported("its %s is not a constant", name);
    if (given || !attribute)
        return SNN_OK;
    const size_t count = larger(attribute->n_ints, attribute->n_floats);
    TRY(snni_tensor_create(call->region, vector_shape(count), false, list));
    for (size_t i = 0; i < count; i++)
        list->numbers[i] = i < attribute->n_floats ? attribute->floats[i] : (double)attribute->ints[i];
    list->integer = attribute->n_floats == 0;
    return SNN_OK;
}

snn_status snni_onnx_axis(double given, int rank, int *axis)
{
    if (!(given >= -rank && given < rank))
        return malformed("a tensor of %d axes has no axis %.0f", rank, given);
    *axis = (int)given + ((int)given < 0 ? rank : 0);
    return SNN_OK;
}

snn_status snni_onnx_axes(const struct tensor *list, int rank, int *axes, bool *listed)
{
    for (size_t i = 0; i < list->count; i++) {
        int axis = 0;
        TRY(snni_onnx_axis(list->numbers[i], rank, &axis));
        if (listed[axis])
            return malformed("it names axis %d twice", axis);
        listed[axis] = true;
        axes[i] = axis;
    }
    return SNN_OK;
}

snn_status snni_onnx_load(struct importer *importer, struct value *value)
{
    if (value->known)
        return SNN_OK;
    if (!value->stored)
        return unsupported("%s", value->refusal ? value->refusal
                                                : "it needs a mask or a statistic that snn does not keep");
    const snn_status status = snni_onnx_read_tensor(importer, value->stored, &value->tensor);
    value->known = status == SNN_OK;
    return value->known ? SNN_OK : snni_fail(status, "tensor \"%.80s\" %s", value->name, snn_last_error());
}

/* A number in the wrong field would read as 0, or as an empty list. The first files did not state types. */
static bool is_well_typed(const onnx_attribute *attribute)
{
    static const char floats[] =
        "alpha|beta|gamma|epsilon|momentum|ratio|min|max|value_float|replaced_value_float";
    static const char lists[] =
        "axes|perm|starts|ends|steps|split|shape|offset|scale|coefficients|intercepts";
    if (!attribute->has_type)
        return true;
    if (attribute->type == ATTRIBUTE_INT && snni_word_place(attribute->name, lists) >= 0)
        return false;
    return (attribute->type == ATTRIBUTE_FLOAT) == (snni_word_place(attribute->name, floats) >= 0);
}

/* An attribute that snn does not know may change the result, so it is never passed over. */
static snn_status check_form(const onnx_node *node, const struct onnx_op *op)
{
    if (!op)
        return unsupported("snn runs dense networks, and has no such operator%s%.80s",
                           *node->domain ? " of " : "", node->domain);
    if (node->n_input < op->least_inputs || node->n_input > op->most_inputs || node->n_output == 0)
        return malformed("it has %zu inputs and %zu outputs", node->n_input, node->n_output);
    for (size_t i = 0; i < node->n_input; i++)
        if (!*node->input[i] && (i < op->least_inputs || op->most_inputs == ANY_NUMBER))
            return malformed("its input %zu is missing", i + 1);
    for (size_t i = 0; i < node->n_attribute; i++) {
        const char *name = node->attribute[i]->name;
        if (snni_word_place(name, op->attributes) < 0 && strcmp(name, "consumed_inputs") != 0)
            return unsupported("snn does not know its attribute \"%.40s\"", name);
        if (!is_well_typed(node->attribute[i]))
            return malformed("its attribute \"%.40s\" has the wrong type", name);
    }
    return SNN_OK;
}

snn_status snni_onnx_run(struct importer *importer, const onnx_node *node)
{
    const struct onnx_op *op = snni_onnx_op(node);
    TRY(check_form(node, op));
    struct call call = {importer, importer->region, node, op->variant, NULL, NULL};
    TAKE(call.region, call.inputs, larger(node->n_input, MIN_INPUT_SLOTS));
    TAKE(call.region, call.outputs, node->n_output);
    for (size_t i = 0; i < node->n_input; i++) {
        struct value *value = snni_onnx_value(importer, node->input[i]);
        if (value && !(value->shaped && !strcmp(op->name, "Shape")))
            TRY(snni_onnx_load(importer, value));
        call.inputs[i] = value ? &value->tensor : NULL;
        TRY(snni_region_spend(call.region, value ? (double)value->tensor.count : 0));
    }
    TRY(op->run(&call));
    for (size_t i = 0; i < node->n_output; i++) {
        struct value *value = snni_onnx_value(importer, node->output[i]);
        if (value) {
            value->tensor = call.outputs[i];
            value->known = value->tensor.numbers || value->tensor.cells;
        }
    }
    return SNN_OK;
}
