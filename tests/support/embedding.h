/* What the tests of the library as a guest share: settings from a list, and a model with a batch for it. */
#ifndef SNN_TESTS_SUPPORT_EMBEDDING_H
#define SNN_TESTS_SUPPORT_EMBEDDING_H

#include <math.h>

#include "tests/support/test.h"

/* Names and values in turn. */
#define SETTINGS(...) settings_of((const char *const[]){__VA_ARGS__, NULL})

/* Exactly that many threads, however little there is to do. */
#define ALL_THREADS(count) "threads", count, "strategy", "cpu", "variant", "2"

static inline snn_settings *settings_of(const char *const *words)
{
    snn_settings *settings;
    ASSERT_OK(snn_settings_create(&settings));
    for (; *words; words += 2)
        ASSERT_OK(snn_settings_set(settings, words[0], words[1]));
    return settings;
}

enum { GUEST_ROWS = 50, GUEST_INPUTS = 20, GUEST_OUTPUTS = 3 };

struct guest {
    snn_model *model;
    snn_trainer *trainer;
    snn_predictor *predictor;
    float inputs[GUEST_ROWS * GUEST_INPUTS], targets[GUEST_ROWS * GUEST_OUTPUTS],
        outputs[GUEST_ROWS * GUEST_OUTPUTS];
};

/* Frees `settings`, which may be NULL. */
static inline void guest_open(struct guest *guest, snn_settings *settings)
{
    ASSERT_OK(snn_model_parse("input 20\ndense 200 gelu\ndropout 0.1\nlayer_norm\ndense 100 relu\ndense 3\n"
                              "loss mse\noptimizer adam\nbatch 50\n",
                              &guest->model));
    ASSERT_OK(snn_trainer_create(guest->model, settings, &guest->trainer));
    ASSERT_OK(snn_predictor_create(guest->model, settings, &guest->predictor));
    snn_settings_free(settings);
    for (int i = 0; i < GUEST_ROWS * GUEST_INPUTS; i++)
        guest->inputs[i] = sinf((float)(i * i));
    for (int i = 0; i < GUEST_ROWS * GUEST_OUTPUTS; i++)
        guest->targets[i] = cosf((float)i);
}

/* A step, then a prediction with its weights. Makes none of Check's calls, which allocate. */
static inline bool guest_work(struct guest *guest)
{
    return snn_trainer_step(guest->trainer, guest->inputs, guest->targets, GUEST_ROWS, NULL) == SNN_OK &&
           snn_predictor_refresh(guest->predictor, guest->model) == SNN_OK &&
           snn_predict(guest->predictor, guest->inputs, GUEST_ROWS, guest->outputs) == SNN_OK;
}

static inline void guest_close(struct guest *guest)
{
    snn_predictor_free(guest->predictor);
    snn_trainer_free(guest->trainer);
    snn_model_free(guest->model);
}

static inline bool same_bits(const void *a, const void *b, size_t size)
{
    return memcmp(a, b, size) == 0;
}

#endif
