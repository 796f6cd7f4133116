/* The CUDA back end's table of calls, its arena, and the way of parameters into it and out. */
#include "runtime/cuda/backend.h"

#include <stdlib.h>
#include <string.h>

#include "format/base/memory.h"
#include "runtime/cuda/common/own_loop.h"

static snn_status enter(struct cuda_backend *cuda)
{
    TRY(snni_gpu_enter(&cuda->gpu));
    const snn_status status = snni_cuda_finish_queue(cuda);
    return status == SNN_OK ? SNN_OK : snni_gpu_leave(&cuda->gpu, status);
}

/* The body of a back-end call: `call` runs in the GPU's context, which is left however it ends. */
#define RETURN_ENTERED(backend, call) \
    TRY(enter(cuda_of(backend)));     \
    return snni_gpu_leave(&cuda_of(backend)->gpu, (call))

static void free_on_device(struct cuda_backend *cuda)
{
    const struct driver *driver = cuda->gpu.driver;
    snni_cuda_close_queue(cuda);
    snni_cuda_unbind(cuda);
    for (size_t i = 0; i < REPLAYS; i++)
        if (cuda->replays[i].graph)
            driver->GraphExecDestroy(cuda->replays[i].graph);
    if (cuda->specialized.module)
        driver->ModuleUnload(cuda->specialized.module);
    if (cuda->arena)
        driver->MemFree(cuda->arena);
    if (cuda->staging)
        driver->MemFreeHost(cuda->staging);
}

static void forget_plan(struct cuda_backend *cuda)
{
    snni_compilation_free(cuda->specialized.compilation);
    free(cuda->train_launches);
    free(cuda->infer_launches);
    *cuda = (struct cuda_backend){.base = cuda->base, .gpu = cuda->gpu, .first = cuda->first};
}

static size_t staged_floats(const struct plan *plan)
{
    const struct program *train = &plan->train, *infer = &plan->infer;
    const size_t batch = plan->request.settings.round_trip ? (size_t)train->rows * train->values[1].pitch : 0;
    return larger(plan->slot_floats + batch, (size_t)infer->rows * infer->values[infer->output].pitch);
}

static snn_status make_arena(struct cuda_backend *cuda, const struct plan *plan)
{
    struct gpu *gpu = &cuda->gpu;
    const struct purpose purpose = {"the plan", memory_remedy(&plan->request)};
    free_on_device(cuda);
    forget_plan(cuda);
    cuda->plan = plan;
    cuda->base.loss_scale = (struct loss_scale){0};
    cuda->base.specialized = false;
    TRY(snni_gpu_allocate(gpu, plan->arena_bytes, purpose, &cuda->arena));
    TRY(CUDA(gpu, "clearing memory", MemsetD8Async, cuda->arena, 0, plan->arena_bytes, gpu->stream));

    const struct gpu_strategy *strategy = strategy_of(plan);
    const size_t staged = round_up(sizeof(struct staging) + staged_floats(plan) * sizeof(float), CACHE_LINE);
    void *pinned = NULL;
    TRY(snni_gpu_pin(gpu, staged + strategy->launcher_bytes, purpose, &pinned));
    cuda->staging = pinned;
    cuda->launcher = memset((char *)pinned + staged, 0, strategy->launcher_bytes);

    TRY(snni_gpu_load(gpu, KERNEL_tally_scores));
    if (plan->request.manual || plan->request.queued)
        TRY(snni_cuda_load_own_loop(cuda));
    TRY(snni_cuda_make_launches(cuda, &plan->infer, &cuda->infer_launches));
    return plan->train.rows ? strategy->prepare(cuda) : SNN_OK;
}

/* The old plan may have been overwritten, so queued steps are only waited for, as the queue is closed. */
static snn_status reserve(struct backend *backend, const struct plan *plan)
{
    struct cuda_backend *cuda = cuda_of(backend);
    TRY(snni_gpu_enter(&cuda->gpu));
    return snni_gpu_leave(&cuda->gpu, make_arena(cuda, plan));
}

/* Copies each run of parameters between the model's array and a slot's layout. One of the sources is NULL. */
static void move_parameters(const struct plan *plan, float *slot, const float *from_model, float *to_model)
{
    for (const struct layer *layer = plan->layers + 1; layer <= plan->layers + plan->layer_count; layer++) {
        const size_t rows = layer->dense ? layer->fan_out : 1,
                     run = layer->dense ? layer->fan_in : layer->fan_out;
        for (size_t row = 0; row < rows + layer->biased; row++) {
            const bool biases = row == rows;
            const size_t in_model = layer->source + row * run;
            float *in_slot = slot + (biases ? layer->biases : layer->weights + row * layer->pitch);
            const size_t bytes = (biases ? layer->fan_out : run) * sizeof(float);
            if (from_model)
                memcpy(in_slot, from_model + in_model, bytes);
            else
                memcpy(to_model + in_model, in_slot, bytes);
        }
    }
}

/* Follows a write to a slot. Inference beside training renews its weights when it runs. */
static snn_status follow_write(struct cuda_backend *cuda, enum slot slot)
{
    const struct plan *plan = cuda->plan;
    return slot == SLOT_WEIGHTS
               ? snni_cuda_renew_weights(cuda, plan->train.rows ? &plan->train : &plan->infer)
               : SNN_OK;
}

static snn_status write_slot(struct cuda_backend *cuda, enum slot slot, const float *parameters)
{
    const struct buffer *to = &cuda->plan->slots[slot];
    memset(cuda->staging->floats, 0, to->bytes);
    move_parameters(cuda->plan, cuda->staging->floats, parameters, NULL);
    TRY(CUDA(&cuda->gpu, "taking weights", MemcpyHtoDAsync, address_of(cuda, to), cuda->staging->floats,
             to->bytes, cuda->gpu.stream));
    return follow_write(cuda, slot);
}

static snn_status upload(struct backend *backend, enum slot slot, const float *parameters)
{
    if (cuda_of(backend)->plan->slots[slot].bytes == 0)
        return SNN_OK;
    RETURN_ENTERED(backend, write_slot(cuda_of(backend), slot, parameters));
}

static snn_status fetch(struct backend *backend, const struct buffer *from)
{
    struct cuda_backend *cuda = cuda_of(backend);
    RETURN_ENTERED(backend, CUDA(&cuda->gpu, "giving back weights", MemcpyDtoHAsync, cuda->staging->floats,
                                 address_of(cuda, from), from->bytes, cuda->gpu.stream));
}

static snn_status download(struct backend *backend, enum slot slot, float *parameters)
{
    struct cuda_backend *cuda = cuda_of(backend);
    if (cuda->plan->slots[slot].bytes == 0)
        return SNN_OK;
    TRY(fetch(backend, &cuda->plan->slots[slot]));
    move_parameters(cuda->plan, cuda->staging->floats, NULL, parameters);
    return SNN_OK;
}

static snn_status copy_slot(struct cuda_backend *cuda, enum slot to, enum slot from)
{
    const struct buffer *slots = cuda->plan->slots;
    TRY(CUDA(&cuda->gpu, "copying weights", MemcpyDtoDAsync, address_of(cuda, &slots[to]),
             address_of(cuda, &slots[from]), slots[to].bytes, cuda->gpu.stream));
    return follow_write(cuda, to);
}

static snn_status copy(struct backend *backend, enum slot to, enum slot from)
{
    RETURN_ENTERED(backend, copy_slot(cuda_of(backend), to, from));
}

static snn_status bind(struct backend *backend, enum source source, const struct examples *examples)
{
    RETURN_ENTERED(backend, snni_cuda_bind(cuda_of(backend), source, examples));
}

static snn_status train(struct backend *backend, const struct step *steps, size_t count, float *losses)
{
    struct cuda_backend *cuda = cuda_of(backend);
    struct chunk chunk = {backend, steps, .count = count};
    chunk.losses = losses;
    RETURN_ENTERED(backend, count ? strategy_of(cuda->plan)->train(cuda, &chunk) : SNN_OK);
}

static snn_status infer(struct backend *backend, float *outputs, struct score *score)
{
    RETURN_ENTERED(backend, snni_cuda_infer(cuda_of(backend), outputs, score));
}

static snn_status forward(struct backend *backend, const struct step *step, float *outputs)
{
    RETURN_ENTERED(backend, snni_cuda_forward(cuda_of(backend), step, outputs));
}

static snn_status backward(struct backend *backend, const struct backward_pass *pass)
{
    RETURN_ENTERED(backend, snni_cuda_backward(cuda_of(backend), *pass));
}

static snn_status apply(struct backend *backend, const struct step *step)
{
    RETURN_ENTERED(backend, snni_cuda_apply(cuda_of(backend), step));
}

static snn_status profile(struct backend *backend, const struct step *steps, size_t count,
                          double *microseconds)
{
    struct cuda_backend *cuda = cuda_of(backend);
    const struct chunk chunk = {backend, steps, .count = count};
    RETURN_ENTERED(backend, strategy_of(cuda->plan)->profile(cuda, &chunk, microseconds));
}

/* Allocations are rounded up, and the driver wants some for itself. */
static snn_status measure_room(struct gpu *gpu, size_t *bytes)
{
    size_t total = 0;
    TRY(CUDA(gpu, "telling its free memory", MemGetInfo, bytes, &total));
    *bytes -= *bytes / 8;
    return SNN_OK;
}

static snn_status room(struct backend *backend, size_t *bytes)
{
    RETURN_ENTERED(backend, measure_room(&cuda_of(backend)->gpu, bytes));
}

static snn_status pin(struct backend *backend, size_t bytes, void **memory)
{
    RETURN_ENTERED(backend, snni_gpu_pin(&cuda_of(backend)->gpu, bytes, FOR_DATA, memory));
}

static void unpin(struct backend *backend, void *memory)
{
    const struct gpu *gpu = &cuda_of(backend)->gpu;
    if (snni_gpu_push(gpu)) {
        gpu->driver->MemFreeHost(memory);
        snni_gpu_pop(gpu);
    }
}

/* Sets no error, since it may be clearing up after one. */
static void close_backend(struct backend *backend)
{
    struct cuda_backend *cuda = cuda_of(backend);
    if (snni_gpu_push(&cuda->gpu)) {
        free_on_device(cuda);
        snni_gpu_pop(&cuda->gpu);
    }
    forget_plan(cuda);
    snni_gpu_close(&cuda->gpu);
    free(cuda);
}

static snn_status open_sibling(struct backend *first, struct backend **sibling)
{
    struct cuda_backend *cuda = snni_allocate(1, sizeof *cuda);
    if (!cuda)
        return SNN_ERROR_MEMORY;
    cuda->base = *first;
    cuda->first = cuda_of(first);
    const snn_status status = snni_gpu_borrow(&cuda->gpu, &cuda_of(first)->gpu);
    if (status == SNN_OK)
        *sibling = &cuda->base;
    else
        close_backend(&cuda->base);
    return status;
}

/* A strategy that trains its models at once does so at its first chunk. */
static snn_status take_turn(const struct chunk *chunks, size_t count, const struct chunk *chunk)
{
    const struct gpu_strategy *strategy = strategy_of(cuda_of(chunk->backend)->plan);
    if (!strategy->train_together) {
        have_steps(chunk, chunk->count);
        return train(chunk->backend, chunk->steps, chunk->count, chunk->losses);
    }
    for (const struct chunk *earlier = chunks; earlier < chunk; earlier++)
        if (strategy_of(cuda_of(earlier->backend)->plan) == strategy)
            return SNN_OK;
    RETURN_ENTERED(chunk->backend, strategy->train_together(chunks, count));
}

static snn_status train_together(const struct chunk *chunks, size_t count)
{
    for (const struct chunk *chunk = chunks; chunk < chunks + count; chunk++)
        TRY(take_turn(chunks, count, chunk));
    return SNN_OK;
}

static snn_status open_in(CUcontext context, const snn_settings *settings, struct backend **backend)
{
    static const struct backend_calls calls = {.reserve = reserve,
                                               .upload = upload,
                                               .download = download,
                                               .copy = copy,
                                               .bind = bind,
                                               .train = train,
                                               .specialize = snni_cuda_specialize,
                                               .infer = infer,
                                               .forward = forward,
                                               .backward = backward,
                                               .apply = apply,
                                               .queue = &snni_cuda_queue_calls,
                                               .profile = profile,
                                               .open_sibling = open_sibling,
                                               .train_together = train_together,
                                               .room = room,
                                               .pin = pin,
                                               .unpin = unpin,
                                               .close = close_backend};
    struct cuda_backend *cuda = snni_allocate(1, sizeof *cuda);
    if (!cuda)
        return SNN_ERROR_MEMORY;
    cuda->base.calls = &calls;
    cuda->gpu.debug = settings->run.debug;
    const snn_status status =
        snni_gpu_open(&cuda->gpu, context, settings->run.device.index, &cuda->base.device);
    cuda->base.device.strategies = snni_gpu_strategies;
    if (status == SNN_OK)
        *backend = &cuda->base;
    else
        close_backend(&cuda->base);
    return status;
}

/* The ranks on one machine take its GPUs by turns, unless the settings name one. */
snn_status snni_cuda_open(const snn_settings *settings, struct backend **backend)
{
    snn_settings own = *settings;
    if (settings->ranks.local_rank && !settings->run.device.numbered) {
        uint32_t count = 0;
        TRY(snni_gpu_count(&count));
        own.run.device.index = count ? settings->ranks.local_rank % count : 0;
    }
    return open_in(NULL, &own, backend);
}

snn_status snni_cuda_open_for(CUstream stream, const snn_settings *settings, struct backend **backend)
{
    CUcontext context = NULL;
    TRY(snni_stream_context(stream, &context));
    return open_in(context, settings, backend);
}

/* Only opening a GPU shows that the build has code for it, and that no other process has it to itself. */
void snni_cuda_list(snn_device_fn *visit, void *user)
{
    uint32_t count = 0;
    if (snni_gpu_count(&count) != SNN_OK)
        visit(user, &(snn_device_info){"cuda", false, snn_last_error()});
    for (uint32_t index = 0; index < count; index++) {
        struct gpu gpu = {0};
        struct device device;
        char name[24];
        snprintf(name, sizeof name, "cuda:%u", index);
        const bool usable = snni_gpu_open(&gpu, NULL, index, &device) == SNN_OK;
        snni_gpu_close(&gpu);
        visit(user, &(snn_device_info){name, usable, usable ? device.description : snn_last_error()});
    }
}
