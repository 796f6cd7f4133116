/* Replaces the allocator of the whole program, to count who calls it. */
#include <stdatomic.h>
#include <stdlib.h>

#include "tests/cpu/tasks.h"
#include "tests/support/embedding.h"

static atomic_size_t calls;

#if defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define SANITIZED
#endif
#endif

#if defined(SANITIZED) || defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
/* A sanitizer has replaced it already, and reports each call to these. */
int __sanitizer_install_malloc_and_free_hooks(void (*)(const volatile void *, size_t),
                                              void (*)(const volatile void *));

static void count_free(const volatile void *memory)
{
    (void)memory;
    calls++;
}

static void count_allocation(const volatile void *memory, size_t size)
{
    (void)size;
    count_free(memory);
}

__attribute__((constructor)) static void install_hooks(void)
{
    __sanitizer_install_malloc_and_free_hooks(count_allocation, count_free);
}
#else
void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t),
    *__libc_memalign(size_t, size_t);
void __libc_free(void *);

#define COUNTED(type, name, parameters, call)                   \
    __attribute__((visibility("default"))) type name parameters \
    {                                                           \
        calls++;                                                \
        call;                                                   \
    }

COUNTED(void *, malloc, (size_t size), return __libc_malloc(size))
COUNTED(void *, calloc, (size_t nmemb, size_t size), return __libc_calloc(nmemb, size))
COUNTED(void *, realloc, (void *ptr, size_t size), return __libc_realloc(ptr, size))
COUNTED(void *, aligned_alloc, (size_t alignment, size_t size), return __libc_memalign(alignment, size))
COUNTED(void, free, (void *ptr), __libc_free(ptr))
#endif

TEST(the_count_sees_the_librarys_allocations)
{
    snn_settings *settings;
    const size_t before = calls;
    const snn_status status = snn_settings_create(&settings);
    const size_t after = calls;
    ASSERT_OK(status);
    ck_assert_uint_gt(after, before);
    snn_settings_free(settings);
}

TEST_EACH(steps_refreshes_and_predictions_never_call_the_allocator, 2)
{
    struct guest guest;
    double inputs[GUEST_INPUTS] = {0}, outputs[GUEST_OUTPUTS];
    guest_open(&guest, _i ? SETTINGS(ALL_THREADS("3")) : NULL);
    ck_assert(guest_work(&guest)); /* the first step makes the plan */
    wait_for_helpers_to_sleep();   /* a sanitizer allocates when a thread first runs */
    const size_t before = calls;
    bool worked = true;
    for (size_t rows = 1; rows <= GUEST_ROWS; rows += 7)
        worked = worked && guest_work(&guest) &&
                 snn_trainer_step(guest.trainer, guest.inputs, guest.targets, rows, NULL) == SNN_OK &&
                 snn_predict(guest.predictor, guest.inputs, rows, guest.outputs) == SNN_OK &&
                 snn_predict_f64(guest.predictor, inputs, 1, outputs) == SNN_OK;
    const size_t after = calls;
    ck_assert(worked);
    ck_assert_uint_eq(after, before);
    guest_close(&guest);
}

static bool step_by_hand(struct guest *guest)
{
    float input_gradient[GUEST_ROWS * GUEST_INPUTS];
    return snn_trainer_forward(guest->trainer, guest->inputs, GUEST_ROWS, guest->outputs) == SNN_OK &&
           snn_trainer_backward(guest->trainer, guest->targets, input_gradient, true) == SNN_OK;
}

TEST(steps_under_the_callers_own_loss_never_call_the_allocator)
{
    struct guest guest;
    guest_open(&guest, NULL);
    ck_assert(step_by_hand(&guest));
    const size_t before = calls;
    const bool worked = step_by_hand(&guest);
    const size_t after = calls;
    ck_assert(worked);
    ck_assert_uint_eq(after, before);
    guest_close(&guest);
}

TEST(jacobians_and_blends_never_call_the_allocator)
{
    struct guest guest;
    snn_model *target;
    float jacobian[GUEST_ROWS * GUEST_OUTPUTS * GUEST_INPUTS];
    guest_open(&guest, NULL);
    ASSERT_OK(snn_model_clone(guest.model, &target));
    ck_assert(step_by_hand(&guest));
    const size_t before = calls;
    const bool worked =
        snn_model_blend(target, guest.model, 0.1) == SNN_OK && step_by_hand(&guest) &&
        snn_model_blend(guest.model, target, 0.1) == SNN_OK && step_by_hand(&guest) &&
        snn_predict_jacobian(guest.predictor, guest.inputs, GUEST_ROWS, guest.outputs, jacobian) == SNN_OK;
    const size_t after = calls;
    ck_assert_msg(worked, "%s", snn_last_error());
    ck_assert_uint_eq(after, before);
    snn_model_free(target);
    guest_close(&guest);
}

TEST(a_predictor_in_the_callers_memory_never_calls_the_allocator_at_all)
{
    struct guest guest;
    guest_open(&guest, NULL);
    ck_assert(guest_work(&guest));
    ASSERT_OK(snn_model_save(guest.model, "model.snn"));
    size_t file_size, memory_size = 0;
    char *file = test_read_file("model.snn", &file_size);
    static char memory[1 << 20];
    float outputs[GUEST_ROWS * GUEST_OUTPUTS];
    snn_predictor *predictor = NULL;

    const size_t before = calls;
    const bool worked = snn_predictor_size(file, file_size, &memory_size) == SNN_OK &&
                        memory_size <= sizeof memory &&
                        snn_predictor_init(file, file_size, memory, memory_size, &predictor) == SNN_OK &&
                        snn_predict(predictor, guest.inputs, GUEST_ROWS, outputs) == SNN_OK;
    snn_predictor_free(predictor);
    const size_t after = calls;
    ck_assert_msg(worked, "%s", snn_last_error());
    ck_assert_uint_eq(after, before);
    ck_assert(same_bits(outputs, guest.outputs, sizeof outputs));
    free(file);
    guest_close(&guest);
}
