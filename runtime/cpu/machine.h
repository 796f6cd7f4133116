/* Runs single operations with the CPU's kernels. The back end and the predictor each keep a machine. */
#ifndef SNN_RUNTIME_CPU_MACHINE_H
#define SNN_RUNTIME_CPU_MACHINE_H

#include "format/base/numeric.h"
#include "runtime/cpu/layout.h"

struct row_score {
    float loss, hit;
};

/* What the operations on parameters do. A whole step stores its gradient, and applies it. */
struct gradient_work {
    enum { GRADIENT_AS_IT_IS, GRADIENT_STORE, GRADIENT_ADD } sum; /* what becomes of SLOT_GRADIENT */
    bool applies;
    float factor; /* that clipping puts on the gradient */
};

/* Everything that operations read and write. Forward operations need only the first group. */
struct machine {
    const struct cpu_kernels *kernels;
    const struct program *program;
    const struct layer *layers; /* these two are the program's */
    const struct value *values;
    char *arena; /* that the values' offsets count from */
    float *slots[SLOTS];

    const struct training_kernels *training;
    const struct request *request;
    const struct examples *examples;
    size_t target_pitch;
    const struct step *step;
    uint32_t *order;
    struct row_score *scores;     /* NULL if none is wanted */
    const float *output_gradient; /* stands in for the loss of a manual plan */
    struct gradient_work work;
};

struct span {
    size_t first, count;
};

/* One thread's work on one operation: these rows, of part `index` of the columns cut into `parts`. */
struct part {
    struct span rows;
    size_t index, parts;
    float *scratch;
    bool reversed; /* take the columns from last to first, to meet those that the cache still holds */
};

static inline struct span span_of(size_t total, size_t index, size_t parts)
{
    if (parts == 1)
        return (struct span){0, total};
    const size_t first = total * index / parts;
    return (struct span){first, total * (index + 1) / parts - first};
}

static inline float *value_row(const struct machine *machine, uint16_t value, size_t row)
{
    const struct value *place = &machine->values[value];
    return (float *)(machine->arena + place->buffer.offset) + row * place->pitch;
}

/* A value from one of its rows on. NONE gives a matrix at NULL. */
static inline struct matrix value_matrix(const struct machine *machine, uint16_t value, size_t row)
{
    if (value == NONE)
        return (struct matrix){0};
    return (struct matrix){value_row(machine, value, row), machine->values[value].pitch, PANEL};
}

static inline struct matrix weight_matrix(const struct machine *machine, const struct layer *layer)
{
    return (struct matrix){machine->slots[SLOT_WEIGHTS] + layer->weights, PANEL, layer->pitch};
}

static inline float *biases_of(const struct machine *machine, const struct layer *layer)
{
    return machine->slots[SLOT_WEIGHTS] + layer->biases;
}

/* An operation's operands, cut down to the rows and the panels of `out` that a part covers. `in` is whole
 * rows. Returns the first of those panels. */
static inline size_t operands_of(const struct machine *machine, const struct op *op, const struct part *part,
                                 struct rows *rows)
{
    const size_t width = machine->values[op->out].width, row = part->rows.first;
    const struct span panels = span_of(panels_in(width), part->index, part->parts);
    rows->count = part->rows.count;
    rows->width = smaller(panels.count * PANEL, width - panels.first * PANEL);
    rows->in = value_matrix(machine, op->in, row);
    rows->other = matrix_from(value_matrix(machine, op->other, row), 0, panels.first);
    rows->out = matrix_from(value_matrix(machine, op->out, row), 0, panels.first);
    rows->saved = matrix_from(value_matrix(machine, op->saved, row), 0, panels.first);
    return panels.first;
}

/* A sparse matmul pays up to four times as much for each term, so it needs fewer than this share of them. */
#define SPARSE_DENSITY 0.2F

/* Whether skipping the zeros among a layer's derivatives repays finding them. */
static inline bool is_sparse(const struct machine *machine, const struct layer *layer,
                             struct matrix derivatives, size_t rows)
{
    return layer->fan_in >= STRIP_UNITS && layer->fan_out >= MARKED_K &&
           machine->training->density(derivatives, rows, layer->fan_out) < SPARSE_DENSITY;
}

typedef void operation_fn(const struct machine *machine, const struct op *op, const struct part *part);

operation_fn snni_cpu_gather, snni_cpu_dense, snni_cpu_pointwise, snni_cpu_add, snni_cpu_row_operation;
operation_fn snni_cpu_concat, snni_cpu_concat_back;
operation_fn snni_cpu_grid, snni_cpu_grid_back, snni_cpu_grid_gradient, snni_cpu_grid_update;
operation_fn snni_cpu_loss, snni_cpu_dense_back, snni_cpu_pointwise_back, snni_cpu_gradient, snni_cpu_update;
#define CPU_ROW_ENTRY(kind, name, label) [kind] = snni_cpu_row_operation,

/* Clipping. The first writes a part of `squares`, which has a place for each panel of weights. The second
 * sums them all, in an order that does not depend on the parts. */
void snni_cpu_square_gradient(const struct machine *machine, const struct part *part, double *squares);
double snni_cpu_sum_squares(const struct machine *machine, const double *squares);

/* Between the model's array of parameters and a slot, which started as zeros. `coded` is as in a model_view.
 */
void snni_cpu_pack(const struct program *program, const float *parameters, bool coded, float *slot);
void snni_cpu_unpack(const struct program *program, const float *slot, float *parameters);

#endif
