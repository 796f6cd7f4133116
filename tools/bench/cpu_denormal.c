/* Times an Adam step and a prediction, with inputs and weights of about the given size. Run by cpu.py.
 *
 *     cpu_denormal SIZE
 *
 * Prints the least microseconds of each. */
#include <math.h>
#include <snn.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { WIDTH = 128, ROWS = 128, ROUNDS = 200 };

static void check(snn_status status)
{
    if (status != SNN_OK) {
        fprintf(stderr, "cpu_denormal: %s\n", snn_last_error());
        exit(1);
    }
}

static double microseconds_now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return 1e6 * (double)time.tv_sec + 1e-3 * (double)time.tv_nsec;
}

int main(int argc, char **argv)
{
    static float values[ROWS * WIDTH], outputs[ROWS * WIDTH]; /* the values are inputs, weights and targets */
    const double size = argc > 1 ? strtod(argv[1], NULL) : 1;
    for (int i = 0; i < ROWS * WIDTH; i++)
        values[i] = (float)(size * (2.0 * rand() / RAND_MAX - 1));

    snn_model *model;
    snn_trainer *trainer;
    snn_predictor *predictor;
    check(snn_model_parse("input 128\ndense 128 tanh\ndense 128\nloss mse\noptimizer adam\nbatch 128\n",
                          &model));
    for (size_t layer = 0; layer < snn_model_layers(model); layer++)
        check(snn_model_set_layer(model, layer, values, values));
    check(snn_predictor_create(model, NULL, &predictor));
    check(snn_trainer_create(model, NULL, &trainer));

    double step = INFINITY, prediction = INFINITY;
    for (int round = 0; round < ROUNDS; round++) {
        const double start = microseconds_now();
        check(snn_trainer_step(trainer, values, values, ROWS, NULL));
        const double middle = microseconds_now();
        check(snn_predict(predictor, values, ROWS, outputs));
        prediction = fmin(prediction, microseconds_now() - middle);
        step = fmin(step, middle - start);
    }
    printf("%.2f %.2f\n", step, prediction);
    snn_predictor_free(predictor);
    snn_trainer_free(trainer);
    snn_model_free(model);
    return 0;
}
