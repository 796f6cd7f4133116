/* What a network is trained towards, and how its outputs are read as answers. */
#ifndef SNN_RUNTIME_INPUT_OBJECTIVE_H
#define SNN_RUNTIME_INPUT_OBJECTIVE_H

#include "format/model/graph.h"

struct objective {
    snn_loss loss;    /* never SNN_LOSS_AUTO */
    uint32_t outputs; /* of the graph */
    uint32_t classes; /* 0 for a regression. Two classes may share one output. */
    float threshold;  /* above which that one output means the second class */
};

static inline bool is_sigmoid(const struct node *node)
{
    return snni_node_link(node) == LINK_SIGMOID;
}

/* The recipe's loss, or the one that suits `task`; without a task, the one that suits the last node. */
snn_status snni_objective(const struct node *last, snn_loss loss, snn_task task, struct objective *objective);

/* Completes "the target X ..." if `loss` cannot take it; else NULL. */
const char *snni_target_fault(snn_loss loss, double target);

/* Writes what the loss takes for a class, which is -1 for none: target_width() floats. */
void snni_class_target(const struct objective *objective, float class_index, float *target);

uint32_t snni_predicted_class(const struct objective *objective, const float *outputs);

#endif
