/* The sections of a .snn file that are the model's own. docs/file-format.md gives their fields. */
#ifndef SNN_FORMAT_MODEL_SECTIONS_H
#define SNN_FORMAT_MODEL_SECTIONS_H

#define ORIGIN_SECTION "ORIG"
#define GRAPH_SECTION "GRPH"
#define RECIPE_SECTION "RCPE"
#define WEIGHTS_SECTION "WGHT"
#define HALF_WEIGHTS_SECTION "WF16"

enum origin_flag { AUTO_INPUTS = 1, AUTO_OUTPUTS = 2, IMPORTED = 4, WEIGHTS_GIVEN = 8 };

#endif
