/* The sections of a .snn file that are the model's own. docs/file-format.md gives their fields. */
#ifndef SNN_FORMAT_MODEL_SECTIONS_H
#define SNN_FORMAT_MODEL_SECTIONS_H

#include "format/base/numeric.h"
#include "format/container/container.h"
#include "format/model/graph.h"

#define ORIGIN_SECTION "ORIG"
#define GRAPH_SECTION "GRPH"
#define LAYER_NAMES_SECTION "LAYR"
#define RECIPE_SECTION "RCPE"
#define WEIGHTS_SECTION "WGHT"
#define HALF_WEIGHTS_SECTION "WF16"
#define INT8_WEIGHTS_SECTION "WI08"
#define MEMBER_SECTION "MEMB" /* opens the sections of each member after the first */

enum origin_flag { AUTO_INPUTS = 1, AUTO_OUTPUTS = 2, IMPORTED = 4, WEIGHTS_GIVEN = 8 };

/* Reading comes after the graph's. */
enum { LAYER_FROZEN = 1 };

/* The nodes' bytes that open INT8_WEIGHTS_SECTION, with their padding. */
static inline size_t int8_flag_bytes(const struct graph *graph)
{
    return round_up(graph->count, sizeof(float));
}

snn_status snni_layer_names_read(const struct container *container, snn_model *model);

#endif
