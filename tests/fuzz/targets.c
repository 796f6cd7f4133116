#include "tests/fuzz/targets.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "format/base/numeric.h"
#include "format/container/layout.h"

#define INPUT "input"

/* Writes a container with its size, its count of sections and its checksums made right, so that a changed
 * byte gets as far as the code that reads it. */
static void write_repaired(const uint8_t *original, size_t size)
{
    uint8_t *bytes = malloc(size + 1);
    REQUIRE(bytes);
    memcpy(bytes, original, size);
    uint32_t count = 0;
    for (size_t at = HEADER_SIZE; at + HEADER_SIZE <= size; count++) {
        struct section_header section;
        memcpy(&section, bytes + at, sizeof section);
        const size_t room = size - at - HEADER_SIZE, payload = smaller(section.size, room);
        const size_t stored = smaller(payload + padding_after(payload), room);
        if (!(section.flags & SECTION_DEFLATED))
            section.full_size = section.size;
        section.payload_crc32 = snni_crc32(0, bytes + at + HEADER_SIZE, stored);
        section.crc32 = header_crc32(&section);
        memcpy(bytes + at, &section, sizeof section);
        at += HEADER_SIZE + stored;
    }
    if (size >= HEADER_SIZE) {
        struct file_header header;
        memcpy(&header, bytes, sizeof header);
        header.size = size;
        header.section_count = count;
        header.crc32 = header_crc32(&header);
        memcpy(bytes, &header, sizeof header);
    }
    write_whole(INPUT, bytes, size);
    free(bytes);
}

/* The predictor that needs no heap has a reader of its own. */
static void predict_without_heap(void)
{
    size_t size = 0, needed = 0;
    uint8_t *file = read_whole(INPUT, &size);
    if (succeeded(snn_predictor_size(file, size, &needed)) && needed < 1 << 20) {
        snn_predictor *predictor = NULL;
        void *memory = malloc(needed);
        if (succeeded(snn_predictor_init(file, size, memory, needed, &predictor))) {
            float *inputs = calloc(snn_predictor_inputs(predictor), sizeof(float));
            float *outputs = calloc(snn_predictor_outputs(predictor), sizeof(float));
            const snn_status status = snn_predict(predictor, inputs, 1, outputs);
            REQUIRE(status == SNN_OK || status == SNN_ERROR_DATA); /* the weights may overflow */
            free(inputs);
            free(outputs);
        }
        free(memory);
    }
    free(file);
}

static bool take_model(const uint8_t *bytes, size_t size)
{
    snn_model *model = NULL;
    write_repaired(bytes, size);
    predict_without_heap();
    if (!succeeded(snn_model_load(INPUT, &model)))
        return false;
    use_model(model);
    return true;
}

static bool take_dataset(const uint8_t *bytes, size_t size)
{
    snn_dataset *dataset = NULL;
    write_repaired(bytes, size);
    use_reader(INPUT);
    if (!succeeded(snn_dataset_load(INPUT, NULL, &dataset)))
        return false;
    use_dataset(dataset);
    return true;
}

static bool take_net(const uint8_t *bytes, size_t size)
{
    snn_model *model = NULL;
    write_whole(INPUT, bytes, size);
    if (!succeeded(snn_model_compile(INPUT, &model)))
        return false;
    use_model(model);
    return true;
}

/* Reading a table into memory and converting it to a file must agree. */
static bool take_table_with(const char *path, const char *const *flags)
{
    snn_settings *settings = quick_settings(flags);
    snn_dataset *loaded = NULL, *converted = NULL;
    const bool accepted = succeeded(snn_dataset_load(path, settings, &loaded));
    if (accepted && succeeded(snn_table_convert(path, "converted.snnd", settings, NULL))) {
        REQUIRE(snn_dataset_load("converted.snnd", NULL, &converted) == SNN_OK);
        REQUIRE(snn_dataset_checksum(converted) == snn_dataset_checksum(loaded));
    }
    if (accepted)
        use_dataset(loaded);
    snn_dataset_free(converted);
    snn_settings_free(settings);
    return accepted;
}

/* The input's length picks the flags, so that every input stays a plain file. */
static bool take_text(const uint8_t *bytes, size_t size)
{
    static const char *const flags[][5] = {{"target", "first"},
                                           {"categorical", "1-2", "task", "regress"},
                                           {"target", "none", "no-header", "on"},
                                           {"weight", "2", "dates", "day-first"},
                                           {"target", "2,last", "decimal", ","},
                                           {"encoding", "windows-1252"},
                                           {"encoding", "cp932", "missing", "-999,keine"}};
    write_whole(INPUT, bytes, size);
    use_reader(INPUT);
    const bool with_flags = take_table_with(INPUT, flags[size % COUNT_OF(flags)]);
    return take_table_with(INPUT, NULL) || with_flags;
}

/* An array serves as a table, as the inputs to sound labels, and as the labels of sound inputs. */
static bool take_array(const uint8_t *bytes, size_t size, const char *inputs, const char *labels)
{
    write_whole(INPUT, bytes, size);
    use_reader(INPUT);
    return take_table_with(INPUT, NULL) + take_table_with(INPUT, (const char *[]){"labels", labels, NULL}) +
           take_table_with(inputs, (const char *[]){"labels", INPUT, NULL});
}

static bool take_idx(const uint8_t *bytes, size_t size)
{
    return take_array(bytes, size, "images.idx", "labels.idx");
}

static bool take_npy(const uint8_t *bytes, size_t size)
{
    return take_array(bytes, size, "floats.npy", "labels.npy");
}

#if SNN_HAS_EXCHANGE
static bool take_import(const uint8_t *bytes, size_t size)
{
    snn_model *model = NULL;
    write_whole(INPUT, bytes, size);
    if (!succeeded(snn_import(INPUT, NULL, &model)))
        return false;
    use_model(model);
    return true;
}
#endif

const struct target targets[] = {
    {"model",
     take_model,
     {KNOWN_MODEL, "prices.snn", "half.snn", "int8.snn", "deflated.snn", "untrained.snn", "members.snn",
      "rich.snn"}},
    {"dataset", take_dataset, {"houses.snnd", "images.snnd"}},
    {"net", take_net, {"chain.net", "branches.net"}},
    {"csv",
     take_text,
     {KNOWN_TABLE, "german.csv", "spaced.data", "wide.txt", "quoted.csv", "japanese.csv", "houses.csv.gz"}},
    {"idx", take_idx, {"images.idx", "labels.idx", "floats.idx"}},
    {"npy", take_npy, {"floats.npy", "labels.npy", "fortran.npy"}},
#if SNN_HAS_EXCHANGE
    {"onnx", take_import, {"houses.onnx", "prices.onnx"}},
    {"safetensors", take_import, {"plain.safetensors"}},
#endif
};

const size_t target_count = COUNT_OF(targets);
