/* An autoencoder that finds faulty readings among those of a pump's sensors.
 *
 * Two things that nobody measures, the pump's speed and its load, decide all six sensors. A network that must
 * pass each row through two units learns how the sensors go together, and cannot reproduce a row that breaks
 * the pattern. The planted faults mix the sensors of two rows, so no sensor alone looks wrong. */
#include <math.h>
#include <snn.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 2000, SENSORS = 6, CODE = 2, FAULT_EVERY = 100, FAULTS = ROWS / FAULT_EVERY };

static const char network[] = "input 6\n"
                              "dense 32 tanh\n"
                              "code: dense 2\n"
                              "dense 32 tanh\n"
                              "dense 6\n"
                              "loss huber\n"
                              "lr 0.01\n"
                              "schedule cosine\n"
                              "epochs 40\n";

struct suspect {
    size_t row;
    double error;
};

static void check(snn_status status)
{
    if (status != SNN_OK) {
        fprintf(stderr, "%s\n", snn_last_error());
        exit(1);
    }
}

static float uniform(float low, float high)
{
    return low + (high - low) * (float)rand() / (float)RAND_MAX;
}

/* Each sensor has its own unit, and 1% of noise. */
static float sensor(int which, float speed, float load)
{
    const float readings[SENSORS] = {3000 * speed,           5 * speed * speed - load,
                                     20 + 60 * speed * load, 0.01F * (2 - load),
                                     400 * (speed + load),   sqrtf(speed) + load * load};
    return readings[which] * uniform(0.99F, 1.01F);
}

static void measure(float readings[ROWS][SENSORS])
{
    for (size_t row = 0; row < ROWS; row++) {
        const float speed = uniform(0.2F, 1), load = uniform(0, 1);
        const float other_speed = speed < 0.6F ? speed + 0.4F : speed - 0.4F;
        for (int i = 0; i < SENSORS; i++)
            readings[row][i] = sensor(i, row % FAULT_EVERY == 0 && i % 2 ? other_speed : speed, load);
    }
}

static int worst_first(const void *a, const void *b)
{
    const struct suspect *first = a, *second = b;
    return (first->error < second->error) - (first->error > second->error);
}

static void rank_rows(const snn_model *model, const snn_dataset *data, struct suspect suspects[ROWS])
{
    snn_predictor *predictor;
    check(snn_predictor_create(model, NULL, &predictor));
    for (size_t row = 0; row < ROWS; row++) {
        double given[SENSORS], reproduced[SENSORS];
        check(snn_dataset_read(data, model, row, 1, given, NULL));
        check(snn_predict_f64(predictor, given, 1, reproduced));
        suspects[row] = (struct suspect){row, snn_model_reconstruction_error(model, given, reproduced)};
    }
    qsort(suspects, ROWS, sizeof *suspects, worst_first);
    snn_predictor_free(predictor);
}

int main(void)
{
    static float readings[ROWS][SENSORS];
    static struct suspect suspects[ROWS];
    measure(readings);

    snn_dataset *data;
    snn_model *model;
    snn_trainer *trainer;
    check(snn_dataset_from_inputs(readings[0], ROWS, SENSORS, &data));
    check(snn_model_parse(network, &model));
    check(snn_trainer_create(model, NULL, &trainer));
    check(snn_trainer_fit(trainer, data, NULL, NULL, NULL));
    rank_rows(model, data, suspects);

    /* The front of the network is a model of its own, which takes the same raw readings. */
    snn_model *encoder_model;
    snn_predictor *encoder;
    check(snn_model_slice(model, "code", &encoder_model));
    check(snn_predictor_create(encoder_model, NULL, &encoder));

    int found = 0;
    for (const struct suspect *suspect = suspects; suspect < suspects + FAULTS; suspect++) {
        float code[CODE];
        check(snn_predict(encoder, readings[suspect->row], 1, code));
        printf("row %4zu: error %.3f, code %5.2f %5.2f\n", suspect->row, suspect->error, code[0], code[1]);
        found += suspect->row % FAULT_EVERY == 0;
    }
    printf("%d of the %d worst rows are planted faults; the next has an error of %.3f\n", found, FAULTS,
           suspects[FAULTS].error);

    snn_predictor_free(encoder);
    snn_model_free(encoder_model);
    snn_trainer_free(trainer);
    snn_model_free(model);
    snn_dataset_free(data);
}
