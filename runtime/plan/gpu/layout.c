/* Lays out a GPU's slots, values and windows, and finds their addresses. */
#include "runtime/plan/gpu/layout.h"

/* This aligns the table's end. The hashed levels come last, and each has a power of two of entries. */
size_t snni_table_lead(const struct layer *layer)
{
    return layer->grid.levels ? round_up(layer->fan_out, WARP) - layer->fan_out : 0;
}

/* Weights are [fan_out][fan_in], both padded; a norm's gains, or a grid's table, are one row. The biases
 * follow. */
static void lay_out_layers(struct plan *plan)
{
    plan->slot_floats = 0;
    for (struct layer *layer = plan->layers + 1; layer <= plan->layers + plan->layer_count; layer++) {
        const size_t units = (size_t)padded(layer->fan_out);
        layer->pitch = layer->dense ? (uint32_t)padded(layer->fan_in) : 1;
        layer->weights = plan->slot_floats + snni_table_lead(layer);
        layer->biases = layer->weights + units * layer->pitch;
        plan->slot_floats = round_up(layer->biases + (layer->grid.levels ? 0 : units), WARP);
    }
}

/* The gathered batch, which is the first operation's result, lies in the window instead. */
static void lay_out_values(struct program *program)
{
    for (uint32_t at = 1; at <= program->value_count; at++) {
        struct value *value = &program->values[at];
        value->pitch = (uint32_t)padded(value->width);
        if (at != program->ops[0].out)
            value->buffer.bytes = (size_t)padded(program->rows) * value->pitch * sizeof(float);
    }
}

int snni_gpu_target_width(const struct plan *plan, const struct program *program)
{
    for (const struct op *op = program->ops; op < program->ops + program->op_count; op++)
        if (op->kind == OP_LOSS && !plan->request.manual)
            return (int)target_width(plan->request.loss, program->values[op->in].width);
    return 0;
}

static size_t target_pitch(const struct plan *plan, const struct program *program)
{
    return round_up((size_t)snni_gpu_target_width(plan, program) + 1, 4);
}

static void lay_out_step(struct plan *plan, const struct program *program)
{
    const size_t rows = (size_t)padded(program->rows);
    size_t *bytes = step_bytes_of(plan, program);
    bytes[GPU_STEPS] = rows ? sizeof(struct step) : 0;
    bytes[GPU_INPUTS] = rows ? rows * program->values[program->ops[0].out].pitch * sizeof(float) : 0;
    bytes[GPU_TARGETS] = rows * target_pitch(plan, program) * sizeof(float);
    bytes[GPU_ROW_SCORES] = rows * sizeof(struct row_score);
}

void snni_gpu_lay_out(struct plan *plan)
{
    lay_out_layers(plan);
    lay_out_values(&plan->train);
    lay_out_values(&plan->infer);
    lay_out_step(plan, &plan->train);
    lay_out_step(plan, &plan->infer);
    plan->scratch[GPU_STEP_SCHEDULE].bytes = MAX_CHUNK_STEPS * sizeof(struct step);
    plan->scratch[GPU_STEP_SCORES].bytes = MAX_CHUNK_STEPS * sizeof(struct row_score);
    if (plan->request.manual) {
        const struct program *train = &plan->train;
        const size_t width = larger(train->inputs, train->values[train->output].width);
        plan->scratch[GPU_CALLERS_ROWS].bytes = train->rows * width * sizeof(float);
        plan->scratch[GPU_EARLIER_SUM].bytes = plan->slot_floats * sizeof(float);
    }
}

void snni_gpu_size_window(struct plan *plan, uint32_t most_steps, size_t most_bytes)
{
    const size_t *train = step_bytes_of(plan, &plan->train), *infer = step_bytes_of(plan, &plan->infer);
    const size_t batch = larger(train[GPU_INPUTS] + train[GPU_TARGETS], 1);
    plan->gpu.window = (uint32_t)larger(1, smaller(most_steps, most_bytes / batch));
    for (enum gpu_scratch part = GPU_STEPS; part <= GPU_ROW_SCORES; part++)
        plan->scratch[part].bytes = larger(plan->gpu.window * train[part], infer[part]);
    if (plan->request.precision == PRECISION_FP16)
        plan->scratch[GPU_LOSS_SCALES].bytes = (plan->gpu.window + 1) * sizeof(struct loss_scale);
}

void *snni_site_address(const struct site *site, const struct buffer *buffer, size_t bytes_in)
{
    return (void *)(site->arena + buffer->offset + bytes_in); // NOLINT(performance-no-int-to-ptr)
}

static void *in_window(const struct site *site, enum gpu_scratch part)
{
    return site_scratch(site, part, site->step * step_bytes(site, part));
}

static float *in_slot(const struct site *site, enum slot slot, size_t floats_in)
{
    return snni_site_address(site, &site->plan->slots[slot], floats_in * sizeof(float));
}

static float *in_weights(const struct site *site, size_t floats_in)
{
    return in_slot(site, is_training(site) ? SLOT_WEIGHTS : answering_slot(&site->plan->request), floats_in);
}

struct parameter_slots snni_site_slots(const struct site *site)
{
    return (struct parameter_slots){in_weights(site, 0), in_slot(site, SLOT_FIRST_MOMENT, 0),
                                    in_slot(site, SLOT_SECOND_MOMENT, 0), in_slot(site, SLOT_GRADIENT, 0),
                                    site->plan->request.averages ? in_slot(site, SLOT_AVERAGE, 0) : NULL};
}

struct matrix snni_site_value(const struct site *site, uint16_t value)
{
    const struct value *it = &site->program->values[value];
    if (value == NONE)
        return (struct matrix){0};
    const bool gathered = value == site->program->ops[0].out;
    return (struct matrix){gathered ? in_window(site, GPU_INPUTS)
                                    : snni_site_address(site, &it->buffer, site->value_offset),
                           (int)it->pitch};
}

struct matrix snni_site_targets(const struct site *site)
{
    return (struct matrix){in_window(site, GPU_TARGETS), (int)target_pitch(site->plan, site->program)};
}

struct matrix snni_site_weights(const struct site *site, const struct layer *layer)
{
    return (struct matrix){in_weights(site, layer->weights), layer->dense ? (int)layer->pitch : 0};
}

struct matrix snni_site_biases(const struct site *site, const struct layer *layer)
{
    return (struct matrix){in_weights(site, layer->biases), 0};
}

struct row_score *snni_site_scores(const struct site *site)
{
    return in_window(site, GPU_ROW_SCORES);
}

struct step *snni_site_step(const struct site *site)
{
    return in_window(site, GPU_STEPS);
}

struct loss_scale *snni_site_loss_scale(const struct site *site)
{
    const struct plan *plan = site->plan;
    if (plan->chosen.precision != PRECISION_FP16 || !is_training(site))
        return NULL;
    return site_scratch(site, GPU_LOSS_SCALES, site->step * sizeof(struct loss_scale));
}

struct epilogue snni_gpu_epilogue(const struct program *program, const struct op *op)
{
    static const enum combine combines[] = {[BACKWARD_IDENTITY] = COMBINE_NOTHING,
                                            [BACKWARD_DERIVATIVE] = COMBINE_MULTIPLY,
                                            [BACKWARD_RELU] = COMBINE_WHERE_POSITIVE};
    return (struct epilogue){.combine = op->kind == OP_DENSE || op->kind == OP_ADD ? COMBINE_ADD
                                                                                   : combines[op->backward],
                             .scale = op->constant,
                             .pointwise = op->pointwise,
                             .width = (int)program->values[op->out ? op->out : op->in].width};
}
