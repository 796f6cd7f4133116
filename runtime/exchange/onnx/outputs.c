/* Chooses the outputs of an ONNX graph that the model will compute, and finds the names of its classes. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "format/base/bytes.h"
#include "format/base/number.h"
#include "format/base/words.h"
#include "runtime/exchange/common/element.h"
#include "runtime/exchange/common/names.h"
#include "runtime/exchange/onnx/importer.h"

static int64_t setting_of(const struct value *value, const char *name)
{
    const onnx_attribute *attribute = snni_onnx_attribute(value->producer, name);
    return attribute ? attribute->i : 0;
}

/* Sets *boolean if a cast on the way leaves only two values. */
static struct value *before_reshaping(const struct importer *importer, struct value *value, bool *boolean)
{
    for (; is_made_by(value, "Identity|Cast|Reshape|Flatten|Squeeze|Unsqueeze");
         value = input_of(importer, value, 0))
        *boolean |= setting_of(value, "to") == ONNX_BOOL;
    return value;
}

/* An output that is the class with the highest score. */
struct label {
    struct value *scores;  /* NULL if it is no such output */
    struct value *classes; /* NULL if they are numbered from 0, or listed by the node that gives the scores */
};

/* 0 unless it is a constant. */
static double count_constants(const struct value *list)
{
    if (!list->stored)
        return list->tensor.numbers ? (double)list->tensor.count : 0;
    double count = 1;
    for (size_t i = 0; i < list->stored->n_dims; i++)
        count *= (double)list->stored->dims[i];
    return count;
}

/* Whether an ArgMax picks as snn does: from a whole row, and the first of equal scores. */
static bool picks_class(const struct value *place, const struct tensor *scores, const struct value *classes)
{
    int axis = 0;
    return snni_onnx_axis((double)setting_of(place, "axis"), scores->shape.rank, &axis) == SNN_OK &&
           axis != scores->shape.rows_axis && scores->shape.dims[axis] == scores->count &&
           scores->count > 1 && !setting_of(place, "select_last_index") &&
           (!classes || count_constants(classes) == (double)scores->count);
}

static struct label trace_label(const struct importer *importer, struct value *value)
{
    struct label label = {0};
    bool boolean = false;
    value = before_reshaping(importer, value, &boolean);
    if (is_made_by(value, "LinearClassifier") && value->producer->n_output == 2 &&
        !strcmp(value->name, value->producer->output[0]))
        return (struct label){.scores = snni_onnx_value(importer, value->producer->output[1])};
    if (is_made_by(value, "ArrayFeatureExtractor|Gather")) {
        label.classes = input_of(importer, value, 0);
        value = before_reshaping(importer, input_of(importer, value, 1), &boolean);
    }
    struct value *scores = is_made_by(value, "ArgMax") ? input_of(importer, value, 0) : NULL;
    if (scores && scores->known &&
        (!picks_class(value, &scores->tensor, label.classes) || (boolean && scores->tensor.count > 2)))
        scores = NULL;
    label.scores = scores;
    return label;
}

static void append_texts(json_t *names, const ProtobufCBinaryData *texts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        json_array_append_new(names,
                              json_stringn(texts[i].len ? (const char *)texts[i].data : "", texts[i].len));
}

static snn_status list_classes(struct importer *importer, struct label label, json_t *names)
{
    if (!label.classes) {
        for (size_t i = 0; i < label.scores->tensor.count; i++)
            json_array_append_new(names, json_sprintf("%u", (unsigned)i));
    } else if (label.classes->stored && label.classes->stored->data_type == ONNX_STRING) {
        append_texts(names, label.classes->stored->string_data, label.classes->stored->n_string_data);
    } else {
        TRY(snni_onnx_load(importer, label.classes));
        const struct tensor *numbers = &label.classes->tensor;
        for (size_t i = 0; numbers->numbers && i < numbers->count; i++) {
            const double number = numbers->numbers[i];
            json_array_append_new(names, numbers->integer ? json_sprintf("%.0f", number)
                                                          : json_string(snni_float_text((float)number).text));
        }
    }
    return SNN_OK;
}

/* Scores keep their order through these. */
static const struct value *before_softmax(const struct importer *importer, const struct value *value)
{
    while (is_made_by(value, "Identity|Cast|ZipMap|Normalizer|Softmax|LogSoftmax"))
        value = input_of(importer, value, 0);
    return value;
}

static snn_status copy_classes(const onnx_node *node, const char *numbers_name, json_t *names)
{
    const onnx_attribute *texts = snni_onnx_attribute(node, "classlabels_strings");
    const onnx_attribute *numbers = snni_onnx_attribute(node, numbers_name);
    if (texts)
        append_texts(names, texts->strings, texts->n_strings);
    for (size_t i = 0; numbers && i < numbers->n_ints; i++)
        json_array_append_new(names, json_sprintf("%" PRId64, numbers->ints[i]));
    return SNN_OK;
}

/* Whether the scores compete, so that the highest is the answer. A map may also hold a probability for each
 * of several labels: then they come from a sigmoid, or another output answers yes or no for each. */
static bool scores_compete(const struct importer *importer)
{
    const enum link_function link = snni_node_link(graph_output(&importer->import->model->member.graph));
    return is_softmax(link) || (link != LINK_SIGMOID && importer->graph->n_output == 1);
}

/* From a map of probabilities, a linear classifier, or any output that is the label of the chosen scores. */
static snn_status find_classes(struct importer *importer, struct value *chosen, json_t *names)
{
    const struct value *map = before_reshaping(importer, chosen, &(bool){false}),
                       *scores = before_softmax(importer, chosen);
    struct label label = {0};
    for (size_t i = 0; i < importer->graph->n_output && !label.scores; i++) {
        label = trace_label(importer, snni_onnx_value(importer, importer->graph->output[i]->name));
        if (label.scores && (!label.scores->known || before_softmax(importer, label.scores) != scores))
            label.scores = NULL;
    }
    if (is_made_by(map, "ZipMap") && (label.scores || scores_compete(importer)))
        return copy_classes(map->producer, "classlabels_int64s", names);
    if (is_made_by(scores, "LinearClassifier"))
        return copy_classes(scores->producer, "classlabels_ints", names);
    return label.scores ? list_classes(importer, label, names) : SNN_OK;
}

/* Whatever is not declared a tensor of another type, since a map of probabilities is no tensor. */
static bool holds_floats(const onnx_value_info *output)
{
    const onnx_tensor_type *type = output->type ? output->type->tensor_type : NULL;
    const struct element *element = type ? snni_element_numbered(type->elem_type) : NULL;
    return !type || (element && element->kind < ELEMENT_SIGNED);
}

static snn_status no_such_output(const onnx_graph *graph, const char *wanted)
{
    struct byte_writer list = {0};
    for (size_t i = 0; i < graph->n_output && i < 8; i++)
        snni_put_format(&list, "%s\"%.80s\"", i ? ", " : "", graph->output[i]->name);
    snni_set_error("it has no output \"%.80s\": --select takes %s", wanted,
                   list.bytes ? (char *)list.bytes : "");
    free(list.bytes);
    return SNN_ERROR_ARGUMENT;
}

static bool is_answer(const struct importer *importer, size_t output)
{
    const struct value *value = snni_onnx_value(importer, importer->graph->output[output]->name);
    return holds_floats(importer->graph->output[output]) &&
           !(value && (value->stored || value->tensor.numbers));
}

/* By its name, or its number from 1. Without `wanted`, the first that is an answer. */
static snn_status choose_output(const struct importer *importer, const char *wanted, size_t *chosen)
{
    const onnx_graph *graph = importer->graph;
    if (graph->n_output == 0)
        return malformed("its graph has no output");
    for (*chosen = 0; *chosen < graph->n_output; ++*chosen)
        if (wanted ? !strcmp(wanted, graph->output[*chosen]->name) : is_answer(importer, *chosen))
            return SNN_OK;
    uint64_t number = 1;
    if (wanted &&
        (!snni_parse_count(wanted, strlen(wanted), &number) || number < 1 || number > graph->n_output))
        return no_such_output(graph, wanted);
    *chosen = (size_t)number - 1;
    return SNN_OK;
}

/* For a list such as "policy,value", whose outputs become the heads of one network. */
static snn_status join_outputs(struct importer *importer, const char *list)
{
    struct tensor heads = {0};
    char *wanted = snni_region_format(importer->region, "%s,", list);
    if (!wanted)
        return region_failure(importer->region);
    for (char *end; (end = strchr(wanted, ',')); wanted = end + 1) {
        size_t chosen = 0;
        *end = '\0';
        TRY(choose_output(importer, wanted, &chosen));
        struct value *value = snni_onnx_value(importer, importer->graph->output[chosen]->name);
        if (!value)
            return malformed("nothing gives its output \"%.80s\"", wanted);
        TRY(snni_onnx_load(importer, value));
        TRY(snni_tensor_join(importer->region, &heads, &value->tensor, &heads));
    }
    return snni_draft_finish(importer->draft, &heads, importer->import->model);
}

snn_status snni_onnx_conclude(struct importer *importer)
{
    const struct import *import = importer->import;
    size_t chosen = 0;
    const char *wanted = import->settings->import.select;
    const snn_status found = choose_output(importer, wanted, &chosen);
    if (found != SNN_OK)
        return wanted && strchr(wanted, ',') ? join_outputs(importer, wanted) : found;
    const char *name = importer->graph->output[chosen]->name;
    const size_t outputs = importer->graph->n_output;
    struct value *value = snni_onnx_value(importer, name), *scores = trace_label(importer, value).scores;
    if (!value)
        return malformed("nothing gives its output \"%.80s\"", name);
    value = scores ? scores : value;
    const snn_status loaded = snni_onnx_load(importer, value);
    if (loaded != SNN_OK && outputs > 1)
        snni_set_error("%s; that is for output \"%.80s\" of %zu, and --select picks another",
                       snn_last_error(), name, outputs);
    TRY(loaded);
    if (value->tensor.cells && !before_reshaping(importer, value, &(bool){false})->producer)
        return unsupported("its output is its input, with no layer between");
    TRY(snni_draft_finish(importer->draft, &value->tensor, import->model));

    if (outputs > 1 && !wanted)
        snni_notice(import->settings,
                    "of %zu outputs, took \"%.80s\"; --select picks another, or several, as in --select 1,2",
                    outputs, name);
    if (scores)
        snni_notice(import->settings, "\"%.80s\" is a label: the model's outputs are the scores behind it",
                    name);
    json_t *names = json_array();
    snn_status status = find_classes(importer, value, names);
    if (status == SNN_OK)
        status = snni_names_set_classes(names, import->model);
    json_decref(names);
    return status;
}
