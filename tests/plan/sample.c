#include "tests/plan/sample.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/support/test.h"

enum { INPUTS = 6, ROWS = 30 };

snn_model *sample_model(void)
{
    snn_model *model = NULL;
    ASSERT_OK(snn_model_parse("input 6\ndense 12 tanh\ndense 3 softmax\nloss cross_entropy\n"
                              "optimizer sgd\nlr 0.1\nbatch 8\nepochs 2\n",
                              &model));
    return model;
}

snn_settings *settings_from(const char *pairs)
{
    snn_settings *settings = NULL;
    char name[32], value[32];
    ASSERT_OK(snn_settings_create(&settings));
    for (int taken = 0; sscanf(pairs, "%31s %31s%n", name, value, &taken) == 2; pairs += taken)
        ASSERT_OK(snn_settings_set(settings, name, value));
    return settings;
}

static void keep_notice(void *user, const char *sentence)
{
    fprintf(user, "%s\n", sentence);
}

static snn_dataset *sample_data(void)
{
    float inputs[ROWS * INPUTS];
    int32_t classes[ROWS];
    snn_dataset *data = NULL;
    for (int i = 0; i < ROWS * INPUTS; i++)
        inputs[i] = sinf((float)(i * i));
    for (int row = 0; row < ROWS; row++)
        classes[row] = row % 3;
    ASSERT_OK(snn_dataset_from_classes(inputs, ROWS, INPUTS, classes, &data));
    return data;
}

snn_model *train_sample(const char *path, const char *pairs, char *said, size_t size)
{
    snn_model *model = sample_model();
    if (access(path, F_OK) != 0)
        ASSERT_OK(snn_model_save(model, path));
    snn_model_free(model);

    snn_settings *settings = settings_from(pairs);
    snn_dataset *data = sample_data();
    snn_trainer *trainer = NULL;
    FILE *notices = fmemopen(said, size, "w");
    ck_assert_ptr_nonnull(notices);
    snn_settings_on_notice(settings, keep_notice, notices);
    ASSERT_OK(snn_trainer_open(path, settings, &trainer));
    ASSERT_OK(snn_trainer_fit(trainer, data, NULL, NULL, NULL));
    snn_trainer_free(trainer);
    snn_dataset_free(data);
    snn_settings_free(settings);
    fclose(notices);
    ASSERT_OK(snn_model_load(path, &model));
    return model;
}
