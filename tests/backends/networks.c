/* Random networks, and some chosen ones, against the reference. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "format/base/numeric.h"
#include "tests/backends/trial.h"
#include "tests/support/test.h"

enum { CHUNK = 50, MAX_WORKERS = 16 };

/* The reference is slower than any back end, so problems are solved ahead on every core. */
struct chunk {
    struct problem *(*make)(uint32_t seed);
    uint32_t first_seed, count;
    atomic_uint taken;
    struct problem *problems[CHUNK];
};

static void *work(void *argument)
{
    struct chunk *chunk = argument;
    for (uint32_t i = chunk->taken++; i < chunk->count; i = chunk->taken++)
        chunk->problems[i] = chunk->make(chunk->first_seed + i);
    return NULL;
}

static void solve(struct chunk *chunk)
{
    pthread_t workers[MAX_WORKERS];
    const size_t wanted = smaller((size_t)sysconf(_SC_NPROCESSORS_ONLN) - 1, MAX_WORKERS);
    size_t started = 0;
    while (started < wanted && pthread_create(&workers[started], NULL, work, chunk) == 0)
        started++;
    work(chunk);
    while (started > 0)
        pthread_join(workers[--started], NULL);
}

static void try_all(const char *title, struct problem *(*make)(uint32_t), uint32_t first, uint32_t last)
{
    struct tally tally = {0};
    for (uint32_t seed = first; seed <= last && !tally.device_lost; seed += CHUNK) {
        struct chunk chunk = {make, seed, (uint32_t)smaller(CHUNK, last - seed + 1), 0, {0}};
        solve(&chunk);
        for (uint32_t i = 0; i < chunk.count; i++) {
            ck_assert_msg(chunk.problems[i], "%s: there is no tame problem for seed %u", title, seed + i);
            if (!tally.device_lost)
                try_problem(chunk.problems[i], &tally);
            problem_free(chunk.problems[i]);
        }
    }
    print_tally(&tally, title);
    ck_assert_msg(!tally.device_lost, "the device was lost at seed %u", first + tally.problems - 1);
    ck_assert_uint_eq(tally.failures, 0);
}

static struct problem *make_random(uint32_t seed)
{
    return problem_draw(seed, options.small ? &small_limits : &full_limits);
}

TEST(random_networks_agree_with_the_reference)
{
    try_all("random", make_random, options.first_seed, options.last_seed);
}
END_TEST

static const struct {
    uint32_t widths[8], batch;
    snn_activation activation;
    snn_loss loss;
    snn_optimizer optimizer;
} chosen[] = {
    /* Widths and batches that fit no tile. The emulator takes the first SMALL_CHOSEN. */
    {{1, 1}, 1, SNN_TANH, SNN_LOSS_MSE, SNN_SGD},
    {{7, 1, 37, 7}, 37, SNN_TANH, SNN_LOSS_CROSS_ENTROPY, SNN_SGD},
    {{37, 7, 1}, 7, SNN_RELU, SNN_LOSS_BINARY_CROSS_ENTROPY, SNN_ADAM},
    {{1000, 7, 3}, 7, SNN_TANH, SNN_LOSS_HUBER, SNN_SGD},
    {{7, 1000, 7}, 1, SNN_RELU, SNN_LOSS_CROSS_ENTROPY, SNN_ADAMW},
    {{7, 7, 1}, 1000, SNN_TANH, SNN_LOSS_MSE, SNN_SGD},
    /* Those that are timed. */
    {{32, 256, 1}, 256, SNN_RELU, SNN_LOSS_MSE, SNN_SGD},
    {{784, 320, 160, 10}, 64, SNN_RELU, SNN_LOSS_CROSS_ENTROPY, SNN_SGD},
    {{54, 128, 128, 7}, 128, SNN_RELU, SNN_LOSS_CROSS_ENTROPY, SNN_ADAM},
    {{15, 512, 512, 5}, 64, SNN_RELU, SNN_LOSS_MSE, SNN_ADAM},
    {{4, 128, 128, 128, 128, 7}, 16, SNN_RELU, SNN_LOSS_CROSS_ENTROPY, SNN_ADAM},
    /* Each large in one way. */
    {{20000, 16, 2}, 8, SNN_TANH, SNN_LOSS_CROSS_ENTROPY, SNN_SGD},
    {{24, 9000, 24}, 24, SNN_RELU, SNN_LOSS_CROSS_ENTROPY, SNN_ADAM},
    {{16, 32, 3000}, 24, SNN_TANH, SNN_LOSS_CROSS_ENTROPY, SNN_ADAM},
    {{8, 16, 16, 3}, 9000, SNN_TANH, SNN_LOSS_MSE, SNN_ADAM},
};

enum { SMALL_CHOSEN = 4 };

static struct problem *make_chosen(uint32_t seed)
{
    struct shape shape = {.loss = chosen[seed].loss,
                          .optimizer = chosen[seed].optimizer,
                          .decay = chosen[seed].optimizer == SNN_ADAMW,
                          .batch = chosen[seed].batch};
    graph_chain(&shape.graph, chosen[seed].widths, chosen[seed].activation);
    if (shape.loss == SNN_LOSS_CROSS_ENTROPY)
        graph_append(&shape.graph, NODE_SOFTMAX, 0);
    return problem_of(seed, &shape, options.small ? 2 : full_limits.steps);
}

TEST(chosen_networks_agree_with_the_reference)
{
    try_all("chosen", make_chosen, 0, (options.small ? SMALL_CHOSEN : COUNT_OF(chosen)) - 1);
}
END_TEST
