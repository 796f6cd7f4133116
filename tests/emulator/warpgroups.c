/* The matmuls of Hopper's warpgroups. Each reads its factors and writes its sums as late as it may: at the
 * wait for it. */
#include <string.h>

#include "format/base/half.h"
#include "tests/emulator/grid.h"

enum { HOPPER = 90, DEPTH = 16, WARP_ROWS = 16, MOST_COLUMNS = 256, LINE = 128, SWIZZLE_128 = 1 };

/* A field of a descriptor, in bytes. */
static uint32_t field_of(uint64_t descriptor, int lowest_bit)
{
    return (uint32_t)(descriptor >> lowest_bit & 0x3fff) * 16;
}

static uint32_t address_in(uint64_t descriptor, bool across, uint32_t index, uint32_t k)
{
    const uint32_t leading = field_of(descriptor, 16), stride = field_of(descriptor, 32);
    const uint32_t plain = field_of(descriptor, 0) +
                           (across ? index / 64 * leading + k / 8 * stride + k % 8 * LINE + index % 64 * 2
                                   : index / 8 * stride + index % 8 * LINE + k * 2);
    return plain ^ plain / LINE % 8 * 16;
}

static float factor(const struct device_matmul *matmul, bool of_b, uint32_t index, uint32_t k)
{
    const uint32_t address = of_b ? address_in(matmul->b, matmul->b_across, index, k)
                                  : address_in(matmul->a, matmul->a_across, index, k);
    uint16_t half = 0;
    memcpy(&half, (const char *)grid.block->shared + (address - DEVICE_SHARED_ADDRESS), sizeof half);
    return matmul->bf16 ? float_from_bits((uint32_t)half << 16) : half_to_float(half);
}

static void check_factor(uint64_t descriptor, bool across, uint32_t indices, struct call_site site)
{
    const uint32_t last = address_in(descriptor, across, indices - 1, DEPTH - 1) | (LINE - 1);
    if (descriptor >> 62 != SWIZZLE_128 || field_of(descriptor, 0) / LINE % 8 != 0)
        grid_fault(site, "names a factor that does not begin a swizzle of 128 bytes");
    if (field_of(descriptor, 0) < DEVICE_SHARED_ADDRESS ||
        last >= DEVICE_SHARED_ADDRESS + (uint32_t)grid.launch.shared_bytes)
        grid_fault(site, "names a factor outside shared memory");
}

void device_start_matmul(struct device_matmul matmul, float *sums, struct call_site site)
{
    struct thread *thread = grid.thread;
    if (device_here.capability != HOPPER)
        grid_fault(site, "multiplies by warpgroups on a chip that has none");
    if (thread->matmul_count == MOST_PENDING_MATMULS)
        grid_fault(site, "has more matmuls under way than the emulator has room for");
    check_factor(matmul.a, matmul.a_across, 4 * WARP_ROWS, site);
    check_factor(matmul.b, matmul.b_across, (uint32_t)matmul.n, site);
    struct pending_matmul *pending = &thread->matmuls[thread->matmul_count++];
    pending->matmul = matmul;
    pending->sums = sums;
    pending->group = thread->matmul_group;
}

void device_commit_matmuls(void)
{
    grid.thread->matmul_group++;
}

/* Adds one row of the warp's matmul number `which` to the four lanes that hold it, rounding toward zero. */
static void add_row(int which, uint32_t row, const double *terms, uint32_t columns)
{
    for (uint32_t t = 0; t < 4; t++) {
        float *sums = grid.warp->lanes[row % 8 * 4 + t]->matmuls[which].sums + (size_t)row / 8 * 2;
        for (uint32_t i = 0; i < columns / 4; i++) {
            float *sum = &sums[i / 2 * 4 + i % 2];
            union {
                double value;
                uint64_t bits;
            } exact = {*sum + terms[i / 2 * 8 + 2 * t + i % 2]};
            exact.bits &= ~(uint64_t)0x1fffffff;
            *sum = (float)exact.value;
        }
    }
}

static void multiply(int which)
{
    const struct device_matmul *matmul = &grid.thread->matmuls[which].matmul;
    const uint32_t columns = (uint32_t)matmul->n,
                   first_row = (uint32_t)grid.thread->index / LANES % 4 * WARP_ROWS;
    static double b[DEPTH][MOST_COLUMNS], terms[MOST_COLUMNS];
    for (uint32_t k = 0; k < DEPTH; k++)
        for (uint32_t n = 0; n < columns; n++)
            b[k][n] = factor(matmul, true, n, k);
    for (uint32_t row = 0; row < WARP_ROWS; row++) {
        memset(terms, 0, columns * sizeof *terms);
        for (uint32_t k = 0; k < DEPTH; k++) {
            const double a = factor(matmul, false, first_row + row, k);
            for (uint32_t n = 0; n < columns; n++)
                terms[n] += a * b[k][n];
        }
        add_row(which, row, terms, columns);
    }
}

/* The last lane to come does the work of all. */
static void epilogue_matmuls(struct exchange *exchange)
{
    const struct thread *last = grid.thread;
    int done = 0;
    while (done < last->matmul_count && last->matmuls[done].group < last->matmul_group - exchange->pending)
        multiply(done++);
    for (int lane = 0; lane < LANES; lane++) {
        struct thread *thread = grid.warp->lanes[lane];
        thread->matmul_count -= done;
        memmove(thread->matmuls, thread->matmuls + done,
                (size_t)thread->matmul_count * sizeof *thread->matmuls);
    }
}

void device_await_matmuls(int pending, struct call_site site)
{
    grid.warp->exchanges[grid.warp->turn].pending = pending;
    grid_meet_warp(site, epilogue_matmuls);
}
