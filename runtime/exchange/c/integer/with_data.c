/* snn_export_c_with_data(): exports a model in integers or in floats, and compares the export's answers with
 * the model's own. */
#include <stdlib.h>

#include "format/base/memory.h"
#include "format/dataset/match.h"
#include "runtime/exchange/c/integer/model.h"

/* Rows are sampled so that a pass over them takes about a second. */
static const double MOST_MULTIPLICATIONS = 5e9;
enum { FEWEST_ROWS = 1000, MOST_ROWS = 100000 };

enum { MODEL, EXPORT, ANSWERERS };

struct comparison {
    const snn_model *model;
    struct links data;
    size_t most_rows, outputs;
    snn_predictor *predictors[ANSWERERS]; /* the second is NULL for an export in integers */
    struct int_model integers;
    double *answers; /* of one row: the model's, the export's, and room for probabilities */

    size_t rows, changed, hits[ANSWERERS];
    double squared_errors[ANSWERERS], largest_difference;
};

static bool classifies(const struct comparison *c)
{
    return snn_model_task(c->model) == SNN_TASK_CLASSIFY;
}

static snn_status compare_row(void *user, const double *inputs, const double *truths)
{
    struct comparison *c = user;
    size_t classes[ANSWERERS] = {0};
    for (size_t who = 0; who < ANSWERERS; who++) {
        double *answer = c->answers + who * c->outputs;
        if (c->predictors[who])
            TRY(snn_predict_f64(c->predictors[who], inputs, 1, answer));
        else
            snni_int_model_predict(&c->integers, inputs, answer);
        if (classifies(c))
            classes[who] = snn_model_classify(c->model, answer, c->answers + ANSWERERS * c->outputs);
        c->hits[who] += c->data.targets && (double)classes[who] == truths[0];
        for (size_t i = 0; c->data.targets == c->outputs && i < c->outputs; i++)
            c->squared_errors[who] += (answer[i] - truths[i]) * (answer[i] - truths[i]);
    }
    for (size_t i = 0; i < c->outputs; i++)
        c->largest_difference = fmax(c->largest_difference, fabs(c->answers[i] - c->answers[c->outputs + i]));
    c->changed += classes[MODEL] != classes[EXPORT];
    c->rows++;
    return SNN_OK;
}

static snn_status compare(struct comparison *c, snn_export_loss *loss)
{
    c->outputs = snn_model_outputs(c->model);
    c->answers = snni_allocate((ANSWERERS + 1) * c->outputs + 1, sizeof *c->answers);
    if (!c->answers)
        return SNN_ERROR_MEMORY;
    TRY(snn_predictor_create(c->model, NULL, &c->predictors[MODEL]));
    TRY(snni_visit_rows(&c->data, c->most_rows, compare_row, c));

    /* A share of NaN stands for a score that does not apply. */
    const double rows = (double)c->rows, classified = classifies(c) ? rows : NAN;
    const double labelled = c->data.targets ? classified : NAN;
    const double amounts = !classifies(c) && c->data.targets == c->outputs ? rows * (double)c->outputs : NAN;
    *loss = (snn_export_loss){
        .rows = c->rows,
        .accuracy = (double)c->hits[MODEL] / labelled,
        .exported_accuracy = (double)c->hits[EXPORT] / labelled,
        .rmse = sqrt(c->squared_errors[MODEL] / amounts),
        .exported_rmse = sqrt(c->squared_errors[EXPORT] / amounts),
        .changed = (double)c->changed / classified,
        .largest_difference = c->largest_difference,
    };
    return SNN_OK;
}

static snn_status write_integers(struct c_export *job, struct comparison *c)
{
    if (snni_setting_given(job->settings, "weights") && job->settings->export.weights != WEIGHTS_INT8)
        return snni_fail(
            SNN_ERROR_ARGUMENT,
            "--integer stores no floats, so leave out --weights; --bits 16 makes its weights more exact");
    TRY(snni_int_model_make(&c->integers, job, &c->data, c->most_rows));
    const size_t bytes = snni_int_model_write(&c->integers, job);
    snni_notice(job->settings, "its tables take %zu bytes of flash, and a call about %zu of stack", bytes,
                int_stack_bytes(&c->integers.program));
    return SNN_OK;
}

/* A copy of the model with the same rounded weights answers for the export. */
static snn_status write_floats(struct c_export *job, struct comparison *c)
{
    snni_c_write_floats(job);
    snn_model *copy = NULL;
    snn_status status = snn_model_clone(job->model, &copy);
    if (status == SNN_OK)
        status = snn_model_strip(copy);
    for (size_t i = 0; status == SNN_OK && i < job->count; i++) {
        struct member *member = &member_at(copy, i)->member;
        graph_forget_int8(&member->graph); /* or the predictor would round the inputs too */
        snni_c_round_weights(&job->members[i], member->tensors[TENSOR_WEIGHTS]);
    }
    if (status == SNN_OK)
        status = snn_predictor_create(copy, NULL, &c->predictors[EXPORT]);
    snn_model_free(copy);
    return status;
}

static snn_status write_and_compare(struct c_export *job, const snn_dataset *data, struct comparison *c,
                                    snn_export_loss *loss)
{
    const struct schema schema = snni_schema_of(job->model);
    const double affordable = MOST_MULTIPLICATIONS / (double)(1 + snn_model_parameters(job->model));
    c->most_rows = (size_t)fmin(fmax(affordable, FEWEST_ROWS), MOST_ROWS);
    TRY(snni_check_rows(data));
    TRY(snni_dataset_need_rows(data));
    TRY(snni_links_create(data, &schema, data->targets > 0, job->settings, &c->data));
    TRY((job->settings->export.integer ? write_integers : write_floats)(job, c));
    return loss ? compare(c, loss) : SNN_OK;
}

snn_status snn_export_c_with_data(const snn_model *model, const char *path, const snn_dataset *data,
                                  const snn_settings *settings, snn_export_loss **loss)
{
    if (loss)
        *loss = NULL;
    if (!model || !path || !data)
        return snni_fail(SNN_ERROR_ARGUMENT, "snn_export_c_with_data() needs a model, a path and data");
    snn_export_loss *found = loss ? snni_allocate(1, sizeof *found) : NULL;
    if (loss && !found)
        return SNN_ERROR_MEMORY;

    struct c_export job;
    struct comparison c = {.model = model};
    snn_status status = snni_c_open(&job, model, path, settings);
    status = snni_c_close(&job, status == SNN_OK ? write_and_compare(&job, data, &c, found) : status);
    snn_predictor_free(c.predictors[MODEL]);
    snn_predictor_free(c.predictors[EXPORT]);
    snni_int_model_free(&c.integers);
    snni_links_free(&c.data);
    free(c.answers);
    if (status == SNN_OK && loss)
        *loss = found;
    else
        free(found);
    return status;
}

void snn_export_loss_free(snn_export_loss *loss)
{
    free(loss);
}
