/* A launch in progress: its blocks, their warps, and a fiber for each thread. */
#ifndef SNN_TESTS_EMULATOR_GRID_H
#define SNN_TESTS_EMULATOR_GRID_H

#include "tests/emulator/device.h"
#include "tests/emulator/fiber.h"

enum { LANES = 32, MAX_WARPS = 32 };

struct launch {
    const struct device_kernel *kernel;
    int blocks, threads, shared_bytes;
    bool cooperative, clustered;
    int cluster_blocks; /* 1 without clusters */
    int together;       /* blocks that are alive at once: all that cooperate, a cluster, or one */
};

/* Up to 16 bytes on their way to shared memory. */
struct copy {
    float *to, value[4];
    size_t bytes;
    int group;
};

/* A lane's view of a matmul that has not yet been waited for. */
struct pending_matmul {
    struct device_matmul matmul;
    float *sums;
    int group;
};

enum { MOST_PENDING_MATMULS = 24 };

struct thread {
    struct fiber fiber;
    int index;
    struct call_site waits_at;
    int cluster_round; /* of the cluster's barrier, that it has arrived in; 0 if none */
    struct copy *copies;
    int copy_count, copy_room, copy_group;
    struct pending_matmul matmuls[MOST_PENDING_MATMULS];
    int matmul_count, matmul_group;
};

/* What the lanes hand each other at one primitive. */
struct exchange {
    float values[LANES];
    float a[16][16], b[16][8], c[16][8];
    int depth;   /* of a and b */
    int pending; /* groups of a warpgroup's matmuls that a wait leaves */
    uint16_t rows[LANES][8];
};

struct warp {
    struct thread **lanes;
    /* Masks of lanes. One that is alive is running, or in just one of the other four. */
    uint32_t alive, ready, yielded, at_warp, at_block;
    uint32_t first_lane; /* where the search for a ready lane starts */
    struct call_site meeting;
    /* The lanes use these by turns, so that none is overwritten before its slowest reader has met again. */
    struct exchange exchanges[2];
    int turn;
};

struct block {
    int index, warp_count;
    int alive, at_barrier;
    int cluster_arrivals, cluster_rounds; /* of the cluster's barrier, in its first block */
    bool votes, verdict;
    float *shared;
    struct warp warps[MAX_WARPS];
};

struct grid {
    struct launch launch;
    const void *argument;
    struct block *blocks; /* those alive at once */
    int block_count;
    int alive;
    uint64_t pass;     /* over the blocks; never reset */
    uint64_t progress; /* counts all that could end another block's wait */

    struct block *block; /* these three are running */
    struct warp *warp;
    struct thread *thread;
};

extern struct grid grid;

/* Runs a launch to its end. False after a fault or a deadlock, which it has complained of. */
bool grid_run(const struct launch *launch, const void *argument);

/* Below `count`; always 0 without a seed. */
uint32_t grid_random(uint32_t count);

/* The running thread waits for the rest of its warp. The last to come calls `epilogue`, which may be NULL. */
void grid_meet_warp(struct call_site site, void (*epilogue)(struct exchange *));

/* The first block of the running block's cluster. */
struct block *grid_cluster(void);

/* The offset of some bytes of the running block's shared memory, which must be aligned to their size. */
size_t grid_shared_offset(const void *pointer, size_t bytes, struct call_site site);

/* Ends the launch from within a thread. */
_Noreturn void grid_fault(struct call_site site, const char *what);

#endif
