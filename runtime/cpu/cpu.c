/* The CPU back end: takes each stage of a plan to the threads, and each thread's part to the operations. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "format/base/memory.h"
#include "format/os/clock.h"
#include "kernels/cpu/mode.h"
#include "kernels/loss.h"
#include "runtime/backend/backend.h"
#include "runtime/cpu/host.h"
#include "runtime/cpu/machine.h"
#include "runtime/cpu/pool.h"

/* A call that is shorter than this is over before a sleeping thread could be of use. */
static const double WAKING_MICROSECONDS = 150;

struct cpu {
    struct backend backend;
    const struct plan *plan;
    struct pool *pool; /* NULL for a plan of one thread */
    struct examples sources[SOURCES];
    struct machine machine;

    /* Of the call in progress. */
    const struct stage *stage;
    size_t threads;
    float_mode callers_mode;
};

static void *scratch(const struct cpu *cpu, enum cpu_scratch which)
{
    return cpu->machine.arena + cpu->plan->scratch[which].offset;
}

static float *slot_at(const struct cpu *cpu, enum slot slot)
{
    const struct buffer *buffer = &cpu->plan->slots[slot];
    return buffer->bytes ? (float *)(cpu->machine.arena + buffer->offset) : NULL;
}

/* ---- Stages ---------------------------------------------------------------------------------------- */

#define ENTRY(kind, name, label) [kind] = snni_cpu_##name,
static operation_fn *const operations[] = {OPERATIONS(ENTRY, CPU_ROW_ENTRY)};

static void run_rows(const struct cpu *cpu, struct span rows, struct part part)
{
    const struct machine *machine = &cpu->machine;
    const struct op *ops = cpu->machine.program->ops + cpu->stage->first_op;
    if (ops->kind == OP_GATHER)
        machine->training->order(machine->examples, machine->step, (uint32_t)rows.first, rows.count,
                                 machine->order + rows.first);
    for (size_t done = 0; done < rows.count; done += part.rows.count) {
        part.rows = (struct span){rows.first + done, smaller(cpu->stage->tile_rows, rows.count - done)};
        for (const struct op *op = ops; op < ops + cpu->stage->op_count; op++)
            operations[op->kind](machine, op, &part);
    }
}

static void run_part(void *context, size_t thread)
{
    const struct cpu *cpu = context;
    const size_t rows = cpu->machine.step->rows;
    struct part part = {.rows = {0, rows}, .parts = 1};
    part.scratch = (float *)scratch(cpu, CPU_TRANSPOSED) + thread * cpu->plan->cpu.thread_floats;
    if (cpu->stage->kernel == CPU_BY_ROWS) {
        run_rows(cpu, span_of(rows, thread, cpu->threads), part);
        return;
    }
    /* The last layer first: the backward pass has just read it, and the next step starts with the first. */
    part.index = thread;
    part.parts = cpu->threads;
    const struct op *ops = cpu->machine.program->ops + cpu->stage->first_op;
    for (size_t at = cpu->stage->op_count; at-- > 0;)
        operations[ops[at].kind](&cpu->machine, &ops[at], &part);
}

static void square_part(void *context, size_t thread)
{
    const struct cpu *cpu = context;
    const struct part part = {.index = thread, .parts = cpu->threads};
    snni_cpu_square_gradient(&cpu->machine, &part, scratch(cpu, CPU_SQUARES));
}

static void run_on_threads(struct cpu *cpu, void (*run)(void *context, size_t thread))
{
    if (cpu->threads > 1)
        snni_pool_run(cpu->pool, run, cpu);
    else
        run(cpu, 0);
}

static void find_clip_factor(struct cpu *cpu)
{
    run_on_threads(cpu, square_part);
    const double squares = snni_cpu_sum_squares(&cpu->machine, scratch(cpu, CPU_SQUARES));
    cpu->machine.work.factor = clip_factor(cpu->plan->request.clip_norm, (float)squares);
}

static void run_stages(struct cpu *cpu, const struct step *step, size_t first, size_t end)
{
    cpu->machine.step = step;
    for (size_t at = first; at < end; at++) {
        cpu->stage = &cpu->machine.program->stages[at];
        if (cpu->stage->kernel != CPU_BY_PANELS)
            run_on_threads(cpu, run_part);
        else if (cpu->machine.work.applies)
            find_clip_factor(cpu);
    }
}

/* Starts a call that takes `rows` rows of a source through its program. */
static struct cpu *begin(struct backend *backend, enum source source, size_t rows, bool scored)
{
    struct cpu *cpu = (struct cpu *)backend;
    const struct plan *plan = cpu->plan;
    cpu->callers_mode = enter_kernel_mode();
    cpu->machine.program = source == SOURCE_TRAIN ? &plan->train : &plan->infer;
    cpu->machine.values = cpu->machine.program->values;
    cpu->machine.examples = &cpu->sources[source];
    cpu->machine.scores = scored ? scratch(cpu, CPU_ROW_SCORES) : NULL;
    cpu->machine.output_gradient = NULL;
    cpu->machine.work = (struct gradient_work){GRADIENT_STORE, .applies = true, .factor = 1};
    cpu->machine.slots[SLOT_WEIGHTS] =
        slot_at(cpu, source == SOURCE_TRAIN ? SLOT_WEIGHTS : answering_slot(&plan->request));

    const double microseconds =
        plan->chosen.microseconds * (double)rows / (plan->train.rows ? plan->train.rows : plan->infer.rows);
    const bool worth_waking = microseconds > WAKING_MICROSECONDS || plan->chosen.variant == CPU_ALL_THREADS;
    cpu->threads = worth_waking ? plan->cpu.threads : 1;
    return cpu;
}

static snn_status end(struct cpu *cpu)
{
    if (cpu->threads > 1)
        snni_pool_rest(cpu->pool);
    restore_mode(cpu->callers_mode);
    return SNN_OK;
}

static void add_scores(const struct cpu *cpu, size_t rows, struct score *score)
{
    struct score sum = *score;
    for (size_t r = 0; r < rows; r++) {
        sum.loss += cpu->machine.scores[r].loss;
        sum.hits += cpu->machine.scores[r].hit;
    }
    *score = sum;
}

static void copy_out(const struct cpu *cpu, uint16_t value, size_t rows, float *target)
{
    const struct matrix source = value_matrix(&cpu->machine, value, 0);
    const size_t width = cpu->machine.program->values[value].width;
    for (size_t r = 0; r < rows; r++)
        memcpy(target + r * width, row_of(source, r), width * sizeof(float));
}

/* The arena may no longer hold the Fourier features, so the inputs are gathered again. */
static void copy_input_gradient(const struct cpu *cpu, size_t count, float *target)
{
    const struct machine *machine = &cpu->machine;
    const struct program *program = machine->program;
    if (!program->fourier.octaves) {
        copy_out(cpu, program->input_gradient, count, target);
        return;
    }
    const struct rows rows = {count, program->inputs, .in = value_matrix(machine, program->input_gradient, 0),
                              .out = {target, program->inputs, PANEL}};
    machine->training->gather(&rows, machine->examples, machine->order);
    machine->kernels->fourier_back(&rows, program->fourier);
}

/* ---- Running --------------------------------------------------------------------------------------- */

static snn_status run_step(struct cpu *cpu, const struct step *step)
{
    const struct plan *plan = cpu->plan;
    size_t done = 0;
    if (is_shared(&plan->request)) {
        const struct sharing *sharing = &plan->request.sharing;
        done = stage_opening_with(cpu->machine.program, OP_UPDATE);
        run_stages(cpu, step, 0, done);
        restore_mode(cpu->callers_mode);
        TRY(sharing->sum(sharing->user, cpu->machine.slots[SLOT_GRADIENT], plan->slot_floats));
        enter_kernel_mode();
    }
    run_stages(cpu, step, done, cpu->machine.program->stage_count);
    return SNN_OK;
}

static snn_status train(struct backend *backend, const struct step *steps, size_t count, float *losses)
{
    struct cpu *cpu = begin(backend, SOURCE_TRAIN, count ? count * steps->rows : 0, true);
    snn_status status = SNN_OK;
    for (size_t i = 0; i < count && status == SNN_OK; i++) {
        struct score score = {0};
        status = run_step(cpu, &steps[i]);
        add_scores(cpu, steps[i].rows, &score);
        losses[i] = (float)(score.loss * steps[i].share);
    }
    end(cpu);
    return status;
}

static snn_status profile(struct backend *backend, const struct step *steps, size_t count,
                          double *microseconds)
{
    struct cpu *cpu = begin(backend, SOURCE_TRAIN, count ? count * steps->rows : 0, true);
    memset(microseconds, 0, cpu->machine.program->stage_count * sizeof *microseconds);
    for (size_t i = 0; i < count; i++)
        for (size_t at = 0; at < cpu->machine.program->stage_count; at++) {
            const double start = snni_os_seconds();
            run_stages(cpu, &steps[i], at, at + 1);
            microseconds[at] += (snni_os_seconds() - start) * 1e6 / (double)count;
        }
    return end(cpu);
}

static snn_status infer(struct backend *backend, float *outputs, struct score *score)
{
    const uint32_t count = ((struct cpu *)backend)->sources[SOURCE_INFER].count;
    struct cpu *cpu = begin(backend, SOURCE_INFER, count, score != NULL);
    const struct program *program = cpu->machine.program;
    if (score)
        *score = (struct score){0};
    for (struct step step = {0}; step.first < count; step.first += step.rows) {
        step.rows = (uint32_t)smaller(program->rows, count - step.first);
        run_stages(cpu, &step, 0, program->stage_count);
        if (score)
            add_scores(cpu, step.rows, score);
        if (outputs)
            copy_out(cpu, program->output, step.rows,
                     outputs + (size_t)step.first * program->values[program->output].width);
    }
    return end(cpu);
}

/* In a manual plan, the loss opens a stage. */
static size_t loss_stage(const struct program *program)
{
    return stage_opening_with(program, OP_LOSS);
}

static snn_status forward(struct backend *backend, const struct step *step, float *outputs)
{
    struct cpu *cpu = begin(backend, SOURCE_TRAIN, step->rows / 2, false);
    run_stages(cpu, step, 0, loss_stage(cpu->machine.program));
    if (outputs)
        copy_out(cpu, cpu->machine.program->output, step->rows, outputs);
    return end(cpu);
}

static snn_status apply(struct backend *backend, const struct step *step)
{
    struct cpu *cpu = begin(backend, SOURCE_TRAIN, 1, false);
    const struct program *program = cpu->machine.program;
    cpu->machine.work.sum = GRADIENT_AS_IT_IS;
    run_stages(cpu, step, stage_opening_with(program, OP_GRADIENT), program->stage_count);
    return end(cpu);
}

static snn_status backward(struct backend *backend, const struct backward_pass *pass)
{
    const struct step *step = pass->step;
    struct cpu *cpu = begin(backend, SOURCE_TRAIN, step->rows / 2, false);
    cpu->machine.output_gradient = pass->output_gradient;
    cpu->machine.work = (struct gradient_work){!pass->sums  ? GRADIENT_AS_IT_IS
                                               : pass->adds ? GRADIENT_ADD
                                                            : GRADIENT_STORE,
                                               pass->updates && !pass->adds, 1};
    run_stages(cpu, step, loss_stage(cpu->machine.program), cpu->machine.program->stage_count);
    if (pass->input_gradient)
        copy_input_gradient(cpu, step->rows, pass->input_gradient);
    end(cpu);
    return pass->updates && pass->adds ? apply(backend, step) : SNN_OK;
}

/* ---- Memory ---------------------------------------------------------------------------------------- */

static void release(struct cpu *cpu)
{
    snni_pool_free(cpu->pool);
    free(cpu->machine.arena);
    *cpu = (struct cpu){.backend = cpu->backend};
}

static size_t target_pitch(const struct plan *plan)
{
    const struct program *program = plan->train.rows ? &plan->train : &plan->infer;
    for (const struct op *op = program->ops; op < program->ops + program->op_count; op++)
        if (op->kind == OP_LOSS)
            return target_width(plan->request.loss, program->values[op->in].width);
    return 0;
}

static snn_status reserve(struct backend *backend, const struct plan *plan)
{
    struct cpu *cpu = (struct cpu *)backend;
    release(cpu);
    char *arena = snni_allocate_aligned(plan->arena_bytes, 1);
    if (!arena)
        return SNN_ERROR_MEMORY;
    cpu->plan = plan;
    cpu->machine = (struct machine){
        .kernels = snni_cpu_kernels(backend->device.cpu.instructions),
        .training = snni_training_kernels(backend->device.cpu.instructions),
        .layers = plan->layers,
        .arena = arena,
        .request = &plan->request,
        .target_pitch = target_pitch(plan),
        .order = (uint32_t *)(arena + plan->scratch[CPU_ORDER].offset),
    };
    for (enum slot slot = 0; slot < SLOTS; slot++)
        cpu->machine.slots[slot] = slot_at(cpu, slot);
    return plan->cpu.threads > 1 ? snni_pool_create(plan->cpu.threads, &cpu->pool) : SNN_OK;
}

static snn_status upload(struct backend *backend, enum slot slot, const float *parameters)
{
    const struct cpu *cpu = (struct cpu *)backend;
    snni_cpu_pack(&cpu->plan->train, parameters, false, slot_at(cpu, slot));
    return SNN_OK;
}

static snn_status download(struct backend *backend, enum slot slot, float *parameters)
{
    const struct cpu *cpu = (struct cpu *)backend;
    snni_cpu_unpack(&cpu->plan->train, slot_at(cpu, slot), parameters);
    return SNN_OK;
}

static snn_status copy(struct backend *backend, enum slot to, enum slot from)
{
    const struct cpu *cpu = (struct cpu *)backend;
    memmove(slot_at(cpu, to), slot_at(cpu, from), cpu->plan->slot_floats * sizeof(float));
    return SNN_OK;
}

static snn_status bind(struct backend *backend, enum source source, const struct examples *examples)
{
    ((struct cpu *)backend)->sources[source] = *examples;
    return SNN_OK;
}

static void close_cpu(struct backend *backend)
{
    release((struct cpu *)backend);
    free(backend);
}

snn_status snni_cpu_open(const snn_settings *settings, struct backend **backend)
{
    static const struct backend_calls calls = {
        .reserve = reserve,
        .upload = upload,
        .download = download,
        .copy = copy,
        .bind = bind,
        .train = train,
        .infer = infer,
        .forward = forward,
        .backward = backward,
        .apply = apply,
        .profile = profile,
        .close = close_cpu,
    };
    enum instructions instructions;
    TRY(snni_host_instructions(settings->plan.instructions, &instructions));
    struct cpu *cpu = snni_allocate(1, sizeof *cpu);
    if (!cpu)
        return SNN_ERROR_MEMORY;

    const uint32_t cores = snni_host_share(settings->ranks.local_count);
    const uint32_t threads =
        (uint32_t)smaller(settings->run.threads ? settings->run.threads : cores, MAX_THREADS);
    struct device *device = &cpu->backend.device;
    *device = (struct device){
        .id.kind = DEVICE_CPU, .strategies = snni_cpu_strategies, .cpu = {threads, cores, instructions}};
    snprintf(device->description, sizeof device->description, "CPU with %s, %u core%s",
             snni_instruction_sets[instructions].name, cores, cores == 1 ? "" : "s");
    cpu->backend.calls = &calls;
    *backend = &cpu->backend;
    return SNN_OK;
}
