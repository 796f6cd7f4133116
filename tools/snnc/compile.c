/* snnc compile: a .net description becomes an untrained model. */
#include "tools/snnc/commands.h"

static snn_status compile(const struct call *call)
{
    snn_model *model = NULL;
    snn_status status = snn_model_compile(call->operand, &model);
    if (status == SNN_OK)
        status = save_new_model(call, model);
    snn_model_free(model);
    return status;
}

static const argparse_flag flags[] = {
    {.name = "output", .letter = 'o', .type = "FILE", .help = "where to write, if not to NAME.snn here"},
    {.name = "force", .help = "replace the file, even if it holds trained weights"},
    {0},
};

const struct command compile_command = {
    .name = "compile",
    .usage = "X.net [-o OUT.snn]",
    .summary = "Makes an untrained model from a description of its layers and recipe",
    .operand = "a .net file",
    .flags = flags,
    .run = compile,
};
