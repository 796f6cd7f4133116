#include "tools/snnrun/sample.h"

#include "tools/snnrun/scores.h"

enum { SAMPLE_ROWS = 10 };

/* Held-out rows if there are any, and else rows that are spread evenly over the data. */
static snn_status score_sample(const struct call *call, const snn_model *model, const snn_dataset *data,
                               snn_scores **scores, bool *held_out)
{
    const snn_status status = snn_evaluate_held_out(model, data, call->settings, scores);
    *held_out = *scores;
    if (status != SNN_OK || *scores)
        return status;
    const size_t total = snn_dataset_rows(data), count = total < SAMPLE_ROWS ? total : SAMPLE_ROWS;
    size_t rows[SAMPLE_ROWS];
    for (size_t i = 0; i < count; i++)
        rows[i] = i * total / count;
    return snn_evaluate_rows(model, data, rows, count, call->settings, scores);
}

static snn_status print_sample(const struct call *call, const snn_model *model, const snn_dataset *data,
                               const char *path)
{
    snn_scores *scores = NULL;
    bool held_out = false;
    const snn_status status = score_sample(call, model, data, &scores, &held_out);
    if (status != SNN_OK)
        return status;

    const size_t count = scores->listed < SAMPLE_ROWS ? scores->listed : SAMPLE_ROWS;
    const char *kind = held_out && scores->rows == snn_dataset_rows(data)
                           ? ", each answered by a member that was not trained on it"
                       : held_out || path == snn_model_valid_path(model)
                           ? " that the model was not trained on"
                           : " that the model was trained on";
    say("%s of %s%s:", format_counted(count, "row").text, path, kind);
    struct grid grid = answer_grid(data, scores);
    for (size_t i = 0; i < count; i++)
        add_answer(&grid, model, data, scores, i * scores->listed / count);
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
