/* What snn_import() hands to the reader of each kind of file. */
#ifndef SNN_RUNTIME_EXCHANGE_COMMON_IMPORT_H
#define SNN_RUNTIME_EXCHANGE_COMMON_IMPORT_H

#include "format/base/file.h"
#include "format/model/model.h"
#include "runtime/exchange/common/region.h"

struct import {
    const char *path;
    struct mapping file;
    const snn_settings *settings; /* never NULL */
    struct region region;
    snn_model *model; /* to be given a graph, weights, an input stage and names */
};

/* Their errors go on from "cannot import PATH: ". */
snn_status snni_import_onnx(struct import *import);
snn_status snni_import_safetensors(struct import *import);

#endif
