/* What a specialized kernel knows of its arguments.
 *
 * Such a kernel is compiled at run time, from the general one's source with a few macros before it. Those
 * list the 32-bit words of its arguments. The kernel writes them over its own copy, and the compiler folds
 * them into addresses, loop counts and branches. The arithmetic stays the same, and so do the bits. */
#ifndef SNN_KERNELS_CUDA_KNOWN_CUH
#define SNN_KERNELS_CUDA_KNOWN_CUH

#include "kernels/cuda/primitives.cuh"

constexpr int ANY = -0x7fffffff; /* a word that only the launch has */

template <int... WORDS> struct known {
};

#ifdef KNOWN_LAUNCH
constexpr bool SPECIALIZED = true;
using known_launch = KNOWN_LAUNCH;
#define OUTLINED_UNLESS_KNOWN DEVICE
#define UNROLL_ALL_IF_KNOWN \
    UNROLL /* for a loop over the arguments, which would else be copied to the stack */
#else
constexpr bool SPECIALIZED = false;
using known_launch = known<>;
#define OUTLINED_UNLESS_KNOWN DEVICE_OUTLINED
#define UNROLL_ALL_IF_KNOWN NO_UNROLL
#endif

#define ALWAYS_INLINE \
    __attribute__((always_inline)) /* for a large lambda, which would know nothing if called */
#define UNROLL_IF_KNOWN(most) UNROLL_BY(SPECIALIZED ? (most) : 1)

/* More of either made some networks a tenth slower on an H200. */
constexpr int UNROLLED_TURNS = 2, UNROLLED_K = 128;

template <int WORD> DEVICE int put_word(char *to)
{
    const int word = WORD;
    if constexpr (WORD != ANY)
        memcpy(to, &word, sizeof word);
    return 0;
}

template <class T, int... WORDS> DEVICE T with_known(known<WORDS...>, T value)
{
    char *at = reinterpret_cast<char *>(&value) - sizeof(int);
    [[maybe_unused]] const int in_order[] = {put_word<WORDS>(at += sizeof(int))...};
    return value;
}

template <class T> DEVICE const T &with_known(known<>, const T &value)
{
    return value;
}

/* For a divisor: the compiler would divide by a constant more exactly than the chip does. */
DEVICE int unknown(int value)
{
#ifdef KNOWN_LAUNCH
    value *= (int)gridDim.y; /* always 1 */
#endif
    return value;
}

/* Says that an index is from 0 to `end` - 1, so that a known loop from there is seen to make one turn. */
DEVICE void known_below([[maybe_unused]] int index, [[maybe_unused]] int end)
{
#ifdef KNOWN_LAUNCH
    __builtin_assume(index >= 0);
    __builtin_assume(index < end);
#endif
}

/* Calls visit(i) for i = first, first + stride, ... below `end`, where `first` is less than `stride`. If the
 * last two are known, all threads make the same few turns, and the loop is gone. */
template <class F> DEVICE void each_turn(int first, int stride, int end, F visit)
{
    if constexpr (SPECIALIZED) {
        UNROLL_BY(UNROLLED_TURNS)
        for (int start = 0; start < end; start += stride)
            if (start + stride <= end || start + first < end)
                visit(start + first);
    } else {
        NO_UNROLL
        for (int i = first; i < end; i += stride)
            visit(i);
    }
}

#endif
