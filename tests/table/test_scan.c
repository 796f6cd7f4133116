/* Reading some of a dataset's rows, wherever they lie. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "format/dataset/scan.h"
#include "tests/table/tables.h"

enum { ROWS = 30000 };

/* Row r is r + 0.5, r + 0.25 and the target -r - 0.5. */
static snn_dataset *numbered_rows(const char *flags)
{
    FILE *file = fopen("t.csv", "w");
    for (int row = 0; row < ROWS; row++)
        fprintf(file, "%d.5,%d.25,-%d.5\n", row, row, row);
    fclose(file);
    return table_in("t.csv", flags);
}

static void assert_scans(struct scan *scan, size_t first, const size_t *want, size_t count)
{
    const struct column *columns = scan->data->columns.at;
    size_t right = 0;
    snni_scan_seek(scan, first, count, NULL);
    for (size_t i = 0; scan_next(scan); i++)
        right += i < count && stored_value(&scan->record, &columns[1]) == (double)want[i] + 0.25 &&
                 stored_value(&scan->record, &columns[2]) == -(double)want[i] - 0.5;
    ASSERT_OK(scan->status);
    ck_assert_uint_eq(right, count);
}

/* Marks that are dense, then absent, then sparse. */
static bool is_marked(size_t row)
{
    return row < 5000 ? row % 7 < 3 : row >= 9000 && row % 2500 == 0;
}

TEST_EACH(marked_and_unmarked_rows_come_in_turn_from_any_position, 4)
{
    const snn_dataset *data = numbered_rows(_i / 2 ? "memory=1M" : NULL);
    ck_assert(!data->mapping.bytes == !(_i / 2));
    static size_t want[ROWS];
    struct row_set set = {.marked = _i % 2};
    ASSERT_OK(snni_marks_create(ROWS, &set.marks));
    for (uint32_t row = 0; row < ROWS; row++) {
        snni_marks_put(&set.marks, row, is_marked(row));
        if (is_marked(row) == set.marked)
            want[set.count++] = row;
    }
    struct scan scan;
    snni_scan_open(&scan, data, set, SCAN_ALL);
    for (size_t first = 0; first < set.count; first += set.count / 5 - 1)
        assert_scans(&scan, first, want + first, set.count - first);
    snni_scan_close(&scan);
    free(set.marks.groups);
}
END_TEST

TEST(a_list_may_repeat_rows_and_go_backwards)
{
    const size_t list[] = {5, 6, 6, 9, 2, ROWS - 1, 0};
    struct scan scan;
    snni_scan_open(&scan, numbered_rows("memory=1M"), (struct row_set){COUNT_OF(list), .list = list},
                   SCAN_ALL);
    assert_scans(&scan, 0, list, COUNT_OF(list));
    snni_scan_close(&scan);
}
END_TEST

TEST(a_table_in_a_temporary_file_is_the_same_data)
{
    const uint64_t checksum = snn_dataset_checksum(numbered_rows(NULL));
    ASSERT_OK(snn_dataset_save(numbered_rows("memory=1M"), "t.snnd"));
    ck_assert_uint_eq(snn_dataset_checksum(table_in("t.snnd", NULL)), checksum);
    struct scan scan;
    const snn_dataset *saved = table_in("t.snnd", NULL);
    snni_scan_open(&scan, saved, all_rows(saved), SCAN_ALL);
    assert_scans(&scan, ROWS - 2, (size_t[]){ROWS - 2, ROWS - 1}, 2);
    snni_scan_close(&scan);

    snn_dataset *data;
    setenv("TMPDIR", "gone", 1);
    ASSERT_FAILS(snn_dataset_load("t.csv", settings_of("memory=1M"), &data), SNN_ERROR_IO, "TMPDIR");
    unsetenv("TMPDIR");
}
END_TEST

/* The file is sparse, and is not opened as a .snnd, whose checksum would read all of it. */
TEST(rows_past_4_gib_are_found)
{
    snn_dataset data = *numbered_rows(NULL);
    data.rows = MAX_ROWS;
    const size_t list[] = {3, 1 << 29, (1 << 30) + 1, MAX_ROWS - 1};
    const off_t answers = (off_t)(data.rows * data.pitch[BLOCK_INPUTS]);
    const int file = open("sparse", O_RDWR | O_CREAT, 0600);
    for (size_t i = 0; i < COUNT_OF(list); i++) {
        const float row[] = {0, (float)i + 0.25F, -(float)i - 0.5F};
        ck_assert(pwrite(file, row, 8, (off_t)list[i] * 8) == 8 &&
                  pwrite(file, row + 2, 4, answers + (off_t)list[i] * 4) == 4);
    }
    ASSERT_OK(snni_file_map_open(file, "sparse", &data.mapping));
    close(file);
    data.blocks[BLOCK_INPUTS] = data.mapping.bytes;
    data.blocks[BLOCK_ANSWERS] = data.mapping.bytes + answers;

    struct scan scan;
    snni_scan_open(&scan, &data, (struct row_set){COUNT_OF(list), .list = list}, SCAN_ALL);
    assert_scans(&scan, 0, (size_t[]){0, 1, 2, 3}, COUNT_OF(list));
    snni_scan_close(&scan);
    snni_file_unmap(&data.mapping);
}
END_TEST
