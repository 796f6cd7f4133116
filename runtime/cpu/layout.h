/* How weights and activations lie in a CPU's memory. It is the same for every instruction set.
 *
 * A layer's weights are a matrix cut into panels of 16 columns, each panel whole and after the last:
 *
 *     | row 0 of columns 0-15 | row 1 of columns 0-15 | ... | row 0 of columns 16-31 | ... | biases |
 *
 * Rows are inputs and columns are units, so that a vector holds 16 units. A narrow layer, which would leave
 * most of that vector empty, lies the other way round. An integer layer has the panels of
 * kernels/cpu/int8/int8.h. A hash grid's table is one row, without biases. */
#ifndef SNN_RUNTIME_CPU_LAYOUT_H
#define SNN_RUNTIME_CPU_LAYOUT_H

#include "format/base/numeric.h"
#include "kernels/cpu/int8/int8.h"
#include "runtime/plan/plan.h"

/* In cycles a row, each unit's dot product costs (fan_in + 128) / 32, and a whole panel 3/4 of fan_in. */
static inline bool is_narrow(const struct layer *layer)
{
    const size_t fan_in = layer->fan_in, fan_out = layer->fan_out;
    return fan_out < PANEL && fan_out * (fan_in + 128) < 24 * fan_in;
}

/* Whether it multiplies in integers. With few inputs or units, rounding the inputs would gain no time. */
static inline bool is_integer(const struct layer *layer)
{
    return layer->int8 && layer->fan_in >= 64 && layer->fan_in <= MOST_INT8_INPUTS &&
           layer->fan_out >= 2 * PANEL;
}

static inline size_t weight_rows(const struct layer *layer)
{
    if (is_integer(layer))
        return FIRST_CODES_ROW + divide_up(layer->fan_in, QUAD);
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

/* The first byte of a unit's own in a row of an integer layer's panels, from the layer's first. */
static inline size_t integer_place(const struct layer *layer, size_t unit, size_t row)
{
    return (unit / PANEL * layer->pitch + row * PANEL + unit % PANEL) * QUAD;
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
        end = layer->biases + (layer->grid.levels ? 0 : panels_in(layer->fan_out) * PANEL);
    }
    return end + (size_t)PANEL * PANEL;
}

/* Rows lie an odd number of cache lines apart, so that a column spreads over all the sets of a cache. */
static inline void lay_out_value(struct value *value, size_t rows)
{
    value->pitch = (uint32_t)((panels_in(value->width) | 1) * PANEL);
    value->buffer.bytes = value->width ? capped_product(rows, value->pitch * sizeof(float)) : 0;
}

/* The rows to take through a run of layers together. Few keep the activations in the first-level cache; many
 * repay fetching weights that do not stay in the second. A chip has no such caches, and little memory. */
static inline uint32_t rows_in_block(size_t weights)
{
#ifdef SNN_BARE_METAL
    (void)weights;
    return 1;
#else
    return weights <= 32768 ? 4 * TILE_ROWS : 16 * TILE_ROWS;
#endif
}

#endif
