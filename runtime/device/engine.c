/* Chooses the device and the plan for a job, and puts the model there. */
#include "runtime/device/engine.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "format/base/memory.h"
#include "format/base/numeric.h"
#include "kernels/cpu/kernels.h"

/* Rows to infer at once: enough to fill a GPU, and few enough for a core's cache. */
enum { GPU_INFER_ROWS = 8192, CPU_INFER_ROWS = 256 };

/* Each of several models on a GPU has an arena of its own. */
enum { SHARED_GPU_INFER_ROWS = 2048 };

/* Wide layers get fewer, so that inference does not set the size of the arena. */
enum { MAX_INFER_FLOATS = 1 << 23 };

static uint32_t infer_rows(const struct graph *graph, const struct device *device, uint32_t rows)
{
    size_t widest = 1;
    for (uint32_t i = 0; i < graph->count; i++)
        widest = larger(widest, graph->nodes[i].width);
    const size_t suited = device->id.kind == DEVICE_CUDA ? GPU_INFER_ROWS : CPU_INFER_ROWS;
    return (uint32_t)smaller(rows, smaller(suited, MAX_INFER_FLOATS / widest));
}

static uint32_t ranks_of(const struct request *request)
{
    return is_shared(request) ? request->sharing.ranks : 1;
}

struct run_plan snni_engine_record(const struct engine *engine)
{
    const struct plan *plan = engine->plan;
    struct run_plan record = {.device = plan->device.id.kind,
                              .fuse = plan->request.settings.fuse,
                              .ranks = ranks_of(&plan->request)};
    /* On a CPU neither the variant nor the tile changes a bit, and both may follow the number of threads. */
    if (record.device == DEVICE_CPU) {
        record.chip = plan->device.cpu.instructions;
        return record;
    }
    record.chip = plan->device.gpu.capability << 16 | plan->device.gpu.multiprocessors;
    record.variant = plan->chosen.variant;
    record.tile = plan->request.settings.tile;
    snprintf(record.strategy, sizeof record.strategy, "%s", plan->chosen.strategy);
    return record;
}

/* The recorded device, as far as the settings leave the choice open and it is to be had. */
static snn_status open_device(struct engine *engine, const struct job *job, const snn_settings *settings)
{
    if (job->first)
        return job->first->calls->open_sibling(job->first, &engine->backend);
    if (job->request.queued)
        return snni_cuda_open_for(job->stream, settings, &engine->backend);
    if (job->recorded) {
        snn_settings preferred = *settings;
        if (preferred.run.device.kind == DEVICE_AUTO)
            preferred.run.device.kind = (enum device_kind)job->recorded->device;
        const uint32_t chip = job->recorded->chip;
        if (!preferred.plan.instructions[0] && job->recorded->device == DEVICE_CPU && chip < INSTRUCTION_SETS)
            snprintf(preferred.plan.instructions, STRATEGY_NAME_SIZE, "%s", snni_instruction_sets[chip].name);
        if (snni_backend_open(&preferred, job->operations, &engine->backend) == SNN_OK)
            return SNN_OK;
    }
    return snni_backend_open(settings, job->operations, &engine->backend);
}

/* Fills in what the settings leave open. False if they ask for a new choice. */
static bool prefer_recorded(const struct run_plan *recorded, const snn_settings *settings,
                            struct plan_settings *plan)
{
    if ((plan->strategy[0] && recorded->strategy[0] && strcmp(plan->strategy, recorded->strategy) != 0) ||
        (settings->run.autotune && !recorded->tuned))
        return false;
    if (!plan->strategy[0])
        memcpy(plan->strategy, recorded->strategy, STRATEGY_NAME_SIZE);
    if (!plan->variant)
        plan->variant = recorded->variant;
    if (!plan->tile)
        plan->tile = recorded->tile;
    if (!snni_setting_given(settings, "fuse"))
        plan->fuse = recorded->fuse;
    return true;
}

static snn_status make_plan(const struct engine *engine, const struct job *job, const snn_settings *settings)
{
    const struct device *device = &engine->backend->device;
    struct request request = job->request;
    if (request.models > 1)
        request.infer_rows = (uint32_t)smaller(request.infer_rows, SHARED_GPU_INFER_ROWS);
    request.infer_rows = infer_rows(job->graph, device, request.infer_rows);

    struct request preferred = request;
    if (job->recorded && job->recorded->device == device->id.kind &&
        job->recorded->ranks == ranks_of(&request) &&
        prefer_recorded(job->recorded, settings, &preferred.settings) &&
        snni_plan(job->graph, &preferred, device, engine->plan) == SNN_OK)
        return SNN_OK;
    if (settings->run.autotune && job->sample)
        TRY(snni_autotune(engine->backend, job->graph, job->parameters[SLOT_WEIGHTS], job->sample, job->steps,
                          settings, &request));
    return snni_plan(job->graph, &request, device, engine->plan);
}

static snn_status set_up(const struct engine *engine, const struct job *job, const snn_settings *settings)
{
    struct backend *backend = engine->backend;
    TRY(make_plan(engine, job, settings));
    TRY(backend->calls->reserve(backend, engine->plan));
    for (int slot = 0; slot < SLOTS; slot++)
        if (job->parameters[slot])
            TRY(backend->calls->upload(backend, (enum slot)slot, job->parameters[slot]));
    return SNN_OK;
}

static snn_status check_room(struct backend *backend, size_t needed)
{
    size_t room = SIZE_MAX;
    if (backend->calls->room)
        TRY(backend->calls->room(backend, &room));
    if (room < needed)
        return snni_fail(SNN_ERROR_MEMORY, "its free memory holds the plan, but not %zuK of data beside it",
                         divide_up(needed, 1024));
    return SNN_OK;
}

static void close_device(struct engine *engine)
{
    if (engine->backend)
        engine->backend->calls->close(engine->backend);
    engine->backend = NULL;
}

snn_status snni_engine_start(struct engine *engine, const struct job *job, const snn_settings *settings)
{
    const enum device_kind asked = job->request.queued ? DEVICE_CUDA : settings->run.device.kind;
    if (asked != DEVICE_CUDA || job->request.queued)
        close_device(engine);
    if (!engine->plan)
        engine->plan = snni_allocate(1, sizeof *engine->plan);
    if (!engine->plan)
        return SNN_ERROR_MEMORY;
    if (!engine->backend)
        TRY(open_device(engine, job, settings));

    snn_status status = set_up(engine, job, settings);
    if (status == SNN_OK && asked == DEVICE_AUTO)
        status = check_room(engine->backend, job->least_data_bytes);
    const bool gpu_refuses = engine->backend->device.id.kind == DEVICE_CUDA &&
                             (status == SNN_ERROR_MEMORY || status == SNN_ERROR_DEVICE);
    if (!gpu_refuses || asked != DEVICE_AUTO)
        return status;
    snni_notice(settings, "using the CPU, as the GPU cannot take this: %s", snn_last_error());
    close_device(engine);
    TRY(snni_cpu_open(settings, &engine->backend));
    return set_up(engine, job, settings);
}

void snni_engine_stop(struct engine *engine)
{
    close_device(engine);
    free(engine->plan);
    engine->plan = NULL;
}
