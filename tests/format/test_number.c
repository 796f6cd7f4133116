/* Numbers to and from text, against the C library in the "C" locale; and half precision. */
#include <float.h>
#include <stdio.h>
#include <stdlib.h>

#include "format/base/half.h"
#include "format/base/number.h"
#include "format/base/numeric.h"
#include "kernels/random.h"
#include "tests/support/comma_locale.h"
#include "tests/support/test.h"

/* Check records every passing assertion, so the long loops assert only on a failure. */
static void assert_reads_as_strtod(const char *text)
{
    const double want = strtod(text, NULL);
    double got = NAN;
    const bool read = snni_parse_number(text, strlen(text), &got);
    if (read != (bool)isfinite(want) || (read && (got != want || !signbit(got) != !signbit(want))))
        ck_abort_msg("%s: %a, not %a", text, got, want);
}

TEST(hard_cases_round_correctly)
{
    static const char *const cases[] = {"0",
                                        "-0",
                                        "+.5",
                                        "3504.",
                                        "1E3",
                                        "0e999999999999",
                                        "1e-999999999999",
                                        "1e23",
                                        "9007199254740993",
                                        "9007199254740992.5",
                                        "9007199254740993.0000000000000000001",
                                        "4.9e-324",
                                        "2.4703282292062327e-324",
                                        "2.4703282292062328e-324",
                                        "2.2250738585072011e-308",
                                        "1.7976931348623158e308",
                                        "1.7976931348623159e308",
                                        "9999999999999999999e27",
                                        "9999999999999999999e-27",
                                        "1e-27",
                                        "18446744073709551616",
                                        "0.000000000000000000e+00",
                                        "2.550000000000000000e+02"};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_reads_as_strtod(cases[i]);
}
END_TEST

TEST(a_digit_far_past_a_midpoint_decides_it)
{
    char text[2048];
    for (int last = 0; last < 2; last++) {
        snprintf(text, sizeof text, "9007199254740993.%0*d", 1500, last);
        assert_reads_as_strtod(text);
    }
}
END_TEST

TEST(random_decimals_round_correctly)
{
    for (uint32_t i = 0; i < 200000; i++) {
        char text[64];
        const uint32_t key = random_at(1, i), digits = 1 + key % 22, point = random_at(key, 100) % 24;
        size_t length = 0;
        for (uint32_t place = 0; place < digits; place++) {
            if (place == point)
                text[length++] = '.';
            text[length++] = (char)('0' + random_at(key, place) % 10);
        }
        const uint32_t reach = i % 8 ? 32 : 330;
        snprintf(text + length, sizeof text - length, "e%d",
                 (int)(random_at(key, 101) % (2 * reach)) - (int)reach);
        assert_reads_as_strtod(text);
    }
}
END_TEST

TEST(only_whole_decimal_numbers_are_read)
{
    static const char *const cases[] = {"",   "-",   ".",    "e5",  "1e",  "1e+", "1x1",   "1.2.3", " 1",
                                        "1 ", "1,5", "0x10", "inf", "nan", "--1", "1e5.0", "1e999"};
    double value = 0;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        ck_assert_msg(!snni_parse_number(cases[i], strlen(cases[i]), &value), "read %s", cases[i]);
    ck_assert(snni_parse_number("12345", 2, &value) && value == 12);

    uint64_t count = 0;
    ck_assert(snni_parse_count("18446744073709551615", 20, &count) && count == UINT64_MAX);
    ck_assert(!snni_parse_count("18446744073709551616", 20, &count));
    ck_assert(!snni_parse_count("-1", 2, &count));
}
END_TEST

TEST_EACH(text_is_short_and_reads_back_in_any_locale, 2)
{
    if (_i)
        test_use_comma_locale();
    const struct {
        struct number_text got;
        const char *want;
    } cases[] = {{snni_number_text(0.03, 0), "0.03"},
                 {snni_number_text(0.1 + 0.2, 0), "0.30000000000000004"},
                 {snni_number_text(-DBL_MAX, 0), "-1.7976931348623157e+308"},
                 {snni_number_text(1234.5678, 6), "1234.57"},
                 {snni_number_text(-INFINITY, 0), "-inf"},
                 {snni_float_text(0.1F), "0.1"},
                 {snni_float_text(16777215.0F), "16777215"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        ck_assert_str_eq(cases[i].got.text, cases[i].want);
    double value = 0;
    ck_assert(snni_parse_number("1.5000000000000000000000001", 27, &value) && value == 1.5);
}
END_TEST

TEST(halves_round_to_nearest_even)
{
    ck_assert(half_to_float(0x3c00) == 1 && half_to_float(0xfbff) == -65504 && half_to_float(1) == 0x1p-24F);
    ck_assert(isinf(half_to_float(float_to_half(65520))) && isnan(half_to_float(float_to_half(NAN))));
    for (unsigned half = 0; half < HALF_INFINITY - 1; half++) {
        const float low = half_to_float(half), high = half_to_float(half + 1), middle = (low + high) / 2;
        if (float_to_half(low) != half || float_to_half(middle) != half + half % 2 ||
            float_to_half(nextafterf(middle, low)) != half ||
            float_to_half(nextafterf(middle, high)) != half + 1)
            ck_abort_msg("wrong around half %#x", half);
    }
}
END_TEST
