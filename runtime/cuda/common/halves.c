/* A step in halves. The loss is a stage of its own, in whose place the caller's gradient comes in. */
#include "runtime/cuda/common/own_loop.h"

snn_status snni_cuda_load_own_loop(struct cuda_backend *cuda)
{
    for (int kernel = KERNEL_take_batch; kernel <= KERNEL_move_slot; kernel++)
        TRY(snni_gpu_load(&cuda->gpu, (enum cuda_kernel)kernel));
    return SNN_OK;
}

snn_status snni_cuda_launch_on_rows(struct cuda_backend *cuda, enum cuda_kernel kernel, size_t rows,
                                    size_t width, struct batch_launch arguments)
{
    struct launch launch;
    arguments.lanes_log2 = log2_of(smaller(width, WARP));
    *ARGUMENTS_OF(&launch, struct batch_launch) = arguments;
    set_grid(&launch, kernel, BLOCKS_APART, divide_up(rows << arguments.lanes_log2, BLOCK_THREADS), 0);
    return snni_gpu_launch(&cuda->gpu, &launch);
}

snn_status snni_cuda_queue_forward(struct cuda_backend *cuda, const struct encoded_batch *batch,
                                   const struct step *step, float *outputs)
{
    const struct program *program = &cuda->plan->train;
    const struct site site = site_of(cuda, program);
    struct batch_launch arguments = {*batch, *step, .value = snni_site_value(&site, program->output)};
    arguments.to = outputs;
    TRY(snni_cuda_gather(cuda, SOURCE_TRAIN, 0, 1));
    TRY(snni_cuda_launch_stages(cuda, 1, stage_opening_with(program, OP_LOSS)));
    return snni_cuda_launch_on_rows(cuda, KERNEL_give_outputs, step->rows, batch->units.outputs, arguments);
}

static snn_status move_slot(struct cuda_backend *cuda, const struct buffer *to, const struct buffer *from,
                            bool adds)
{
    const size_t quads = cuda->plan->slot_floats / 4;
    struct launch launch;
    *ARGUMENTS_OF(&launch, struct slot_launch) = (struct slot_launch){
        device_pointer(address_of(cuda, to)), device_pointer(address_of(cuda, from)), (int)quads, adds};
    set_grid(&launch, KERNEL_move_slot, BLOCKS_APART, divide_up(quads, BLOCK_THREADS), 0);
    return quads ? snni_gpu_launch(&cuda->gpu, &launch) : SNN_OK;
}

/* Stages store a gradient, so an earlier sum steps aside and is added afterwards. */
static snn_status queue_gradient(struct cuda_backend *cuda, bool adds)
{
    const struct plan *plan = cuda->plan;
    const struct buffer *sum = &plan->slots[SLOT_GRADIENT], *aside = &plan->scratch[GPU_EARLIER_SUM];
    if (adds)
        TRY(move_slot(cuda, aside, sum, false));
    TRY(snni_cuda_launch_stages(cuda, stage_opening_with(&plan->train, OP_GRADIENT),
                                stage_opening_with(&plan->train, OP_UPDATE)));
    return adds ? move_slot(cuda, sum, aside, true) : SNN_OK;
}

static snn_status queue_update(struct cuda_backend *cuda)
{
    const struct program *program = &cuda->plan->train;
    return snni_cuda_launch_stages(cuda, stage_opening_with(program, OP_UPDATE), program->stage_count);
}

snn_status snni_cuda_queue_backward(struct cuda_backend *cuda, const struct encoded_batch *batch,
                                    const struct backward_pass *pass)
{
    const struct program *program = &cuda->plan->train;
    const struct site site = site_of(cuda, program);
    const uint32_t loss = stage_opening_with(program, OP_LOSS);
    struct batch_launch arguments = {
        *batch,
        *pass->step,
        .from = pass->output_gradient,
        .to = pass->input_gradient,
        .step_place = snni_site_step(&site),
        .value = snni_site_value(&site, program->ops[program->stages[loss].first_op].out),
        .value_rows = padded(program->rows),
        .gathered = snni_site_value(&site, program->ops[0].out),
        .fourier = program->fourier};
    TRY(snni_cuda_launch_on_rows(cuda, KERNEL_take_gradient, (size_t)arguments.value_rows, GRAIN, arguments));
    TRY(snni_cuda_launch_stages(cuda, loss + 1, stage_opening_with(program, OP_GRADIENT)));
    arguments.value = snni_site_value(&site, program->input_gradient);
    if (pass->input_gradient)
        TRY(snni_cuda_launch_on_rows(cuda, KERNEL_give_input_gradient, pass->step->rows, 1, arguments));
    if (pass->sums)
        TRY(queue_gradient(cuda, pass->adds));
    return pass->updates ? queue_update(cuda) : SNN_OK;
}

/* ---- Arrays on the host, which pass through one scratch buffer in turn ---- */

static struct encoded_batch encoded_by_the_host(const struct cuda_backend *cuda)
{
    const struct program *program = &cuda->plan->train;
    return (struct encoded_batch){.units = {.stage = {.columns = program->inputs, .width = program->inputs},
                                            .outputs = program->values[program->output].width}};
}

static float *callers_rows(const struct cuda_backend *cuda)
{
    return device_pointer(address_of(cuda, &cuda->plan->scratch[GPU_CALLERS_ROWS]));
}

static snn_status fetch_rows(struct cuda_backend *cuda, float *to, size_t floats)
{
    return to ? CUDA(&cuda->gpu, "giving back rows", MemcpyDtoHAsync, to, device_address(callers_rows(cuda)),
                     floats * sizeof *to, cuda->gpu.stream)
              : SNN_OK;
}

static snn_status send_step(struct cuda_backend *cuda, enum gpu_scratch place, const struct step *step)
{
    return CUDA(&cuda->gpu, "taking the schedule", MemcpyHtoDAsync,
                address_of(cuda, &cuda->plan->scratch[place]), step, sizeof *step, cuda->gpu.stream);
}

snn_status snni_cuda_forward(struct cuda_backend *cuda, const struct step *step, float *outputs)
{
    const struct encoded_batch batch = encoded_by_the_host(cuda);
    TRY(send_step(cuda, GPU_STEP_SCHEDULE, step));
    TRY(snni_cuda_queue_forward(cuda, &batch, step, callers_rows(cuda)));
    return fetch_rows(cuda, outputs, (size_t)step->rows * batch.units.outputs);
}

snn_status snni_cuda_backward(struct cuda_backend *cuda, struct backward_pass pass)
{
    const struct encoded_batch batch = encoded_by_the_host(cuda);
    const size_t rows = pass.step->rows;
    float *input_gradient = pass.input_gradient;
    TRY(CUDA(&cuda->gpu, "taking a gradient", MemcpyHtoDAsync, device_address(callers_rows(cuda)),
             pass.output_gradient, rows * batch.units.outputs * sizeof(float), cuda->gpu.stream));
    pass.output_gradient = callers_rows(cuda);
    pass.input_gradient = input_gradient ? callers_rows(cuda) : NULL;
    TRY(snni_cuda_queue_backward(cuda, &batch, &pass));
    return fetch_rows(cuda, input_gradient, rows * batch.units.stage.columns);
}

snn_status snni_cuda_apply(struct cuda_backend *cuda, const struct step *step)
{
    TRY(send_step(cuda, GPU_STEPS, step));
    return queue_update(cuda);
}
