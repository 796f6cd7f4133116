/* The parts of snn_export_c(), which writes a model as a pair of C files. */
#ifndef SNN_RUNTIME_EXCHANGE_C_EXPORT_H
#define SNN_RUNTIME_EXCHANGE_C_EXPORT_H

#include "format/base/bytes.h"
#include "format/model/model.h"
#include "runtime/plan/program.h"

/* Appends a literal, and then `after`. */
void snni_c_float(struct byte_writer *out, double value, const char *after);

/* One member of the model. The names of its arrays and functions start with `prefix`. */
struct c_member {
    struct model_view view;
    struct program *program;
    char prefix[16];
};

/* These append the routines that any of the members calls, each once. The first returns whether the column
 * operations are `exact`, and so work in doubles. */
bool snni_c_column_routines(struct byte_writer *out, const struct c_member *members, size_t count);
void snni_c_network_routines(struct byte_writer *out, const struct c_member *members, size_t count);

/* Appends encode_float(in, x), which makes the network's inputs of raw columns; and encode_double(). */
void snni_c_input_stage(struct byte_writer *out, const struct c_member *member, bool exact, bool doubles);

/* Appends network(x, y) and its weights. Returns the floats on its stack. */
size_t snni_c_network(struct byte_writer *out, const struct c_member *member);

/* The function that runs an operation: name(x, y, n [, other] [, fan_in] [, constant] [, weights, biases]).
 */
struct c_routine {
    const char *name, *text;
    bool takes_fan_in; /* any other routine must work in place */
    bool takes_constant;
};

/* NULL for a gather that leaves the inputs as they are. */
const struct c_routine *snni_c_routine(const struct program *program, const struct op *op);

#endif
