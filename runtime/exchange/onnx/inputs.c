/* Finds the rows of a batch in the inputs of an ONNX graph, and makes columns of what a row holds. */
#include <inttypes.h>
#include <string.h>

#include "format/base/numeric.h"
#include "runtime/exchange/common/element.h"
#include "runtime/exchange/onnx/importer.h"

/* What the graph's first matrix takes, or 0 if that is not plain to see. */
static int64_t first_fan_in(const struct importer *importer)
{
    for (size_t i = 0; i < importer->graph->n_node; i++) {
        const onnx_node *node = importer->graph->node[i];
        const onnx_attribute *coefficients = snni_onnx_attribute(node, "coefficients"),
                             *intercepts = snni_onnx_attribute(node, "intercepts"),
                             *transposed = snni_onnx_attribute(node, "transB");
        if (coefficients && intercepts && intercepts->n_floats)
            return (int64_t)(coefficients->n_floats / intercepts->n_floats);
        if (node->n_input < 2 || (strcmp(node->op_type, "Gemm") != 0 && strcmp(node->op_type, "MatMul") != 0))
            continue;
        const struct value *weights = snni_onnx_value(importer, node->input[1]);
        const onnx_tensor *stored = weights ? weights->stored : NULL;
        return stored && stored->n_dims == 2 ? stored->dims[transposed && transposed->i] : 0;
    }
    return 0;
}

/* The rows lie along the first axis of no fixed size. The graph takes any size along the others of that kind,
 * so snn may choose: 1, and for the last axis what the first matrix takes. No shape counts as two such axes.
 */
static snn_status read_sizes(const struct importer *importer, const onnx_shape *declared, struct shape *shape)
{
    if (declared && declared->n_dim > MAX_RANK)
        return unsupported("it has more than %d axes", MAX_RANK);
    *shape = (struct shape){.rank = declared ? (int)declared->n_dim : 2, .rows_axis = NO_AXIS};
    for (int axis = 0; axis < shape->rank; axis++) {
        int64_t size = declared ? declared->dim[axis]->dim_value : 0;
        if (size <= 0 && shape->rows_axis == NO_AXIS) {
            shape->rows_axis = axis;
            size = 1;
        } else if (size <= 0) {
            size = axis == shape->rank - 1 ? first_fan_in(importer) : 1;
            if (size <= 0)
                return unsupported("it does not state how many values a row has");
            snni_notice(importer->import->settings, "axis %d of an input has no fixed size: took %" PRId64,
                        axis, size);
        }
        if (size > MAX_WIDTH)
            return snni_fail(SNN_ERROR_LIMIT, "a size of %" PRId64 " is past the limit of %d", size,
                             MAX_WIDTH);
        shape->dims[axis] = (size_t)size;
    }
    return SNN_OK;
}

/* Where all sizes are fixed, the rows lie along the first axis. A batch of 1 needs no axis, and neither does
 * a plain vector. */
static snn_status shape_of_input(struct importer *importer, const onnx_shape *declared, struct shape *shape)
{
    TRY(read_sizes(importer, declared, shape));
    size_t batch = shape->rows_axis == NO_AXIS ? 1 : 0;
    if (batch && shape->rank > 1 && shape->dims[0] > 1 && !importer->one_row) {
        batch = shape->dims[0];
        shape->rows_axis = 0;
        shape->dims[0] = 1;
    }
    if (importer->draft->column_count && batch != importer->batch && batch + importer->batch != 1)
        return unsupported("it has another number of rows than the input before it");
    importer->batch = importer->draft->column_count ? smaller(batch, importer->batch) : batch;
    return SNN_OK;
}

static snn_status declare_input(struct importer *importer, const onnx_value_info *input, struct value *value)
{
    const onnx_tensor_type *type = input->type ? input->type->tensor_type : NULL;
    const struct element *element = type ? snni_element_numbered(type->elem_type) : NULL;
    if (!element)
        return unsupported("it is not a tensor of numbers");
    struct shape shape;
    TRY(shape_of_input(importer, type->shape, &shape));
    TRY(snni_draft_columns(importer->draft, shape, &value->tensor));
    value->tensor.integer = element->kind >= ELEMENT_SIGNED;
    value->known = true;
    importer->wraps |=
        element->kind == ELEMENT_UNSIGNED || (element->kind == ELEMENT_SIGNED && element->size < 4);
    importer->narrows |= !value->tensor.integer && element->size < sizeof(float);
    return SNN_OK;
}

snn_status snni_onnx_declare_inputs(struct importer *importer)
{
    for (size_t i = 0; i < importer->graph->n_input; i++) {
        struct value *value = snni_onnx_value(importer, importer->graph->input[i]->name);
        const snn_status status =
            value && !value->stored ? declare_input(importer, importer->graph->input[i], value) : SNN_OK;
        if (status != SNN_OK)
            return snni_fail(status, "input \"%.80s\": %s", value->name, snn_last_error());
    }
    return importer->draft->column_count ? SNN_OK : malformed("its graph has no input");
}
