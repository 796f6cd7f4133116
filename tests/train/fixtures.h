/* Small datasets, settings from a line of text, and a run that records what it was told. */
#ifndef SNN_TESTS_TRAIN_FIXTURES_H
#define SNN_TESTS_TRAIN_FIXTURES_H

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/support/test.h"

enum { COLUMNS = 4, MAX_WATCHED = 512 };

/* A fixed number in [-1, 1) for each index. */
float noise(uint32_t index);

/* Rows of COLUMNS inputs around one centre for each class, in turn. `blur` is their distance from it. */
snn_dataset *blobs(size_t rows, int32_t classes, float blur, uint32_t seed);

/* One target, a smooth function of the inputs, around 1000. */
snn_dataset *hillside(size_t rows, uint32_t seed);

/* Two columns of `categories` each. The class is whether the first one's index is even. */
snn_dataset *shops(size_t rows, uint32_t categories);

/* Writes `text` to `path`, and loads it under `flags`. */
snn_dataset *table(const char *path, const char *text, const char *flags);

/* From "lr=0.1 from-scratch=on". The device is the CPU unless it says otherwise. */
snn_settings *settings_of(const char *flags);

snn_model *parse(const char *net);
snn_model *load(const char *path);
snn_trainer *trainer_of(snn_model *model, const char *flags);

struct watch {
    uint32_t stop_after; /* an epoch; 0 for never */
    bool stop_within;    /* at the first call from within an epoch */
    const snn_dataset *valid;
    const snn_ranks *ranks;

    size_t count;
    snn_progress epochs[MAX_WATCHED];
    snn_outcome outcome;
    char notices[4096];
};

/* One fit of a model in memory, or of a file. `watch` may be NULL. */
snn_status fit_model(snn_model *model, const snn_dataset *data, const char *flags, struct watch *watch);
snn_status fit_file(const char *path, const snn_dataset *data, const char *flags, struct watch *watch);

uint32_t file_crc32(const char *path); /* of the model's weights */
bool same_bytes(const char *a, const char *b);

/* |got - want| / |want - start|, over the parameters of three model files. */
double update_error(const char *start, const char *got, const char *want);

#define ASSERT_TOLD(watch, words) \
    ck_assert_msg(strstr((watch).notices, (words)), "\"%s\" lacks \"%s\"", (watch).notices, (words))

#endif
