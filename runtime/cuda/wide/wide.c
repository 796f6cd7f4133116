/* The wide strategy: a launch for each matmul, in large tiles, with its factors packed as the tensor cores
 * read them.
 *
 * A matmul packs its own result for the next, and an update the weights. What is not a matmul goes to the
 * kernels of `staged`, in floats, and a value that passes from those to a matmul is packed on the way. */
#include "runtime/cuda/wide/wide.h"

#include "runtime/plan/gpu/cost.h"
#include "runtime/plan/passes.h"

/* The gaps around a graph take about 13 us. To spread them over more steps gains more than to keep a window's
 * batches in the L2 cache, so even large batches have a few steps to a window. */
enum { WINDOW_BYTES = 48 << 20, FEW_STEPS = 8, MOST_BYTES = 512 << 20 };

/* So that the items of a launch can be counted in an int. */
enum { MOST_SQUARES = 1 << 24 };

/* The first leaves all to the cost model. The last is for Hopper alone, where it does without warpgroups. */
static const struct tile_limits variants[] = {
    {0}, {.largest = true, .most_splits = 1}, {.widest = NARROW_TILE, .least_splits = 2}, {0}};

struct scheduling {
    struct plan *plan;
    struct program *program;
    struct tile_limits limits;
    double microseconds;
    bool is_packed[MAX_VALUES]; /* by the stages so far */
};

static bool is_matmul(const struct plan *plan, const struct op *op)
{
    return op->kind == OP_DENSE || op->kind == OP_DENSE_BACK || is_dense_gradient(plan, op);
}

/* Whether the operation is an output layer whose tiles can take the loss that follows it. */
static bool takes_its_loss(const struct plan *plan, const struct program *program, const struct op *op)
{
    const int width = squares(program->values[op->out].width),
              planes = (int)packing_of(plan, program)->planes;
    return op->kind == OP_DENSE && program == &plan->train && op[1].kind == OP_LOSS && op[1].in == op->out &&
           is_linear(op) && op->saved == NONE && snni_wide_tile_fits(plan, planes, 1, width);
}

/* ---- Formats */

/* The gradient of the loss, or what it has become when it first meets a matmul. NONE if it forks before. */
static uint16_t first_gradient(const struct plan *plan)
{
    const struct op *op = plan->train.ops, *end = op + plan->train.op_count;
    while (op->kind != OP_LOSS)
        op++;
    uint16_t value = op->out;
    for (op++; op < end && !is_matmul(plan, op); op++)
        value = op->in == value && op->kind != OP_ADD && readers_from(&plan->train, 0, value) == 1 ? op->out
                                                                                                   : NONE;
    for (; op < end; op++)
        if (op_reads(op, value) && !is_matmul(plan, op))
            return NONE;
    return value;
}

/* Only the wide kernels know the loss scale. They apply it as they pack the first gradient, and have to make
 * all the updates. */
static bool can_scale_the_loss(const struct plan *plan)
{
    for (uint32_t layer = 1; layer <= plan->layer_count; layer++)
        if (!plan->layers[layer].dense)
            return false;
    return state_of(plan)->first_gradient != NONE;
}

/* Returns the precision of the plan's main program. Inference beside training, for validation, stays in fp32;
 * where that takes `staged`, it has no planes. */
static enum precision choose_packings(struct plan *plan)
{
    static const struct packing_plan packings[PRECISIONS] = {[PRECISION_FP32] = {EXACT_PLANES, false},
                                                             [PRECISION_TF32] = {TF32_PLANES, false},
                                                             [PRECISION_BF16] = {1, false},
                                                             [PRECISION_FP16] = {1, true}};
    struct packing_plan *train = &state_of(plan)->packings[0], *infer = train + 1;
    enum precision precision = plan->request.precision;
    *(plan->train.rows ? train : infer) = packings[precision];
    if (plan->train.rows && precision == PRECISION_FP16 && !can_scale_the_loss(plan))
        *train = packings[precision = PRECISION_TF32];
    if (plan->train.rows && plan->infer.rows && has_precision(&plan->device.gpu, PRECISION_BF16))
        *infer = packings[PRECISION_FP32];
    return precision;
}

static bool is_from_a_matmul(const struct program *program, uint16_t value)
{
    const struct op *op = program->ops;
    while (!op_writes(op, value))
        op++;
    return op->kind == OP_DENSE;
}

/* An activation backward takes the signs of a ReLU's outputs if a matmul has left them, and else floats. */
static void choose_other_form(const struct program *program, const struct op *op, struct forms *other)
{
    if (op->kind == OP_GRADIENT)
        other->packed = true;
    else if (op->backward == BACKWARD_RELU && is_from_a_matmul(program, op->other))
        other->signs = true;
    else
        other->floats = true;
}

/* A value has floats if they are read, or if they are all that its writer can give. A caller who predicts
 * writes the batch of inference itself. */
static void choose_forms(const struct plan *plan, const struct program *program)
{
    struct forms *forms = forms_of(plan, program);
    forms[program->ops[0].out].floats = program == &plan->infer;
    forms[program->output].floats = true;
    for (const struct op *op = program->ops + 1; op < program->ops + program->op_count; op++) {
        forms[op->saved].floats = true;
        if (is_matmul(plan, op)) {
            forms[op->in].packed = true;
            choose_other_form(program, op, &forms[op->other]);
            op += takes_its_loss(plan, program, op);
        } else {
            forms[op->in].floats = forms[op->other].floats = forms[op->out].floats = true;
        }
    }
}

/* Gives each value room for its forms. Returns the bytes of a batch that is gathered packed. */
static size_t lay_out_forms(struct plan *plan, struct program *program)
{
    size_t gathered = 0;
    for (uint32_t at = 1; at <= program->value_count; at++) {
        struct value *value = &program->values[at];
        const struct forms forms = forms_of(plan, program)[at];
        const size_t signs =
            (size_t)squares(program->rows) * (size_t)squares(value->width) * SQUARE * SQUARE / 8;
        const size_t packed =
            forms.packed ? packed_bytes(packing_of(plan, program), program->rows, value->width) : 0;
        if (!forms.floats && at == program->ops[0].out) {
            gathered = packed;
            step_bytes_of(plan, program)[GPU_INPUTS] = 0;
        } else {
            value->buffer.bytes =
                (forms.floats ? value->buffer.bytes : 0) + (forms.signs ? signs : 0) + packed;
        }
    }
    return gathered;
}

/* The most bytes for a window's inputs, and as many for its targets. */
static size_t window_room(const struct plan *plan)
{
    return smaller(MOST_BYTES, plan->device.gpu.memory_bytes / 64);
}

static uint32_t window_steps(const struct plan *plan)
{
    const struct program *train = &plan->train;
    if (!train->rows)
        return 1;
    const size_t bytes =
        packed_bytes(packing_of(plan, train), train->rows, train->values[train->ops[0].out].width);
    const size_t wanted = larger(smaller(WINDOW_BYTES / bytes, GRAPH_STEPS), FEW_STEPS);
    return (uint32_t)larger(smaller(wanted, window_room(plan) / bytes), 1);
}

static void lay_out(struct plan *plan)
{
    struct program *const programs[] = {&plan->train, &plan->infer};
    size_t gathered = 0;
    snni_gpu_lay_out(plan);
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        if (!packing_of(plan, programs[i])->planes)
            continue;
        choose_forms(plan, programs[i]);
        gathered += lay_out_forms(plan, programs[i]);
        plan->scratch[PACKED_WEIGHTS].bytes +=
            snni_packed_weight_bytes(plan, programs[i], plan->layer_count + 1);
    }
    snni_gpu_size_window(plan, window_steps(plan), window_room(plan));
    plan->scratch[PACKED_INPUTS].bytes = plan->gpu.window * gathered;
}

/* ---- Stages */

static void add_stage(struct scheduling *s, struct stage stage, double microseconds)
{
    const struct site site = imagined_site(s->plan, s->program);
    struct launch launch;
    if (isinf(microseconds) || s->program->stage_count == MAX_OPS ||
        !snni_wide_launch(&site, &stage, &launch)) {
        s->microseconds = INFINITY;
        return;
    }
    s->program->stages[s->program->stage_count++] = with_grid(stage, &launch);
    s->microseconds += microseconds;
}

/* Of a value's floats, or of its packed form. */
static double value_bytes(const struct scheduling *s, uint16_t value, bool packed)
{
    const uint32_t rows = s->program->rows, width = s->program->values[value].width;
    return packed ? (double)packed_bytes(packing_of(s->plan, s->program), rows, width) : 4.0 * rows * width;
}

static void pack_if_needed(struct scheduling *s, uint32_t reader, uint16_t value)
{
    if (value == NONE || s->is_packed[value])
        return;
    const struct stage stage = {(uint16_t)reader, .kernel = KERNEL_pack_matrix, .chore = "pack",
                                .subject = value};
    add_stage(s, stage, snni_moving_us(value_bytes(s, value, false) + value_bytes(s, value, true)));
    s->is_packed[value] = true;
}

/* Each of these two adds the stage that begins at operation `first`, and returns how many it takes. */
static uint32_t add_matmuls(struct scheduling *s, uint32_t first)
{
    static const enum cuda_kernel kernels[][2] = {
        [OP_DENSE] = {KERNEL_forward_by_warps, KERNEL_forward_by_warpgroups},
        [OP_DENSE_BACK] = {KERNEL_backward_by_warps, KERNEL_backward_by_warpgroups},
        [OP_GRADIENT] = {KERNEL_gradient_by_warps, KERNEL_gradient_by_warpgroups}};
    const struct op *ops = &s->program->ops[first];
    uint16_t count = 1;
    while (ops->kind == OP_GRADIENT && count < MAX_WIDE_JOBS && first + count < s->program->op_count &&
           is_dense_gradient(s->plan, &ops[count]))
        count++;
    for (uint32_t i = 0; i < count; i++) {
        pack_if_needed(s, first, ops[i].in);
        pack_if_needed(s, first, ops->kind == OP_GRADIENT ? ops[i].other : NONE);
    }
    count += takes_its_loss(s->plan, s->program, ops);
    s->is_packed[ops[count - 1].out] = true;

    const struct site site = imagined_site(s->plan, s->program);
    struct stage stage = {(uint16_t)first, count,
                          .kernel = (uint16_t)kernels[ops->kind][state_of(s->plan)->warpgroups]};
    const double microseconds = ops->kind == OP_GRADIENT ? snni_tile_gradients(s->plan, s->limits, ops, count)
                                                         : snni_tile_layer(&site, s->limits, &stage);
    add_stage(s, stage, microseconds);
    return count;
}

static uint32_t add_others(struct scheduling *s, uint32_t first)
{
    const struct site site = imagined_site(s->plan, s->program);
    const struct op *ops = &s->program->ops[first];
    uint32_t count = 1;
    while (ops->kind < OP_GRADIENT && first + count < s->program->op_count && ops[count].kind < OP_GRADIENT &&
           !is_matmul(s->plan, &ops[count]))
        count++;
    struct stage stage;
    double microseconds = snni_best_stage(&site, first, count, &stage);
    while (isinf(microseconds) && count > 1)
        microseconds = snni_best_stage(&site, first, --count, &stage);
    add_stage(s, stage, microseconds);
    return count;
}

/* They come last, when any overflow is known. The gradients' estimates have counted them. */
static void add_updates(struct scheduling *s)
{
    uint32_t count = 0;
    for (uint16_t layer = 1; layer <= (uint16_t)s->plan->layer_count; layer++)
        if (has_partials(s->plan, layer) && count++ % MAX_WIDE_JOBS == 0)
            add_stage(
                s, (struct stage){.kernel = KERNEL_update_from_partials, .chore = "update", .subject = layer},
                0);
    s->plan->scratch[PARTIALS].bytes = snni_partial_bytes(s->plan, s->plan->layer_count + 1);
}

static double stage_program(struct plan *plan, struct program *program, struct tile_limits limits)
{
    if (!packing_of(plan, program)->planes)
        return snni_stage_program(plan, program);
    const uint16_t batch = program->ops[0].out;
    const bool packed = !forms_of(plan, program)[batch].floats;
    struct scheduling s = {plan, program, limits, .microseconds = 0};
    s.is_packed[batch] = packed;
    program->stages[0] =
        (struct stage){.op_count = 1, .kernel = packed ? KERNEL_gather_packed : KERNEL_gather_batches};
    program->stage_count = 1;
    for (uint32_t op = 1; op < program->op_count && isfinite(s.microseconds);)
        op += (is_matmul(plan, &program->ops[op]) ? add_matmuls : add_others)(&s, op);
    if (program == &plan->train && isfinite(s.microseconds))
        add_updates(&s);
    return s.microseconds;
}

/* ---- The strategy */

static bool is_too_large(const struct program *program)
{
    for (uint32_t value = 1; value <= program->value_count; value++)
        if ((size_t)squares(program->rows) * (size_t)squares(program->values[value].width) > MOST_SQUARES)
            return true;
    return false;
}

static const char *objection(const struct plan *plan)
{
    const struct plan_settings *settings = &plan->request.settings;
    bool dense = false;
    for (uint32_t layer = 1; layer <= plan->layer_count; layer++)
        dense |= plan->layers[layer].dense;
    if (plan->request.manual)
        return NO_MANUAL_LOSS;
    if (!settings->fuse || settings->tile || settings->round_trip)
        return "--fuse off, --tile and --round-trip are for the staged strategy";
    if (!dense)
        return "the network has no dense layer";
    if (is_too_large(&plan->train) || is_too_large(&plan->infer))
        return "a layer's outputs for one batch are too many";
    return NULL;
}

static const char *make_stages(struct plan *plan, uint32_t variant, struct verdict *verdict)
{
    *state_of(plan) =
        (struct wide_plan){.warpgroups = has_warpgroups(&plan->device.gpu) && variant < COUNT_OF(variants)};
    state_of(plan)->first_gradient = plan->train.rows ? first_gradient(plan) : NONE;
    verdict->precision = choose_packings(plan);
    if (verdict->precision != PRECISION_FP16 && !has_precision(&plan->device.gpu, PRECISION_BF16))
        return "on this GPU it needs --precision fp16, and a network without layer norm that ends in a dense "
               "layer";
    lay_out(plan);
    struct program *main = plan->train.rows ? &plan->train : &plan->infer;
    const double inference =
        main == &plan->infer ? 0 : stage_program(plan, &plan->infer, variants[variant - 1]);
    verdict->microseconds = stage_program(plan, main, variants[variant - 1]) + snni_window_us(plan, main);
    return isinf(inference + verdict->microseconds) ? "its tiles do not fit this GPU's shared memory" : NULL;
}

static uint32_t count_variants(const struct plan *plan)
{
    return COUNT_OF(variants) - !has_warpgroups(&plan->device.gpu);
}

static bool schedule(struct plan *plan, uint32_t variant, struct verdict *verdict)
{
    const char *reason = objection(plan);
    reason = reason ? reason : make_stages(plan, variant, verdict);
    return reason ? decline(verdict, reason) : true;
}

/* The gradients of one launch each have tiles of their own. */
static void describe(const struct plan *plan, const struct stage *stage, char *text, size_t size)
{
    if (stage->kernel == KERNEL_gather_packed) {
        snni_describe_launch(plan, &(struct stage){.kernel = KERNEL_gather_batches}, text, size);
    } else if (stage->kernel != KERNEL_gradient_by_warps && stage->kernel != KERNEL_gradient_by_warpgroups) {
        snni_describe_launch(plan, stage, text, size);
    } else {
        size_t used = (size_t)snprintf(text, size, "%u blocks of %u threads and %zu KiB, tiles of",
                                       stage->blocks, stage->threads, divide_up(stage->shared_bytes, 1024));
        for (uint32_t i = 0; i < stage->op_count && used < size; i++) {
            const struct gradient_tiles tiles =
                state_of(plan)->gradients[plan->train.ops[stage->first_op + i].layer];
            used += (size_t)snprintf(text + used, size - used, "%s %dx%d in %d split%s", i ? "," : "",
                                     tiles.m * SQUARE, tiles.n * SQUARE, tiles.splits,
                                     tiles.splits == 1 ? "" : "s");
        }
    }
}

const struct gpu_strategy snni_wide_strategy = {
    .planner = {"wide", count_variants, schedule, describe, .averages = true, .queues = true},
    .stage_launch = snni_wide_launch,
    .gather_launch = snni_wide_gather_launch,
    .shorten_launch = snni_shorten_wide_layer,
    .weights_launch = snni_pack_weights_launch,
    .prepare = snni_prepare_graphs,
    .train = snni_train_graphs,
    .profile = snni_profile_graphs,
};
