/* The operations that carry a gradient from outputs back to inputs. */
#include <string.h>

#include "runtime/cpu/machine.h"

/* Up to this many rows in a batch, dot products are cheaper than turning the weights over. They also serve
 * a predictor, which has no training kernels. */
enum { FEW_ROWS = 4 };

static void activation_backward(const struct cpu_kernels *kernels, const struct op *op,
                                const struct rows *rows)
{
    if (op->backward == BACKWARD_DERIVATIVE)
        kernels->multiply(rows);
    else if (op->backward == BACKWARD_RELU)
        kernels->relu_back(rows, op->constant);
}

/* Only the Jacobian comes here, so it has whole rows and no kernel of its own. */
static void integer_back(const struct layer *layer, const int8_t *panels, const struct rows *rows)
{
    for (size_t r = 0; r < rows->count; r++) {
        float *out = memset(row_of(rows->out, r), 0, round_up(layer->fan_in, QUAD) * sizeof(float));
        for (size_t unit = 0; unit < layer->fan_out; unit++) {
            float factor;
            memcpy(&factor, panels + integer_place(layer, unit, SCALES_ROW), sizeof factor);
            factor *= row_of(rows->in, r)[unit];
            const int8_t *codes = panels + integer_place(layer, unit, FIRST_CODES_ROW);
            for (size_t first = 0; factor != 0 && first < layer->fan_in; first += QUAD)
                for (size_t i = 0; i < QUAD; i++)
                    out[first + i] += factor * (float)codes[first * PANEL + i];
        }
    }
}

/* out = in . weights^T, for the inputs from panel `first`. Returns whether the activation's backward pass is
 * left to do. */
static bool dense_back(const struct machine *machine, const struct op *op, const struct rows *rows,
                       size_t first, const struct part *part)
{
    const struct cpu_kernels *kernels = machine->kernels;
    const struct layer *layer = &machine->layers[op->layer];
    const struct matrix weights = weight_matrix(machine, layer);
    if (is_integer(layer)) {
        integer_back(layer, (const int8_t *)weights.at, rows);
        return true;
    }
    if (!is_narrow(layer) && (!machine->training || machine->step->rows <= FEW_ROWS)) {
        kernels->dots(rows, matrix_from(weights, first * PANEL, 0), layer->fan_out, NULL);
        return true;
    }

    const bool relu = op->backward == BACKWARD_RELU && machine->training;
    const bool sparse = relu && is_sparse(machine, layer, rows->in, rows->count);
    const size_t panels = panels_in(rows->width), strip = is_narrow(layer) ? panels : STRIP_PANELS;
    for (size_t panel = 0; panel < panels; panel += strip) {
        struct matmul matmul = {
            .rows = rows->count,
            .panels = smaller(strip, panels - panel),
            .k = layer->fan_out,
            .a = rows->in.at,
            .a_row = rows->in.row,
            .a_step = 1,
            .b = weights,
            .c = matrix_from(rows->out, 0, panel),
            .epilogue = relu ? EPILOGUE_RELU_BACK : EPILOGUE_STORE,
            .scale = op->constant,
            .relu_output = matrix_from(rows->other, 0, panel).at,
        };
        if (!is_narrow(layer)) {
            matmul.b = (struct matrix){part->scratch, STRIP_UNITS, PANEL};
            machine->training->transpose(matrix_from(weights, (first + panel) * PANEL, 0), matmul.panels,
                                         weight_panels(layer), matmul.b);
        }
        if (sparse && matmul.panels == STRIP_PANELS)
            machine->training->sparse_backward(&matmul);
        else
            run_matmul(kernels, machine->training, &matmul);
    }
    return !relu;
}

void snni_cpu_dense_back(const struct machine *machine, const struct op *op, const struct part *part)
{
    struct rows rows;
    const size_t first = operands_of(machine, op, part, &rows);
    const bool unfinished = dense_back(machine, op, &rows, first, part);
    rows.in = rows.out;
    if (unfinished)
        activation_backward(machine->kernels, op, &rows);
}

void snni_cpu_pointwise_back(const struct machine *machine, const struct op *op, const struct part *part)
{
    struct rows rows;
    operands_of(machine, op, part, &rows);
    activation_backward(machine->kernels, op, &rows);
}
