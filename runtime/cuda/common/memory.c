/* Allocates a GPU's memory, and tells what kind a caller's is. */
#include "format/base/numeric.h"
#include "runtime/cuda/common/gpu.h"

snn_status snni_gpu_allocate(struct gpu *gpu, size_t bytes, struct purpose purpose, CUdeviceptr *address)
{
    CUdeviceptr allocated = 0;
    const snn_status status = CUDA(gpu, "reserving memory", MemAlloc, &allocated, bytes);
    if (status == SNN_ERROR_MEMORY)
        return snni_fail(
            status,
            "the GPU is out of memory: %s needs %zu MiB, and less of its %zu is free. %s, or use "
            "--device cpu",
            purpose.what, divide_up(bytes, 1 << 20), gpu->memory_bytes >> 20, purpose.remedy);
    TRY(status);
    *address = allocated;
    return SNN_OK;
}

snn_status snni_gpu_pin(struct gpu *gpu, size_t bytes, struct purpose purpose, void **memory)
{
    void *pinned = NULL;
    const snn_status status = CUDA(gpu, "pinning host memory", MemAllocHost, &pinned, bytes);
    if (status == SNN_ERROR_MEMORY)
        return snni_fail(
            status, "the host is out of memory: %s needs %zu MiB pinned for the GPU. %s, or use --device cpu",
            purpose.what, divide_up(bytes, 1 << 20), purpose.remedy);
    TRY(status);
    *memory = pinned;
    return SNN_OK;
}

static snn_status locate_byte(struct gpu *gpu, CUdeviceptr byte, enum memory_kind *kind)
{
    CUpointer_attribute questions[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED};
    unsigned type = 0, managed = 0;
    void *answers[] = {&type, &managed};
    TRY(CUDA(gpu, "looking at an array", PointerGetAttributes, COUNT_OF(questions), questions, answers,
             byte));
    *kind = managed                        ? MEMORY_MANAGED
            : type == CU_MEMORYTYPE_DEVICE ? MEMORY_DEVICE
            : type == CU_MEMORYTYPE_HOST   ? MEMORY_PINNED
                                           : MEMORY_PAGEABLE;
    return SNN_OK;
}

snn_status snni_gpu_locate(struct gpu *gpu, const void *memory, size_t bytes, enum memory_kind *kind)
{
    enum memory_kind last = MEMORY_PAGEABLE;
    TRY(locate_byte(gpu, device_address(memory), kind));
    TRY(locate_byte(gpu, device_address(memory) + bytes - 1, &last));
    if (last != *kind)
        *kind = MEMORY_PAGEABLE;
    return SNN_OK;
}

snn_status snni_gpu_check_array(struct gpu *gpu, const char *name, const float *array, size_t rows,
                                size_t width)
{
    enum memory_kind where = MEMORY_PAGEABLE;
    if (rows <= PTRDIFF_MAX / sizeof *array / width)
        TRY(snni_gpu_locate(gpu, array, rows * width * sizeof *array, &where));
    if (where == MEMORY_PAGEABLE || (uintptr_t)array % sizeof *array)
        return snni_fail(
            SNN_ERROR_ARGUMENT,
            "the %s are not %zu rows of %zu floats in memory from CUDA; the calls without _cuda take "
            "arrays on the host",
            name, rows, width);
    return SNN_OK;
}
