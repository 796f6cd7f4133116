/* The commands of snnrun. */
#ifndef SNN_TOOLS_SNNRUN_COMMANDS_H
#define SNN_TOOLS_SNNRUN_COMMANDS_H

#include "tools/cli/command.h"

#define DEFAULT_MODEL "model.snn"

extern const struct command train_command, sweep_command, predict_command, eval_command, explain_command,
    plan_command, profile_command, bench_command, devices_command;

/* Passes on the status of loading the call's model, with a hint if that looks like data in the wrong place.
 */
snn_status check_operand(const struct call *call, snn_status status);

#endif
