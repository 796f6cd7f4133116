/* The two operations that read the examples: gathering their inputs, and scoring against their targets. */
#include <string.h>

#include "kernels/loss.h"
#include "runtime/cpu/machine.h"

/* The targets are asked for now, to have arrived by the time of the loss. */
void snni_cpu_gather(const struct machine *machine, const struct op *op, const struct part *part)
{
    const uint32_t *order = machine->order + part->rows.first;
    struct rows rows;
    operands_of(machine, op, part, &rows);
    rows.width = machine->program->inputs;
    machine->training->gather(&rows, machine->examples, order);
    if (machine->program->fourier.octaves)
        machine->kernels->fourier(&rows, machine->program->fourier);
    for (size_t r = 0; machine->scores && r < rows.count; r++)
        __builtin_prefetch(machine->examples->targets + order[r] * machine->target_pitch, 0, 2);
}

/* A few rows to score. `rows.out`, unless it is at NULL, gets each row's gradient times its scale. */
struct scored {
    struct rows rows;
    const float *targets[SOFTMAX_ROWS];
    float weights[SOFTMAX_ROWS], scales[SOFTMAX_ROWS];
    struct row_score *scores;
};

/* Of equal logits, the first is the answer. */
static bool is_answer(const float *logits, size_t class, float largest)
{
    size_t first = 0;
    while (first < class && logits[first] != largest)
        first++;
    return first == class && logits[class] == largest;
}

/* A row without a class has no loss, and is no hit. Steps have no use for hits. */
static void cross_entropy(const struct cpu_kernels *kernels, const struct scored *scored)
{
    const struct rows *rows = &scored->rows;
    struct softmax_stats stats[SOFTMAX_ROWS];
    kernels->softmax_stats(rows, stats, scored->scales);
    for (size_t r = 0; r < rows->count; r++) {
        const float target = *scored->targets[r], *logits = row_of(rows->in, r);
        float *gradient = rows->out.at ? row_of(rows->out, r) : NULL;
        if (!(target >= 0 && target < (float)(int32_t)rows->width)) {
            scored->scores[r] = (struct row_score){0, 0};
            if (gradient)
                memset(gradient, 0, rows->width * sizeof *gradient);
            continue;
        }
        const size_t class = (size_t)(int32_t)target;
        const float loss = logf(stats[r].sum) + (stats[r].largest - logits[class]);
        scored->scores[r] = (struct row_score){scored->weights[r] * loss,
                                               !gradient && is_answer(logits, class, stats[r].largest)};
        if (gradient)
            gradient[class] -= scored->scales[r];
    }
}

FORMULA void mean_loss(snn_loss loss, const struct scored *scored)
{
    const struct rows rows = scored->rows;
    const float share = 1 / loss_divisor(loss, (uint32_t)rows.width);
    for (size_t r = 0; r < rows.count; r++) {
        const float *outputs = row_of(rows.in, r), *targets = scored->targets[r];
        double sum = 0;
        bool hit = !rows.out.at;
        for (size_t i = 0; i < rows.width; i++) {
            const struct value_and_derivative one = output_loss(loss, outputs[i], targets[i]);
            sum += one.value;
            if (rows.out.at)
                row_of(rows.out, r)[i] = one.derivative * (scored->scales[r] * share);
            else
                hit &= (outputs[i] > 0) == (targets[i] > 0.5F);
        }
        scored->scores[r] = (struct row_score){scored->weights[r] * (float)sum * share, hit};
    }
}

void snni_cpu_loss(const struct machine *machine, const struct op *op, const struct part *part)
{
    const struct examples *examples = machine->examples;
    const size_t width = machine->values[op->in].width, end = part->rows.first + part->rows.count;
    for (size_t r = part->rows.first; machine->output_gradient && op->out != NONE && r < end; r++)
        memcpy(value_matrix(machine, op->out, r).at, machine->output_gradient + r * width,
               width * sizeof(float));

    for (size_t first = part->rows.first; machine->scores && first < end; first += SOFTMAX_ROWS) {
        struct scored scored;
        scored.rows = (struct rows){smaller(end - first, SOFTMAX_ROWS), width,
                                    .in = value_matrix(machine, op->in, first),
                                    .out = value_matrix(machine, op->out, first)};
        scored.scores = machine->scores + first;
        for (size_t r = 0; r < scored.rows.count; r++) {
            const uint32_t example = machine->order[first + r];
            scored.targets[r] = examples->targets + example * machine->target_pitch;
            scored.weights[r] = examples->weights ? examples->weights[example] : 1;
            scored.scales[r] = scored.weights[r] * machine->step->share;
        }
        if (machine->request->loss == SNN_LOSS_CROSS_ENTROPY)
            cross_entropy(machine->kernels, &scored);
        else if (machine->request->loss == SNN_LOSS_MSE)
            mean_loss(SNN_LOSS_MSE, &scored); /* a loop of its own, free of calls */
        else
            mean_loss(machine->request->loss, &scored);
    }
}
