/* What warps compute together, and how bytes travel. Each arrives as early or as late as it may. */
#include <stdlib.h>
#include <string.h>

#include "format/base/half.h"
#include "tests/emulator/emulator.h"
#include "tests/emulator/grid.h"

enum { QUAD = 4 * sizeof(float), FIRST_WITH_TF32 = 80, FIRST_WITH_BF16 = 80, FIRST_WITH_ASYNC_COPIES = 80 };

/* ---- Warps ---- */

static struct exchange *whole_warp_exchange(struct call_site site)
{
    if (grid.warp->alive != UINT32_MAX)
        grid_fault(site, "needs a whole warp, but some lanes have ended");
    return &grid.warp->exchanges[grid.warp->turn];
}

void device_sync_warp(struct call_site site)
{
    grid_meet_warp(site, NULL);
}

float device_shuffle(float value, int from_lane, struct call_site site)
{
    struct exchange *exchange = whole_warp_exchange(site);
    exchange->values[device_here.thread % LANES] = value;
    grid_meet_warp(site, NULL);
    return exchange->values[from_lane & (LANES - 1)];
}

/* Tensor cores round their sums toward zero, so a long chain of them drifts. Turing's have no TF32. */
static void multiply(struct exchange *exchange)
{
    const bool tensor_cores = exchange->depth == 16 || device_here.capability >= FIRST_WITH_TF32;
    const uint64_t kept = tensor_cores ? ~(uint64_t)0x1fffffff : ~(uint64_t)0;
    for (int m = 0; m < 16; m++) {
        union {
            double value[8];
            uint64_t bits[8];
        } sums = {{0}};
        for (int k = 0; k < exchange->depth; k++)
            for (int n = 0; n < 8; n++)
                sums.value[n] += (double)exchange->a[m][k] * exchange->b[k][n];
        for (int n = 0; n < 8; n++) {
            sums.value[n] += exchange->c[m][n];
            sums.bits[n] &= kept;
            exchange->c[m][n] = (float)sums.value[n];
        }
    }
}

/* For a lane that has put its factors into the exchange. */
static void add_matmul(struct exchange *exchange, int depth, float c[4], struct call_site site)
{
    const int g = device_here.thread % LANES / 4, t = device_here.thread % 4;
    exchange->depth = depth;
    for (int i = 0; i < 4; i++)
        exchange->c[g + i / 2 * 8][2 * t + i % 2] = c[i];
    grid_meet_warp(site, multiply);
    for (int i = 0; i < 4; i++)
        c[i] = exchange->c[g + i / 2 * 8][2 * t + i % 2];
}

static float as_tf32(float value)
{
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return device_here.capability >= FIRST_WITH_TF32 ? float_from_bits(bits & ~0x1fffU) : value;
}

void device_multiply(float c[4], const float a[4], const float b[2], struct call_site site)
{
    struct exchange *exchange = whole_warp_exchange(site);
    const int g = device_here.thread % LANES / 4, t = device_here.thread % 4;
    for (int i = 0; i < 4; i++)
        exchange->a[g + i % 2 * 8][t + i / 2 * 4] = as_tf32(a[i]);
    exchange->b[t][g] = as_tf32(b[0]);
    exchange->b[t + 4][g] = as_tf32(b[1]);
    add_matmul(exchange, 8, c, site);
}

static float half_in(uint32_t word, int index, bool bf16)
{
    const uint16_t half = (uint16_t)(word >> 16 * index);
    return bf16 ? float_from_bits((uint32_t)half << 16) : half_to_float(half);
}

void device_multiply_halves(bool bf16, float c[4], const uint32_t a[4], const uint32_t b[2],
                            struct call_site site)
{
    if (bf16 && device_here.capability < FIRST_WITH_BF16)
        grid_fault(site, "multiplies in BF16 on a chip that has none");
    struct exchange *exchange = whole_warp_exchange(site);
    const int g = device_here.thread % LANES / 4, t = device_here.thread % 4;
    for (int half = 0; half < 2; half++) {
        for (int i = 0; i < 4; i++)
            exchange->a[g + i % 2 * 8][2 * t + i / 2 * 8 + half] = half_in(a[i], half, bf16);
        for (int i = 0; i < 2; i++)
            exchange->b[2 * t + i * 8 + half][g] = half_in(b[i], half, bf16);
    }
    add_matmul(exchange, 16, c, site);
}

size_t grid_shared_offset(const void *pointer, size_t bytes, struct call_site site)
{
    const uintptr_t offset = (uintptr_t)pointer - (uintptr_t)grid.block->shared;
    if (offset > (size_t)grid.launch.shared_bytes || offset + bytes > (size_t)grid.launch.shared_bytes)
        grid_fault(site, "names a place outside shared memory");
    if (offset % bytes)
        grid_fault(site, "names a misaligned place in shared memory");
    return offset;
}

/* A lane reads its row before the others have come, so a missing sync_warp() shows. */
void device_load_matrices(bool transposed, uint32_t words[4], const void *row, struct call_site site)
{
    struct exchange *exchange = whole_warp_exchange(site);
    const size_t lane = device_here.thread % LANES, g = lane / 4, t = lane % 4;
    grid_shared_offset(row, QUAD, site);
    memcpy(exchange->rows[lane], row, QUAD);
    grid_meet_warp(site, NULL);
    for (size_t i = 0; i < 4; i++) {
        uint16_t(*matrix)[8] = &exchange->rows[8 * i];
        words[i] = transposed ? matrix[2 * t][g] | (uint32_t)matrix[2 * t + 1][g] << 16
                              : matrix[g][2 * t] | (uint32_t)matrix[g][2 * t + 1] << 16;
    }
}

/* ---- Copies to shared memory. From its start to its wait, a copy's destination holds poison. ---- */

void device_copy(float *shared, const float *value, size_t bytes, struct call_site site)
{
    struct thread *thread = grid.thread;
    grid_shared_offset(shared, bytes, site);
    if (device_here.capability < FIRST_WITH_ASYNC_COPIES) {
        memcpy(shared, value, bytes);
        return;
    }
    if (thread->copy_count == thread->copy_room) {
        thread->copy_room = 2 * thread->copy_room + 8;
        thread->copies = emulator_resize(thread->copies, (size_t)thread->copy_room * sizeof(struct copy));
    }
    struct copy *copy = &thread->copies[thread->copy_count++];
    *copy = (struct copy){.to = shared, .bytes = bytes, .group = thread->copy_group};
    memcpy(copy->value, value, bytes);
    emulator_poison(shared, bytes);
}

void device_commit_copies(void)
{
    grid.thread->copy_group++;
}

void device_await_copies(int pending)
{
    struct thread *thread = grid.thread;
    int kept = 0;
    for (int i = 0; i < thread->copy_count; i++) {
        if (thread->copies[i].group < thread->copy_group - pending)
            memcpy(thread->copies[i].to, thread->copies[i].value, thread->copies[i].bytes);
        else
            thread->copies[kept++] = thread->copies[i];
    }
    thread->copy_count = kept;
}

/* ---- Published words. With a seed, other blocks go on seeing some of the old ones for a while. ---- */

enum { ECHOES = 1 << 16, MOST_PASSES_LATE = 2 };

static struct echo {
    const float *place;
    int writer;
    float old;
    uint64_t until; /* the pass from which the new word is seen */
} echoes[ECHOES];

static struct echo *echo_of(const float *word)
{
    return &echoes[(uintptr_t)word / sizeof *word % ECHOES];
}

void device_before_publish(const float *global, int count)
{
    for (const float *word = global; word < global + count; word++)
        *echo_of(word) =
            (struct echo){word, device_here.block, *word, grid.pass + grid_random(MOST_PASSES_LATE + 1)};
    grid.progress++;
}

void device_after_peek(const float *global, float *values, int count)
{
    for (int i = 0; i < count; i++) {
        const struct echo *echo = echo_of(global + i);
        if (echo->place == global + i && echo->writer != device_here.block && grid.pass < echo->until)
            values[i] = echo->old;
    }
}

/* ---- Other blocks of a cluster, and mbarriers ---- */

const float *device_in_block(int rank, const float *shared, struct call_site site)
{
    const struct block *cluster = grid_cluster();
    if (rank < 0 || rank >= grid.launch.cluster_blocks || !cluster[rank].alive)
        grid_fault(site, "reads from a block that is not in its cluster, or has ended");
    return cluster[rank].shared + grid_shared_offset(shared, sizeof *shared, site) / sizeof *shared;
}

enum { OPEN = 0x4d, MOST_BYTES_OWED = (1 << 20) - 1 };

struct __attribute__((may_alias)) mbarrier {
    int32_t owed; /* bytes; negative while more have come than were expected */
    uint8_t mark;
    uint8_t arrivals, arrived;
    uint8_t parity; /* of the present round */
};

static struct mbarrier *mbarrier_in(const struct block *block, const uint64_t *twin, struct call_site site)
{
    struct mbarrier *mbarrier =
        (void *)((char *)block->shared + grid_shared_offset(twin, sizeof *twin, site));
    if (mbarrier->mark != OPEN)
        grid_fault(site, "uses an mbarrier that is not open");
    return mbarrier;
}

static void account(struct mbarrier *mbarrier, int bytes, struct call_site site)
{
    mbarrier->owed += bytes;
    if (abs(mbarrier->owed) > MOST_BYTES_OWED)
        grid_fault(site, "overflows an mbarrier's count");
    if (mbarrier->arrived == mbarrier->arrivals && mbarrier->owed == 0) {
        mbarrier->arrived = 0;
        mbarrier->parity ^= 1;
    }
    grid.progress++;
}

void device_init_mbarrier(uint64_t *mbarrier, int arrivals, struct call_site site)
{
    if (!emulator()->chip.cluster_blocks)
        grid_fault(site, "opens an mbarrier on a chip that has none");
    grid_shared_offset(mbarrier, sizeof *mbarrier, site);
    *(struct mbarrier *)mbarrier = (struct mbarrier){.mark = OPEN, .arrivals = (uint8_t)arrivals};
}

void device_expect(uint64_t *mbarrier, int bytes, struct call_site site)
{
    struct mbarrier *own = mbarrier_in(grid.block, mbarrier, site);
    if (own->arrived++ == own->arrivals)
        grid_fault(site, "expects bytes twice in one round of an mbarrier");
    account(own, bytes, site);
}

bool device_mbarrier_passed(uint64_t *mbarrier, int round, struct call_site site)
{
    const struct mbarrier *own = mbarrier_in(grid.block, mbarrier, site);
    if (own->parity == (round & 1))
        device_yield(site);
    return own->parity != (round & 1);
}

/* It lands at once, so it overwrites whatever has not been released. */
void device_copy_bulk(void *shared, const void *global, int bytes, uint64_t *mbarrier, struct call_site site)
{
    if (((uintptr_t)global | (uintptr_t)bytes) % QUAD)
        grid_fault(site,
                   "copies in bulk from a misaligned place, or a number of bytes that is not whole quads");
    grid_shared_offset(shared, QUAD, site);
    grid_shared_offset((char *)shared + bytes - QUAD, QUAD, site);
    memcpy(shared, global, (size_t)bytes);
    account(mbarrier_in(grid.block, mbarrier, site), -bytes, site);
}

void device_give_up(struct call_site site)
{
    grid_fault(site, "gives up");
}

void device_send(int block, float *shared, const float *value, size_t bytes, uint64_t *mbarrier,
                 struct call_site site)
{
    if (!grid.launch.clustered || block < 0 || block >= grid.launch.cluster_blocks)
        grid_fault(site, "sends to a block outside its cluster");
    if (grid.launch.cluster_blocks == 1)
        grid_fault(site, "sends in a cluster of one block");
    const struct block *receiver = &grid_cluster()[block];
    if (!receiver->alive)
        grid_fault(site, "sends to a block that has ended");
    memcpy((char *)receiver->shared + grid_shared_offset(shared, bytes, site), value, bytes);
    account(mbarrier_in(receiver, mbarrier, site), -(int)bytes, site);
}
