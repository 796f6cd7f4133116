/* snnc makes and examines files; snnrun runs them. */
#include <string.h>

#include "tools/cli/message.h"
#include "tools/snnc/commands.h"

static snn_status refuse_standard_output(const struct call *call, snn_status status)
{
    if (status == SNN_OK && strcmp(call_flag(call, "output", ""), "-") == 0)
        return refuse(SNN_ERROR_ARGUMENT, "-o needs a file, as standard output is for what snnc says of it");
    return status;
}

int main(int argc, char **argv)
{
    static const struct command *const commands[] = {
        &convert_command,
        &compile_command,
        &inspect_command,
        &strip_command,
        &import_command,
        &export_command,
        NULL,
    };
    static const struct tool snnc = {
        .name = "snnc",
        .summary = "Makes and examines snn's datasets and models",
        .commands = commands,
        .prepare = refuse_standard_output,
        .sibling = "snnrun",
        .sibling_commands = " train sweep predict eval explain plan profile bench devices ",
    };
    return tool_main(&snnc, argc, argv);
}
