/* Hopper's own primitives: bulk copies, and matmuls by warpgroups. The emulator has a twin of this file.
 *
 * A warpgroup is four warps, from one whose index is a multiple of four. Its instructions exist only in a
 * module whose name ends in _sm90a, and such a module runs on compute capability 9.0 alone. */
#ifndef SNN_KERNELS_CUDA_HOPPER_CUH
#define SNN_KERNELS_CUDA_HOPPER_CUH

#include "kernels/cuda/primitives.cuh"

/* Ends the launch with an error, by a store to address 0. A trap would do, but beside warpgroup matmuls it
 * can make the assembler forget the raised registers, spill, and wait after every matmul. */
DEVICE void give_up()
{
    asm volatile("st.global.u32 [%0], 0;" ::"l"(0ULL));
}

/* The first place in shared memory where a swizzle begins. It is less than 1 KiB in. */
DEVICE char *aligned_shared_memory()
{
    return reinterpret_cast<char *>(shared_memory()) + (-shared_address(shared_memory()) & 1023);
}

/* A warp stores 16 x 16 halves in a swizzled square, from `column` of the row at `line` on, which is a
 * multiple of 8. Its words lie as the `a` of multiply_halves() does. */
DEVICE void store_swizzled(char *line, int column, const uint32_t (&words)[4])
{
    const int lane = thread_index() & 31;
    asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1,%2,%3,%4};" ::"r"(shared_address(
                     line + (128 * (lane & 15) + (2 * column ^ (lane & 16) ^ 16 * (lane & 7))))),
                 "r"(words[0]), "r"(words[1]), "r"(words[2]), "r"(words[3])
                 : "memory");
}

/* ---- Bulk copies. */

/* True in one lane of the warp. The compiler knows that, and so starts that lane's copies without a loop. */
DEVICE bool is_elected()
{
    uint32_t elected;
    asm volatile("{.reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 %0, 1, 0, p;}" : "=r"(elected));
    return elected;
}

/* Counts as one of a round's arrivals. Whoever sees the round end also sees what this thread did before. */
DEVICE void mbarrier_arrive(uint64_t *mbarrier)
{
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(shared_address(mbarrier)) : "memory");
}

/* Shows this thread's writes to shared memory, and the mbarriers that it has opened, to the bulk copies and
 * warpgroup matmuls that start after the next barrier. */
DEVICE void fence_for_async()
{
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

/* One thread starts the copy, and `mbarrier` counts its bytes. All three are multiples of 16. */
DEVICE void copy_bulk(void *shared, const void *global, int bytes, uint64_t *mbarrier)
{
    asm volatile(
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(
            shared_address(shared)),
        "l"(global), "r"(bytes), "r"(shared_address(mbarrier))
        : "memory");
}

/* ---- Warpgroups. Every thread of one makes the call. */

/* Both set the registers of each thread. Raising waits until another warpgroup has lowered its own. */
template <int COUNT> DEVICE void lower_registers()
{
    asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(COUNT));
}

template <int COUNT> DEVICE void raise_registers()
{
    asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(COUNT));
}

/* Names a factor of halves in shared memory. It lies in lines of 128 bytes, swizzled: the 16 bytes that would
 * be at address x are at x ^ (x / 128 % 8 * 16). Either a line has 64 of K for one index, and the next line
 * the next index; or the factor lies ACROSS, a line has 64 indices at one k, and the next 64 indices are
 * 8 KiB further on. Adding n to the result moves the start by 16 n bytes. */
DEVICE uint64_t factor_at(const void *shared)
{
    constexpr uint64_t SWIZZLE_128 = 1, EIGHT_LINES = 1024, NEXT_INDICES = 8192;
    return SWIZZLE_128 << 62 | EIGHT_LINES / 16 << 32 | NEXT_INDICES / 16 << 16 | shared_address(shared) / 16;
}

/* Comes between other use of the sums and the matmuls that add to them. */
DEVICE void matmuls_begin()
{
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

/* Closes a group of matmuls. */
DEVICE void matmuls_commit()
{
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

/* Waits until all but the latest PENDING groups have read their factors and written their sums. */
template <int PENDING> DEVICE void matmuls_wait()
{
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(PENDING) : "memory");
}

/* Keeps the compiler from moving other use of the sums past the calls above. */
template <int COUNT> DEVICE void pin_sums(float *sums)
{
    UNROLL
    for (int i = 0; i < COUNT; i++)
        asm volatile("" : "+f"(sums[i])::"memory");
}

#define SUMS_4(i) "+f"(c[i]), "+f"(c[(i) + 1]), "+f"(c[(i) + 2]), "+f"(c[(i) + 3])
#define SUMS_16(i) SUMS_4(i), SUMS_4((i) + 4), SUMS_4((i) + 8), SUMS_4((i) + 12)
#define SUMS_N64 SUMS_16(0), SUMS_16(16)
#define SUMS_N128 SUMS_N64, SUMS_16(32), SUMS_16(48)
#define SUMS_N192 SUMS_N128, SUMS_16(64), SUMS_16(80)
#define SUMS_N256 SUMS_N192, SUMS_16(96), SUMS_16(112)
#define NAMES_N64                                           \
    "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15" \
    ",%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31"
#define NAMES_N128                                                     \
    NAMES_N64                                                          \
    ",%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,%46,%47" \
    ",%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63"
#define NAMES_N192                                                     \
    NAMES_N128                                                         \
    ",%64,%65,%66,%67,%68,%69,%70,%71,%72,%73,%74,%75,%76,%77,%78,%79" \
    ",%80,%81,%82,%83,%84,%85,%86,%87,%88,%89,%90,%91,%92,%93,%94,%95"
#define NAMES_N256                                                                 \
    NAMES_N192                                                                     \
    ",%96,%97,%98,%99,%100,%101,%102,%103,%104,%105,%106,%107,%108,%109,%110,%111" \
    ",%112,%113,%114,%115,%116,%117,%118,%119,%120,%121,%122,%123,%124,%125,%126,%127"
#define WGMMA(n, format, type, rest)                                                                        \
    if constexpr (N == (n) && FORMAT == (format))                                                           \
    asm volatile("wgmma.mma_async.sync.aligned.m64n" #n "k16.f32." type "." type " {" NAMES_N##n "}, " rest \
                                                                                                 ";"        \
                 : SUMS_N##n                                                                                \
                 : "l"(a), "l"(b), "n"((int)A_ACROSS), "n"((int)B_ACROSS))
#define WGMMA_HALVES(n, rest)     \
    WGMMA(n, BF16, "bf16", rest); \
    WGMMA(n, FP16, "f16", rest)

/* Starts c(m, n) += the sum over 16 values of k of a(m, k) b(n, k), for 64 m and N n. Warp w has the 16 rows
 * from 16 w, and c[4 j] to c[4 j + 3] are the 8 columns from 8 j, as in multiply_tf32(). */
template <number_format FORMAT, int N, bool A_ACROSS, bool B_ACROSS>
DEVICE void start_matmul(float *c, uint64_t a, uint64_t b)
{
    static_assert((FORMAT == BF16 || FORMAT == FP16) && N % 64 == 0 && N <= 256);
    WGMMA_HALVES(64, "%32, %33, 1, 1, 1, %34, %35");
    WGMMA_HALVES(128, "%64, %65, 1, 1, 1, %66, %67");
    WGMMA_HALVES(192, "%96, %97, 1, 1, 1, %98, %99");
    WGMMA_HALVES(256, "%128, %129, 1, 1, 1, %130, %131");
}

#endif
