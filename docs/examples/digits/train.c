/* Trains the page's model on MNIST. A digit drawn with a mouse is rougher than one written with a pen, so
 * each step sees its digits turned, stretched, slanted and moved anew.
 *
 *     train TABLE MODEL */
#include <math.h>
#include <snn.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 28, PIXELS = SIDE * SIDE, BATCH = 64, STEPS = 2500 };

static const double RATE = 0.004; /* at the first step, from where it falls to 0 */

static const char network[] = "input 784\n"
                              "dense 128 relu\n"
                              "dense 64 relu\n"
                              "dense 10 softmax\n"
                              "optimizer adam\n";

static double within(double reach)
{
    return reach * (2.0 * rand() / RAND_MAX - 1);
}

static double pixel_at(const double *digit, int x, int y)
{
    return x >= 0 && x < SIDE && y >= 0 && y < SIDE ? digit[y * SIDE + x] : 0;
}

static double interpolated(const double *digit, double x, double y)
{
    const int left = (int)floor(x), top = (int)floor(y);
    const double right = x - left, down = y - top;
    return (1 - down) * ((1 - right) * pixel_at(digit, left, top) + right * pixel_at(digit, left + 1, top)) +
           down * ((1 - right) * pixel_at(digit, left, top + 1) + right * pixel_at(digit, left + 1, top + 1));
}

/* A random affine map about the picture's centre. */
static void distort(const double *digit, float *pixels)
{
    const double xx = 1 + within(0.3), xy = within(0.3), yx = within(0.2), yy = 1 + within(0.1);
    const double centre = SIDE / 2.0, from_x = centre + within(1), from_y = centre + within(1);
    for (int y = -SIDE / 2; y < SIDE / 2; y++)
        for (int x = -SIDE / 2; x < SIDE / 2; x++)
            *pixels++ = (float)interpolated(digit, from_x + xx * x + xy * y, from_y + yx * x + yy * y);
}

static bool step_fails(snn_trainer *trainer, const snn_dataset *data, int step)
{
    static float pixels[BATCH][PIXELS], classes[BATCH];
    for (int i = 0; i < BATCH; i++) {
        double digit[PIXELS], class;
        const size_t row = (size_t)rand() % snn_dataset_rows(data);
        if (snn_dataset_read(data, snn_trainer_model(trainer), row, 1, digit, &class))
            return true;
        distort(digit, pixels[i]);
        classes[i] = (float)class;
    }
    return snn_trainer_set_rate(trainer, RATE * (STEPS - step) / STEPS) ||
           snn_trainer_step(trainer, *pixels, classes, BATCH, NULL);
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fprintf(stderr, "usage: train TABLE MODEL\n");
        return 2;
    }
    snn_dataset *data = NULL;
    snn_model *model = NULL;
    snn_trainer *trainer = NULL;
    bool failed = snn_dataset_load(argv[1], NULL, &data) || snn_model_parse(network, &model) ||
                  snn_model_fit_columns(model, data) || snn_trainer_create(model, NULL, &trainer);
    for (int step = 0; !failed && step < STEPS; step++)
        failed = step_fails(trainer, data, step);
    failed = failed || snn_model_save_fp16(model, argv[2]);
    if (failed)
        fprintf(stderr, "%s\n", snn_last_error());
    snn_trainer_free(trainer);
    snn_model_free(model);
    snn_dataset_free(data);
    return failed;
}
