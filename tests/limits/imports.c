/* The limits of ONNX and safetensors files, which are written here field by field. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "format/base/numeric.h"
#include "tests/limits/cap.h"
#include "tests/limits/input.h"

static snn_status import(const char *path)
{
    snn_model *model;
    const snn_status status = snn_import(path, NULL, &model);
    snn_model_free(model);
    return status;
}

/* ---- safetensors ---- */

#define TENSOR(shape, end) "{\"dtype\":\"F32\",\"shape\":[" shape "],\"data_offsets\":[0," end "]}"
#define WEIGHT "\"weight\":" TENSOR("1,1", "4")

static const char *safetensors_of(const char *head, const char *piece, size_t times, const char *tail)
{
    struct byte_writer file = {0};
    snni_put_u64(&file, 0);
    put_repeated(&file, head, 1);
    put_repeated(&file, piece, times);
    put_repeated(&file, tail, 1);
    memcpy(file.bytes, &(uint64_t){file.size - 8}, 8);
    snni_put_f32(&file, 1);
    return written_to("t.safetensors", &file);
}

static const struct {
    const char *head, *piece;
    size_t times;
    const char *tail, *words;
} headers[] = {
    {"{" WEIGHT "}", "        ", 2 << 20, "", "past the limit of 16777216"},
    {"{", "\"t@\":" TENSOR("0", "0") ",", 1280, WEIGHT "}", "more than 1280 tensors"},
    {"{\"weight\":" TENSOR("32768,32769", "4") "}", "", 0, "", "past the limit of 1073741824"},
    {"{\"__metadata__\":[", "{},", 5000000, "0]}", "limit of 134217728 bytes once it is parsed"},
    {"{\"__metadata__\":[", "0,", 8000000, "0]}", "limit of 134217728 bytes once it is parsed"},
    {"{\"__metadata__\":{\"snn.classes\":\"[", "[],", 2000000, "0]\"}," WEIGHT "}", "once it is parsed"},
    {"{\"__metadata__\":", "[", 2048, "", "limit of 2048 levels"},
};

TEST_EACH(a_safetensors_header_past_a_limit_is_refused, COUNT_OF(headers))
{
    const char *path =
        safetensors_of(headers[_i].head, headers[_i].piece, headers[_i].times, headers[_i].tail);
    ASSERT_PAST_LIMIT(import(path), headers[_i].words);
}
END_TEST

TEST(a_tensor_has_at_most_8_axes)
{
    const char *path = safetensors_of("{\"weight\":" TENSOR("1,1,1,1,1,1,1,1,1", "4") "}", "", 0, "");
    ASSERT_REFUSED(import(path), SNN_ERROR_UNSUPPORTED, "more than 8 axes");
}
END_TEST

/* ---- ONNX: the fields' numbers are those of runtime/exchange/onnx/onnx.proto ---- */

static void put_varint(struct byte_writer *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        snni_put_u8(out, (uint8_t)(value | 0x80));
    snni_put_u8(out, (uint8_t)value);
}

static struct byte_writer number(int field, uint64_t value)
{
    struct byte_writer out = {0};
    put_varint(&out, (uint64_t)field << 3);
    put_varint(&out, value);
    return out;
}

/* This and the next free what they are given. */
static struct byte_writer joined(struct byte_writer first, struct byte_writer second)
{
    snni_put_bytes(&first, second.bytes, second.size);
    free(second.bytes);
    return first;
}

static struct byte_writer message(int field, struct byte_writer fields)
{
    struct byte_writer out = number(field, fields.size);
    out.bytes[0] |= 2;
    return joined(out, fields);
}

static struct byte_writer text(int field, const char *words)
{
    struct byte_writer bytes = {0};
    put_repeated(&bytes, words, 1);
    return message(field, bytes);
}

static struct byte_writer node(const char *type, const char *input, const char *output)
{
    return message(1, joined(joined(text(1, input), text(2, output)), text(4, type)));
}

/* A graph from x, of one row of `width` floats, to y. */
static const char *onnx_of(uint64_t width, struct byte_writer graph)
{
    const struct byte_writer shape = joined(message(1, number(1, 1)), message(1, number(1, width)));
    const struct byte_writer type = message(2, message(1, joined(number(1, 1), message(2, shape))));
    graph = joined(joined(graph, message(11, joined(text(1, "x"), type))), message(12, text(1, "y")));
    struct byte_writer file = joined(joined(number(1, 8), message(8, number(2, 17))), message(7, graph));
    return written_to("t.onnx", &file);
}

static const char *chain_of(int layers)
{
    struct byte_writer graph = {0};
    for (int i = 0; i < layers; i++) {
        char from[16], to[16];
        snprintf(from, sizeof from, "v%d", i);
        snprintf(to, sizeof to, "v%d", i + 1);
        graph = joined(graph, node("Tanh", i ? from : "x", i + 1 < layers ? to : "y"));
    }
    return onnx_of(1, graph);
}

TEST(an_onnx_graph_has_at_most_255_layers)
{
    ASSERT_OK(import(chain_of(255)));
    const char *path = chain_of(256);
    ASSERT_PAST_LIMIT(import(path), "at most 255 layers");
    path = chain_of(100000);
    ASSERT_PAST_LIMIT(import(path), "at most 255 layers");
}
END_TEST

TEST(an_onnx_input_has_the_limit_of_a_width)
{
    const char *path = onnx_of(1048577, node("Tanh", "x", "y"));
    ASSERT_PAST_LIMIT(import(path), "past the limit of 1048576");
}
END_TEST

TEST(a_small_onnx_file_cannot_ask_for_much_memory)
{
    const struct byte_writer shape = joined(joined(number(1, 1), number(2, 7)), number(7, 100000000));
    struct byte_writer graph = message(5, joined(shape, text(8, "shape")));
    graph = joined(joined(graph, node("ConstantOfShape", "shape", "zeros")), node("Tanh", "x", "y"));
    const char *path = onnx_of(1, graph);
    ASSERT_PAST_LIMIT(import(path), "the limit is 134217728 bytes, and 32 for each of its own");
}
END_TEST

TEST(millions_of_empty_onnx_nodes_are_refused_while_they_are_parsed)
{
    struct byte_writer graph = {0};
    for (int i = 0; i < 1000000; i++)
        snni_put_bytes(&graph, "\x0A", 2);
    const char *path = onnx_of(1, graph);
    ASSERT_PAST_LIMIT(import(path), "the limit is 67108864 bytes, and 4 for each of its own");
}
END_TEST

TEST(an_onnx_file_ends_below_2_gib)
{
    ck_assert_int_eq(truncate(chain_of(1), (off_t)1 << 31), 0);
    ASSERT_PAST_LIMIT(import("t.onnx"), "at most 2 GiB");
    ASSERT_PAST_LIMIT(import("/dev/zero"), "limit of 67108864 bytes for a pipe or a device");
}
END_TEST
