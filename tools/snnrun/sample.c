#include "tools/snnrun/sample.h"

#include "tools/snnrun/scores.h"

enum { SAMPLE_ROWS = 10 };

static snn_status print_sample(const struct call *call, const snn_model *model, const snn_dataset *data,
                               const char *path)
{
    size_t rows[SAMPLE_ROWS], count = 0;
    snn_status status = snn_model_held_out(model, data, rows, SAMPLE_ROWS, &count);
    const bool unseen = count > 0 || path == snn_model_valid_path(model);
    if (count == 0) {
        const size_t total = snn_dataset_rows(data);
        count = total < SAMPLE_ROWS ? total : SAMPLE_ROWS;
        for (size_t i = 0; i < count; i++)
            rows[i] = i * total / count;
    }

    snn_scores *scores = NULL;
    if (status == SNN_OK)
        status = snn_evaluate_rows(model, data, rows, count, call->settings, &scores);
    if (status != SNN_OK)
        return status;

    say("%s of %s that the model %s trained on:", format_counted(count, "row").text, path,
        unseen ? "was not" : "was");
    struct grid grid = answer_grid(data, scores);
    for (size_t i = 0; i < count; i++)
        add_answer(&grid, model, data, scores, i);
    grid_print(&grid, stdout);
    snn_scores_free(scores);
    return SNN_OK;
}

snn_status show_sample(const struct call *call, const snn_model *model)
{
    const char *path = snn_model_valid_path(model) ? snn_model_valid_path(model) : snn_model_data_path(model);
    snn_dataset *data = NULL;
    if (path && (snn_dataset_load_for(model, path, call->settings, &data) != SNN_OK ||
                 print_sample(call, model, data, path) != SNN_OK))
        say("the model's own data cannot be shown: %s", snn_last_error());
    snn_dataset_free(data);
    say("to answer other rows, run \"snnrun predict %s --data FILE\", or pipe them in", call->operand);
    return SNN_OK;
}
