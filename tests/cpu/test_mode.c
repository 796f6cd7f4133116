/* The kernels' floating-point mode, and the caller's. */
#include <fenv.h>
#include <float.h>

#include "tests/support/embedding.h"

static bool keeps_denormals(void)
{
    volatile float smallest = FLT_MIN, half = smallest / 2;
    return half * 2 == FLT_MIN;
}

TEST_EACH(steps_and_predictions_leave_the_callers_mode_as_it_was, 2)
{
    struct guest guest;
    guest_open(&guest, _i ? SETTINGS(ALL_THREADS("2")) : NULL);
    fesetround(FE_UPWARD);
    const bool worked = guest_work(&guest);
    const int rounding = fegetround();
    volatile float one = 1, above = one + FLT_MIN;
    fesetround(FE_TONEAREST);
    ck_assert(worked && keeps_denormals());
    ck_assert(rounding == FE_UPWARD && above > 1);
    guest_close(&guest);
}

TEST(a_prediction_neither_follows_the_callers_mode_nor_raises_its_flags)
{
    struct guest guest;
    float outputs[GUEST_ROWS * GUEST_OUTPUTS];
    guest_open(&guest, NULL);
    ck_assert(guest_work(&guest));
    guest.inputs[GUEST_ROWS * GUEST_INPUTS - 1] = INFINITY;
    feclearexcept(FE_ALL_EXCEPT);
    feenableexcept(FE_INVALID | FE_OVERFLOW);
    fesetround(FE_TOWARDZERO);
    const snn_status status = snn_predict(guest.predictor, guest.inputs, GUEST_ROWS, outputs);
    const int raised = fetestexcept(FE_ALL_EXCEPT);
    fesetenv(FE_DFL_ENV);
    ASSERT_FAILS(status, SNN_ERROR_DATA, "overflows");
    ck_assert_int_eq(raised, 0);
    ck_assert(same_bits(outputs, guest.outputs, sizeof outputs - sizeof(float[GUEST_OUTPUTS])));
    guest_close(&guest);
}

/* That is what keeps them from costing time. Kept, 1e-39 times 1e30 would be 1e-9. */
TEST_EACH(denormal_inputs_and_weights_count_as_zero_on_every_thread, 2)
{
    snn_model *model;
    snn_predictor *predictor;
    snn_settings *settings = _i ? SETTINGS(ALL_THREADS("2")) : NULL;
    ASSERT_OK(snn_model_parse("input 2\ndense 1 no_bias\n", &model));
    ASSERT_OK(snn_model_set_layer(model, 0, (const float[]){1e30F, 1e-39F}, NULL));
    ASSERT_OK(snn_predictor_create(model, settings, &predictor));
    static float inputs[4096][2], outputs[4096];
    for (size_t r = 0; r < 4096; r++)
        memcpy(inputs[r], (const float[]){1e-39F, 1e30F}, sizeof inputs[r]);
    ASSERT_OK(snn_predict(predictor, inputs[0], 4096, outputs));
    size_t kept = 0;
    for (size_t r = 0; r < 4096; r++)
        kept += outputs[r] != 0;
    ck_assert_uint_eq(kept, 0);
    snn_predictor_free(predictor);
    snn_settings_free(settings);
    snn_model_free(model);
}
