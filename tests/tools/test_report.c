/* The report, as headless Chromium reads and draws it. */
#include <stdlib.h>

#include "tests/tools/shell.h"

#define CHROMIUM \
    "chromium --headless --no-sandbox --disable-gpu --disable-background-networking --user-data-dir=profile"

__attribute__((constructor)) static void require_chromium(void)
{
    if (system("command -v chromium > /dev/null") != 0) // NOLINT(cert-env33-c): a fixed command
        test_skip_all("chromium is not installed");
}

/* Opens the page, and returns the document that the browser made of it. */
static const char *open_report(void)
{
    ck_assert_int_ne(attempt("grep -E 'src=|href=|url\\(|<script' report.html").status, 0);
    const char *page =
        run(CHROMIUM " --window-size=1200,1200 --screenshot=page.png --dump-dom report.html").out;
    ASSERT_HAS(page, "</footer>");
    ck_assert_ptr_null(strstr(page, "nan"));
    return page;
}

static size_t count_mentions(const char *text, const char *words)
{
    size_t count = 0;
    for (; (text = strstr(text, words)); text++)
        count++;
    return count;
}

TEST(a_classifiers_report_keeps_labels_as_text)
{
    write_classes("odd.csv", "=1+1", "<b>", "\"a,\"\"b\"\"\"");
    run("sed -i '1s/^a/<i>\\&amp;/' odd.csv && printf '0.9,0.9,<b>\\n' | cat odd.csv - > test.csv");
    run("snnrun train model.snn --data odd.csv " QUICK
        " && snnrun eval --data test.csv --report report.html");
    const char *page = open_report();
    ASSERT_HAS(page, "Scored on 241 rows of test.csv");
    ASSERT_HAS(page, "<tr><th></th><th>&lt;b&gt;</th><th>=1+1</th><th>a,\"b\"</th></tr>");
    ASSERT_HAS(page, "&lt;i&gt;&amp;amp;");
    ASSERT_HAS(page, "242</td><td>&lt;b&gt;</td><td>a,\"b\"</td>");
    ASSERT_HAS(page, "<h2>Plan of a training step</h2>");
    ck_assert_uint_eq(count_mentions(page, "<polyline"), 4);
}
END_TEST

TEST(a_regressions_report_has_a_dot_for_each_held_out_row)
{
    write_prices("prices.csv");
    run("snnrun train model.snn --data prices.csv --holdout 0.25 --report report.html " QUICK);
    const char *page = open_report();
    ASSERT_HAS(page, "Scored on 60 held-out rows");
    ASSERT_HAS(page, "Predicted against actual: price");
    ck_assert_uint_eq(count_mentions(page, "h0\">"), 60);
}
END_TEST

TEST(the_worst_images_are_drawn)
{
    run("snnrun train model.snn --data " SOURCE_DIR
        "/models/mnist_test.csv.gz --hidden 8 --epochs 1 --holdout 0 "
        "--report report.html");
    const char *page = open_report();
    ASSERT_HAS(page, "training rows");
    ck_assert_uint_eq(count_mentions(page, "<figure><svg viewBox=\"0 -.5 28 28\""), 24);

    /* A blank page of this size compresses to a few kilobytes. */
    run("test $(wc -c < page.png) -gt 30000");
}
END_TEST

TEST(dates_are_shown_as_dates)
{
    run("snnrun train model.snn --data " SOURCE_DIR "/models/flats.csv --target Rent --hidden 8 --epochs 1");
    test_write_text("one.csv", "Listed on,District,Rent,Area,Rooms,Built,Floor,Lift,Balcony\n"
                               "2024-02-29,Hafen,900,60,2,1950,1,no,no\n");
    ASSERT_HAS(run("snnrun eval --data one.csv --report -").out, ">2024-02-29</td>");
}
END_TEST

TEST(a_sweeps_report_ranks_and_draws_its_trials)
{
    write_prices("prices.csv");
    run("snnrun sweep model.snn --data prices.csv --try seed=1-3 --try weight-decay=0,1e9 --report "
        "report.html " QUICK);
    const char *page = open_report();
    ASSERT_HAS(page, "<h2>6 trials</h2>");
    ASSERT_HAS(page, "Predicted against actual: price");
    ck_assert_uint_eq(count_mentions(page, ">diverged</td>"), 3);
    ck_assert_uint_eq(count_mentions(page, "line faint"), 4);
}
END_TEST
