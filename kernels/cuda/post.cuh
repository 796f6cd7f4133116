/* How blocks hand each other data within a launch, with no barrier and no flag.
 *
 * The lowest bit of every posted float is the parity of the step, so each word says for itself whether it has
 * arrived, and a hand-over is one trip through the L2 cache. The bit is cleared on receipt: what a step
 * computes does not depend on its place in a launch. One buffer is enough for each hand-over, because
 * whatever a block posts next depends on something from each block that read its last post. */
#ifndef SNN_KERNELS_CUDA_POST_CUH
#define SNN_KERNELS_CUDA_POST_CUH

#include "kernels/cuda/resident_launches.h"
#include "kernels/cuda/tile.cuh"

/* Buffers are zeroed before a launch, so step 0 has tag 1. */
DEVICE uint32_t tag_of(int step_index)
{
    return ~(uint32_t)step_index & 1;
}

DEVICE float4 with_tag(float4 quad, uint32_t tag)
{
    return zip(quad, quad, [=](float x, float) { return float_from((bits_of(x) & ~1U) | tag); });
}

DEVICE void post(float *to, float4 quad, uint32_t tag)
{
    publish(to, with_tag(quad, tag));
}

/* In the lowest bit. */
DEVICE uint32_t staleness(float4 quad, uint32_t tag)
{
    return (bits_of(quad.x) ^ tag) | (bits_of(quad.y) ^ tag) | (bits_of(quad.z) ^ tag) |
           (bits_of(quad.w) ^ tag);
}

/* Counts a poll that found nothing. Once one wait has given up, the others soon follow, and the launch runs
 * to its end on whatever it has. The host then throws the result away. */
DEVICE bool keep_waiting(int &polls, uint32_t *fault)
{
    poll_again();
    if (++polls % 1024 != 0)
        return true;
    if (polls >= MOST_POLLS)
        publish(reinterpret_cast<float *>(fault), quad_of(1));
    return polls < MOST_POLLS && bits_of(peek(reinterpret_cast<float *>(fault)).x) == 0;
}

/* A thread polls all parts of up to EACH quads at once. It gets the same quads as from each_quad(). */
template <int PARTS, int EACH> DEVICE void receive_parts(const delivery &what, uint32_t tag, uint32_t *fault)
{
    const int items = what.rows * what.quads.value;
    NO_UNROLL
    for (int first = thread_index(); first < items; first += EACH * ROWS_THREADS) {
        const float *from[EACH];
        float *to[EACH];
        const auto each_item = [&](auto visit) {
            UNROLL
            for (int i = 0; i < EACH; i++)
                if (i == 0 || first + i * ROWS_THREADS < items)
                    visit(i);
        };
        const auto each_part = [&](auto visit) {
            UNROLL
            for (int part = 0; part < PARTS; part++)
                if (part <= PARTS / 2 || part < what.parts)
                    visit(part);
        };
        UNROLL
        for (int i = 0; i < EACH; i++) {
            const int item = first + i * ROWS_THREADS, row = quotient(item, what.quads);
            const int column = 4 * (item - row * what.quads.value);
            from[i] = element(what.from, row, column);
            to[i] = element(what.to, row, column);
        }

        float4 quads[EACH][PARTS] = {};
        uint32_t stale = 0;
        int polls = 0;
        do {
            stale = 0;
            each_item([&](int i) {
                each_part([&](int part) { quads[i][part] = peek(from[i] + part * what.part_floats); });
            });
            each_item([&](int i) { each_part([&](int part) { stale |= staleness(quads[i][part], tag); }); });
        } while (stale & 1 && keep_waiting(polls, fault));

        each_item([&](int i) {
            float4 sum = with_tag(quads[i][0], 0);
            each_part([&](int part) { sum = part ? sum + with_tag(quads[i][part], 0) : sum; });
            quad_at(to[i]) = sum;
        });
    }
}

DEVICE_OUTLINED void receive(delivery what, uint32_t tag, uint32_t *fault)
{
    if (what.parts == 1)
        receive_parts<1, 4>(what, tag, fault);
    else if (what.parts == 2)
        receive_parts<2, 4>(what, tag, fault);
    else if (what.parts <= 4)
        receive_parts<4, 2>(what, tag, fault);
    else
        receive_parts<MOST_PARTS, 1>(what, tag, fault);
}

/* For one long row. Polling all of it would take the cache's bandwidth from the blocks that are making it. */
DEVICE void receive_bulk(const delivery &what, uint32_t tag, uint32_t *fault)
{
    constexpr int EACH = 8;
    NO_UNROLL
    for (int first = thread_index(); first < what.quads.value; first += EACH * ROWS_THREADS) {
        const float *from = what.from.at + 4 * first;
        float4 quads[EACH] = {};
        int polls = 0;
        while (first < ROWS_THREADS && staleness(peek(from), tag) & 1 && keep_waiting(polls, fault)) {
        }
        uint32_t stale = 0;
        do {
            stale = 0;
            UNROLL
            for (int i = 0; i < EACH; i++)
                quads[i] = first + i * ROWS_THREADS < what.quads.value ? peek(from + 4 * i * ROWS_THREADS)
                                                                       : quad_of(float_from(tag));
            UNROLL
            for (int i = 0; i < EACH; i++)
                stale |= staleness(quads[i], tag);
        } while (stale & 1 && keep_waiting(polls, fault));
        UNROLL
        for (int i = 0; i < EACH; i++)
            if (first + i * ROWS_THREADS < what.quads.value)
                quad_at(element(what.to, 0, 4 * (first + i * ROWS_THREADS))) = with_tag(quads[i], 0);
    }
}

#endif
