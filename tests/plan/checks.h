/* What must hold of every plan, whatever its device and strategy. */
#ifndef SNN_TESTS_PLAN_CHECKS_H
#define SNN_TESTS_PLAN_CHECKS_H

#include "runtime/plan/plan.h"
#include "tests/reference/problem.h"

/* To train and to infer, with the planner's switches as they are by default. */
struct request request_of(const struct shape *shape);

struct shape random_shape(uint32_t seed);

/* A chain with ReLUs, and a softmax if the loss is cross-entropy. `widths` ends with 0. */
struct shape chain_shape(const uint32_t *widths, uint32_t batch, snn_loss loss, snn_optimizer optimizer);

/* Each value is written once and before it is read, widths agree, and each layer is updated once, last. */
void check_program(const struct plan *plan, const struct program *program);

/* Each operation is in one stage, and no two buffers that are in use at once share a byte of the arena. */
void check_plan(const struct plan *plan);

#endif
