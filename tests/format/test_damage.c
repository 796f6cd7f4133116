/* Every flipped bit and every cut, of every kind of file that snn writes or reads. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "format/base/numeric.h"
#include "format/container/container.h"
#include "format/model/checkpoint.h"
#include "format/model/model.h"
#include "format/model/stage.h"
#include "tests/support/deflate.h"
#include "tests/support/embedding.h"

static const char table[] = "size,town,label\n1.5,Oslo,a\n2,Rome,b\n,Oslo,a\n4,Rome,b\n3,Rome,b\n0,Oslo,a\n";

static void write_untrained(const char *path)
{
    snn_model *model;
    ASSERT_OK(snn_model_parse("input 3\nh: dense 2 elu\nlayer_norm\nadd h\ndense 2 softmax", &model));
    ASSERT_OK(snn_model_save(model, path));
    snn_model_free(model);
}

static void write_checkpoint(const char *path)
{
    snn_model *model;
    snn_dataset *data;
    snn_trainer *trainer;
    test_write_text("t.csv", table);
    ASSERT_OK(snn_dataset_load("t.csv", NULL, &data));
    ASSERT_OK(snn_model_parse("input auto\ndense auto\nepochs 2\nholdout 0.3\npatience 5", &model));
    ASSERT_OK(snn_trainer_create(model, NULL, &trainer));
    ASSERT_OK(snn_trainer_fit(trainer, data, NULL, NULL, NULL));
    ASSERT_OK(snn_model_save(model, path));
    snn_trainer_free(trainer);
    snn_model_free(model);
    snn_dataset_free(data);
}

static void write_halves(const char *path)
{
    snn_model *model;
    write_checkpoint(path);
    ASSERT_OK(snn_model_load(path, &model));
    ASSERT_OK(snn_model_save_fp16(model, path));
    snn_model_free(model);
}

static void write_int8(const char *path)
{
    snn_model *model;
    snn_settings *settings = SETTINGS("weights", "int8");
    write_checkpoint(path);
    ASSERT_OK(snn_model_load(path, &model));
    ASSERT_OK(snn_model_save_stripped(model, path, settings));
    snn_model_free(model);
    snn_settings_free(settings);
}

static void write_deflated(const char *path)
{
    struct container file = {0};
    struct container_writer *writer;
    write_checkpoint(path);
    file.bytes = (uint8_t *)test_read_file(path, &file.size);
    ASSERT_OK(snni_container_create(path, CONTAINER_MODEL, &writer));
    for (struct section section = {0}; snni_container_next(&file, &section);) {
        const bool array = strstr("WGHT LAST MOM1 MOM2", section.type);
        (array ? add_deflated : snni_container_add)(writer, section.type, section.flags, section.bytes,
                                                    section.size);
    }
    ASSERT_OK(snni_container_commit(writer));
    free((void *)file.bytes);
}

static const struct {
    void (*write)(const char *path);
    const char *section; /* that makes it a file of its kind */
} models[] = {{write_untrained, "WGHT"},
              {write_checkpoint, "MOM2"},
              {write_halves, "WF16"},
              {write_int8, "WI08"},
              {write_deflated, "MOM2"}};

/* Both ways of reading a model refuse it: into the heap, and in place. */
static void assert_refused(const uint8_t *bytes, size_t size, const char *words)
{
    snn_model *model;
    size_t bytes_needed;
    const bool loaded = snn_model_load_memory(bytes, size, &model) != SNN_ERROR_FORMAT || model;
    const bool told = strstr(snn_last_error(), words);
    if (loaded || !told || snn_predictor_size(bytes, size, &bytes_needed) != SNN_ERROR_FORMAT)
        ck_abort_msg("damage to %zu bytes is not refused with \"%s\": %s", size, words, snn_last_error());
}

TEST_EACH(no_flipped_bit_and_no_cut_gives_a_model, COUNT_OF(models))
{
    snn_model *model;
    struct section section;
    struct container file = {0};
    models[_i].write("a.snn");
    uint8_t *bytes = (uint8_t *)test_read_file("a.snn", &file.size);
    file.bytes = bytes;
    ck_assert(snni_container_find(&file, models[_i].section, &section));
    for (size_t bit = 0; bit < 8 * file.size; bit++) {
        bytes[bit / 8] ^= 1 << bit % 8;
        assert_refused(bytes, file.size, "is damaged");
        bytes[bit / 8] ^= 1 << bit % 8;
    }
    for (size_t cut = 0; cut < file.size; cut++)
        assert_refused(bytes, cut, cut ? "is cut short" : "is empty");
    ASSERT_OK(snn_model_load_memory(bytes, file.size, &model));
    snn_model_free(model);
    free(bytes);
}
END_TEST

/* The section of "input 3, dense 1, relu". */
struct int8_section {
    uint8_t types[4];
    float scale;
    int8_t codes[4];
    float bias, extra;
};

static const struct {
    struct int8_section section;
    size_t size;
    snn_status status;
} int8_sections[] = {
    {{{0, 1}, 0.5F, .codes = {3, -127}}, 16, SNN_OK},
    {{{0, 1}, .scale = 0}, 16, SNN_OK},
    {{{0, 1}, 0.5F, .codes = {3, -127}}, 12, SNN_ERROR_FORMAT},
    {{{0, 1}, 0.5F, .codes = {3, -127}}, 20, SNN_ERROR_FORMAT},
    {{{0, 1}, 0.5F, .codes = {3, -127}}, 0, SNN_ERROR_FORMAT},
    {{{0, 1}, 0.5F, .codes = {127, -128}}, 16, SNN_ERROR_FORMAT},
    {{{0, 1}, 0.5F, .codes = {3, 126}}, 16, SNN_ERROR_FORMAT},
    {{{0, 1}, 0.1F, .codes = {127}}, 16, SNN_ERROR_FORMAT},
    {{{0, 1}, -0.5F, .codes = {127}}, 16, SNN_ERROR_FORMAT},
    {{{0, 1}, 0x1p125F, .codes = {127}}, 16, SNN_ERROR_FORMAT},
    {{{0, 1}, NAN, .codes = {127}}, 16, SNN_ERROR_FORMAT},
    {{{0, 1}, 0, .codes = {127}}, 16, SNN_ERROR_FORMAT},
    {{{0, 1, 1}, 0.5F, .codes = {127}}, 20, SNN_ERROR_FORMAT},
    {{{0, 2}, 0.5F, .codes = {127}}, 16, SNN_ERROR_VERSION},
};

TEST_EACH(int8_weights_must_keep_their_rules, COUNT_OF(int8_sections))
{
    snn_model *model;
    struct container_writer *writer;
    _Alignas(8) uint8_t bytes[2048];
    struct container file = {.bytes = bytes};
    size_t size, room;
    ASSERT_OK(snn_model_parse("input 3\ndense 1 relu", &model));
    ASSERT_OK(snn_model_save_memory(model, bytes, sizeof bytes, &file.size));
    snn_model_free(model);
    ASSERT_OK(snni_container_create("a.snn", CONTAINER_MODEL, &writer));
    for (struct section section = {0}; snni_container_next(&file, &section);)
        if (strcmp(section.type, "WGHT") != 0)
            snni_container_add(writer, section.type, section.flags, section.bytes, section.size);
    snni_container_add(writer, "WI08", 0, &int8_sections[_i].section, int8_sections[_i].size);
    ASSERT_OK(snni_container_commit(writer));

    char *stored = test_read_file("a.snn", &size);
    ck_assert_int_eq(snn_predictor_size(stored, size, &room), int8_sections[_i].status);
    ck_assert_int_eq(snn_model_load_memory(memcpy(bytes + 1, stored, size), size, &model),
                     int8_sections[_i].status);
    snn_model_free(model);
    free(stored);
}
END_TEST

static const struct {
    snn_task task;
    uint32_t outputs, targets, classes;
    bool fit;
} answers[] = {
    {SNN_TASK_CLASSIFY, 1, 1, 2, true},  {SNN_TASK_CLASSIFY, 3, 1, 3, true},
    {SNN_TASK_REGRESS, 3, 3, 0, true},   {SNN_TASK_NONE, 3, 0, 0, true},
    {SNN_TASK_CLASSIFY, 1, 1, 1, false}, {SNN_TASK_CLASSIFY, 1, 1, 3, false},
    {SNN_TASK_CLASSIFY, 3, 1, 0, false}, {SNN_TASK_CLASSIFY, 3, 1, 2, false},
    {SNN_TASK_CLASSIFY, 3, 1, 4, false}, {SNN_TASK_CLASSIFY, 3, 0, 3, false},
    {SNN_TASK_CLASSIFY, 3, 3, 3, false}, {SNN_TASK_REGRESS, 3, 1, 0, false},
    {SNN_TASK_REGRESS, 1, 1, 2, false},  {SNN_TASK_NONE, 3, 3, 0, false},
    {SNN_TASK_NONE, 3, 0, 3, false},
};

/* The checksums are sound, as in a file that another program wrote. */
TEST_EACH(targets_and_classes_must_fit_the_outputs, COUNT_OF(answers))
{
    char *names[] = {"a", "b", "c", "d"}, text[32];
    snn_model *model;
    size_t size;
    snprintf(text, sizeof text, "input 1\ndense %u", answers[_i].outputs);
    ASSERT_OK(snn_model_parse(text, &model));
    model->schema = (struct schema){.task = answers[_i].task,
                                    .column_count = 1,
                                    .target_count = answers[_i].targets,
                                    .class_count = answers[_i].classes,
                                    .classes = names};
    ASSERT_OK(snn_model_save(model, "a.snn"));
    model->schema = (struct schema){0};
    snn_model_free(model);

    uint8_t *bytes = (uint8_t *)test_read_file("a.snn", &size);
    if (answers[_i].fit) {
        ASSERT_OK(snn_model_load_memory(bytes, size, &model));
        snn_model_free(model);
    } else {
        assert_refused(bytes, size, "its columns do not fit its network");
    }
    free(bytes);
}
END_TEST

TEST(a_source_table_without_a_target_is_refused)
{
    snn_model *model;
    struct schema_column column = {0};
    ASSERT_OK(snn_model_parse("input 1\ndense 1", &model));
    model->schema = (struct schema){.column_count = 1, .columns = &column, .source_width = 2};
    ASSERT_OK(snn_model_save(model, "a.snn"));
    model->schema = (struct schema){0};
    snn_model_free(model);
    ASSERT_FAILS(snn_model_load("a.snn", &model), SNN_ERROR_FORMAT, "NAME");
}
END_TEST

/* Its entries take 2^64 - 1 words, which with the header and a slot wrap round to the header's size. */
TEST(an_embedding_whose_size_overflows_is_refused)
{
    const struct {
        struct column_op op;
        struct lookup lookup;
    } block = {{COLUMN_OP_LOOKUP, .width = UINT32_MAX, .table_size = LOOKUP_HEADER_WORDS},
               {.slots = 1, .entries = UINT32_MAX, .versions = 1, .smoothing = 1}};
    ck_assert(!snni_stage_is_sound(&(struct input_stage){&block.op, 1, 1, UINT32_MAX}, sizeof block));
}
END_TEST

TEST_EACH(a_checkpoint_cannot_ask_for_endless_stripes, 2)
{
    snn_model *model;
    write_checkpoint("a.snn");
    ASSERT_OK(snn_model_load("a.snn", &model));
    model->member.checkpoint->state.sharding = (struct sharding){1 << 30, 65536 + (uint32_t)_i};
    ASSERT_OK(snn_model_save(model, "a.snn"));
    snn_model_free(model);
    ck_assert_int_eq(snn_model_load("a.snn", &model), _i ? SNN_ERROR_FORMAT : SNN_OK);
    snn_model_free(model);
}
END_TEST

TEST(no_flipped_bit_and_no_cut_gives_a_dataset)
{
    snn_dataset *data;
    size_t size;
    test_write_text("t.csv", table);
    ASSERT_OK(snn_table_convert("t.csv", "t.snnd", NULL, NULL));
    uint8_t *bytes = (uint8_t *)test_read_file("t.snnd", &size);
    const int file = open("t.snnd", O_WRONLY);
    for (size_t bit = 0; bit < 8 * size; bit++) {
        const uint8_t flipped = bytes[bit / 8] ^ 1 << bit % 8;
        ck_assert_int_eq(pwrite(file, &flipped, 1, (off_t)(bit / 8)), 1);
        ASSERT_FAILS(snn_dataset_load("t.snnd", NULL, &data), SNN_ERROR_FORMAT, "is damaged");
        ck_assert_int_eq(pwrite(file, &bytes[bit / 8], 1, (off_t)(bit / 8)), 1);
    }
    ASSERT_OK(snn_dataset_load("t.snnd", NULL, &data));
    snn_dataset_free(data);
    while (size-- > 0) {
        ck_assert_int_eq(ftruncate(file, (off_t)size), 0);
        ck_assert(snn_dataset_load("t.snnd", NULL, &data) != SNN_OK && !data);
    }
    close(file);
    free(bytes);
}
END_TEST
