/* dense WIDTH [no_bias]: a matmul, and a bias for each unit. */
#include <string.h>

#include "format/base/number.h"
#include "format/base/words.h"
#include "format/layers/layer.h"
#include "kernels/random.h"

snn_status snni_width_parse(const char *word, const char *layer, uint32_t *width)
{
    uint64_t count = 0;
    if (!snni_word_is(word, "auto") && (!snni_parse_count(word, strlen(word), &count) || count == 0))
        return snni_fail(SNN_ERROR_FORMAT, "%s takes a width from 1, or auto, not \"%s\"", layer, word);
    if (count > MAX_WIDTH)
        return snni_fail(SNN_ERROR_LIMIT, "a width of %s is past the limit of %d", word, MAX_WIDTH);
    *width = (uint32_t)count;
    return SNN_OK;
}

static snn_status parse(const char *const *arguments, struct node *node)
{
    return snni_width_parse(*arguments, "dense", &node->width);
}

static void list_arguments(const struct node *node, uint32_t counts[MAX_ARGUMENTS])
{
    *counts = node->width;
}

static uint32_t width(const struct node *node, const uint32_t fan_ins[2])
{
    (void)fan_ins;
    return node->width;
}

/* Uniform. Only the last multiplication rounds, so every platform draws the same bits. */
static void draw(uint32_t key, uint32_t first, uint32_t end, double bound, float *parameters)
{
    for (uint32_t i = first; i < end; i++)
        parameters[i] = (2 * random_unit(key, i) - 1) * (float)bound;
}

/* With Glorot and Bengio's variance of 2 / (fan_in + fan_out). He's 2 / fan_in starts a table of few columns
 * from a large random function, which a small data set never washes out. */
static void initialise(const struct node *node, uint32_t fan_in, uint32_t key, float *weights)
{
    draw(key, 0, fan_in * node->width, sqrt(6.0 / (fan_in + node->width)), weights);
}

/* After Sitzmann and others. The weights undo the frequency, so that angles keep their variance at any depth,
 * but the first layer's spread its waves up to it. Without biases every wave would start in phase. */
void snni_draw_sine_weights(const struct node *node, uint32_t fan_in, float frequency, bool first,
                            uint32_t key, float *weights)
{
    const uint32_t count = fan_in * node->width;
    draw(key, 0, count, fmax(first ? 1.0 / fan_in : 0, sqrt(6.0 / fan_in) / frequency), weights);
    if (node->biased)
        draw(key, count, count + node->width, 1 / sqrt(fan_in), weights);
}

const struct layer_type snni_dense_layer = {
    .name = "dense",
    .inputs = 1,
    .arguments = 1,
    .parse = parse,
    .list_arguments = list_arguments,
    .width = width,
    .weights = WEIGHT_MATRIX,
    .biases = true,
    .initialise = initialise,
    .forward = {.kind = OP_DENSE},
    .backward = {.kind = OP_DENSE_BACK},
};
