/* snnrun runs models; snnc makes and examines their files. */
#include "tools/snnrun/commands.h"

int main(int argc, char **argv)
{
    static const struct command *const commands[] = {
        &train_command, &sweep_command,   &predict_command, &eval_command,    &explain_command,
        &plan_command,  &profile_command, &bench_command,   &devices_command, NULL,
    };
    static const struct tool snnrun = {
        .name = "snnrun",
        .summary = "Trains and runs dense neural networks",
        .commands = commands,
        .sibling = "snnc",
        .sibling_commands = " convert compile inspect strip import export ",
    };
    return tool_main(&snnrun, argc, argv);
}
