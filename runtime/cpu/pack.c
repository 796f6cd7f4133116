/* Moves parameters between the model's order, [unit][input], and the panels of runtime/cpu/layout.h. */
#include <string.h>

#include "runtime/cpu/machine.h"

/* Where the weight from `input` to `unit` lies, after the layer's first. */
static size_t place_of(bool narrow, size_t pitch, size_t unit, size_t input)
{
    const size_t row = narrow ? unit : input, column = narrow ? input : unit;
    return column / PANEL * pitch + row * PANEL + column % PANEL;
}

void snni_cpu_pack(const struct program *program, const float *parameters, float *slot)
{
    for (const struct layer *layer = program->layers + 1; layer <= program->layers + program->layer_count;
         layer++) {
        const bool narrow = is_narrow(layer);
        const float *source = parameters + layer->source;
        for (size_t unit = 0; unit < layer->fan_out; unit++)
            for (size_t input = 0; input < layer->fan_in; input++)
                slot[layer->weights + place_of(narrow, layer->pitch, unit, input)] = *source++;
        if (layer->biased)
            memcpy(slot + layer->biases, source, layer->fan_out * sizeof(float));
    }
}

void snni_cpu_unpack(const struct program *program, const float *slot, float *parameters)
{
    for (const struct layer *layer = program->layers + 1; layer <= program->layers + program->layer_count;
         layer++) {
        const bool narrow = is_narrow(layer);
        float *target = parameters + layer->source;
        for (size_t unit = 0; unit < layer->fan_out; unit++)
            for (size_t input = 0; input < layer->fan_in; input++)
                *target++ = slot[layer->weights + place_of(narrow, layer->pitch, unit, input)];
        if (layer->biased)
            memcpy(target, slot + layer->biases, layer->fan_out * sizeof(float));
    }
}
