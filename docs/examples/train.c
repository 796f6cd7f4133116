/* Builds a network, teaches it which points lie inside a circle, and saves it as circle.snn. */
#include <snn.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 2000 };

static const char network[] = "input 2\n"
                              "dense 32 relu\n"
                              "dense 2 softmax\n"
                              "optimizer adam\n"
                              "lr 0.01\n"
                              "batch 50\n"
                              "epochs 20\n";

static bool show(void *user, const snn_progress *progress)
{
    (void)user;
    if (progress->epoch_ended && progress->epoch % 5 == 0)
        printf("epoch %u: loss %.3f\n", progress->epoch, progress->loss);
    return true; /* false would stop the run */
}

int main(void)
{
    static float points[2 * ROWS];
    static int32_t inside[ROWS];
    for (size_t row = 0; row < ROWS; row++) {
        const float x = points[2 * row] = 2 * (float)rand() / (float)RAND_MAX - 1;
        const float y = points[2 * row + 1] = 2 * (float)rand() / (float)RAND_MAX - 1;
        inside[row] = x * x + y * y < 0.5F;
    }

    snn_model *model = NULL;
    snn_dataset *data = NULL;
    snn_trainer *trainer = NULL;
    const bool failed =
        snn_model_parse(network, &model) || snn_dataset_from_classes(points, ROWS, 2, inside, &data) ||
        snn_trainer_create(model, NULL, &trainer) || snn_trainer_fit(trainer, data, NULL, show, NULL) ||
        snn_model_save(model, "circle.snn");
    if (failed)
        fprintf(stderr, "%s\n", snn_last_error());
    snn_trainer_free(trainer);
    snn_dataset_free(data);
    snn_model_free(model);
    return failed;
}
