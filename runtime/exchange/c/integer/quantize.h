/* Turns a model into a program of integers, by the ranges that it meets on data. */
#ifndef SNN_RUNTIME_EXCHANGE_C_INTEGER_QUANTIZE_H
#define SNN_RUNTIME_EXCHANGE_C_INTEGER_QUANTIZE_H

#include "runtime/exchange/c/export.h"
#include "runtime/exchange/c/integer/program.h"
#include "runtime/exchange/c/integer/rows.h"

enum {
    MOST_DECIMALS = 40,
    PICTURE_COLUMNS = 64, /* so many like columns may be a picture or a spectrum */
};

/* How the caller gives a column: as its value times 10^decimals, rounded. */
struct int_column {
    int decimals;
    double per_unit;  /* that power of 10 */
    double low, high; /* counts at which it saturates */
};

static inline void set_decimals(struct int_column *column, int decimals)
{
    column->decimals = decimals;
    column->per_unit = pow(10, decimals);
}

static inline int32_t count_of(const struct int_column *column, double value)
{
    return isnan(value) ? INT32_MIN : snni_int_nearest(value * column->per_unit);
}

static inline bool same_unit_and_range(const struct int_column *a, const struct int_column *b)
{
    return a->decimals == b->decimals && a->low == b->low && a->high == b->high;
}

/* A column's own operation, in a model that has no input stage. */
static inline struct column_op column_op_at(const struct input_stage *stage, uint32_t at)
{
    return stage->ops ? stage->ops[at]
                      : (struct column_op){COLUMN_OP_SCALE, at, at, 1, .scale = 1, .fill = NAN};
}

static inline uint32_t column_op_count(const struct input_stage *stage)
{
    return stage->ops ? stage->op_count : stage->width;
}

snn_status snni_int_choose_columns(const struct c_export *job, const struct links *data,
                                   struct int_column *columns);

/* One of a network's values, as the data showed it and as the integers hold it. */
struct int_value {
    double peak;   /* its largest magnitude */
    double *means; /* [width] */
    double unit;   /* what a count is worth */
    size_t at;     /* in a row's values */
};

/* A member on its way into a program. */
struct int_member {
    const struct c_member *source;
    const struct int_column *columns;
    enum integer_bits bits;
    struct int_program *program;
    struct int_value values[MAX_NODES + 1];
    double *means; /* the block that holds those of the values */
    double
        *input_units; /* [input]: dense layers can take a unit for each, in place of the gathered value's */
};

/* Sets the peaks and the means, by running the network in floats on up to `most` rows. */
snn_status snni_int_observe(struct int_member *member, const struct links *data, size_t most);

/* Fails for a network that integers cannot compute. */
snn_status snni_int_check_network(const struct c_member *member);

/* These come in this order. The first sets where the values lie, and the others add operations and set units.
 */
void snni_int_place_values(struct int_member *member);
void snni_int_add_input_stage(struct int_member *member);
snn_status snni_int_add_network(struct int_member *member);

/* The unit in which `reach` is a full count. */
static inline double unit_for(double reach)
{
    return (isnormal(reach) ? reach : 1) / FULL_COUNT;
}

#endif
