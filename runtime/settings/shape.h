/* Between the shape settings and a graph. */
#ifndef SNN_RUNTIME_SETTINGS_SHAPE_H
#define SNN_RUNTIME_SETTINGS_SHAPE_H

#include "format/model/graph.h"
#include "format/model/settings.h"

/* Layers of this shape with open ends, and the last node that the task and the loss call for. */
void snni_shape_graph(const struct shape_settings *shape, snn_task task, snn_loss loss, struct graph *graph);

/* The shape of a graph's hidden layers, as far as the shape settings can say it. */
struct shape_settings snni_graph_shape(const struct graph *graph);

/* Whether its hidden layers, of which it has some, are only what the shape settings can make. */
bool snni_graph_is_plain(const struct graph *graph);

/* The first of the shape settings that was given and that some hidden layer does not obey, or NULL. */
const char *snni_shape_difference(const struct graph *graph, const snn_settings *settings);

/* Overwrites those fields of `shape` that `settings` was given. */
void snni_shape_apply(struct shape_settings *shape, const snn_settings *settings);

#endif
