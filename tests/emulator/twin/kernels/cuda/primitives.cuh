/* The host's twin of kernels/cuda/primitives.cuh, which says what each primitive does. This folder comes
 * first in the include path, so the real kernels compile as C++ and run as fibers. */
#ifndef SNN_KERNELS_CUDA_PRIMITIVES_CUH
#define SNN_KERNELS_CUDA_PRIMITIVES_CUH

#include <math.h>
#include <stdint.h>
#include <string.h>

#include "format/base/half.h"
#include "tests/emulator/device.h"

#define DEVICE static inline
#define DEVICE_OUTLINED static inline
#define UNROLL
#define UNROLL_TWICE
#define NO_UNROLL
#define UNROLL_BY(count)

#define KERNEL(name, launch_type, most_threads)                                                       \
    static_assert(sizeof(launch_type) <= 4096, "a kernel's argument may have 4 KiB");                 \
    static void name(const launch_type &launch);                                                      \
    static device_kernel name##_entry = {#name, [](const void *p) { name(*(const launch_type *)p); }, \
                                         sizeof(launch_type), most_threads, nullptr};                 \
    static const int name##_registered = device_register(&name##_entry);                              \
    static void name(const launch_type &launch)

/* A last parameter that tells the emulator's complaints where the caller stands. */
#define CALLER call_site caller = call_site_of()

static inline call_site call_site_of(const char *file = __builtin_FILE(), int line = __builtin_LINE())
{
    return {file, line};
}

/* ---- What CUDA has built in. */

struct alignas(8) float2 {
    float x, y;
};

struct alignas(16) float4 {
    float x, y, z, w;
};

struct alignas(8) uint2 {
    uint32_t x, y;
};

struct alignas(16) uint4 {
    uint32_t x, y, z, w;
};

DEVICE float2 make_float2(float x, float y)
{
    return {x, y};
}

DEVICE float4 make_float4(float x, float y, float z, float w)
{
    return {x, y, z, w};
}

template <typename T> DEVICE T min(T a, T b)
{
    return a < b ? a : b;
}

template <typename T> DEVICE T max(T a, T b)
{
    return a > b ? a : b;
}

/* ---- Where a thread is. */

DEVICE int thread_index()
{
    return device_here.thread;
}

DEVICE int block_index()
{
    return device_here.block;
}

DEVICE int block_count()
{
    return device_here.blocks;
}

DEVICE float *shared_memory()
{
    return device_here.shared;
}

/* It only has to advance. */
DEVICE uint32_t cycles()
{
    static uint32_t now;
    return now += 16;
}

DEVICE void pause_for(int)
{
}

DEVICE uint32_t bits_of(float value)
{
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

DEVICE float float_from(uint32_t bits)
{
    float value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

DEVICE float at_least(float value, float least)
{
    return value < least ? least : value;
}

DEVICE float within(float value, float most)
{
    return fabsf(value) > most ? copysignf(most, value) : value;
}

template <class T> DEVICE T opaque(T value)
{
    return value;
}

/* ---- Within a block. */

DEVICE void sync_block(CALLER)
{
    device_sync_block(false, caller);
}

DEVICE bool sync_block_any(bool vote, CALLER)
{
    return device_sync_block(vote, caller);
}

DEVICE void sync_warp(CALLER)
{
    device_sync_warp(caller);
}

DEVICE float shuffle(float value, int from_lane, CALLER)
{
    return device_shuffle(value, from_lane, caller);
}

DEVICE float shuffle_xor(float value, int lane_mask, CALLER)
{
    return device_shuffle(value, thread_index() ^ lane_mask, caller);
}

DEVICE void multiply_tf32(float (&c)[4], const float (&a)[4], const float (&b)[2], CALLER)
{
    device_multiply(c, a, b, caller);
}

#define MULTIPLY_DROPS_BITS (device_here.capability >= 80)

DEVICE uint32_t kept_bits()
{
    return MULTIPLY_DROPS_BITS ? 0xffffe000U : ~0U;
}

DEVICE float round_to_tf32(float value)
{
    return MULTIPLY_DROPS_BITS && isfinite(value) ? float_from((bits_of(value) + 0x1000) & kept_bits())
                                                  : value;
}

/* ---- Halves. */

enum number_format { FP32, TF32, BF16, FP16 };

template <number_format FORMAT> DEVICE uint32_t pack_halves(float first, float second)
{
    static_assert(FORMAT == BF16 || FORMAT == FP16);
    const auto half = [](float value) -> uint32_t {
        if (FORMAT == FP16)
            return float_to_half(value);
        return isnan(value) ? 0x7fff : (bits_of(value) + 0x7fff + (bits_of(value) >> 16 & 1)) >> 16;
    };
    return half(first) | half(second) << 16;
}

template <number_format FORMAT> DEVICE uint32_t pack_rectified(float first, float second)
{
    return pack_halves<FORMAT>(first < 0 ? 0 : first, second < 0 ? 0 : second);
}

DEVICE uint32_t where_nonzero(uint32_t word, uint32_t gates)
{
    return word & ((gates & 0x7fff ? 0xffff : 0) | (gates & 0x7fff0000 ? 0xffff0000 : 0));
}

template <number_format FORMAT> DEVICE float2 unpack_halves(uint32_t word)
{
    static_assert(FORMAT == BF16 || FORMAT == FP16);
    if (FORMAT == FP16)
        return {half_to_float((uint16_t)word), half_to_float((uint16_t)(word >> 16))};
    return {float_from(word << 16), float_from(word & 0xffff0000U)};
}

template <number_format FORMAT>
DEVICE void multiply_halves(float (&c)[4], const uint32_t (&a)[4], const uint32_t (&b)[2], CALLER)
{
    device_multiply_halves(FORMAT == BF16, c, a, b, caller);
}

template <bool TRANSPOSED> DEVICE void load_matrices(uint32_t (&words)[4], const void *row, CALLER)
{
    device_load_matrices(TRANSPOSED, words, row, caller);
}

DEVICE void store_square(float *corner, int pitch, const uint32_t (&words)[4])
{
    const int g = thread_index() % 32 / 4, t = thread_index() % 4;
    for (int i = 0; i < 4; i++)
        memcpy(&corner[(g + i % 2 * 8) * pitch + t + i / 2 * 4], &words[i], sizeof words[i]);
}

DEVICE void store_anywhere(float *place, float4 quad)
{
    *(float4 *)place = quad;
}

template <class T> DEVICE void store_shared(float *shared, T values)
{
    *(T *)shared = values;
}

/* It reads, so that the sanitizers check the address. */
DEVICE void prefetch(const void *global)
{
    (void)*static_cast<const volatile char *>(global);
}

/* ---- Copies from device memory to shared memory. */

DEVICE void copy_async(float *shared, const float *global, CALLER)
{
    const float4 value = *(const float4 *)global;
    device_copy(shared, &value.x, sizeof value, caller);
}

DEVICE void copy_float_async(float *shared, const float *global, CALLER)
{
    const float value = *global;
    device_copy(shared, &value, sizeof value, caller);
}

DEVICE void copies_commit()
{
    device_commit_copies();
}

template <int PENDING> DEVICE void copies_wait()
{
    device_await_copies(PENDING);
}

/* ---- Between any threads, of which one runs at a time here. */

DEVICE int64_t nearest_integer(float value)
{
    return llrintf(value);
}

template <class Integer> DEVICE Integer add_atomically(Integer *sum, Integer term)
{
    return (*sum += term) - term;
}

/* ---- Between launches, which never overlap here. */

DEVICE void follow_last_launch()
{
}

DEVICE void set_flag(uint32_t *flag, uint32_t level = 1)
{
    *flag = level;
}

/* Launches never overlap here, so a flag that has not reached the level never will. */
DEVICE bool flag_has_reached(const uint32_t *flag, uint32_t level, CALLER)
{
    if (*flag < level)
        device_give_up(caller);
    return true;
}

/* ---- Between the blocks of a cooperative launch. */

DEVICE void publish(float *global, float4 value)
{
    device_before_publish(global, 4);
    *(float4 *)global = value;
}

DEVICE void publish(float *global, float2 value)
{
    device_before_publish(global, 2);
    *(float2 *)global = value;
}

DEVICE float4 peek(const float *global)
{
    float4 value = *(const float4 *)global;
    device_after_peek(global, &value.x, 4);
    return value;
}

DEVICE void peek_if(bool wanted, float4 &value, const float *global)
{
    if (wanted)
        value = peek(global);
}

DEVICE void poll_again(CALLER)
{
    device_yield(caller);
}

/* ---- Between the blocks of a cluster. */

DEVICE void cluster_arrive(CALLER)
{
    device_cluster_arrive(caller);
}

DEVICE void cluster_wait(CALLER)
{
    device_cluster_wait(caller);
}

DEVICE void sync_cluster(CALLER)
{
    cluster_arrive(caller);
    cluster_wait(caller);
}

DEVICE const float *in_block(int rank, const float *shared, CALLER)
{
    return device_in_block(rank, shared, caller);
}

DEVICE void mbarrier_init(uint64_t *mbarrier, int arrivals = 1, CALLER)
{
    device_init_mbarrier(mbarrier, arrivals, caller);
}

DEVICE void mbarrier_expect(uint64_t *mbarrier, int bytes, CALLER)
{
    device_expect(mbarrier, bytes, caller);
}

DEVICE bool mbarrier_passed(uint64_t *mbarrier, int round, CALLER)
{
    return device_mbarrier_passed(mbarrier, round, caller);
}

DEVICE bool sends_arrived(uint64_t *mbarrier, int round, CALLER)
{
    return device_mbarrier_passed(mbarrier, round, caller);
}

template <class Floats> DEVICE void send(int block, float *shared, Floats value, uint64_t *mbarrier, CALLER)
{
    device_send(block, shared, &value.x, sizeof value, mbarrier, caller);
}

#endif
