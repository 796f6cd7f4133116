/* Fits a network from a pixel's position to its colour, and writes what it learnt as fitted.png.
 *
 *     fit_image [PICTURE.ppm] [fourier] [SETTING=VALUE ...]        such as device=cuda epochs=200
 *
 * Without a picture, it draws a Julia set. `fourier` takes Fourier features in place of the hash grid. */
#include <math.h>
#include <snn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#define LAYERS "dense 64 relu\ndense 64 relu\ndense 3\n"
#define RECIPE "lr 0.01\nschedule cosine\nbatch 512\nepochs 10\n"

static const char with_a_grid[] = "input 2\nhash_grid 16 2 14 8 1.3\n" LAYERS RECIPE "epsilon 1e-15\n";
static const char with_fourier_features[] = "input 2\nfourier 8\n" LAYERS RECIPE;

enum { DRAWN_SIDE = 256, LONGEST_SIDE = 8192 };

/* Red, green and blue from 0 to 255, row by row. */
struct picture {
    size_t width, height;
    float *colours;
};

static void require(bool condition, const char *complaint)
{
    if (!condition) {
        fprintf(stderr, "fit_image: %s\n", complaint);
        exit(1);
    }
}

static void check(snn_status status)
{
    require(status == SNN_OK, snn_last_error());
}

static void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count, size);
    require(memory, "out of memory");
    return memory;
}

static struct picture draw_julia_set(void)
{
    const size_t side = DRAWN_SIDE;
    const struct picture picture = {side, side, allocate(3 * side * side, sizeof(float))};
    for (size_t row = 0; row < side; row++)
        for (size_t column = 0; column < side; column++) {
            double x = 2.8 * (double)column / DRAWN_SIDE - 1.4, y = 2.8 * (double)row / DRAWN_SIDE - 1.4,
                   glow = 0;
            for (int turn = 0; turn < 20 && x * x + y * y < 1e4; turn++) {
                const double next = x * x - y * y - 0.4;
                y = 2 * x * y + 0.6;
                x = next;
                glow += exp(-hypot(x, y));
            }
            for (size_t c = 0; c < 3; c++)
                picture.colours[3 * (row * side + column) + c] =
                    (float)(127.5 - 127.5 * cos(0.5 * glow + 0.5 * (double)c));
        }
    return picture;
}

/* A number of a PPM header, where # starts a comment. It takes the one blank after it too. */
static size_t read_number(FILE *file)
{
    int c = getc(file);
    for (bool comment = false; c != EOF && (comment || c <= ' ' || c == '#'); c = getc(file))
        comment = c == '#' || (comment && c != '\n');
    size_t number = 0;
    for (; c >= '0' && c <= '9' && number <= LONGEST_SIDE; c = getc(file))
        number = 10 * number + (size_t)(c - '0');
    return number;
}

static struct picture read_ppm(const char *path)
{
    FILE *file = fopen(path, "rb");
    require(file, "the picture cannot be opened");
    char magic[3] = "";
    require(fgets(magic, sizeof magic, file) && !strcmp(magic, "P6"), "the picture is no binary PPM file");
    const size_t width = read_number(file), height = read_number(file), brightest = read_number(file);
    require(width && width <= LONGEST_SIDE && height && height <= LONGEST_SIDE && brightest == 255,
            "the picture needs sides of 1 to 8192 pixels, and 8 bits for each colour");
    const struct picture picture = {width, height, allocate(3 * width * height, sizeof(float))};
    for (size_t i = 0; i < 3 * width * height; i++)
        picture.colours[i] = (float)getc(file);
    require(!feof(file) && !ferror(file), "the picture is cut short");
    fclose(file);
    return picture;
}

static void put_number(unsigned char *to, size_t number)
{
    for (int i = 0; i < 4; i++)
        to[i] = (unsigned char)(number >> (24 - 8 * i));
}

static void write_chunk(FILE *file, const char *type, const unsigned char *data, size_t size)
{
    unsigned char length[4], checksum[4];
    put_number(length, size);
    put_number(checksum, crc32(crc32(0, (const Bytef *)type, 4), data, (uInt)size));
    fwrite(length, 1, 4, file);
    fputs(type, file);
    fwrite(data, 1, size, file);
    fwrite(checksum, 1, 4, file);
}

static void write_png(const char *path, struct picture picture)
{
    const size_t line = 3 * picture.width, size = (1 + line) * picture.height;
    uLongf packed_size = compressBound(size);
    unsigned char *lines = allocate(size, 1), *packed = allocate(packed_size, 1);
    for (size_t i = 0; i < line * picture.height; i++) /* each line starts with a 0: it is not filtered */
        lines[i + i / line + 1] = (unsigned char)lrintf(fminf(fmaxf(picture.colours[i], 0), 255));
    require(compress(packed, &packed_size, lines, size) == Z_OK, "out of memory");

    unsigned char header[13] = {[8] = 8, [9] = 2}; /* 8 bits each of red, green and blue */
    put_number(header, picture.width);
    put_number(header + 4, picture.height);
    FILE *file = fopen(path, "wb");
    require(file, "fitted.png cannot be written");
    fputs("\x89PNG\r\n\x1a\n", file);
    write_chunk(file, "IHDR", header, sizeof header);
    write_chunk(file, "IDAT", packed, packed_size);
    write_chunk(file, "IEND", header, 0);
    require(!ferror(file) && fclose(file) == 0, "fitted.png cannot be written");
    free(packed);
    free(lines);
}

/* The model scales positions and colours by itself, so both are given as they are. */
static struct picture fit(struct picture picture, const char *network, const snn_settings *settings)
{
    const size_t pixels = picture.width * picture.height;
    const struct picture fitted = {picture.width, picture.height, allocate(3 * pixels, sizeof(float))};
    float *positions = allocate(2 * pixels, sizeof(float));
    for (size_t i = 0; i < pixels; i++) {
        const size_t row = i / picture.width;
        positions[2 * i] = (float)(i % picture.width);
        positions[2 * i + 1] = (float)row;
    }

    snn_model *model = NULL;
    snn_dataset *data = NULL;
    snn_trainer *trainer = NULL;
    snn_predictor *predictor = NULL;
    check(snn_model_parse(network, &model));
    check(snn_dataset_from_targets(positions, pixels, 2, picture.colours, 3, &data));
    check(snn_trainer_create(model, settings, &trainer));
    check(snn_trainer_fit(trainer, data, NULL, NULL, NULL));
    check(snn_predictor_create(model, settings, &predictor));
    check(snn_predict(predictor, positions, pixels, fitted.colours));

    snn_predictor_free(predictor);
    snn_trainer_free(trainer);
    snn_dataset_free(data);
    snn_model_free(model);
    free(positions);
    return fitted;
}

int main(int argc, char **argv)
{
    const char *path = NULL, *network = with_a_grid;
    snn_settings *settings = NULL;
    check(snn_settings_create(&settings));
    for (int i = 1; i < argc; i++) {
        char *equals = strchr(argv[i], '=');
        if (equals) {
            *equals = '\0';
            check(snn_settings_set(settings, argv[i], equals + 1));
        } else if (!strcmp(argv[i], "fourier")) {
            network = with_fourier_features;
        } else {
            path = argv[i];
        }
    }

    const struct picture picture = path ? read_ppm(path) : draw_julia_set(),
                         fitted = fit(picture, network, settings);
    write_png("fitted.png", fitted);
    const size_t count = 3 * picture.width * picture.height;
    double squares = 0;
    for (size_t i = 0; i < count; i++)
        squares += pow((fitted.colours[i] - picture.colours[i]) / 255, 2);
    printf("wrote fitted.png, with a PSNR of %.1f dB\n", -10 * log10(squares / (double)count));
    free(fitted.colours);
    free(picture.colours);
    snn_settings_free(settings);
}
