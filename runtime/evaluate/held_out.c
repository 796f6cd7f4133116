#include "runtime/evaluate/held_out.h"

#include <stdlib.h>

#include "runtime/input/holdout.h"
#include "runtime/input/row_keys.h"
#include "runtime/predict/predictor.h"

enum { BLOCK_ROWS = 64 };

static void note_fold(void *user, uint32_t row, const struct record *record, double key)
{
    (void)record;
    const struct held_out *held = user;
    held->folds[row] = (uint8_t)(key * (double)held->members);
}

snn_status snni_held_out_open(struct held_out *held, const snn_model *model, const snn_dataset *data)
{
    struct split split;
    bool by_folds;
    const snn_status status = snni_split_as_trained(model, data, &split, &by_folds);
    *held = (struct held_out){.rows = split.held, .members = member_count(model)};
    if (status != SNN_OK || !held->rows.count)
        return status;
    TRY(snn_predictor_create(model, NULL, &held->predictor));
    if (!by_folds)
        return SNN_OK;
    held->folds = snni_allocate(data->rows, sizeof *held->folds);
    held->inputs = snni_allocate(BLOCK_ROWS, snn_model_inputs(model) * sizeof(double));
    held->outputs = snni_allocate(BLOCK_ROWS, snn_model_outputs(model) * sizeof(double));
    if (!held->folds || !held->inputs || !held->outputs)
        return SNN_ERROR_MEMORY;
    return snni_visit_keys(data, model->member.checkpoint->split.key, note_fold, held);
}

void snni_held_out_free(struct held_out *held)
{
    snn_predictor_free(held->predictor);
    free(held->rows.marks.groups);
    free(held->folds);
    free(held->inputs);
    free(held->outputs);
}

static snn_status answer_fold(const struct held_out *held, size_t fold, const uint32_t *rows,
                              const double *inputs, size_t count, double *outputs)
{
    const size_t columns = snn_predictor_inputs(held->predictor),
                 width = snn_predictor_outputs(held->predictor);
    for (size_t next = 0; next < count;) {
        size_t places[BLOCK_ROWS], taken = 0;
        for (; next < count && taken < BLOCK_ROWS; next++)
            if (held->folds[rows[next]] == fold) {
                memcpy(held->inputs + taken * columns, inputs + next * columns, columns * sizeof *inputs);
                places[taken++] = next;
            }
        TRY(snni_predict_member(held->predictor, fold, held->inputs, taken, held->outputs));
        for (size_t i = 0; i < taken; i++)
            memcpy(outputs + places[i] * width, held->outputs + i * width, width * sizeof *outputs);
    }
    return SNN_OK;
}

snn_status snni_held_out_predict(const struct held_out *held, const uint32_t *rows, const double *inputs,
                                 size_t count, double *outputs)
{
    if (!held->folds)
        return snn_predict_f64(held->predictor, inputs, count, outputs);
    for (size_t fold = 0; fold < held->members; fold++)
        TRY(answer_fold(held, fold, rows, inputs, count, outputs));
    return SNN_OK;
}
