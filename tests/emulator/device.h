/* The emulated chip as a kernel sees it: what the twin of primitives.cuh calls. */
#ifndef SNN_TESTS_EMULATOR_DEVICE_H
#define SNN_TESTS_EMULATOR_DEVICE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct device_kernel {
    const char *name;
    void (*run)(const void *argument);
    size_t argument_bytes;
    int most_threads;
    struct device_kernel *next;
};

int device_register(struct device_kernel *kernel);

/* Of the thread that is running. */
struct whereabouts {
    int thread, block, blocks;
    float *shared;
    int capability;
};

extern struct whereabouts device_here;

/* The line of a kernel that called a primitive. */
struct call_site {
    const char *file;
    int line;
};

/* A barrier of the block. Returns whether any thread of the block voted true. */
bool device_sync_block(bool vote, struct call_site site);
void device_cluster_arrive(struct call_site site);
void device_cluster_wait(struct call_site site);

void device_sync_warp(struct call_site site);
float device_shuffle(float value, int from_lane, struct call_site site);
void device_multiply(float c[4], const float a[4], const float b[2], struct call_site site);
void device_multiply_halves(bool bf16, float c[4], const uint32_t a[4], const uint32_t b[2],
                            struct call_site site);
void device_load_matrices(bool transposed, uint32_t words[4], const void *row, struct call_site site);

/* Lets all other threads run. */
void device_yield(struct call_site site);

void device_copy(float *shared, const float *value, size_t bytes, struct call_site site);
void device_commit_copies(void);
void device_await_copies(int pending);

/* Around the twin's own store and load, which the sanitizers watch. */
void device_before_publish(const float *global, int count);
void device_after_peek(const float *global, float *values, int count);

const float *device_in_block(int rank, const float *shared, struct call_site site);
void device_init_mbarrier(uint64_t *mbarrier, int arrivals, struct call_site site);
void device_expect(uint64_t *mbarrier, int bytes, struct call_site site);
bool device_mbarrier_passed(uint64_t *mbarrier, int round, struct call_site site);
void device_send(int block, float *shared, const float *value, size_t bytes, uint64_t *mbarrier,
                 struct call_site site);

void device_copy_bulk(void *shared, const void *global, int bytes, uint64_t *mbarrier, struct call_site site);

/* A warp's part of a warpgroup's matmul. */
struct device_matmul {
    uint64_t a, b;
    int n;
    bool bf16, a_across, b_across;
};

/* Where shared memory starts, as a warpgroup addresses it. As on a GPU, nothing says that this is aligned. */
enum { DEVICE_SHARED_ADDRESS = 1024 + 16 };

void device_start_matmul(struct device_matmul matmul, float *sums, struct call_site site);
void device_commit_matmuls(void);
void device_await_matmuls(int pending, struct call_site site);

void device_give_up(struct call_site site);

#ifdef __cplusplus
}
#endif

#endif
