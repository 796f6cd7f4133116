/* The calls that make a model from .net text. */
#include <string.h>

#include "format/base/file.h"
#include "format/net/net.h"

static snn_status parse(const char *text, size_t size, const char *path, snn_model **model)
{
    TRY(snni_model_new(model));
    snn_status status = snni_net_parse(text, size, path, *model);
    const struct graph *graph = &(*model)->member.graph;
    if (status == SNN_OK && node_type(graph_output(graph))->training_only && snni_graph_last_dense(graph))
        status = snni_fail(SNN_ERROR_FORMAT,
                           "%s ends in dropout, which would drop its answers; dropout is a layer, so put its "
                           "line after a hidden one",
                           path ? path : "the network");
    if (status == SNN_OK)
        status = snni_model_initialise(*model, 0, 0);
    return snni_model_deliver(status, model);
}

snn_status snn_model_parse(const char *text, snn_model **model)
{
    if (model)
        *model = NULL;
    if (!text || !model)
        return snni_fail(SNN_ERROR_ARGUMENT, "snn_model_parse() was given NULL");
    return parse(text, strlen(text), NULL, model);
}

snn_status snn_model_compile(const char *net_path, snn_model **model)
{
    if (model)
        *model = NULL;
    if (!net_path || !model)
        return snni_fail(SNN_ERROR_ARGUMENT, "snn_model_compile() was given NULL");
    struct mapping file;
    TRY(snni_file_load(net_path, &file));
    const snn_status status = parse((const char *)file.bytes, file.size, net_path, model);
    snni_file_unmap(&file);
    return status;
}
