/* A problem is a network, its data and a script of steps, with what the reference makes of them. */
#ifndef SNN_TESTS_REFERENCE_PROBLEM_H
#define SNN_TESTS_REFERENCE_PROBLEM_H

#include "tests/reference/bounds.h"
#include "tests/reference/reference.h"

enum { MAX_PROBLEM_STEPS = 10 };

struct shape {
    struct graph graph;
    snn_loss loss;
    snn_optimizer optimizer;
    bool momentum, decay;
    bool own_constants, clips, averages; /* the first: Adam's are not the usual ones */
    uint32_t batch;
    bool whole[MAX_NODES]; /* nodes whose values must be such that every format holds them; mostly none */
};

struct answers {
    double *outputs;
    struct reference_score score;
};

struct problem {
    uint32_t seed;
    struct shape shape;
    struct examples train, infer; /* of the same arrays; floats that take no part are NaN */
    uint32_t infer_rows;          /* at once */
    uint32_t step_count;
    struct step steps[MAX_PROBLEM_STEPS];

    struct reference *start, *end; /* all of `start` is exact in float32 */
    double losses[MAX_PROBLEM_STEPS];
    struct answers before, after;
    uint32_t precisions; /* a bit for each to try it in */
    double bounds[PRECISIONS][MEASURES];
};

/* How large random shapes may be. */
struct limits {
    uint32_t width, batch, steps;
    size_t parameters, multiplications; /* multiplications: the parameters times the batch */
    uint32_t least_width, least_batch;  /* the first, of the widest node */
};

extern const struct limits full_limits, small_limits, wide_limits, tall_limits;

/* ---- Shapes ---- */

/* Appends a node that reads the last one, and returns it. A width of 0 keeps the last one's. */
struct node *graph_append(struct graph *graph, enum node_kind kind, uint32_t width);

/* Dense layers with `activation` between them. `widths` starts with the input's, and ends with 0. */
void graph_chain(struct graph *graph, const uint32_t *widths, snn_activation activation);

bool graph_has_kinks(const struct graph *graph);

void shape_draw(struct dice *dice, const struct limits *limits, struct shape *shape);

/* Sometimes gives it other constants for Adam, clipping, an average, or frozen layers. */
void shape_draw_updates(struct dice *dice, struct shape *shape);

/* ---- Problems ---- */

/* Both draw values until rounding of float32's size moves the reference's own results by a small part of
 * the bounds at most, and until no row comes near a kink. problem_of() gives NULL if it finds none. They
 * are for fp32. */
struct problem *problem_draw(uint32_t seed, const struct limits *limits);
struct problem *problem_of(uint32_t seed, const struct shape *shape, uint32_t steps);

/* Random networks have no hash grid, since every device must take those. */
struct problem *problem_with_grid(uint32_t seed);

void problem_free(struct problem *problem);

enum { MAX_COVER = 3 };

/* Gives the problems that try `problem`'s network in a set of precisions: itself, then its smooth and its
 * whole stand-in, or NULL where it needs or has none. */
void problem_cover(struct problem *problem, uint32_t precisions, struct problem *cover[MAX_COVER]);

/* Has each unit of dense node `n` add or subtract two others, and a half or nothing. */
void draw_whole_weights(struct dice *dice, struct reference *start, uint32_t n);

/* What `reference` makes of the rows to infer. The outputs are to be freed. */
struct answers problem_answers(const struct problem *problem, struct reference *reference);
size_t problem_outputs(const struct problem *problem);

/* "37 >64 relu >10 softmax; cross_entropy, adam, batch 16, ..." */
void problem_describe(const struct problem *problem, char *text, size_t size);

/* ---- Errors ---- */

/* ||got - want|| / ||want - start||, where a NULL `start` is zero. NaN counts as infinite. */
double relative_error(const double *got, const double *want, const double *start, size_t count);

/* The update's error in one node's weights or in its biases, which the whole update's could hide. A part
 * that hardly moves is allowed the rounding of the float32 that holds it. */
double part_error(const struct problem *problem, const double *got, uint32_t node, bool biases);

#endif
