/* The files of an export in integers. The header says what each number counts, to people and to programs. */
#include "runtime/exchange/c/integer/model.h"

static void put_unit(struct byte_writer *out, int decimals)
{
    snni_put_format(out, "unit %s", decimals > 0 ? "0." : "1");
    for (int i = 0; i < (decimals > 0 ? decimals - 1 : -decimals); i++)
        snni_put_format(out, "0");
    snni_put_format(out, "%s", decimals > 0 ? "1" : "");
}

/* The inputs or the outputs. */
struct side {
    const char *array;
    const struct int_column *columns;
    size_t count;
    const char *(*name_of)(const snn_model *model, size_t index);
};

/* Columns without names share a line if they can, and so do the pixels of a picture. */
static size_t sharing_a_line(const snn_model *model, const struct side *side, size_t first)
{
    size_t count = 1;
    while (first + count < side->count &&
           same_unit_and_range(&side->columns[first], &side->columns[first + count]))
        count++;
    return count >= PICTURE_COLUMNS || !side->name_of(model, first) ? count : 1;
}

static void put_lines(struct c_export *job, const struct side *side)
{
    struct byte_writer *out = &job->header;
    const bool inputs = side->name_of == snn_model_input_name;
    for (size_t at = 0, count = 0; at < side->count; at += count) {
        const struct int_column *column = &side->columns[at];
        const size_t categories = inputs ? snn_model_categories(job->model, at) : 0;
        count = sharing_a_line(job->model, side, at);
        snni_put_format(out, " *     %s[%zu]", side->array, at);
        if (count > 1)
            snni_put_format(out, " to %s[%zu]", side->array, at + count - 1);
        if (count == 1 && side->name_of(job->model, at)) {
            snni_put_format(out, " ");
            snni_c_string(out, side->name_of(job->model, at));
        }
        snni_put_format(out, ": ");
        put_unit(out, column->decimals);
        if (categories)
            snni_put_format(out, ", a category");
        else if (inputs)
            snni_put_format(out, ", from %ld to %ld", (long)column->low, (long)column->high);
        snni_put_format(out, "\n");
    }
}

static void put_decimals(struct c_export *job, const char *macro, const struct side *side)
{
    enum { IN_A_LINE = 32 };
    snni_put_format(&job->header, "#define %s_%s {", job->capitals, macro);
    for (size_t i = 0; i < side->count; i++)
        snni_put_format(&job->header, "%s%d",
                        !i              ? ""
                        : i % IN_A_LINE ? ", "
                                        : ", \\\n    ",
                        side->columns[i].decimals);
    snni_put_format(&job->header, "}\n");
}

static const char *output_name(const snn_model *model, size_t output)
{
    const size_t outputs = snn_model_outputs(model);
    if (snn_model_classes(model))
        return snn_model_class_name(model, outputs == 1 ? 1 : output);
    return snn_model_targets(model) == outputs ? snn_model_target_name(model, output) : NULL;
}

size_t snni_int_model_write(const struct int_model *model, struct c_export *job)
{
    struct byte_writer *header = &job->header;
    const struct side inputs = {"in", model->columns, model->inputs, snn_model_input_name},
                      outputs = {"out", model->columns + model->inputs, model->outputs, output_name};
    snni_c_begin(job, "no library and no floating point", "#include <stddef.h>\n#include <stdint.h>\n\n");
    snni_c_template(job, header, "#define @_MISSING INT32_MIN\n");
    snni_c_other_names(job);
    snni_c_template(
        job, header,
        "\n/* Answers one row. Each number counts units: in a unit of 0.01, the value 2.5 is 250. A category "
        "is\n"
        " * its place in its list (-1 if unseen), a date is in days since 1899-12-30, and a missing value "
        "is\n"
        " * @_MISSING. A number saturates at the ends of its range, which are given in counts.\n *\n");
    put_lines(job, &inputs);
    put_lines(job, &outputs);
    snni_put_format(header, " *\n * It keeps no state, and takes about %zu bytes of stack. */\n",
                    int_stack_bytes(&model->program));
    snni_c_template(job, header,
                    "void $_predict_int(const int32_t *in, int32_t *out);\n\n"
                    "/* To initialise arrays with. Each unit is 10 to the power of minus these. */\n");
    put_decimals(job, "INPUT_DECIMALS", &inputs);
    put_decimals(job, "OUTPUT_DECIMALS", &outputs);
    return snni_int_print(&model->program, job->name, &job->source);
}
