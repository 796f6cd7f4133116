/* The hardware primitives that the kernels use. With hopper.cuh, this is all their inline PTX. The emulator
 * has a twin of this file. */
#ifndef SNN_KERNELS_CUDA_PRIMITIVES_CUH
#define SNN_KERNELS_CUDA_PRIMITIVES_CUH

#include <stdint.h>

#define DEVICE static __device__ __forceinline__
#define DEVICE_OUTLINED static __device__ __noinline__ /* for large, rare paths */
#define UNROLL _Pragma("unroll")
#define UNROLL_TWICE _Pragma("unroll 2")
#define NO_UNROLL _Pragma("unroll 1")
#define PRAGMA(words) _Pragma(#words)
#define UNROLL_BY(count) PRAGMA(unroll(count))

/* Begins a kernel whose one argument is `launch`. Further attributes may follow. */
#define KERNEL(name, launch_type, most_threads, ...)                                \
    extern "C" __global__ void __launch_bounds__(most_threads, 1) __VA_ARGS__ name( \
        const __grid_constant__ launch_type launch)

/* ---- Where a thread is. Grids and blocks have one dimension. */

DEVICE int thread_index()
{
    return (int)threadIdx.x;
}

DEVICE int block_index()
{
    return (int)blockIdx.x;
}

DEVICE int block_count()
{
    return (int)gridDim.x;
}

/* The grid's height is always 1. Told so, Hopper's assembler would work the address out again at each use,
 * from a special register that is slow to read. */
DEVICE float *shared_memory()
{
    extern __shared__ __align__(16) float shared_floats[];
    return (float *)__cvta_shared_to_generic((uint32_t)__cvta_generic_to_shared(shared_floats) * gridDim.y);
}

/* Cycles of this multiprocessor. */
DEVICE uint32_t cycles()
{
    uint32_t now;
    asm volatile("mov.u32 %0, %%clock;" : "=r"(now)::"memory");
    return now;
}

/* Spins: sleeping would be too coarse. */
DEVICE void pause_for(int count)
{
    for (const uint32_t start = cycles(); (int)(cycles() - start) < count;) {
    }
}

DEVICE uint32_t bits_of(float value)
{
    return __float_as_uint(value);
}

DEVICE float float_from(uint32_t bits)
{
    return __uint_as_float(bits);
}

/* The larger of the two, or NaN if `value` is. */
DEVICE float at_least(float value, float least)
{
#if __CUDA_ARCH__ >= 800
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(value) : "f"(least));
    return value;
#else
    return value < least ? least : value;
#endif
}

/* The nearest from -most to most, or NaN if `value` is. */
DEVICE float within(float value, float most)
{
#if __CUDA_ARCH__ >= 860
    asm("min.NaN.xorsign.abs.f32 %0, %0, %1;" : "+f"(value) : "f"(most));
    return value;
#else
    return fabsf(value) > most ? copysignf(most, value) : value;
#endif
}

/* The same value, but the compiler forgets how it came about, and so keeps it instead of working it out
 * again. */
DEVICE uint32_t opaque(uint32_t value)
{
    asm("" : "+r"(value));
    return value;
}

/* The same, and it is worked out here rather than where it is used. */
DEVICE const float *opaque(const float *pointer)
{
    asm volatile("" : "+l"(pointer));
    return pointer;
}

/* ---- Within a block. Every thread of the block, or lane of the warp, makes the call. */

DEVICE void sync_block()
{
    __syncthreads();
}

/* A barrier that also tells whether any thread passed true. */
DEVICE bool sync_block_any(bool vote)
{
    return __syncthreads_or(vote);
}

DEVICE void sync_warp()
{
    __syncwarp();
}

DEVICE float shuffle(float value, int from_lane)
{
    return __shfl_sync(~0U, value, from_lane);
}

DEVICE float shuffle_xor(float value, int lane_mask)
{
    return __shfl_xor_sync(~0U, value, lane_mask);
}

#if __CUDA_ARCH__ < 800
/* multiply_tf32() for Turing, which has no TF32. It drops no bits, so one pass is all that float32 takes.
 * Inlined, it would take the assembler minutes. */
DEVICE_OUTLINED float4 multiply_by_shuffles(float4 c, float4 a, float2 b)
{
    const int g = thread_index() % 32 / 4, t = thread_index() % 4;
    UNROLL
    for (int k = 0; k < 8; k++) {
        const float upper = shuffle(k < 4 ? a.x : a.z, 4 * g + k % 4),
                    lower = shuffle(k < 4 ? a.y : a.w, 4 * g + k % 4);
        const float even = shuffle(k < 4 ? b.x : b.y, 8 * t + k % 4),
                    odd = shuffle(k < 4 ? b.x : b.y, 8 * t + 4 + k % 4);
        c = make_float4(c.x + upper * even, c.y + upper * odd, c.z + lower * even, c.w + lower * odd);
    }
    return c;
}
#endif

/* c += a b for a warp, where a is 16 x 8 and b is 8 x 8. The low 13 bits of a and b are ignored. With g =
 * lane / 4 and t = lane % 4, a lane holds
 *
 *     a: (g, t) (g + 8, t) (g, t + 4) (g + 8, t + 4)
 *     b: (t, g) (t + 4, g)
 *     c: (g, 2t) (g, 2t + 1) (g + 8, 2t) (g + 8, 2t + 1)
 */
DEVICE void multiply_tf32(float (&c)[4], const float (&a)[4], const float (&b)[2])
{
#if __CUDA_ARCH__ >= 800
    asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
        "{%0,%1,%2,%3};"
        : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
        : "r"(bits_of(a[0])), "r"(bits_of(a[1])), "r"(bits_of(a[2])), "r"(bits_of(a[3])), "r"(bits_of(b[0])),
          "r"(bits_of(b[1])));
#else
    const float4 sums = multiply_by_shuffles(make_float4(c[0], c[1], c[2], c[3]),
                                             make_float4(a[0], a[1], a[2], a[3]), make_float2(b[0], b[1]));
    c[0] = sums.x, c[1] = sums.y, c[2] = sums.z, c[3] = sums.w;
#endif
}

#if __CUDA_ARCH__ >= 800
constexpr bool MULTIPLY_DROPS_BITS = true;
#else
constexpr bool MULTIPLY_DROPS_BITS = false;
#endif

/* The bits that multiply_tf32() keeps. The grid's height is always 1, but the assembler does not know: given
 * a constant, it would drop the masks, and spend as many instructions again on moving registers. */
DEVICE uint32_t kept_bits()
{
    return (MULTIPLY_DROPS_BITS ? 0xffffe000U : ~0U) * gridDim.y;
}

/* To the nearest number that multiply_tf32() takes whole, and a tie away from zero. Not for Turing. */
DEVICE float round_to_tf32(float value)
{
#if __CUDA_ARCH__ >= 800
    uint32_t bits;
    asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(value));
    return float_from(bits);
#else
    return value;
#endif
}

/* ---- Halves: numbers of 16 bits, two to a word, the first in its low bits. Turing has no BF16, and the
 * planner keeps that from it. */

enum number_format { FP32, TF32, BF16, FP16 };

/* To the nearest, and a tie to the even one. What is too large becomes infinite. */
template <number_format FORMAT> DEVICE uint32_t pack_halves(float first, float second)
{
    static_assert(FORMAT == BF16 || FORMAT == FP16);
    uint32_t word = 0;
#if __CUDA_ARCH__ >= 800
    if constexpr (FORMAT == BF16)
        asm("cvt.rn.bf16x2.f32 %0, %2, %1;" : "=r"(word) : "f"(first), "f"(second));
    else
        asm("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(word) : "f"(first), "f"(second));
#else
    asm("{.reg .b16 a, b; cvt.rn.f16.f32 a, %1; cvt.rn.f16.f32 b, %2; mov.b32 %0, {a, b};}"
        : "=r"(word)
        : "f"(first), "f"(second));
#endif
    return word;
}

/* The same with zero for what is negative. NaN stays NaN. */
template <number_format FORMAT> DEVICE uint32_t pack_rectified(float first, float second)
{
#if __CUDA_ARCH__ >= 800
    uint32_t word = 0;
    if constexpr (FORMAT == BF16)
        asm("cvt.rn.relu.bf16x2.f32 %0, %2, %1;" : "=r"(word) : "f"(first), "f"(second));
    else
        asm("cvt.rn.relu.f16x2.f32 %0, %2, %1;" : "=r"(word) : "f"(first), "f"(second));
    return word;
#else
    return pack_halves<FORMAT>(first < 0 ? 0 : first, second < 0 ? 0 : second);
#endif
}

/* Clears each half of `word` whose twin in `saved` is zero, which has the same bits in both formats. */
DEVICE uint32_t where_nonzero(uint32_t word, uint32_t saved)
{
    uint32_t mask;
    asm("set.neu.u32.f16x2 %0, %1, %2;" : "=r"(mask) : "r"(saved), "r"(0));
    return word & mask;
}

template <number_format FORMAT> DEVICE float2 unpack_halves(uint32_t word)
{
    static_assert(FORMAT == BF16 || FORMAT == FP16);
    float2 pair = make_float2(float_from(word << 16), float_from(word & 0xffff0000U));
    if constexpr (FORMAT == FP16)
        asm("{.reg .b16 a, b; mov.b32 {a, b}, %2; cvt.f32.f16 %0, a; cvt.f32.f16 %1, b;}"
            : "=f"(pair.x), "=f"(pair.y)
            : "r"(word));
    return pair;
}

/* c += a b for a warp, where a is 16 x 16 and b is 16 x 8. c lies as in multiply_tf32(). A lane's words begin
 * at
 *
 *     a: (g, 2t) (g + 8, 2t) (g, 2t + 8) (g + 8, 2t + 8), and go on to the right
 *     b: (2t, g) (2t + 8, g), and go on downwards
 */
template <number_format FORMAT>
DEVICE void multiply_halves(float (&c)[4], const uint32_t (&a)[4], const uint32_t (&b)[2])
{
    static_assert(FORMAT == BF16 || FORMAT == FP16);
#if __CUDA_ARCH__ >= 800
    if constexpr (FORMAT == BF16)
        asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
            "{%0,%1,%2,%3};"
            : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
            : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
    else
        asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
            "{%0,%1,%2,%3};"
            : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
            : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
#else
    UNROLL
    for (int i = 0; i < 2; i++)
        asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
            : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
            : "r"(a[2 * i]), "r"(a[2 * i + 1]), "r"(b[i]));
#endif
}

DEVICE uint32_t shared_address(const void *pointer)
{
    return (uint32_t)__cvta_generic_to_shared(pointer);
}

/* A warp loads four 8 x 8 matrices of halves from shared memory. Lane 8i + r names row r of matrix i, which
 * is 16 aligned bytes. A lane's words[i] is (g, 2t) (g, 2t + 1) of matrix i, or of its transpose. */
template <bool TRANSPOSED> DEVICE void load_matrices(uint32_t (&words)[4], const void *row)
{
    if constexpr (TRANSPOSED)
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
                     : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                     : "r"(shared_address(row))
                     : "memory");
    else
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                     : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                     : "r"(shared_address(row))
                     : "memory");
}

/* A warp stores 16 x 16 halves from `corner` on, in rows `pitch` words apart. Its words lie as the `a` of
 * multiply_halves() does. */
DEVICE void store_square(float *corner, int pitch, const uint32_t (&words)[4])
{
    const int lane = thread_index() & 31;
#if __CUDA_ARCH__ >= 900
    asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1,%2,%3,%4};" ::"r"(
                     shared_address(corner + ((lane & 15) * pitch + 4 * (lane >> 4)))),
                 "r"(words[0]), "r"(words[1]), "r"(words[2]), "r"(words[3])
                 : "memory");
#else
    UNROLL
    for (int i = 0; i < 4; i++)
        corner[((lane >> 2) + i % 2 * 8) * pitch + (lane & 3) + i / 2 * 4] = float_from(words[i]);
#endif
}

/* As one access. The compiler sometimes splits an assignment, and the pieces then meet in the same banks. */
DEVICE void store_shared(float *shared, float2 pair)
{
    asm volatile("st.shared.v2.f32 [%0], {%1,%2};" ::"r"(shared_address(shared)), "f"(pair.x), "f"(pair.y)
                 : "memory");
}

DEVICE void store_shared(float *shared, float4 quad)
{
    asm volatile("st.shared.v4.f32 [%0], {%1,%2,%3,%4};" ::"r"(shared_address(shared)), "f"(quad.x),
                 "f"(quad.y), "f"(quad.z), "f"(quad.w)
                 : "memory");
}

/* The same for a place in either shared or device memory. */
DEVICE void store_anywhere(float *place, float4 quad)
{
    asm volatile("st.v4.f32 [%0], {%1,%2,%3,%4};" ::"l"(place), "f"(quad.x), "f"(quad.y), "f"(quad.z),
                 "f"(quad.w)
                 : "memory");
}

/* A hint that the 32 bytes around `global` will soon be read. */
DEVICE void prefetch(const void *global)
{
    asm volatile("prefetch.global.L2 [%0];" ::"l"(global));
}

/* ---- Copies from device memory to shared memory, 16 aligned bytes at a time, or a float. */

DEVICE void copy_async(float *shared, const float *global)
{
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared_address(shared)), "l"(global)
                 : "memory");
#else
    *(float4 *)shared = *(const float4 *)global;
#endif
}

DEVICE void copy_float_async(float *shared, const float *global)
{
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(shared_address(shared)), "l"(global)
                 : "memory");
#else
    *shared = *global;
#endif
}

/* Closes a group of this thread's copies, which may be empty. */
DEVICE void copies_commit()
{
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

/* Waits until all but this thread's latest PENDING groups have landed. */
template <int PENDING> DEVICE void copies_wait()
{
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
#endif
}

/* ---- Between any threads. */

DEVICE int64_t nearest_integer(float value)
{
    return __float2ll_rn(value);
}

/* To a sum in shared or in device memory. Returns the sum from before. */
DEVICE uint32_t add_atomically(uint32_t *sum, uint32_t term)
{
    return atomicAdd(sum, term);
}

DEVICE void add_atomically(uint64_t *sum, uint64_t term)
{
    atomicAdd(reinterpret_cast<unsigned long long *>(sum), term);
}

/* ---- Between launches. */

/* Programmatic dependent launch, for a launch of BLOCKS_FOLLOW, which may begin once the last launch has made
 * this call. Waits until that has ended, and lets the next begin. Before the call, a thread may write
 * nothing, and read only what was there before the last launch that was not of BLOCKS_FOLLOW, or what a flag
 * has released. */
DEVICE void follow_last_launch()
{
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait; griddepcontrol.launch_dependents;" ::: "memory");
#endif
}

/* Whoever finds the level by flag_has_reached() also sees all that this thread has written or waited for. */
DEVICE void set_flag(uint32_t *flag, uint32_t level = 1)
{
    asm volatile("st.release.gpu.global.u32 [%0], %1;" ::"l"(flag), "r"(level) : "memory");
}

DEVICE bool flag_has_reached(const uint32_t *flag, uint32_t level)
{
    uint32_t value;
    asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(value) : "l"(flag) : "memory");
    return value >= level;
}

/* ---- Between the blocks of a cooperative launch, through the L2 cache. Each 32-bit word arrives whole, but
 * nothing orders one word with another. */

DEVICE void publish(float *global, float4 value)
{
    asm volatile("st.relaxed.gpu.global.v4.f32 [%0], {%1,%2,%3,%4};" ::"l"(global), "f"(value.x),
                 "f"(value.y), "f"(value.z), "f"(value.w)
                 : "memory");
}

DEVICE void publish(float *global, float2 value)
{
    asm volatile("st.relaxed.gpu.global.v2.f32 [%0], {%1,%2};" ::"l"(global), "f"(value.x), "f"(value.y)
                 : "memory");
}

DEVICE float4 peek(const float *global)
{
    float4 value;
    asm volatile("ld.relaxed.gpu.global.v4.f32 {%0,%1,%2,%3}, [%4];"
                 : "=f"(value.x), "=f"(value.y), "=f"(value.z), "=f"(value.w)
                 : "l"(global)
                 : "memory");
    return value;
}

/* Without a branch, so that a thread's loads leave back to back. */
DEVICE void peek_if(bool wanted, float4 &value, const float *global)
{
    asm volatile("{.reg .pred p; setp.ne.u32 p, %5, 0; @p ld.relaxed.gpu.global.v4.f32 {%0,%1,%2,%3}, [%4];}"
                 : "+f"(value.x), "+f"(value.y), "+f"(value.z), "+f"(value.w)
                 : "l"(global), "r"((uint32_t)wanted)
                 : "memory");
}

/* Marks a poll that found nothing new. The emulator lets other threads run here. */
DEVICE void poll_again()
{
}

/* ---- Between the blocks of a cluster. Before Hopper, each block is alone in one. */

/* Every thread of the cluster makes the call. It orders their reads and writes of device memory too. */
DEVICE void sync_cluster()
{
#if __CUDA_ARCH__ >= 900
    asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
#else
    __syncthreads();
#endif
}

/* The same place in the shared memory of the cluster's block `rank`, which must not end before it is read. */
DEVICE const float *in_block(int rank, const float *shared)
{
#if __CUDA_ARCH__ >= 900
    asm("mapa.u64 %0, %0, %1;" : "+l"(shared) : "r"(rank));
#endif
    return shared;
}

/* The halves of sync_cluster(), which order only accesses to shared memory and so need not wait for
 * stores to device memory. Every thread of the cluster makes each call, by turns. */
DEVICE void cluster_arrive()
{
#if __CUDA_ARCH__ >= 900 && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1208
    asm volatile(
        "fence.release.sync_restrict::shared::cta.cluster; barrier.cluster.arrive.relaxed.aligned;" ::
            : "memory");
#elif __CUDA_ARCH__ >= 900
    asm volatile("barrier.cluster.arrive;" ::: "memory");
#endif
}

DEVICE void cluster_wait()
{
#if __CUDA_ARCH__ >= 900
    asm volatile("barrier.cluster.wait.aligned;" ::: "memory");
#else
    __syncthreads();
#endif
}

#if __CUDA_ARCH__ >= 900

/* An mbarrier is 8 aligned bytes of shared memory that count arriving bytes. Its rounds, which
 * PTX calls phases, are numbered from 0; one ends when mbarrier_expect() has been called `arrivals` times,
 * and all those bytes have come. */
DEVICE void mbarrier_init(uint64_t *mbarrier, int arrivals = 1)
{
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(shared_address(mbarrier)), "r"(arrivals)
                 : "memory");
}

DEVICE void mbarrier_expect(uint64_t *mbarrier, int bytes)
{
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(mbarrier)),
                 "r"(bytes)
                 : "memory");
}

/* Whether `round`, which is the present one or the one before, has ended. If so, its bytes can be read. */
DEVICE bool mbarrier_passed(uint64_t *mbarrier, int round)
{
    uint32_t full;
    asm volatile("{.reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2; selp.u32 %0, 1, 0, p;}"
                 : "=r"(full)
                 : "r"(shared_address(mbarrier)), "r"(round & 1)
                 : "memory");
    return full;
}

/* The same for bytes that other blocks send(), which need an acquire at the cluster's scope. From PTX 8.6 on
 * that can be restricted to shared memory, and then leaves the L1 cache alone. */
DEVICE bool sends_arrived(uint64_t *mbarrier, int round)
{
    uint32_t full;
    asm volatile("{.reg .pred p;"
#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1208
                 "mbarrier.try_wait.parity.relaxed.cluster.shared::cta.b64 p, [%1], %2;"
                 "fence.acquire.sync_restrict::shared::cluster.cluster;"
#else
                 "mbarrier.try_wait.parity.acquire.cluster.shared::cta.b64 p, [%1], %2;"
#endif
                 "selp.u32 %0, 1, 0, p;}"
                 : "=r"(full)
                 : "r"(shared_address(mbarrier)), "r"(round & 1)
                 : "memory");
    return full;
}

/* Stores 16 or 8 bytes in the shared memory of `block`. Both pointers give places there by their offsets
 * here. */
DEVICE void send(int block, float *shared, float4 value, uint64_t *mbarrier)
{
    asm volatile(
        "{.reg .b32 to, box; mapa.shared::cluster.u32 to, %1, %0; mapa.shared::cluster.u32 box, %2, %0;"
        "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.f32 [to], {%3,%4,%5,%6}, [box];}" ::
            "r"(block),
        "r"(shared_address(shared)), "r"(shared_address(mbarrier)), "f"(value.x), "f"(value.y), "f"(value.z),
        "f"(value.w)
        : "memory");
}

DEVICE void send(int block, float *shared, float2 value, uint64_t *mbarrier)
{
    asm volatile(
        "{.reg .b32 to, box; mapa.shared::cluster.u32 to, %1, %0; mapa.shared::cluster.u32 box, %2, %0;"
        "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v2.f32 [to], {%3,%4}, [box];}" ::"r"(
            block),
        "r"(shared_address(shared)), "r"(shared_address(mbarrier)), "f"(value.x), "f"(value.y)
        : "memory");
}

#endif

#endif
