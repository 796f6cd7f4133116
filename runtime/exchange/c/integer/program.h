/* A model in integers alone: a flat list of operations for the routines in routines.h. That file is both
 * compiled here and copied into the export, so the library computes the very bits that the export will. */
#ifndef SNN_RUNTIME_EXCHANGE_C_INTEGER_PROGRAM_H
#define SNN_RUNTIME_EXCHANGE_C_INTEGER_PROGRAM_H

#include "format/base/bytes.h"

/* clang-format off */
#define INT_ROUTINES(X)                                                                                      \
    X(INT_COLUMNS, encode_columns) X(INT_BINS, encode_bins) X(INT_ONE_HOT, encode_one_hot)                   \
    X(INT_CYCLE, encode_cycle) X(INT_LOOKUP, encode_lookup) X(INT_DENSE, dense) X(INT_DENSE_16, dense_16)    \
    X(INT_POINTWISE, pointwise) X(INT_ADD, add) X(INT_NORM, norm) X(INT_SOFTMAX, softmax)                    \
    X(INT_LOG_SOFTMAX, log_softmax) X(INT_ANSWER, answer)
/* clang-format on */
#define INT_ROUTINE_CONSTANT(constant, name) constant,
enum int_routine { INT_ROUTINES(INT_ROUTINE_CONSTANT) };

/* What a value counts at the end of its range, and the most that it can. */
enum { FULL_COUNT = 32000, LARGEST_COUNT = 32767 };
enum { LARGEST_ANSWER = 1000000000 };

enum constant_type { LONGS, SHORTS, BYTES, CONSTANT_TYPES };

/* As `struct int_op` of routines.h. */
struct int_entry {
    enum int_routine routine;
    size_t from, other, to, width;
    size_t starts[CONSTANT_TYPES]; /* of its constants, in bytes; they end where the next entry's start */
};

/* Starts as {0}. Running out of memory sticks in the writers. */
struct int_program {
    struct byte_writer entries, constants[CONSTANT_TYPES];
    size_t values; /* that a row needs room for */
};

static inline size_t int_stack_bytes(const struct int_program *program)
{
    enum { FRAMES = 200 }; /* of the deepest calls, on a Cortex-M0 */
    return program->values * sizeof(int16_t) + FRAMES;
}

/* The constants that are added from now on are this operation's. */
void snni_int_begin(struct int_program *program, struct int_entry entry);

/* These round to the nearest and saturate. The first never gives INT32_MIN, which is a missing value. */
int32_t snni_int_nearest(double value);
void snni_int_long(struct int_program *program, double value);
void snni_int_short(struct int_program *program, double value);

void snni_int_bits(struct int_program *program, uint32_t bits); /* as a long */
void snni_int_factor(struct int_program *program, double factor);

/* Adds a curve that follows a function of whole numbers from `low` to `high`, to within a few counts. The
 * function gets NaN for a missing value. */
typedef double curve_fn(const void *user, double x);
void snni_int_curve(struct int_program *program, curve_fn *function, const void *user, double low,
                    double high);

bool snni_int_failed(const struct int_program *program);
void snni_int_free(struct int_program *program);

/* Answers a row. `values` has room for those of the program. */
void snni_int_run(const struct int_program *program, const int32_t *in, int16_t *values, int32_t *out);

/* Appends C that ends in NAME_predict_int(). Returns the bytes of its tables on a 32-bit chip. */
size_t snni_int_print(const struct int_program *program, const char *name, struct byte_writer *out);

#endif
