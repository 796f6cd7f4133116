/* Imports a network, and adapts its last layer to a new task from a few rows. The other layers are frozen.
 *
 * circle.onnx knows which points lie inside a circle: `snnc export circle.snn -o circle.onnx` makes it from
 * the model of train.c. Its hidden layer serves as well for an ellipse that lies off centre. */
#include <snn.h>
#include <stdio.h>
#include <stdlib.h>

enum { TUNING_ROWS = 200, TEST_ROWS = 2000 };

static void check(snn_status status)
{
    if (status != SNN_OK) {
        fprintf(stderr, "%s\n", snn_last_error());
        exit(1);
    }
}

static snn_dataset *ellipse(size_t rows)
{
    static float points[TEST_ROWS][2];
    static int32_t inside[TEST_ROWS];
    for (size_t row = 0; row < rows; row++) {
        const float x = points[row][0] = 2 * (float)rand() / (float)RAND_MAX - 1;
        const float y = points[row][1] = 2 * (float)rand() / (float)RAND_MAX - 1;
        inside[row] = (x - 0.3F) * (x - 0.3F) + 3 * y * y < 0.5F;
    }
    snn_dataset *data;
    check(snn_dataset_from_classes(points[0], rows, 2, inside, &data));
    return data;
}

static double accuracy(const snn_model *model, const snn_dataset *data)
{
    snn_scores *scores;
    check(snn_evaluate(model, data, NULL, &scores));
    const double share = scores->accuracy;
    snn_scores_free(scores);
    return share;
}

/* A checksum of the weights of the layers up to that one. */
static uint32_t front_crc32(const snn_model *model, const char *layer)
{
    snn_model *front;
    check(snn_model_slice(model, layer, &front));
    const uint32_t crc32 = snn_model_weights_crc32(front);
    snn_model_free(front);
    return crc32;
}

int main(void)
{
    snn_dataset *tuning = ellipse(TUNING_ROWS), *test = ellipse(TEST_ROWS);
    snn_model *model;
    check(snn_import("circle.onnx", NULL, &model));

    char last_frozen[32], frozen[64];
    snprintf(last_frozen, sizeof last_frozen, "%zu", snn_model_layers(model) - 1);
    snprintf(frozen, sizeof frozen, "1-%s", last_frozen);
    const double before = accuracy(model, test);
    const uint32_t imported = front_crc32(model, last_frozen);

    snn_settings *settings;
    snn_trainer *trainer;
    check(snn_settings_create(&settings));
    check(snn_settings_set(settings, "freeze", frozen));
    check(snn_settings_set(settings, "lr", "0.03"));
    check(snn_settings_set(settings, "epochs", "200"));
    check(snn_trainer_create(model, settings, &trainer));
    check(snn_trainer_fit(trainer, tuning, NULL, NULL, NULL));
    check(snn_model_save(model, "ellipse.snn"));

    printf("accuracy went from %.2f to %.2f, and the frozen layers %s\n", before, accuracy(model, test),
           front_crc32(model, last_frozen) == imported ? "are as imported" : "changed");

    snn_trainer_free(trainer);
    snn_settings_free(settings);
    snn_model_free(model);
    snn_dataset_free(test);
    snn_dataset_free(tuning);
}
