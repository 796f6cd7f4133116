/* How a dataflow's blocks receive what others have sent with tags: rectangles that are sums of parts, and
 * long runs of weights. */
#ifndef SNN_KERNELS_CUDA_RESIDENT_SEND_CUH
#define SNN_KERNELS_CUDA_RESIDENT_SEND_CUH

#include "kernels/cuda/resident/launches.h"
#include "kernels/cuda/tags.cuh"
#include "kernels/cuda/tile.cuh"

/* One thread's quads of a delivery, worked out once for the whole launch. */
struct inbox {
    const float *from;
    int to; /* in shared memory */
    int from_stride, to_stride, count;
    int parts, part_floats;
    int most;    /* that any thread has */
    float floor; /* 0 applies a ReLU, and -INFINITY nothing */
};

DEVICE inbox inbox_for(const delivery &what, const walk &mine, float floor)
{
    return {element(what.from, mine.row, mine.column),
            what.to.offset + mine.row * what.to.pitch + mine.column,
            mine.stride * what.from.pitch,
            mine.stride * what.to.pitch,
            mine.count,
            what.parts,
            what.part_floats,
            mine.most,
            floor};
}

/* For a thread that has at least one. */
DEVICE bool has_quad(const inbox &box, int i)
{
    return i == 0 || ((!SPECIALIZED || i < box.most) && i < box.count);
}

/* Polls all parts of up to EACH quads at once, for the least EACH that is enough. */
template <int PARTS, int EACH> DEVICE void receive_parts(inbox box, uint32_t tag, uint32_t *fault)
{
    if constexpr (PARTS * EACH < MOST_IN_FLIGHT && EACH < 8)
        if (box.most > EACH)
            return receive_parts<PARTS, 2 * EACH>(box, tag, fault);

    UNROLL_IF_KNOWN(2)
    for (; (!SPECIALIZED || box.most > 0) && box.count > 0; box.most -= EACH, box.count -= EACH) {
        float4 quads[EACH][PARTS];
        const float *from[EACH][PARTS];
        UNROLL
        for (int at = 0; at < EACH * PARTS; at++) {
            const int i = at / PARTS, part = at % PARTS;
            quads[i][part] = quad_of(float_from(tag));
            from[i][part] = opaque(box.from + (i * box.from_stride + part * box.part_floats));
        }
        uint32_t polls = 0;
        float4 stale;
        do {
            UNROLL
            for (int at = 0; at < EACH * PARTS; at++) {
                const int i = at / PARTS, part = at % PARTS;
                peek_if(has_quad(box, i) & (part <= PARTS / 2 || part < box.parts), quads[i][part],
                        from[i][part]);
            }
            stale = quad_of(0);
            UNROLL
            for (int at = 0; at < EACH * PARTS; at++)
                stale = stale | xor_tag(quads[at / PARTS][at % PARTS], tag);
        } while (is_stale(stale) && keep_waiting(polls, fault));

        UNROLL
        for (int i = 0; i < EACH; i++) {
            float4 sum = untagged(quads[i][0]);
            UNROLL
            for (int part = 1; part < PARTS; part++)
                sum = sum + untagged(quads[i][part]);
            if (has_quad(box, i))
                quad_at(shared_memory() + box.to + i * box.to_stride) =
                    zip(sum, sum, [&](float x, float) { return x < box.floor ? box.floor : x; });
        }
        box.from += EACH * box.from_stride;
        box.to += EACH * box.to_stride;
    }
}

/* The compiler is far quicker if it is told the parts of a specialized kernel outright. */
template <int PARTS = ANY> DEVICE void receive(const inbox &box, uint32_t tag, uint32_t *fault)
{
    constexpr int ROOM = PARTS <= 1 ? 1 : PARTS <= 2 ? 2 : PARTS <= 4 ? 4 : MOST_PARTS;
    if constexpr (PARTS != ANY)
        receive_parts<ROOM, ROOM == 1 ? 8 : MOST_IN_FLIGHT / ROOM>(box, tag, fault);
    else if (box.parts == 1)
        receive_parts<1, 2>(box, tag, fault);
    else if (box.parts == 2)
        receive_parts<2, 2>(box, tag, fault);
    else if (box.parts <= 4)
        receive_parts<4, 1>(box, tag, fault);
    else
        receive_parts<MOST_PARTS, 1>(box, tag, fault);
}

/* For a long run of quads. Polling all of it would take the cache's bandwidth from the blocks that make it.
 * So each thread polls one, and none loads the rest until all of those have come, from their several owners.
 */
DEVICE void receive_run(const float *from, int quads, uint32_t tag, uint32_t *fault)
{
    constexpr int EACH = 28, STRIDE = 4 * BLOCK_THREADS; /* two rounds fill the largest shared memory */
    from += 4 * thread_index();
    float *to = shared_memory() + 4 * thread_index();
    int count = (quads + BLOCK_THREADS - 1 - thread_index()) / BLOCK_THREADS;
    uint32_t polls = 0;
    while (count > 0 && is_stale(xor_tag(peek(from), tag)) && keep_waiting(polls, fault)) {
    }
    sync_block();
    UNROLL_IF_KNOWN(2)
    for (; quads > 0;
         quads -= EACH * BLOCK_THREADS, count -= EACH, from += EACH * STRIDE, to += EACH * STRIDE) {
        const auto has = [&](int i) {
            return SPECIALIZED && i != quads / BLOCK_THREADS ? i < quads / BLOCK_THREADS : i < count;
        };
        float4 stale;
        do {
            float4 loaded[EACH];
            stale = quad_of(0);
            UNROLL
            for (int i = 0; i < EACH; i++)
                peek_if(has(i), loaded[i] = quad_of(float_from(tag)), from + i * STRIDE);
            UNROLL
            for (int run = 0; run < EACH && has(run); run += 4) {
                UNROLL
                for (int i = run; i < run + 4; i++) {
                    const float4 quad = xor_tag(loaded[i], tag);
                    stale = stale | quad;
                    if (has(i))
                        quad_at(to + i * STRIDE) = quad;
                }
            }
        } while (is_stale(stale) && keep_waiting(polls, fault));
    }
}

#endif
