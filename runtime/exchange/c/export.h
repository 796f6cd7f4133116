/* The parts of snn_export_c(), which writes a model as a pair of C files. */
#ifndef SNN_RUNTIME_EXCHANGE_C_EXPORT_H
#define SNN_RUNTIME_EXCHANGE_C_EXPORT_H

#include "format/base/bytes.h"
#include "format/model/model.h"
#include "runtime/plan/program.h"

/* Appends a literal, and then `after`. */
void snni_c_float(struct byte_writer *out, double value, const char *after);

/* Appends encode_float(in, x), which makes the network's inputs of raw columns; and encode_double(). */
void snni_c_input_stage(struct byte_writer *out, const struct input_stage *stage, size_t columns,
                        bool doubles);

/* Appends network(x, y) and its weights. Returns the floats on its stack. */
size_t snni_c_network(struct byte_writer *out, const struct program *program, const float *weights);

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
