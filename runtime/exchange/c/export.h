/* The parts of snn_export_c(), which writes a model as a pair of C files. */
#ifndef SNN_RUNTIME_EXCHANGE_C_EXPORT_H
#define SNN_RUNTIME_EXCHANGE_C_EXPORT_H

#include "format/base/bytes.h"
#include "format/model/model.h"

enum { C_NAME_SIZE = 64 };

struct c_export {
    const snn_model *model;
    struct model_view view;
    const char *stem; /* of both files' names */
    size_t stem_length;
    char name[C_NAME_SIZE], capitals[C_NAME_SIZE]; /* that the public names start with */
    bool needs_doubles;                            /* a column's signal is lost in a float */
    struct byte_writer header, source;
};

/* Appends `text`, with the model's name for each $ and the same in capitals for each @. */
void snni_c_text(const struct c_export *job, struct byte_writer *out, const char *text);

/* Appends the weights, the scaling and the functions that predict. Returns the bytes of their stack. */
size_t snni_c_network(struct c_export *job);

/* The C function that runs a node: its name and its definition. */
struct c_routine {
    const char *name, *text;
};

/* NULL for a node that does nothing in a prediction. */
const struct c_routine *snni_c_routine(const struct node *node);

#endif
