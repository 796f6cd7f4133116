/* Runs the threads of a launch, as far apart as a GPU may ever run them: a lane goes on until it needs its
 * warp, a warp until it needs its block, and a block until it needs another. So whoever comes first in the
 * order reads what a missing barrier has left unwritten, or overwrites what it has left unread. */
#include "tests/emulator/grid.h"

#include <stdlib.h>
#include <string.h>

#include "tests/emulator/emulator.h"

/* Passes over all blocks in which threads only poll, before that counts as a deadlock. */
enum { PATIENCE = 100 };

struct grid grid;
struct whereabouts device_here;

static struct fiber scheduler;
static bool faulted;
static uint64_t seed, random_state;

/* Threads keep their fibers from one launch to the next. */
static struct thread **pool;
static size_t pool_size;

uint32_t grid_random(uint32_t count)
{
    if (!seed)
        return 0;
    random_state = random_state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)((random_state >> 32) * count >> 32);
}

/* ---- As a thread ---- */

static uint32_t own_lane(void)
{
    return 1U << grid.thread->index % LANES;
}

/* Takes a lane from the ready ones of the running warp, and makes it the running thread. */
static struct fiber *next_lane(void)
{
    struct warp *warp = grid.warp;
    const uint32_t later = warp->ready >> warp->first_lane << warp->first_lane;
    const int lane = __builtin_ctz(later ? later : warp->ready);
    warp->ready &= ~(1U << lane);
    grid.thread = warp->lanes[lane];
    device_here.thread = grid.thread->index;
    return &grid.thread->fiber;
}

/* Straight to another lane if there is one, so that a warp's primitive costs one switch a lane. */
static void suspend(struct call_site site)
{
    struct thread *thread = grid.thread;
    thread->waits_at = site;
    struct fiber *next = grid.warp->ready ? next_lane() : &scheduler;
    if (next != &thread->fiber)
        fiber_switch(&thread->fiber, next);
}

void grid_fault(struct call_site site, const char *what)
{
    emulator_complain("%s:%d: thread %d of block %d in %s %s", site.file, site.line, grid.thread->index,
                      grid.block->index, grid.launch.kernel->name, what);
    faulted = true;
    fiber_switch(&grid.thread->fiber, &scheduler);
    abort();
}

static void release(struct warp *warp, uint32_t *waiting)
{
    warp->ready |= *waiting;
    warp->first_lane = grid_random(LANES);
    *waiting = 0;
}

void grid_meet_warp(struct call_site site, void (*epilogue)(struct exchange *))
{
    struct warp *warp = grid.warp;
    if (warp->at_warp && warp->meeting.line != site.line)
        grid_fault(site, "meets its warp here, but other lanes wait at another line");
    warp->meeting = site;
    if ((warp->at_warp | own_lane()) != warp->alive) {
        warp->at_warp |= own_lane();
        suspend(site);
        return;
    }
    if (epilogue)
        epilogue(&warp->exchanges[warp->turn]);
    warp->turn ^= 1;
    release(warp, &warp->at_warp);
}

/* As on a GPU, threads that have ended count as having come. */
static void open_barriers(void)
{
    struct block *block = grid.block;
    if (block->at_barrier && block->at_barrier == block->alive) {
        block->verdict = block->votes;
        block->votes = false;
        block->at_barrier = 0;
        for (int w = 0; w < block->warp_count; w++)
            release(&block->warps[w], &block->warps[w].at_block);
    }
}

bool device_sync_block(bool vote, struct call_site site)
{
    grid.block->votes |= vote;
    grid.block->at_barrier++;
    grid.warp->at_block |= own_lane();
    suspend(site);
    return grid.block->verdict;
}

struct block *grid_cluster(void)
{
    return grid.block - (grid.block - grid.blocks) % grid.launch.cluster_blocks;
}

void device_cluster_arrive(struct call_site site)
{
    if (!grid.launch.clustered && grid.launch.blocks > 1)
        grid_fault(site, "waits for its cluster, but the grid is not one");
    if (grid.thread->cluster_round)
        grid_fault(site, "arrives at its cluster's barrier again, without having waited");
    grid.thread->cluster_round = grid_cluster()->cluster_rounds + 1;
    grid_cluster()->cluster_arrivals++;
    grid.progress++;
}

static int alive_in(const struct block *cluster)
{
    int alive = 0;
    for (int rank = 0; rank < grid.launch.cluster_blocks; rank++)
        alive += cluster[rank].alive;
    return alive;
}

void device_cluster_wait(struct call_site site)
{
    struct block *cluster = grid_cluster();
    if (!grid.thread->cluster_round)
        grid_fault(site, "waits at its cluster's barrier, without having arrived");
    while (cluster->cluster_rounds < grid.thread->cluster_round) {
        if (cluster->cluster_arrivals < alive_in(cluster)) {
            device_yield(site);
            continue;
        }
        cluster->cluster_arrivals = 0;
        cluster->cluster_rounds++;
        grid.progress++;
    }
    grid.thread->cluster_round = 0;
}

void device_yield(struct call_site site)
{
    grid.warp->yielded |= own_lane();
    suspend(site);
}

static void live(void)
{
    fiber_entered();
    for (;;) {
        grid.launch.kernel->run(grid.argument);
        grid.warp->alive &= ~own_lane();
        grid.block->alive--;
        grid.alive--;
        grid.progress++;
        suspend((struct call_site){0});
    }
}

/* ---- As the scheduler ---- */

static void grow_pool(size_t size)
{
    if (size > pool_size)
        pool = (struct thread **)emulator_resize((void *)pool, size * sizeof(struct thread *));
    for (; pool_size < size; pool_size++) {
        pool[pool_size] = emulator_allocate(sizeof(struct thread));
        fiber_reset(&pool[pool_size]->fiber, live);
    }
}

static void start_block(struct block *block, int index)
{
    const int count = grid.launch.threads;
    struct thread **threads = pool + (block - grid.blocks) * count;
    block->index = index;
    block->alive = count;
    block->cluster_arrivals = 0;
    block->warp_count = (count + LANES - 1) / LANES;
    grid.alive += count;
    emulator_poison(block->shared, (size_t)grid.launch.shared_bytes);
    for (int t = 0; t < count; t++) {
        struct warp *warp = &block->warps[t / LANES];
        if (t % LANES == 0) {
            warp->lanes = threads + t;
            warp->first_lane = grid_random(LANES);
        }
        warp->ready = warp->alive |= 1U << t % LANES;
        threads[t]->index = t;
        threads[t]->cluster_round = 0;
        threads[t]->copy_count = threads[t]->copy_group = 0;
        threads[t]->matmul_count = threads[t]->matmul_group = 0;
    }
}

static struct warp *ready_warp(struct block *block)
{
    const int first = (int)grid_random((uint32_t)block->warp_count);
    for (int w = 0; w < block->warp_count; w++)
        if (block->warps[(first + w) % block->warp_count].ready)
            return &block->warps[(first + w) % block->warp_count];
    return NULL;
}

static void run_block(struct block *block)
{
    grid.block = block;
    device_here.block = block->index;
    device_here.shared = block->shared;
    for (int w = 0; w < block->warp_count; w++)
        release(&block->warps[w], &block->warps[w].yielded);
    while (!faulted && (grid.warp = ready_warp(block))) {
        fiber_switch(&scheduler, next_lane());
        open_barriers();
    }
}

/* Names each line at which threads wait, with the first of them. */
static void report_deadlock(void)
{
    enum { MOST_LINES = 8 };
    int lines[MOST_LINES], known = 0;
    for (int i = 0; i < grid.block_count * grid.launch.threads && known < MOST_LINES; i++) {
        const struct call_site site = pool[i]->waits_at;
        int at = 0;
        while (at < known && lines[at] != site.line)
            at++;
        if (!site.file || at < known)
            continue;
        lines[known++] = site.line;
        emulator_complain("%s:%d: deadlock in %s: thread %d of block %d waits here", site.file, site.line,
                          grid.launch.kernel->name, pool[i]->index,
                          grid.blocks[i / grid.launch.threads].index);
    }
    faulted = true;
}

static void shuffle_order(int *order, int count)
{
    for (int i = 0; i < count; i++) {
        const int j = i - (int)grid_random((uint32_t)i + 1);
        order[i] = i;
        order[i] = order[j];
        order[j] = i;
    }
}

/* Runs the blocks that have been started until they end. `order` has room for them. */
static void run_blocks(int *order)
{
    for (int idle = 0; grid.alive && !faulted; grid.pass++) {
        const uint64_t progress = grid.progress;
        shuffle_order(order, grid.block_count);
        for (int i = 0; i < grid.block_count; i++)
            run_block(&grid.blocks[order[i]]);
        idle = grid.progress == progress ? idle + 1 : 0;
        if (idle == PATIENCE)
            report_deadlock();
    }
}

static void open_grid(const struct launch *launch, const void *argument)
{
    if (seed != emulator()->seed)
        random_state = seed = emulator()->seed;
    grid = (struct grid){.launch = *launch, .argument = argument, .pass = grid.pass + PATIENCE};
    grid.block_count = launch->together;
    grid.blocks = emulator_allocate((size_t)grid.block_count * sizeof *grid.blocks);
    for (int b = 0; b < grid.block_count; b++) /* each on its own, so that a sanitizer sees an overrun */
        grid.blocks[b].shared = emulator_resize(NULL, (size_t)launch->shared_bytes);
    grow_pool((size_t)grid.block_count * (size_t)launch->threads);
    device_here.blocks = launch->blocks;
    device_here.capability = emulator()->chip.capability;
    faulted = false;
}

static void close_grid(void)
{
    for (int i = 0; faulted && i < grid.block_count * grid.launch.threads; i++)
        fiber_reset(&pool[i]->fiber, live);
    for (int b = 0; b < grid.block_count; b++)
        free(grid.blocks[b].shared);
    free(grid.blocks);
}

bool grid_run(const struct launch *launch, const void *argument)
{
    open_grid(launch, argument);
    const int groups = launch->blocks / launch->together;
    int *order = emulator_allocate((size_t)(groups + launch->together) * sizeof *order);
    shuffle_order(order, groups);
    for (int group = 0; group < groups && !faulted; group++) {
        for (int b = 0; b < launch->together; b++)
            start_block(&grid.blocks[b], order[group] * launch->together + b);
        run_blocks(order + groups);
    }
    free(order);
    close_grid();
    return !faulted;
}
