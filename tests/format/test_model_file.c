/* .snn files: what they keep, what is refused, and what a save will not replace. */
#include <stdlib.h>

#include "format/base/file.h"
#include "format/container/layout.h"
#include "format/model/model.h"
#include "tests/support/comma_locale.h"
#include "tests/support/test.h"

static const char net[] =
    "input 3\nh: dense 2 elu 0.5\nlayer_norm\ndropout 0.25\nadd h\ndense 2 no_bias softmax\n"
    "lr 0.125\nseed 7\n";

static snn_model *saved(const char *text, const char *path)
{
    snn_model *model = NULL;
    ASSERT_OK(snn_model_parse(text, &model));
    ASSERT_OK(snn_model_save(model, path));
    return model;
}

static void assert_same_files(const char *a, const char *b)
{
    size_t a_size = 0, b_size = 0;
    char *a_bytes = test_read_file(a, &a_size), *b_bytes = test_read_file(b, &b_size);
    ck_assert_msg(a_size == b_size && !memcmp(a_bytes, b_bytes, a_size), "%s and %s differ", a, b);
    free(a_bytes);
    free(b_bytes);
}

TEST_EACH(a_model_that_is_loaded_saves_to_the_same_bytes, 2)
{
    snn_model_free(saved(_i ? net : "input auto\ndense auto", "a.snn"));
    test_use_comma_locale();
    snn_model *model = NULL;
    ASSERT_OK(snn_model_load("a.snn", &model));
    ASSERT_OK(snn_model_save(model, "b.snn"));
    assert_same_files("a.snn", "b.snn");
    char lr[32];
    ASSERT_OK(snn_model_setting(model, "lr", lr, sizeof lr));
    ck_assert_str_eq(lr, _i ? "0.125" : "0.001");
    ASSERT_FAILS(snn_model_setting(model, "device", lr, sizeof lr), SNN_ERROR_ARGUMENT, "not part of");
    snn_model_free(model);
}
END_TEST

/* Holds the format and the first weights still, on every platform. */
TEST(the_golden_file_is_what_its_source_compiles_to)
{
    snn_model_free(saved(net, "a.snn"));
    assert_same_files("a.snn", SOURCE_DIR "/tests/format/golden.snn");
}
END_TEST

TEST(bytes_are_viewed_in_place)
{
    snn_model *model = saved(net, "a.snn");
    struct mapping file;
    ASSERT_OK(snni_file_map("a.snn", &file));
    struct member_views views;
    struct model_view view;
    ASSERT_OK(snni_views_of_bytes(file.bytes, file.size, &views));
    ASSERT_OK(snni_next_view(&views, &view));
    ck_assert(view.stage.columns == 3 && !view.stage.op_count && (uintptr_t)view.weights % 64 == 0);
    ck_assert_mem_eq(view.weights, model->member.tensors[TENSOR_WEIGHTS],
                     snn_model_parameters(model) * sizeof(float));
    snni_file_unmap(&file);
    snn_model_free(model);
}
END_TEST

static void repair_checksums(const struct section *section)
{
    struct section_header *header = (struct section_header *)(section->bytes - HEADER_SIZE);
    header->payload_crc32 = snni_crc32(0, section->bytes, section->size + padding_after(section->size));
    header->crc32 = header_crc32(header);
}

TEST(wrong_content_under_sound_checksums_is_refused_or_harmless)
{
    snn_model_free(saved(net, "a.snn"));
    struct container file = {0};
    uint8_t *bytes = (uint8_t *)test_read_file("a.snn", &file.size);
    file.bytes = bytes;
    size_t refused = 0;
    for (struct section section = {0}; snni_container_next(&file, &section);)
        for (size_t bit = 0; bit < 8 * section.size; bit++) {
            uint8_t *byte = bytes + (section.bytes - bytes) + bit / 8;
            *byte ^= 1 << bit % 8;
            repair_checksums(&section);
            snn_model *model = NULL;
            refused += snn_model_load_memory(bytes, file.size, &model) != SNN_OK;
            if (model)
                ck_assert(snn_model_describe(model, NULL, 0) > 0 &&
                          snni_graph_check(&model->member.graph) == SNN_OK);
            snn_model_free(model);
            *byte ^= 1 << bit % 8;
            repair_checksums(&section);
        }
    ck_assert_uint_gt(refused, 1000);
    free(bytes);
}
END_TEST

TEST(weights_that_are_set_are_kept_and_fp16_rounds_them)
{
    snn_model *model = saved("input 2\ndense 1", "a.snn"), *loaded = NULL;
    float weights[2] = {1.0001F, -2}, bias = 0.1F;
    ASSERT_OK(snn_model_set_layer(model, 0, weights, &bias));
    ASSERT_FAILS(snn_model_set_layer(model, 1, weights, NULL), SNN_ERROR_ARGUMENT, "no layer 1");
    ASSERT_OK(snn_model_save_fp16(model, "a.snn"));
    ASSERT_OK(snn_model_set_layer(model, 0, NULL, &(float){1e6F}));
    ASSERT_FAILS(snn_model_save_fp16(model, "a.snn"), SNN_ERROR_LIMIT, "1e+06 does not fit fp16");

    ASSERT_OK(snn_model_load("a.snn", &loaded));
    ASSERT_OK(snn_model_get_layer(loaded, 0, weights, &bias));
    ck_assert(weights[0] == 1 && weights[1] == -2 && bias == 0.0999755859375F && snn_model_trained(loaded));
    snn_model_free(model);
    snn_model_free(loaded);
}
END_TEST

TEST(only_the_holder_of_the_lock_saves)
{
    snn_model *model = saved(net, "a.snn");
    struct file_lock *lock = NULL;
    ASSERT_OK(snni_file_lock("a.snn", &lock));
    ASSERT_FAILS(snn_model_save(model, "a.snn"), SNN_ERROR_LOCKED, "another process is training");
    ASSERT_FAILS(snn_model_install(model, "a.snn", true, NULL), SNN_ERROR_LOCKED,
                 "another process is training");
    ASSERT_OK(snn_model_install(model, "a.snn", false, NULL));
    model->lock = lock;
    ASSERT_OK(snn_model_save(model, "./a.snn"));
    snni_file_unlock(lock);
    snn_model_free(model);
}
END_TEST

TEST(installing_replaces_trained_weights_only_by_force)
{
    snn_model *first = saved("input 1\ndense 1", "a.snn"), *second = saved(net, "b.snn");
    bool written = false;
    ASSERT_OK(snn_model_install(first, "b.snn", false, &written));
    ck_assert(written);

    ASSERT_OK(snn_model_set_layer(first, 0, &(float){5}, NULL));
    ASSERT_OK(snn_model_save(first, "a.snn"));
    ASSERT_OK(snn_model_install(first, "a.snn", false, &written));
    ck_assert(!written);
    ASSERT_FAILS(snn_model_install(second, "a.snn", false, &written), SNN_ERROR_MISMATCH, "--force");
    ASSERT_OK(snn_model_install(second, "a.snn", true, &written));
    ck_assert(written);

    test_write_text("notes", "these are somebody's notes, and no model");
    ASSERT_FAILS(snn_model_install(first, "notes", false, &written), SNN_ERROR_FORMAT, "--force");
    snn_file_kind kinds[2];
    ASSERT_OK(snn_file_kind_of("notes", &kinds[0]));
    ASSERT_OK(snn_file_kind_of("a.snn", &kinds[1]));
    ck_assert(kinds[0] == SNN_FILE_OTHER && kinds[1] == SNN_FILE_MODEL);
    snn_model_free(first);
    snn_model_free(second);
}
END_TEST
