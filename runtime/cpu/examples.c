/* The two operations that read the examples: gathering their inputs, and scoring against their targets. */
#include <string.h>

#include "kernels/loss.h"
#include "runtime/cpu/machine.h"

void snni_cpu_gather(const struct machine *machine, const struct op *op, const struct part *part)
{
    struct rows rows;
    operands_of(machine, op, part, &rows);
    machine->kernels->gather(&rows, machine->examples, machine->order + part->rows.first);
}

/* One row's logits or outputs, its targets, and where its gradient goes (or NULL) after times `scale`. */
struct scored {
    const float *outputs, *targets;
    size_t width;
    float *gradient;
    float scale;
};

/* A row without a class has no loss, and is no hit. Of equal logits the first is the answer. */
static struct row_score cross_entropy(const struct cpu_kernels *kernels, struct scored row)
{
    if (!(row.targets[0] >= 0 && row.targets[0] < (float)row.width)) {
        if (row.gradient)
            memset(row.gradient, 0, row.width * sizeof(float));
        return (struct row_score){0, 0};
    }
    const size_t class = (size_t)row.targets[0];
    float largest;
    const float log_sum = kernels->log_sum(row.outputs, row.width, &largest, row.scale, row.gradient);
    const float loss = log_sum + (largest - row.outputs[class]);
    if (row.gradient) {
        row.gradient[class] -= row.scale;
        return (struct row_score){loss, 0}; /* a step reports no hits */
    }
    size_t answer = 0;
    while (answer < row.width && row.outputs[answer] != largest)
        answer++;
    return (struct row_score){loss, answer == class};
}

static struct row_score mean_loss(snn_loss loss, struct scored row)
{
    const float share = 1 / (float)row.width;
    double sum = 0;
    bool hit = true;
    for (size_t i = 0; i < row.width; i++) {
        const struct sloped one = output_loss(loss, row.outputs[i], row.targets[i]);
        sum += one.value;
        hit &= (row.outputs[i] > 0) == (row.targets[i] > 0.5F);
        if (row.gradient)
            row.gradient[i] = one.slope * (row.scale * share);
    }
    return (struct row_score){(float)sum * share, hit};
}

void snni_cpu_loss(const struct machine *machine, const struct op *op, const struct part *part)
{
    const struct examples *examples = machine->examples;
    const struct matrix in = value_matrix(machine, op->in, 0), out = value_matrix(machine, op->out, 0);
    const size_t width = machine->values[op->in].width, end = part->rows.first + part->rows.count;
    for (size_t r = part->rows.first; machine->output_gradient && r < end; r++)
        memcpy(row_of(out, r), machine->output_gradient + r * width, width * sizeof(float));
    if (!machine->scores)
        return;

    const snn_loss loss = machine->request->loss;
    const size_t pitch = target_width(loss, (uint32_t)width);
    for (size_t r = part->rows.first; r < end; r++)
        __builtin_prefetch(examples->targets + machine->order[r] * pitch);
    for (size_t r = part->rows.first; r < end; r++) {
        const float weight = examples->weights ? examples->weights[machine->order[r]] : 1;
        const struct scored row = {row_of(in, r), examples->targets + machine->order[r] * pitch, width,
                                   out.at ? row_of(out, r) : NULL, weight * machine->step->share};
        const struct row_score score =
            loss == SNN_LOSS_CROSS_ENTROPY ? cross_entropy(machine->kernels, row) : mean_loss(loss, row);
        machine->scores[r] = (struct row_score){weight * score.loss, score.hit};
    }
}
