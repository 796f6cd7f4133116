/* The host's twin of kernels/cuda/hopper.cuh, which says what each primitive does. */
#ifndef SNN_KERNELS_CUDA_HOPPER_CUH
#define SNN_KERNELS_CUDA_HOPPER_CUH

#include "kernels/cuda/primitives.cuh"

DEVICE void give_up(CALLER)
{
    device_give_up(caller);
}

DEVICE char *aligned_shared_memory()
{
    return reinterpret_cast<char *>(shared_memory()) + (-DEVICE_SHARED_ADDRESS & 1023);
}

DEVICE void store_swizzled(char *line, int column, const uint32_t (&words)[4])
{
    const int g = thread_index() % 32 / 4, t = thread_index() % 4;
    for (int i = 0; i < 4; i++)
        *reinterpret_cast<uint32_t *>(
            line + (128 * (g + i % 2 * 8) + (2 * (column + i / 2 * 8 + 2 * t) ^ 16 * g))) = words[i];
}

/* ---- Bulk copies. */

DEVICE bool is_elected()
{
    return thread_index() % 32 == 0;
}

DEVICE void mbarrier_arrive(uint64_t *mbarrier, CALLER)
{
    device_expect(mbarrier, 0, caller);
}

DEVICE void fence_for_async()
{
}

DEVICE void copy_bulk(void *shared, const void *global, int bytes, uint64_t *mbarrier, CALLER)
{
    device_copy_bulk(shared, global, bytes, mbarrier, caller);
}

/* ---- Warpgroups. */

template <int COUNT> DEVICE void lower_registers()
{
}

template <int COUNT> DEVICE void raise_registers()
{
}

DEVICE uint64_t factor_at(const void *shared)
{
    const ptrdiff_t offset = static_cast<const char *>(shared) - reinterpret_cast<char *>(shared_memory());
    return 0x4000004002000000 | (uint64_t)(DEVICE_SHARED_ADDRESS + offset) / 16;
}

DEVICE void matmuls_begin()
{
}

DEVICE void matmuls_commit()
{
    device_commit_matmuls();
}

template <int PENDING> DEVICE void matmuls_wait(CALLER)
{
    device_await_matmuls(PENDING, caller);
}

template <int COUNT> DEVICE void pin_sums(float *)
{
}

template <number_format FORMAT, int N, bool A_ACROSS, bool B_ACROSS>
DEVICE void start_matmul(float *c, uint64_t a, uint64_t b, CALLER)
{
    static_assert((FORMAT == BF16 || FORMAT == FP16) && N % 64 == 0 && N <= 256);
    device_start_matmul({a, b, N, FORMAT == BF16, A_ACROSS, B_ACROSS}, c, caller);
}

#endif
