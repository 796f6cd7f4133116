/* Small, sound files of every kind, which between them use most of what each format has. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "format/base/numeric.h"
#include "format/container/container.h"
#include "format/model/error_table.h"
#include "format/model/model.h"
#include "tests/fuzz/targets.h"
#include "tests/support/deflate.h"

static const char houses[] = "id,area,town,built,price,garden,label\n"
                             "1,52.5,Oslo,2001-04-03,\"$1,200\",yes,flat\n"
                             "2,130,Bergen,1987-11-30,\"$3,050\",no,house\n"
                             "3,,Oslo,1999-01-15,$980,yes,flat\n"
                             "4,88.25,\"Mo i \"\"Rana\"\"\",2010-06-01,\"$2,000\",no,cabin\n"
                             "5,61,Bergen,2020-02-29,\"$1,410\",yes,flat\n"
                             "6,1.45e2,Oslo,1975-08-20,\"$4,100\",NA,house\n"
                             "7,35,Bergen,1960-12-24,$700,no,cabin\n"
                             "8,140,Oslo,2015-05-17,\"$3,900\",yes,house\n";

static const struct {
    const char *path, *text;
} texts[] = {
    {KNOWN_TABLE, houses},
    {"german.csv", "\xef\xbb\xbfsep=;\r\nGr\xc3\xb6\xc3\x9f"
                   "e;Anteil;Tag;Wert\r\n1.234,5;12 %;01.02.2024 10:30;3\r\n"
                   "(7,25);5,5 %;13.02.2024 23:59;4\r\n-3;0 %;14.03.2024 00:00;5,5\r\n;;;\r\n"},
    {"quoted.csv",
     "name,item,size,y\n[text],,cm,\nAnn,\"pipe 10\\\"\",4,1.5\nBo,\"two\nlines, \"\"C:\\\"\"\",5,2\n"
     ",,,\n# a note\nZoe\u0308,\u1112\u1161\u11AB,7,3\nTotal,,16,6.5\n\nSource: a shop\n"},
    {"japanese.csv", "x,y\n1,\"\x95\x5C\"\n5,\x83\x7C\n70,\x83\x7C\n11,x\n"}, /* its length picks cp932 */
    {"spaced.data", "# a comment\n18.0   8  307.0\t\"chevy malibu\" 1\n15.0   ?  350.0\t\"buick\" 2\n"
                    "16.5   4  318.0\t\"buick\" 1\n"},
    {"chain.net",
     "input auto\ndense 4 relu # a comment\ndropout 0.1\ndense auto softmax\nloss cross_entropy\n"
     "optimizer sgd\nmomentum 0.9\nlr 0.03\nbatch 4\nholdout 0.3\npatience 2\nschedule plateau\n"
     "average 0.9\nclip-norm 2\n"},
    {"grid.net", "input 2\nhash_grid 3 2 5 2 1.5\ndense 1\n"},
    {"branches.net", "input 5\nskip: dense 3 leaky_relu 0.2\nlayer_norm 1e-3 frozen\ndense 3 no_bias gelu\n"
                     "deep: add skip\ndense 3 from input\nadd deep elu 0.5\nconcat skip\nrms_norm\ndense 2 "
                     "sin 3\ndense 1\nloss huber\nseed 7\n"},
};

enum { ARRAY_ROWS = 6, MOST_VALUES = 9 * ARRAY_ROWS };

/* A header, and then small values of `width` bytes with their largest byte at `top`. */
static void write_array(const char *path, const void *header, size_t size, size_t count, size_t width,
                        size_t top)
{
    uint8_t bytes[128 + 8 * MOST_VALUES] = {0};
    memcpy(bytes, header, size);
    for (size_t i = 0; i < count; i++)
        bytes[size + i * width + top] = (uint8_t)(count == ARRAY_ROWS ? i % 3 : 60 + i * i % 7);
    write_whole(path, bytes, size + count * width);
}

static void write_npy(const char *path, const char *type, const char *order, const char *shape, size_t count,
                      size_t top)
{
    char header[128] = "\x93NUMPY\x01\x00\x76";
    const int length = snprintf(header + 10, sizeof header - 10,
                                "{'descr': '%s', 'fortran_order': %s, 'shape': (%s), }", type, order, shape);
    memset(header + 10 + length, ' ', sizeof header - 10 - (size_t)length);
    header[sizeof header - 1] = '\n';
    write_array(path, header, sizeof header, count, (size_t)(type[2] - '0'), top);
}

static void write_tables(void)
{
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        write_whole(texts[i].path, texts[i].text, strlen(texts[i].text));
    uint8_t wide[2 * sizeof houses] = {0xff, 0xfe};
    for (size_t i = 0; houses[i]; i++)
        wide[2 + 2 * i] = (uint8_t)houses[i];
    write_whole("wide.txt", wide, sizeof wide);
    gzFile packed = gzopen("houses.csv.gz", "wb0");
    REQUIRE(packed && gzputs(packed, houses) > 0 && gzclose(packed) == Z_OK);

    write_array("images.idx", "\0\0\x08\x03\0\0\0\x06\0\0\0\x03\0\0\0\x03", 16, MOST_VALUES, 1, 0);
    write_array("labels.idx", "\0\0\x08\x01\0\0\0\x06", 8, ARRAY_ROWS, 1, 0);
    write_array("floats.idx", "\0\0\x0d\x02\0\0\0\x06\0\0\0\x09", 12, MOST_VALUES, 4, 0);
    write_npy("floats.npy", "<f4", "False", "6, 9", MOST_VALUES, 3);
    write_npy("labels.npy", "<i8", "False", "6,", ARRAY_ROWS, 0);
    write_npy("fortran.npy", ">f8", "True", "6, 9", MOST_VALUES, 0);
}

static void convert(const char *table, const char *path, const char *const *flags)
{
    snn_settings *settings = quick_settings(flags);
    REQUIRE(snn_table_convert(table, path, settings, NULL) == SNN_OK);
    snn_settings_free(settings);
}

static bool stop_after_two(void *user, const snn_progress *progress)
{
    (void)user;
    return progress->epoch < 2;
}

/* A checkpoint from the middle of a run. */
static snn_model *write_checkpoint(const char *path, const char *net, const char *const *flags)
{
    snn_settings *settings = quick_settings(flags);
    snn_dataset *dataset = NULL;
    snn_model *model = NULL;
    snn_trainer *trainer = NULL;
    REQUIRE(snn_dataset_load(KNOWN_TABLE, settings, &dataset) == SNN_OK);
    REQUIRE(snn_model_compile(net, &model) == SNN_OK);
    REQUIRE(snn_trainer_create(model, settings, &trainer) == SNN_OK);
    REQUIRE(snn_trainer_fit(trainer, dataset, NULL, stop_after_two, NULL) == SNN_OK);
    snn_trainer_free(trainer);
    REQUIRE(snn_model_save(model, path) == SNN_OK);
    snn_dataset_free(dataset);
    snn_settings_free(settings);
    return model;
}

/* The table has too few rows for a fit to measure them. */
static void give_errors(snn_model *model)
{
    struct error_table *table = model->member.errors = calloc(1, sizeof *table);
    REQUIRE(table);
    for (int i = 0; i < ERROR_KNOTS; i++)
        table->answers[i] = table->spreads[i] = i + 1;
}

static void write_deflated(const char *path, const char *from)
{
    struct container container = {.name = from};
    uint8_t *bytes = read_whole(from, &container.size);
    container.bytes = bytes;
    struct container_writer *writer = NULL;
    REQUIRE(snni_container_create(path, CONTAINER_MODEL, &writer) == SNN_OK);
    for (struct section section = {0}; snni_container_next(&container, &section);)
        (strcmp(section.type, "WGHT") ? snni_container_add : add_deflated)(
            writer, section.type, section.flags, section.bytes, section.size);
    REQUIRE(snni_container_commit(writer) == SNN_OK);
    free(bytes);
}

void write_seeds(void)
{
    write_tables();
    convert(KNOWN_TABLE, "houses.snnd", NULL);
    convert("images.idx", "images.snnd", (const char *[]){"labels", "labels.idx", NULL});

    snn_model *untrained = NULL;
    snn_model *classifier = write_checkpoint(KNOWN_MODEL, "chain.net", NULL);
    snn_model *regressor =
        write_checkpoint("prices.snn", "branches.net", (const char *[]){"target", "price", NULL});
    give_errors(regressor);
    REQUIRE(snn_model_save_fp16(regressor, "half.snn") == SNN_OK);
    REQUIRE(snn_model_compile("chain.net", &untrained) == SNN_OK);
    REQUIRE(snn_model_save(untrained, "untrained.snn") == SNN_OK);
    snn_model_free(write_checkpoint("members.snn", "chain.net",
                                    (const char *[]){"members", "2", "group", "town", NULL}));
    size_t size = 0;
    uint8_t *rich = read_whole(SOURCE_DIR "/tests/release/stage/rich.snn", &size);
    write_whole("rich.snn", rich, size);
    free(rich);
    uint8_t *int8 = read_whole(SOURCE_DIR "/tests/release/int8/rich.snn", &size);
    write_whole("int8.snn", int8, size);
    free(int8);
    write_deflated("deflated.snn", KNOWN_MODEL);
#if SNN_HAS_EXCHANGE
    REQUIRE(snn_export_onnx(classifier, "houses.onnx", NULL) == SNN_OK);
    REQUIRE(snn_export_onnx(regressor, "prices.onnx", NULL) == SNN_OK);
    snn_model *plain = NULL;
    REQUIRE(snn_model_parse("input 3\ndense 4 relu\nlayer_norm\ndense 2\n", &plain) == SNN_OK);
    REQUIRE(snn_export_safetensors(plain, "plain.safetensors", NULL) == SNN_OK);
    snn_model_free(plain);
#endif
    snn_model_free(untrained);
    snn_model_free(classifier);
    snn_model_free(regressor);
}
