/* How blocks hand each other data within a launch, with no barrier and no flag.
 *
 * The lowest bit of every float that is sent is the parity of the step, so each word says for itself whether
 * it has arrived, and a hand-over is one trip through the L2 cache. The bit is cleared on receipt: what a
 * step computes does not depend on its place in a launch. One buffer is enough for each hand-over, because
 * whatever a block sends next depends on something from each block that read what it sent last. */
#ifndef SNN_KERNELS_CUDA_TAGS_CUH
#define SNN_KERNELS_CUDA_TAGS_CUH

#include "kernels/cuda/quad.cuh"

enum { MOST_POLLS = 1 << 22 }; /* about a second; a wait that takes longer has failed */

/* Buffers are zeroed before a launch, so step 0 has tag 1. */
DEVICE uint32_t tag_of(int step_index)
{
    return ~(uint32_t)step_index & 1;
}

DEVICE float with_tag(float x, uint32_t tag)
{
    return float_from((bits_of(x) & ~1U) | tag);
}

DEVICE void send(float *to, float2 pair, uint32_t tag)
{
    publish(to, make_float2(with_tag(pair.x, tag), with_tag(pair.y, tag)));
}

DEVICE void send(float *to, float4 quad, uint32_t tag)
{
    publish(to, zip(quad, quad, [=](float x, float) { return with_tag(x, tag); }));
}

/* Clears the tags of a quad that has arrived. Any other is left with a lowest bit set. */
DEVICE float4 xor_tag(float4 quad, uint32_t tag)
{
    return zip(quad, quad, [=](float x, float) { return float_from(bits_of(x) ^ tag); });
}

DEVICE float4 untagged(float4 quad)
{
    return zip(quad, quad, [](float x, float) { return with_tag(x, 0); });
}

DEVICE float4 operator|(float4 a, float4 b)
{
    return zip(a, b, [](float x, float y) { return float_from(bits_of(x) | bits_of(y)); });
}

/* Takes a result of xor_tag(), or several ORed together. Left to itself, the compiler would test the lowest
 * bit of each word on its own, one after another. */
DEVICE bool is_stale(float4 quad)
{
    return opaque(opaque(bits_of(quad.x)) | opaque(bits_of(quad.y)) | opaque(bits_of(quad.z)) |
                  opaque(bits_of(quad.w))) &
           1;
}

/* Once one wait has given up, the others soon follow, and the launch runs
 * to its end on whatever it has. The host then throws the result away. */
DEVICE bool still_hopes(uint32_t polls, uint32_t *fault)
{
    if (polls >= MOST_POLLS)
        publish(reinterpret_cast<float *>(fault), quad_of(1));
    return polls < MOST_POLLS && bits_of(peek(reinterpret_cast<float *>(fault)).x) == 0;
}

/* Counts a poll that found nothing. */
DEVICE bool keep_waiting(uint32_t &polls, uint32_t *fault)
{
    poll_again();
    return __builtin_expect(++polls % 1024 != 0, 1) || still_hopes(polls, fault);
}

/* Waits for the first `count` of some quads that lie `stride` apart. The others are zero. Their addresses are
 * worked out anew for each poll, which keeps a kernel of 128 registers from spilling. */
template <int MOST>
DEVICE void poll_quads(float4 (&quads)[MOST], const float *from, int stride, int count, uint32_t tag,
                       uint32_t *fault)
{
    UNROLL
    for (int i = 0; i < MOST; i++)
        quads[i] = quad_of(float_from(tag));
    uint32_t polls = 0;
    float4 stale;
    do {
        UNROLL
        for (int i = 0; i < MOST; i++)
            peek_if(i < count, quads[i], from + i * (int)opaque((uint32_t)stride));
        stale = quad_of(0);
        UNROLL
        for (int i = 0; i < MOST; i++)
            stale = stale | xor_tag(quads[i], tag);
    } while (is_stale(stale) && keep_waiting(polls, fault));
    UNROLL
    for (int i = 0; i < MOST; i++)
        quads[i] = untagged(quads[i]);
}

template <int MOST>
DEVICE float4 poll_sum(const float *from, int stride, int count, uint32_t tag, uint32_t *fault)
{
    float4 quads[MOST];
    poll_quads(quads, from, stride, count, tag, fault);
    UNROLL
    for (int half = MOST / 2; half > 0; half /= 2) {
        UNROLL
        for (int i = 0; i < half; i++)
            quads[i] = quads[i] + quads[i + half];
    }
    return quads[0];
}

/* What all gradients are multiplied by, from the sum of each thread's `squares`. Every thread of the blocks
 * that hold the gradient makes the call. One warp polls for each block: all of them at the same few cache
 * lines would take several times as long. */
DEVICE float clipping_factor(const clipping &how, int block, int warps, float squares, uint32_t tag,
                             uint32_t *fault)
{
    float *sums = shared_memory() + how.warp_sums;
    sync_warp();
    squares = row_sum(squares, WARP);
    if (lane_index() == 0)
        sums[warp_index()] = squares;
    sync_block();
    if (warp_index() == 0) {
        const float own = row_sum(lane_index() < warps ? sums[lane_index()] : 0, warps);
        if (lane_index() == 0)
            send(how.sent + 2 * block, make_float2(own, 0), tag);
        if (lane_index() == 0 && block % 2 == 0 && block + 1 == how.blocks)
            send(how.sent + 2 * how.blocks, make_float2(0, 0), tag); /* completes the last quad */
        const int quads = (how.blocks + 1) >> 1;
        const float4 some = poll_sum<CLIPPING_BLOCKS / (2 * WARP)>(
            how.sent + 4 * lane_index(), 4 * WARP, (quads - lane_index() + WARP - 1) >> 5, tag, fault);
        sync_warp();
        const float all = row_sum(some.x + some.z, WARP);
        if (lane_index() == 0)
            sums[warps] = clip_factor(how.norm, all);
    }
    sync_block();
    return sums[warps];
}

DEVICE float sum_of_squares(float4 x)
{
    return (x.x * x.x + x.y * x.y) + (x.z * x.z + x.w * x.w);
}

#endif
