/* Moves parameters between the model's order, [unit][input], and the panels of runtime/cpu/layout.h. */
#include <string.h>

#include "format/base/int8.h"
#include "runtime/cpu/machine.h"

/* Where the weight from `input` to `unit` lies, after the layer's first. */
static size_t place_of(bool narrow, size_t pitch, size_t unit, size_t input)
{
    const size_t row = narrow ? unit : input, column = narrow ? input : unit;
    return column / PANEL * pitch + row * PANEL + column % PANEL;
}

static void pack_floats(const struct layer *layer, struct stored_layer stored, float *panels)
{
    const bool narrow = is_narrow(layer);
    for (size_t unit = 0; unit < layer->fan_out; unit++)
        for (size_t input = 0; input < layer->fan_in; input++)
            panels[place_of(narrow, layer->pitch, unit, input)] =
                stored_weight(&stored, layer->fan_in, unit, input);
}

/* Floats are weights that were rounded already, and so give back their scales and codes. */
static void pack_codes(const struct layer *layer, struct stored_layer stored, int8_t *panels)
{
    const size_t fan_in = layer->fan_in;
    for (size_t unit = 0; unit < layer->fan_out; unit++) {
        const float scale =
            stored.codes ? stored.floats[unit] : int8_scale(stored.floats + unit * fan_in, fan_in);
        int32_t sum = 0;
        for (size_t input = 0; input < fan_in; input++) {
            const int8_t code = int8_code(stored_weight(&stored, fan_in, unit, input), scale);
            panels[integer_place(layer, unit, FIRST_CODES_ROW + input / QUAD) + input % QUAD] = code;
            sum += code;
        }
        memcpy(panels + integer_place(layer, unit, SCALES_ROW), &scale, sizeof scale);
        memcpy(panels + integer_place(layer, unit, CODE_SUMS_ROW), &sum, sizeof sum);
    }
}

void snni_cpu_pack(const struct program *program, const float *parameters, bool coded, float *slot)
{
    for (const struct layer *layer = program->layers + 1; layer <= program->layers + program->layer_count;
         layer++) {
        const struct stored_layer stored =
            stored_layer_at(parameters, layer->fan_out, layer->fan_in, coded && layer->int8);
        if (is_integer(layer))
            pack_codes(layer, stored, (int8_t *)(slot + layer->weights));
        else
            pack_floats(layer, stored, slot + layer->weights);
        const size_t biases = layer->biased ? layer->fan_out : 0;
        memcpy(slot + layer->biases, stored.biases, biases * sizeof(float));
        parameters = stored.biases + biases;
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
