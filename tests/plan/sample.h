/* A small model, its data and settings, made through the public API alone. */
#ifndef SNN_TESTS_PLAN_SAMPLE_H
#define SNN_TESTS_PLAN_SAMPLE_H

#include <snn.h>

/* 6 inputs, 12 hidden units and 3 classes, in batches of 8 for 2 epochs. */
snn_model *sample_model(void);

/* `pairs` is "name value name value". */
snn_settings *settings_from(const char *pairs);

/* Trains the model file at `path`, which starts as the sample. Keeps the notices, a line each, in `said`,
 * and returns the model as it was saved. */
snn_model *train_sample(const char *path, const char *pairs, char *said, size_t size);

#endif
