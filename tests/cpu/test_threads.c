/* The library's threads, and the caller's, as a host program sees them. */
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/cpu/tasks.h"
#include "tests/support/embedding.h"

TEST(no_thread_starts_unless_it_is_asked_for)
{
    struct guest guest;
    const size_t before = count_threads(0);
    guest_open(&guest, NULL);
    ck_assert(guest_work(&guest));
    ck_assert_uint_eq(count_threads(0), before);
    guest_close(&guest);
}

TEST(helpers_sleep_between_calls)
{
    struct guest guest;
    guest_open(&guest, SETTINGS(ALL_THREADS("3")));
    ck_assert(guest_work(&guest));
    ck_assert_uint_ge(count_threads(0), 5); /* two for the trainer, two for the predictor */
    wait_for_helpers_to_sleep();
    guest_close(&guest);
}

TEST(both_halves_of_a_fork_go_on_training_to_the_same_bits)
{
    struct guest alone, guest;
    guest_open(&alone, NULL);
    ck_assert(guest_work(&alone) && guest_work(&alone));
    guest_open(&guest, SETTINGS(ALL_THREADS("3")));
    ck_assert(guest_work(&guest));

    const pid_t child = fork();
    const bool right = guest_work(&guest) && same_bits(guest.outputs, alone.outputs, sizeof alone.outputs);
    guest_close(&guest);
    guest_close(&alone);
    if (child == 0)
        _exit(!right);
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_int_eq(status, 0);
    ck_assert(right);
}

static void *predict_alone(void *shared)
{
    const struct guest *guest = shared;
    float outputs[GUEST_ROWS * GUEST_OUTPUTS];
    snn_predictor *predictor;
    bool right = snn_predictor_create(guest->model, NULL, &predictor) == SNN_OK;
    for (int i = 0; right && i < 20; i++)
        right = snn_predictor_refresh(predictor, guest->model) == SNN_OK &&
                snn_predict(predictor, guest->inputs, GUEST_ROWS, outputs) == SNN_OK &&
                same_bits(outputs, guest->outputs, sizeof outputs);
    snn_predictor_free(predictor);
    return right ? shared : NULL;
}

TEST(many_threads_predict_with_one_model)
{
    struct guest guest;
    pthread_t threads[6];
    guest_open(&guest, NULL);
    ck_assert(guest_work(&guest));
    snn_trainer_free(guest.trainer);
    guest.trainer = NULL;
    for (size_t i = 0; i < 6; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, predict_alone, &guest), 0);
    for (size_t i = 0; i < 6; i++) {
        void *result;
        ck_assert_int_eq(pthread_join(threads[i], &result), 0);
        ck_assert_ptr_nonnull(result);
    }
    guest_close(&guest);
}
