/* Measures the stored gradient, so that it can be clipped. */
#include "runtime/cpu/machine.h"

/* Of a panel of weights, and of the biases that have the same number. No layer has more panels of those. */
static double squares_of(const struct machine *machine, const struct layer *layer, size_t panel)
{
    const float *gradient = machine->slots[SLOT_GRADIENT];
    const size_t first = panel * PANEL, columns = is_narrow(layer) ? layer->fan_in : layer->fan_out;
    double sum = machine->training->sum_of_squares(gradient + layer->weights + panel * layer->pitch,
                                                   weight_rows(layer), columns - first);
    if (layer->biased && first < layer->fan_out)
        sum += machine->training->sum_of_squares(gradient + layer->biases + first, 1, layer->fan_out - first);
    return sum;
}

/* A frozen layer's places keep their zeros. */
void snni_cpu_square_gradient(const struct machine *machine, const struct part *part, double *squares)
{
    for (uint32_t at = 1; at <= machine->program->layer_count; at++) {
        const struct layer *layer = &machine->layers[at];
        const struct span own = span_of(weight_panels(layer), part->index, part->parts);
        for (size_t panel = own.first; !layer->frozen && panel < own.first + own.count; panel++)
            squares[panel] = squares_of(machine, layer, panel);
        squares += weight_panels(layer);
    }
}

double snni_cpu_sum_squares(const struct machine *machine, const double *squares)
{
    double sum = 0;
    for (size_t panel = 0, count = all_weight_panels(machine->program); panel < count; panel++)
        sum += squares[panel];
    return sum;
}
