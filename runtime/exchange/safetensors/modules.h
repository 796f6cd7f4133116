/* A safetensors file has tensors and no graph. Their names group them into modules, and the modules' names
 * and widths put those in order. */
#ifndef SNN_RUNTIME_EXCHANGE_SAFETENSORS_MODULES_H
#define SNN_RUNTIME_EXCHANGE_SAFETENSORS_MODULES_H

#include "format/model/graph.h"
#include "format/model/settings.h"
#include "runtime/exchange/safetensors/reader.h"

enum role { ROLE_WEIGHT, ROLE_BIAS, ROLE_MEAN, ROLE_VARIANCE, ROLE_COUNTER, ROLES };

/* A dense layer if its weight is a matrix, a batch norm if it has statistics, and otherwise a layer norm. */
struct module {
    const char *name; /* its tensors' names without their roles: "fc1" */
    const struct stored *parts[ROLES];
    bool dense;
};

struct network {
    struct module modules[MAX_NODES];
    size_t count;
    bool has_kernels;    /* as Keras and Flax call their matrices, which are [inputs][outputs] */
    bool in_out;         /* its matrices are stored as [inputs][outputs] */
    bool layout_certain; /* from the user or from the shapes */
};

static inline size_t module_width(const struct network *network, const struct module *module, bool inputs)
{
    if (module->dense)
        return module->parts[ROLE_WEIGHT]->shape.dims[inputs != network->in_out];
    return module->parts[module->parts[ROLE_MEAN] ? ROLE_MEAN : ROLE_WEIGHT]->count;
}

/* Leaves the modules in the natural order of their names, in which "layer2" comes before "layer10". */
snn_status snni_modules_group(struct region *region, const struct archive *archive, struct network *network);

/* Finds the order and the layout in which the widths chain. Either may have been `asked` for. */
snn_status snni_modules_order(struct network *network, const struct import_settings *asked);

/* Whether two names differ only in their numbers and punctuation, as "fc1" and "fc2" do. */
bool snni_same_family(const char *a, const char *b);

/* The last number in a name, or -1. */
long snni_last_number(const char *name);

#endif
