/* Joins rows side by side, and cuts their gradients apart again. */
#include <string.h>

#include "runtime/cpu/machine.h"

/* Copies `count` columns of a part's rows from column `first` of a value to column `to` of the result, and
 * clears the rest of each row. */
static void copy_columns(const struct machine *machine, const struct op *op, const struct part *part,
                         uint16_t value, size_t first, size_t count, size_t to)
{
    for (size_t row = part->rows.first; row < part->rows.first + part->rows.count; row++) {
        float *out = value_row(machine, op->out, row) + to;
        memcpy(out, value_row(machine, value, row) + first, count * sizeof *out);
        memset(out + count, 0, (machine->values[op->out].pitch - to - count) * sizeof *out);
    }
}

void snni_cpu_concat(const struct machine *machine, const struct op *op, const struct part *part)
{
    const size_t first = machine->values[op->in].width;
    copy_columns(machine, op, part, op->in, 0, first, 0);
    copy_columns(machine, op, part, op->other, 0, machine->values[op->other].width, first);
}

void snni_cpu_concat_back(const struct machine *machine, const struct op *op, const struct part *part)
{
    const size_t whole = machine->values[op->in].width, width = machine->values[op->out].width;
    copy_columns(machine, op, part, op->in, op->to_second ? whole - width : 0, width, 0);
}
