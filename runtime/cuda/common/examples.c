/* Keeps copies of the examples on the device. */
#include "runtime/cuda/common/backend.h"

static void free_array(struct gpu *gpu, struct device_array *copy)
{
    if (copy->at)
        gpu->driver->MemFree(copy->at);
    *copy = (struct device_array){0};
}

/* Copies an array, if there is one. */
static snn_status upload_array(struct gpu *gpu, struct device_array *copy, const void *array, size_t bytes)
{
    if (!array || bytes == 0)
        return SNN_OK;
    if (bytes > copy->bytes) {
        free_array(gpu, copy);
        TRY(snni_gpu_allocate(gpu, bytes, FOR_DATA, &copy->at));
        copy->bytes = bytes;
    }
    return CUDA(gpu, "taking data", MemcpyHtoDAsync, copy->at, array, bytes, gpu->stream);
}

static const void *address_of_copy(const struct device_array *copy, const void *array)
{
    return array ? (const void *)(uintptr_t)copy->at : NULL; // NOLINT(performance-no-int-to-ptr)
}

/* The last row may end before its pitch does. */
static size_t input_bytes(const struct examples *examples, size_t width)
{
    const size_t last = examples->stage.ops ? examples->stage.columns : width;
    return examples->rows ? ((examples->rows - 1) * examples->pitch + last) * value_size(examples->type) : 0;
}

static snn_status copy_examples(struct cuda_backend *cuda, enum source source, const struct examples *host)
{
    struct gpu *gpu = &cuda->gpu;
    struct bound_examples *bound = &cuda->bound[source];
    const struct bound_examples *training = &cuda->bound[SOURCE_TRAIN];
    const struct program *program = source == SOURCE_TRAIN ? &cuda->plan->train : &cuda->plan->infer;
    const size_t width = program->inputs, rows = host->rows;
    const size_t targets = rows * (size_t)snni_gpu_target_width(cuda->plan, program);

    const struct bound_examples *first = cuda->first ? &cuda->first->bound[source] : NULL;
    const bool shares = first && host->inputs == first->host.inputs && rows <= first->host.rows;
    const bool shares_targets = shares && host->targets == first->host.targets;
    bound->borrows = source == SOURCE_INFER && !shares &&
                     (uintptr_t)training->device.inputs == training->inputs.at &&
                     host->inputs == training->host.inputs &&
                     input_bytes(host, width) <= input_bytes(&training->host, width);
    TRY(upload_array(gpu, &bound->inputs, shares || bound->borrows ? NULL : host->inputs,
                     input_bytes(host, width)));
    TRY(upload_array(gpu, &bound->ops, host->stage.ops, stage_bytes(&host->stage)));
    TRY(upload_array(gpu, &bound->scale, host->scale, width * sizeof(float)));
    TRY(upload_array(gpu, &bound->shift, host->shift, width * sizeof(float)));
    TRY(upload_array(gpu, &bound->targets, shares_targets ? NULL : host->targets, targets * sizeof(float)));
    TRY(upload_array(gpu, &bound->weights, host->weights, rows * sizeof(float)));
    TRY(upload_array(gpu, &bound->subset, host->subset, host->count * sizeof(uint32_t)));

    bound->host = bound->device = *host;
    bound->device.inputs =
        shares ? first->device.inputs
               : address_of_copy(bound->borrows ? &training->inputs : &bound->inputs, host->inputs);
    bound->device.stage.ops = address_of_copy(&bound->ops, host->stage.ops);
    bound->device.scale = address_of_copy(&bound->scale, host->scale);
    bound->device.shift = address_of_copy(&bound->shift, host->shift);
    bound->device.targets =
        shares_targets ? first->device.targets : address_of_copy(&bound->targets, host->targets);
    bound->device.weights = address_of_copy(&bound->weights, host->weights);
    bound->device.subset = address_of_copy(&bound->subset, host->subset);
    return SNN_OK;
}

snn_status snni_cuda_bind(struct cuda_backend *cuda, enum source source, const struct examples *examples)
{
    struct bound_examples *inference = &cuda->bound[SOURCE_INFER];
    const bool lent = source == SOURCE_TRAIN && inference->borrows;
    cuda->bound[source].host = cuda->bound[source].device = (struct examples){0};
    if (lent) { /* The borrower takes over the inputs that it is using. */
        const struct device_array own = inference->inputs;
        inference->inputs = cuda->bound[SOURCE_TRAIN].inputs;
        cuda->bound[SOURCE_TRAIN].inputs = own;
        inference->borrows = false;
    }
    return copy_examples(cuda, source, examples);
}

void snni_cuda_unbind(struct cuda_backend *cuda)
{
    for (struct bound_examples *bound = cuda->bound; bound < cuda->bound + SOURCES; bound++) {
        struct device_array *const copies[] = {&bound->inputs,  &bound->ops,     &bound->scale, &bound->shift,
                                               &bound->targets, &bound->weights, &bound->subset};
        for (size_t i = 0; i < COUNT_OF(copies); i++)
            free_array(&cuda->gpu, copies[i]);
    }
}
