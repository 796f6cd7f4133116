/* What the commands cannot show of format/os/windows in a short test. Prints each claim that is false. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "format/base/file.h"
#include "format/base/memory.h"
#include "format/os/path.h"
#include "format/os/thread.h"

static int failures;

static void check(bool holds, const char *claim)
{
    if (!holds)
        puts(claim);
    failures += !holds;
}

#define CHECK(claim) check(claim, #claim)

/* The file is a hole but for its end. */
static void files_reach_past_4_gib(void)
{
    const uint64_t far = 5ULL << 30;
    int file;
    char read[4] = "";
    struct mapping whole = {0};
    CHECK(snni_os_scratch(&file) == 0 && snni_os_write_at(file, far, "end", 4) == 0);
    CHECK(snni_os_read_at(file, far, read, 4) == 0 && strcmp(read, "end") == 0);
    CHECK(snni_os_read_at(file, far + 1, read, 4) != 0);

    uint64_t at = 0;
    size_t got = 0;
    CHECK(snni_os_seek(file, far + 1) == 0 && snni_os_read(file, read, 4, true, &got) == 0 && got == 3);
    CHECK(snni_os_tell(file, &at) == 0 && at == far + 4);
    CHECK(snni_file_map_open(file, "it", &whole) == SNN_OK && whole.size == far + 4 &&
          whole.bytes[far] == 'e');
    snni_file_unmap(&whole);
    snni_os_close(file);
}

static bool holds(const char *path, const char *text)
{
    struct mapping file;
    const bool same = snni_file_map(path, &file) == SNN_OK && strcmp((const char *)file.bytes, text) == 0;
    snni_file_unmap(&file);
    return same;
}

static void a_mapped_file_is_replaced_and_its_reader_sees_no_change(void)
{
    struct mapping old = {0};
    char read[4] = "";
    CHECK(snni_file_save("file", "old", 4) == SNN_OK && snni_file_map("file", &old) == SNN_OK);
    CHECK(snni_file_save("file", "newer", 6) == SNN_OK && holds("file", "newer"));
    CHECK(snni_mapping_read(&old, old.bytes, 4, read, "file") == SNN_OK && strcmp(read, "old") == 0);
    snni_file_unmap(&old);
    CHECK(snni_file_remove("file") == SNN_OK);
}

/* As a spreadsheet does, fopen() forbids others to replace the file. */
static void a_file_that_is_held_stays_and_its_next_version_is_kept(void)
{
    CHECK(snni_file_save("held", "old", 4) == SNN_OK);
    FILE *holder = fopen("held", "rb");
    CHECK(snni_file_save("held", "new", 4) == SNN_ERROR_IO && strstr(snn_last_error(), "held.saved-1"));
    fclose(holder);
    CHECK(holds("held", "old") && holds("held.saved-1", "new"));
    CHECK(snni_file_remove("held") == SNN_OK && snni_file_remove("held.saved-1") == SNN_OK);
}

static void two_saves_of_one_file_keep_apart(void)
{
    struct file_writer *first = NULL;
    CHECK(snni_file_create("both", &first) == SNN_OK && snni_file_write(first, "first", 6) == SNN_OK);
    CHECK(snni_file_save("both", "second", 7) == SNN_OK && holds("both", "second"));
    CHECK(snni_file_commit(first) == SNN_OK && holds("both", "first"));
    CHECK(snni_file_remove("both") == SNN_OK);
}

static void aligned_blocks_are_aligned_and_can_grow(void)
{
    for (size_t size = 1; size < 1 << 22; size *= 3) {
        char *block = snni_allocate_aligned(size, 1);
        CHECK((uintptr_t)block % CACHE_LINE == 0);
        block[size - 1] = 'x';
        block = snni_resize(block, size, 2);
        CHECK(block[size - 1] == 'x');
        free(block);
    }
}

static void paths_have_drives_and_shares(void)
{
    CHECK(strcmp(path_name("C:model.snn"), "model.snn") == 0 && strcmp(path_name("a/b\\c"), "c") == 0);
    CHECK(path_root_length("C:/a") == 3 && path_root_length("//host/share/a") == 13 &&
          !path_root_length("a/b"));
}

static void *sum_of_powers(void *sum)
{
    for (int i = 0; i < 1000; i++)
        *(double *)sum += exp(i / 1e3) - pow(2.7, i / 1e3);
    return NULL;
}

static void threads_round_alike(void)
{
    double here = 0, there = 0;
    struct thread thread;
    CHECK(snni_thread_start(&thread, sum_of_powers, &there) == 0);
    sum_of_powers(&here);
    snni_thread_join(&thread);
    CHECK(here == there);
}

int main(void)
{
    files_reach_past_4_gib();
    a_mapped_file_is_replaced_and_its_reader_sees_no_change();
    a_file_that_is_held_stays_and_its_next_version_is_kept();
    two_saves_of_one_file_keep_apart();
    aligned_blocks_are_aligned_and_can_grow();
    paths_have_drives_and_shares();
    threads_round_alike();
    return failures;
}
