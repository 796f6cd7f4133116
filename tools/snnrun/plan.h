/* A plan in words and tables, for `plan`, `profile`, `bench` and the report. */
#ifndef SNN_TOOLS_SNNRUN_PLAN_H
#define SNN_TOOLS_SNNRUN_PLAN_H

#include "tools/cli/grid.h"
#include "tools/cli/jsonl.h"

struct phrase format_plan(const snn_plan_info *plan);
struct grid stage_grid(const snn_plan_info *plan);

/* Adds the device, the strategy and the sizes to the open object. */
void jsonl_plan(struct jsonl *json, const snn_plan_info *plan);

#endif
