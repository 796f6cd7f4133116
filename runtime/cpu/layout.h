/* How weights and activations lie in a CPU's memory. It is the same for every instruction set.
 *
 * A layer's weights are a matrix cut into panels of 16 columns, each panel whole and after the last:
 *
 *     | row 0 of columns 0-15 | row 1 of columns 0-15 | ... | row 0 of columns 16-31 | ... | biases |
 *
 * Rows are inputs and columns are units, so that a vector holds 16 units. A narrow layer, which would leave
 * most of that vector empty, lies the other way round. */
#ifndef SNN_RUNTIME_CPU_LAYOUT_H
#define SNN_RUNTIME_CPU_LAYOUT_H

#include "kernels/cpu/kernels.h"
#include "runtime/plan/plan.h"

/* In cycles a row, each unit's dot product costs (fan_in + 128) / 32, and a whole panel 3/4 of fan_in. */
static inline bool is_narrow(const struct layer *layer)
{
    const size_t fan_in = layer->fan_in, fan_out = layer->fan_out;
    return fan_out < PANEL && fan_out * (fan_in + 128) < 24 * fan_in;
}

static inline size_t weight_rows(const struct layer *layer)
{
    return is_narrow(layer) ? layer->fan_out : layer->fan_in;
}

static inline size_t weight_panels(const struct layer *layer)
{
    return panels_in(is_narrow(layer) ? layer->fan_in : layer->fan_out);
}

static inline size_t all_weight_panels(const struct program *program)
{
    size_t panels = 0;
    for (uint32_t layer = 1; layer <= program->layer_count; layer++)
        panels += weight_panels(&program->layers[layer]);
    return panels;
}

/* Returns the floats of a slot. Kernels read whole squares of weights, so one more follows the last layer. */
static inline size_t lay_out_layers(struct program *program)
{
    size_t end = 0;
    for (struct layer *layer = program->layers + 1; layer <= program->layers + program->layer_count;
         layer++) {
        layer->pitch = (uint32_t)(weight_rows(layer) * PANEL);
        layer->weights = end;
        layer->biases = end + weight_panels(layer) * layer->pitch;
        end = layer->biases + panels_in(layer->fan_out) * PANEL;
    }
    return end + (size_t)PANEL * PANEL;
}

/* Rows lie an odd number of cache lines apart, so that a column spreads over all the sets of a cache. */
static inline void lay_out_value(struct value *value, size_t rows)
{
    value->pitch = (uint32_t)((panels_in(value->width) | 1) * PANEL);
    value->buffer.bytes = value->width ? rows * value->pitch * sizeof(float) : 0;
}

/* The rows to take through a run of layers together. Few keep the activations in the first-level cache; many
 * repay fetching weights that do not stay in the second. */
static inline uint32_t rows_in_block(size_t weights)
{
    return weights <= 32768 ? 4 * TILE_ROWS : 16 * TILE_ROWS;
}

#endif
