/* Trains a hash grid's table. A thread owns whole levels and adds the rows in their order, so no two threads
 * write one entry, and the sums do not depend on how many there are. */
#include <string.h>

#include "runtime/cpu/grid.h"

FORMULA void scatter(const struct grid_work *work, uint32_t dimensions, uint32_t features)
{
    const struct grid_level level = work->level;
    for (size_t row = 0; row < work->rows; row++) {
        struct grid_corners corners;
        float gradient[MAX_GRID_FEATURES];
        grid_find_corners(&level, dimensions, row_of(work->points, row), GRID_VALUE, &corners);
        memcpy(gradient, level_features(work, row), features * sizeof *gradient);
        for (uint32_t corner = 0; corner < 1U << dimensions; corner++) {
            float *entry = work->table + (size_t)corners.entries[corner] * features;
            for (uint32_t i = 0; i < features; i++)
                entry[i] += corners.weights[corner] * gradient[i];
        }
    }
}

/* Levels are dealt out by turns, as the fine ones miss the cache more often. */
static bool owns(const struct part *part, const struct grid_work *work)
{
    return work->level.number % part->parts == part->index;
}

static struct span parameters_of(const struct grid_work *work)
{
    const size_t features = work->grid->features;
    return (struct span){work->level.first * features, work->level.entries * features};
}

void snni_cpu_grid_gradient(const struct machine *machine, const struct op *op, const struct part *part)
{
    struct grid_work work = grid_work_of(machine, op, SLOT_GRADIENT, part->rows, op->other, op->in);
    do {
        if (!owns(part, &work))
            continue;
        const struct span own = parameters_of(&work);
        if (machine->work.sum == GRADIENT_STORE)
            memset(work.table + own.first, 0, own.count * sizeof(float));
        FOR_GRID_SHAPE(scatter, &work);
    } while (grid_advance(&work));
}

/* A parameter without a gradient keeps its value and its moments. Else Adam would go on moving the entries
 * that no row has come near, and decay would wear them away. */
static void update(const struct machine *machine, size_t first, size_t end)
{
    const struct optimizer optimizer = machine->request->optimizer;
    const struct step step = *machine->step;
    const float factor = machine->work.factor, *gradients = machine->slots[SLOT_GRADIENT];
    float *weights = machine->slots[SLOT_WEIGHTS], *average = machine->slots[SLOT_AVERAGE];
    float *firsts = machine->slots[SLOT_FIRST_MOMENT], *seconds = machine->slots[SLOT_SECOND_MOMENT];
    for (size_t i = first; i < end; i++) {
        if (gradients[i] == 0)
            continue;
        struct parameter p = {weights[i], firsts ? firsts[i] : 0, seconds ? seconds[i] : 0};
        p = optimize(&optimizer, &step, p, factor * gradients[i]);
        weights[i] = p.weight;
        if (firsts)
            firsts[i] = p.first;
        if (seconds)
            seconds[i] = p.second;
    }
    for (size_t i = first; average && i < end; i++)
        average[i] = next_average(&step, average[i], weights[i]);
}

void snni_cpu_grid_update(const struct machine *machine, const struct op *op, const struct part *part)
{
    const struct layer *layer = &machine->layers[op->layer];
    struct grid_work work = {.grid = &layer->grid, .level = grid_first_level(&layer->grid)};
    do {
        const struct span own = parameters_of(&work);
        if (owns(part, &work))
            update(machine, layer->weights + own.first, layer->weights + own.first + own.count);
    } while (grid_advance(&work));
}
