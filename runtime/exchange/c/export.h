/* The parts of snn_export_c(), which writes a model as a pair of C files. */
#ifndef SNN_RUNTIME_EXCHANGE_C_EXPORT_H
#define SNN_RUNTIME_EXCHANGE_C_EXPORT_H

#include "format/base/bytes.h"
#include "format/model/model.h"
#include "runtime/plan/program.h"

/* One member of the model. The names of its arrays and functions start with `prefix`. */
struct c_member {
    struct model_view view;
    struct program *program;
    enum weight_type weight_types[MAX_NODES + 1]; /* by layer */
    char prefix[16];
};

enum { C_NAME_SIZE = 64 };

struct c_export {
    const snn_model *model;
    const snn_settings *settings; /* never NULL */
    struct c_member *members;
    size_t count;
    const char *path, *stem; /* of the source, and of both files' names */
    size_t stem_length;
    char name[C_NAME_SIZE], capitals[C_NAME_SIZE]; /* that the public names start with */
    struct byte_writer header, source;
};

/* ---- The files, whatever their arithmetic ---- */

/* Names the symbols and lowers the members. The job is to be closed even after a failure. */
snn_status snni_c_open(struct c_export *job, const snn_model *model, const char *path,
                       const snn_settings *settings);

/* Starts both files. The header's first comment ends in `needs`, and its `includes` may be "". */
void snni_c_begin(struct c_export *job, const char *needs, const char *includes);

/* The first appends the names of the columns, and the second those of categories, classes and targets. */
void snni_c_input_names(struct c_export *job);
void snni_c_other_names(struct c_export *job);

/* Saves both files if `status` is SNN_OK, and frees the job. Returns the first failure. */
snn_status snni_c_close(struct c_export *job, snn_status status);

/* Appends `text`, with the model's name for each $ and the same in capitals for each @. */
void snni_c_template(const struct c_export *job, struct byte_writer *out, const char *text);

/* Appends a user's name as a string, which is safe in a comment too. */
void snni_c_string(struct byte_writer *out, const char *text);

/* ---- In floats ---- */

/* Fills both files. */
void snni_c_write_floats(struct c_export *job);

/* Appends a literal, and then `after`. */
void snni_c_float(struct byte_writer *out, double value, const char *after);

static inline bool scales_a_number(const struct column_op *op)
{
    return op->kind == COLUMN_OP_SCALE || op->kind == COLUMN_OP_CLIP || op->kind == COLUMN_OP_LOG;
}

/* How many operations from `at` on scale one column after another in the very same way. At least 1. */
uint32_t snni_c_like_columns(const struct input_stage *stage, uint32_t at);

/* These append the routines that any of the members calls, each once. The first returns whether the column
 * operations are `exact`, and so work in doubles. */
bool snni_c_column_routines(struct byte_writer *out, const struct c_member *members, size_t count);
void snni_c_network_routines(struct byte_writer *out, const struct c_member *members, size_t count);

/* Appends encode_float(in, x), which makes the network's inputs of raw columns; and encode_double(). */
void snni_c_input_stage(struct byte_writer *out, const struct c_member *member, bool exact, bool doubles);

/* Sets the member's `weight_types`. Only the dense layers that it suits take the `wanted` one. */
void snni_c_choose_weights(struct c_member *member, enum weight_type wanted);

/* Rounds a copy of the member's parameters as the export does. */
void snni_c_round_weights(const struct c_member *member, float *parameters);

/* Appends network(x, y) and its weights. Returns the floats on its stack. */
size_t snni_c_network(struct byte_writer *out, const struct c_member *member);

/* The function that runs an operation:
 * name(x, y, n [, other] [, fan_in] [, constant] [, weights [, scales], biases]). */
struct c_routine {
    const char *name, *text;
    bool takes_fan_in; /* any other routine must work in place */
    bool takes_constant;
};

/* NULL for a gather that leaves the inputs as they are. */
const struct c_routine *snni_c_routine(const struct c_member *member, const struct op *op);

#endif
