/* snn_explain(): permutation importance. The error is the squared one, which for classes is Brier's score. */
#include <stdlib.h>

#include "format/base/memory.h"
#include "format/base/numeric.h"
#include "kernels/random.h"
#include "runtime/evaluate/sample.h"

/* For each column, so many rows are answered; a small sample is shuffled several times to make them. */
enum { FEWEST_ANSWERS = 200, MOST_ANSWERS = 5000, MOST_SHUFFLES = 10 };

/* Over all columns: about a second of one core. */
static const double MOST_MULTIPLICATIONS = 3e10;

struct explaining {
    const snn_model *model;
    struct sample sample;
    size_t classes, values; /* that a row's answer has: probabilities of classes, or targets */
    double *weights;        /* [values]: of their squared errors, so that the best constant scores 1 */
    double *probabilities;  /* [values], of the row at hand */
    double *column;         /* [rows]: the values of the one that is shuffled */
};

static double true_value(const struct explaining *job, size_t row, size_t i)
{
    return job->classes ? job->sample.truths[row] == (double)i : job->sample.truths[row * job->values + i];
}

/* Targets count alike, whatever their units. Classes count by their rows. */
static void find_weights(const struct explaining *job)
{
    const size_t rows = job->sample.rows;
    double total = 0;
    for (size_t i = 0; i < job->values; i++) {
        double mean = 0;
        for (size_t row = 0; row < rows; row++)
            mean += (true_value(job, row, i) - mean) / (double)(row + 1);
        for (size_t row = 0; row < rows; row++)
            job->weights[i] += (true_value(job, row, i) - mean) * (true_value(job, row, i) - mean);
        total += job->weights[i];
    }
    for (size_t i = 0; i < job->values; i++) {
        const double squares = job->classes ? total : job->weights[i] * (double)job->values;
        job->weights[i] = squares > 0 ? 1 / squares : 0;
    }
}

static snn_status find_error(const struct explaining *job, double *error)
{
    const struct sample *sample = &job->sample;
    TRY(snni_sample_predict(sample));
    *error = 0;
    for (size_t row = 0; row < sample->rows; row++) {
        const double *answer = sample->outputs + row * sample->width;
        if (job->classes) {
            snn_model_classify(job->model, answer, job->probabilities);
            answer = job->probabilities;
        }
        for (size_t i = 0; i < job->values; i++) {
            const double miss = answer[i] - true_value(job, row, i);
            *error += job->weights[i] * miss * miss;
        }
    }
    return SNN_OK;
}

/* Every column gets the same shuffles, so that luck favours none. */
static snn_status find_importance(const struct explaining *job, size_t index, size_t shuffles,
                                  double unshuffled, double *importance)
{
    const uint32_t rows = (uint32_t)job->sample.rows;
    const size_t pitch = job->sample.columns;
    double *cells = job->sample.inputs + index;
    for (uint32_t row = 0; row < rows; row++)
        job->column[row] = cells[row * pitch];
    *importance = 0;
    for (size_t shuffle = 0; shuffle < shuffles; shuffle++) {
        const uint32_t key = random_key(0, RANDOM_ORDER, shuffle);
        for (uint32_t row = 0; row < rows; row++)
            cells[row * pitch] = job->column[permute(key, row, rows)];
        double error = 0;
        TRY(find_error(job, &error));
        *importance += (error - unshuffled) / (double)shuffles;
    }
    for (uint32_t row = 0; row < rows; row++)
        cells[row * pitch] = job->column[row];
    return SNN_OK;
}

static snn_status explain(struct explaining *job, const snn_dataset *data, const snn_settings *settings,
                          double *importances)
{
    const snn_model *model = job->model;
    struct sample *sample = &job->sample;
    const double cost = (double)snn_model_inputs(model) * (double)snn_model_parameters(model);
    const size_t answers = (size_t)fmin(fmax(MOST_MULTIPLICATIONS / cost, FEWEST_ANSWERS), MOST_ANSWERS);
    TRY(snni_sample_open(sample, model, data, answers));
    if (sample->rows < 2)
        return snni_fail(SNN_ERROR_DATA,
                         "shuffling a column takes at least 2 rows with an answer that the model knows");

    job->classes = snn_dataset_task(data) == SNN_TASK_CLASSIFY ? larger(sample->width, 2) : 0;
    job->values = job->classes ? job->classes : sample->width;
    if (!job->classes && sample->targets != sample->width)
        return snni_fail(SNN_ERROR_MISMATCH, "the model has %zu outputs, but the data has %zu targets",
                         sample->width, sample->targets);
    job->weights = snni_allocate(job->values, sizeof(double));
    job->probabilities = snni_allocate(job->values, sizeof(double));
    job->column = snni_allocate(sample->rows, sizeof(double));
    if (!job->weights || !job->probabilities || !job->column)
        return SNN_ERROR_MEMORY;
    snni_notice(settings, "shuffling each column among %zu %srows", sample->rows,
                sample->held_out ? "held-out " : "");

    find_weights(job);
    double unshuffled = 0;
    TRY(find_error(job, &unshuffled));
    for (size_t i = 0; i < sample->columns; i++)
        TRY(find_importance(job, i, smaller(answers / sample->rows, MOST_SHUFFLES), unshuffled,
                            &importances[i]));
    return SNN_OK;
}

snn_status snn_explain(const snn_model *model, const snn_dataset *data, const snn_settings *settings,
                       double *importances)
{
    if (!model || !data || !importances)
        return snni_fail(SNN_ERROR_ARGUMENT,
                         "snn_explain() needs a model, data and room for the importances");
    if (snn_model_task(model) == SNN_TASK_RECONSTRUCT)
        return snni_fail(SNN_ERROR_UNSUPPORTED,
                         "an autoencoder has no target that a column could matter for");
    struct explaining job = {.model = model};
    const snn_status status = explain(&job, data, settings, importances);
    snni_sample_free(&job.sample);
    free(job.weights);
    free(job.probabilities);
    free(job.column);
    return status;
}
