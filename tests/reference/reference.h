/* The trainer that every back end is compared with: float64, one row at a time, in plain loops. It reads
 * the product's structs as data, and calls none of its functions or formulas. */
#ifndef SNN_TESTS_REFERENCE_REFERENCE_H
#define SNN_TESTS_REFERENCE_REFERENCE_H

#include "format/model/graph.h"
#include "kernels/optimizer.h"
#include "tests/reference/dice.h"

/* How a twin of the reference rounds: to so many significant bits, after multiplying by `stretch`, which it
 * then takes out again. A format's own stretch is 1. Each other one gives the same numbers other errors of
 * the same kind. */
struct rounding {
    int bits; /* 0 for none */
    double stretch;
};

struct reference {
    const struct graph *graph;
    snn_loss loss;
    struct optimizer optimizer; /* without Adam's constants, which follow */
    double beta1, beta2, epsilon;
    double clip_norm, average_decay; /* 0 for none */
    uint32_t updates;                /* so far: Adam's t */
    double steepest; /* so far: the largest of a row's own deltas, before the mean over a batch */

    /* In the layout of a model's array. Node n's parameters run from starts[n] to starts[n + 1]. */
    size_t count, starts[MAX_NODES + 1];
    double *weights, *first, *second, *gradient, *average;

    /* The row at hand: each node's output, the loss's gradient by it, and a dropout node's factors. */
    double *values[MAX_NODES], *deltas[MAX_NODES], *factors[MAX_NODES];

    struct rounding rounding; /* of what a dense node takes in, either way, and of activations' derivatives */
};

/* Logits this close may change places in float32. */
#define TIE 1e-3

enum { TIES = 16 };

struct reference_score {
    double loss;
    uint32_t hits;
    uint32_t toss_ups[TIES]; /* [i]: rows that are within TIE * 2^i of a tie */
};

/* Zeroed memory, to be freed. Ends the program if there is none. */
void *reference_allocate(size_t count, size_t size);

/* All parameters and moments start at zero. The graph must outlive the reference. */
struct reference *reference_create(const struct graph *graph, snn_loss loss);
struct reference *reference_copy(const struct reference *reference);
void reference_free(struct reference *reference);

/* ---- Whole batches ---- */

/* Sets `gradient`, and returns the step's loss. */
double reference_gradient(struct reference *reference, const struct examples *examples,
                          const struct step *step);
void reference_update(struct reference *reference, double rate);

/* Of the layers that are not frozen. */
double reference_gradient_norm(const struct reference *reference);

/* The weights that inference uses: the average, where there is one. */
double *reference_answering(const struct reference *reference);

/* `outputs` is [count][the graph's width]. There is a score where there are targets and a loss. */
struct reference_score reference_infer(struct reference *reference, const struct examples *examples,
                                       double *outputs);

/* ---- One row ---- */

/* Sets `values` for a row of a step's batch, and clears `deltas`. With no step there is neither shuffle nor
 * dropout. Returns the row's place in the arrays. */
uint32_t reference_forward(struct reference *reference, const struct examples *examples,
                           const struct step *step, uint32_t row);

/* Carries `deltas` back to the input, and adds to `gradient`. */
void reference_backward(struct reference *reference);

/* How near the row came to a point where an activation's derivative jumps. Exact zeros do not count. */
double reference_kink_distance(const struct reference *reference);
bool reference_has_kink(const struct node *node);

/* grid.c. With `dy`, it also adds to `dx` and `dtable`. */
struct grid_operands {
    const double *x, *table, *dy;
    double *y, *dx, *dtable;
};

size_t reference_grid_parameters(const struct node *node, uint32_t dimensions);
void reference_grid(const struct node *node, uint32_t dimensions, const struct grid_operands *it);

double reference_log_sum_exp(const double *x, uint32_t count);

/* ---- Rounding ---- */

enum { FEWEST_BITS = 8 }; /* of any format */

bool every_format_holds(double value);

/* Values that every format holds stay as they are. */
void round_values(struct rounding rounding, double *values, size_t count);

/* A device rounds multiples of these by a scale of its own, so none is safe. */
void round_deltas(struct rounding rounding, double *deltas, size_t count);

/* ---- Chance ---- */

uint32_t reference_shuffle(uint32_t key, uint32_t position, uint32_t count);
bool reference_drops(uint32_t key, uint32_t node, uint32_t position, uint32_t unit, double share);

#endif
