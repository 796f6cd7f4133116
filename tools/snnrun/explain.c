/* snnrun explain: how much each column matters to a model. */
#include <stdlib.h>

#include "tools/cli/grid.h"
#include "tools/cli/jsonl.h"
#include "tools/cli/output.h"
#include "tools/snnrun/commands.h"
#include "tools/snnrun/importance.h"

static void print_json(const snn_model *model, const struct importance *ranking)
{
    for (size_t i = 0; i < snn_model_inputs(model); i++) {
        const char *name = snn_model_input_name(model, ranking[i].input);
        struct jsonl json = jsonl_line(stdout);
        jsonl_text(&json, "column", name ? name : input_label(model, ranking[i].input).text);
        jsonl_number(&json, "importance", ranking[i].value);
        jsonl_close(&json);
    }
}

static void print_text(const snn_model *model, const struct importance *ranking)
{
    struct grid grid = grid_with_titles("lr", "column|importance");
    for (size_t i = 0; i < snn_model_inputs(model); i++) {
        grid_add(&grid, input_label(model, ranking[i].input).text);
        grid_add(&grid, phrase("%.4f", ranking[i].value).text);
    }
    grid_print(&grid, stdout);
}

/* Without --data: what the model was validated on. */
static snn_status load_data(const struct call *call, const snn_model *model, snn_dataset **data)
{
    const char *given = call_flag(call, "data", NULL), *valid = snn_model_valid_path(model);
    const char *path = given ? given : valid ? valid : snn_model_data_path(model);
    if (!path)
        return refuse(SNN_ERROR_ARGUMENT,
                      "%s does not say what it was trained on; name a table with the true "
                      "answers with --data FILE",
                      call->operand);
    if (!given && !file_exists(path))
        return refuse(SNN_ERROR_IO,
                      "%s, which %s was trained with, is gone; name a table with the true answers "
                      "with --data FILE",
                      path, call->operand);
    if (!given && !valid && snn_model_labels_path(model) && !call_flag(call, "labels", NULL)) {
        const snn_status status = snn_settings_set(call->settings, "labels", snn_model_labels_path(model));
        if (status != SNN_OK)
            return status;
    }
    return snn_dataset_load_for(model, path, call->settings, data);
}

static snn_status explain(const struct call *call)
{
    snn_model *model = NULL;
    snn_dataset *data = NULL;
    struct importance *ranking = NULL;
    snn_status status = check_operand(call, snn_model_load(call->operand, &model));
    if (status == SNN_OK)
        status = load_data(call, model, &data);
    if (status == SNN_OK)
        status = rank_columns(model, data, call->settings, &ranking);
    if (status == SNN_OK)
        (call->json ? print_json : print_text)(model, ranking);
    free(ranking);
    snn_dataset_free(data);
    snn_model_free(model);
    return status;
}

static const argparse_flag flags[] = {
    {.name = "data",
     .type = "FILE",
     .help = "a dataset or a table, with its target; without it, the model's own"},
    {0},
};

const struct command explain_command = {
    .name = "explain",
    .usage = "[MODEL] [--data FILE]",
    .summary = "Ranks the columns by how much worse the model gets when each is shuffled",
    .operand = "a model",
    .default_operand = DEFAULT_MODEL,
    .flags = flags,
    .setting_groups = SNN_SETTING_TABLE,
    .run = explain,
};
