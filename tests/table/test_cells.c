/* What single cells say, and the quick way through a line of bytes. */
#include <stdio.h>
#include <stdlib.h>

#include "format/read/cell.h"
#include "format/read/split.h"
#include "tests/table/tables.h"

/* Days are those that a spreadsheet shows for the date. */
static const struct {
    const char *text;
    enum cell_kind kind;
    double value;
    unsigned conventions;
} cells[] = {
    {"-1.5e3", CELL_NUMBER, -1500, 0},
    {"3504.", CELL_NUMBER, 3504, 0},
    {"0.125", CELL_NUMBER, 0.125, CONVENTION_COMMA},
    {"1,5", CELL_NUMBER, 1.5, 0},
    {"1,5E-01", CELL_NUMBER, 0.15, 0},
    {"1,234.5", CELL_NUMBER, 1234.5, 0},
    {"1.234,5", CELL_NUMBER, 1234.5, 0},
    {"1 234 567,5", CELL_NUMBER, 1234567.5, 0},
    {"1'234.5", CELL_NUMBER, 1234.5, 0},
    {"12,34,567", CELL_NUMBER, 1234567, 0},
    {"1,234", CELL_NUMBER, 1234, CONVENTION_POINT},
    {"1,234", CELL_NUMBER, 1.234, CONVENTION_COMMA},
    {"-1.234", CELL_NUMBER, -1234, CONVENTION_COMMA},
    {"1.234", CELL_NUMBER, 1.234, CONVENTION_LONE_POINT},
    {"(12.5)", CELL_NUMBER, -12.5, 0},
    {"12.5-", CELL_NUMBER, -12.5, 0},
    {"-$1,200.50", CELL_QUANTITY, -1200.5, 0},
    {"12,5 €", CELL_QUANTITY, 12.5, 0},
    {"45%", CELL_QUANTITY, 45, 0},
    {"80 m2", CELL_QUANTITY, 80, 0},
    {"2024-01-15", CELL_DATE, 45306, 0},
    {"1970/01/01", CELL_DATE, 25569, 0},
    {"2024-02-29T18:00:00Z", CELL_DATE, 45351.75, 0},
    {"2024-01-15 08:00+02:00", CELL_DATE, 45306.25, 0},
    {"15/01/2024", CELL_DATE, 45306, 0},
    {"1/15/24 6:00 PM", CELL_DATE, 45306.75, 0},
    {"02.01.2024", CELL_DATE, 45293, 0},
    {"02/01/2024", CELL_DATE, 45323, CONVENTION_MONTH_FIRST},
    {"15 Jan 2024", CELL_DATE, 45306, 0},
    {"January 15, 2024", CELL_DATE, 45306, 0},
    {"06:00", CELL_DATE, 0.25, 0},
    {"TRUE", CELL_BOOLEAN, 1, 0},
    {"No", CELL_BOOLEAN, 0, 0},
};

TEST_EACH(a_cell_has_the_value_that_its_writer_meant, COUNT_OF(cells))
{
    struct cell cell;
    snni_cell_read(cells[_i].text, strlen(cells[_i].text), cells[_i].conventions, &cell);
    ck_assert_msg(cell.kind == cells[_i].kind && cell.value == cells[_i].value && !cell.ambiguous,
                  "\"%s\" is %.17g, of kind %d", cells[_i].text, cell.value, cell.kind);
}
END_TEST

static void assert_kind(const char *texts, enum cell_kind kind)
{
    char copy[256];
    snprintf(copy, sizeof copy, "%s", texts);
    for (char *rest = copy, *text; (text = strsep(&rest, "|"));) {
        struct cell cell;
        snni_cell_read(text, strlen(text), 0, &cell);
        ck_assert_msg(cell.kind == kind && isnan(cell.value), "\"%s\" is of kind %d", text, cell.kind);
    }
}

TEST(what_only_begins_like_a_value_is_text)
{
    assert_kind("1x1|1.2.3|1,23,4|10.0.0.1|0x10|inf|1e999|<=50K|3+|1-2|2023-02-29|2024-13-01|about 5|$|--1",
                CELL_TEXT);
}
END_TEST

TEST(missing_values_have_many_spellings)
{
    assert_kind("|?|NA|n/a|NaN|NULL|#N/A|#DIV/0!|<NA>", CELL_MISSING);
    assert_kind("None|-|.|Na|unknown", CELL_VAGUE);
}
END_TEST

static bool (*const splitters[])(const char *, size_t, char, uint8_t *, size_t) = {snni_split_bytes,
                                                                                   snni_split_bytes_portably};

enum { WIDEST = 700 };

TEST_EACH(a_line_of_bytes_of_any_length_is_read, COUNT_OF(splitters))
{
    char line[4 * WIDEST + 1];
    uint8_t want[WIDEST], got[WIDEST + BYTES_SLACK];
    size_t length = 0;
    srand(1);
    for (size_t count = 1; count <= WIDEST; count++) {
        want[count - 1] = (uint8_t)(rand() >> rand() % 32);
        length += (size_t)sprintf(line + length, "%s%d", count > 1 ? ";" : "", want[count - 1]);
        ck_assert(splitters[_i](line, length, ';', got, count) && !memcmp(got, want, count));
        ck_assert(!splitters[_i](line, length, ';', got, count + 1) &&
                  !splitters[_i](line, length, ';', got, count - 1));
    }
}
END_TEST

TEST_EACH(anything_but_a_byte_is_left_to_the_slow_way, COUNT_OF(splitters))
{
    static const char *const others[] = {"256", "300", "1000", "",  "07",  "007",
                                         "-1",  "1.5", " 1",   "a", "\xB1"};
    char line[4 * WIDEST];
    uint8_t got[WIDEST + BYTES_SLACK];
    bool any_read = false;
    for (size_t other = 0; other < COUNT_OF(others); other++) {
        for (size_t place = 0; place < WIDEST; place++) {
            char *end = line;
            for (size_t i = 0; i < WIDEST; i++)
                end = stpcpy(stpcpy(end, i ? "," : ""), i == place ? others[other] : "0");
            any_read |= splitters[_i](line, (size_t)(end - line), ',', got, WIDEST);
        }
    }
    ck_assert(!any_read);
}
END_TEST
