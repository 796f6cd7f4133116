/* What the page calls, as WebAssembly. The build embeds digits.snn. */
#include <snn.h>

const float *read_digit(const uint8_t *picture);

enum { PIXELS = 28 * 28, DIGITS = 10 };

/* Returns each digit's probability, or NULL if snn_last_error() has something to say. */
const float *read_digit(const uint8_t *picture)
{
    static snn_predictor *predictor;
    if (!predictor) {
        snn_model *model = NULL;
        const bool failed =
            snn_model_load("digits.snn", &model) || snn_predictor_create(model, NULL, &predictor);
        snn_model_free(model);
        if (failed)
            return NULL;
    }
    static float pixels[PIXELS], probabilities[DIGITS];
    for (int i = 0; i < PIXELS; i++)
        pixels[i] = picture[i];
    return snn_predict(predictor, pixels, 1, probabilities) == SNN_OK ? probabilities : NULL;
}
