/* fourier OCTAVES [PERIOD]: a sine and a cosine of each input for each octave. */
#include <string.h>

#include "format/base/number.h"
#include "format/layers/layer.h"

/* What is no count of octaves leaves 0, which fails the check. */
static snn_status parse(const char *const *arguments, struct node *node)
{
    uint64_t octaves = 0;
    if (snni_parse_count(*arguments, strlen(*arguments), &octaves) && octaves <= MAX_OCTAVES)
        node->octaves = (uint8_t)octaves;
    return SNN_OK;
}

static void list_arguments(const struct node *node, uint32_t counts[MAX_ARGUMENTS])
{
    *counts = node->octaves;
}

static snn_status check(const struct node *node, const uint32_t fan_ins[2])
{
    (void)fan_ins;
    if (node->octaves < 1 || node->octaves > MAX_OCTAVES || node->constant < 1e-30F)
        return snni_fail(SNN_ERROR_FORMAT,
                         "fourier takes 1 to %d octaves, and may take a longest period above 0", MAX_OCTAVES);
    return SNN_OK;
}

static uint32_t width(const struct node *node, const uint32_t fan_ins[2])
{
    return fan_ins[0] * 2 * node->octaves;
}

const struct layer_type snni_fourier_layer = {
    .name = "fourier",
    .inputs = 1,
    .constant = 4, /* long enough to tell apart all of a standardised grid, which spans 3.5 */
    .arguments = 1,
    .parse = parse,
    .list_arguments = list_arguments,
    .check = check,
    .width = width,
    .forward = {.kind = OP_GATHER},
};
