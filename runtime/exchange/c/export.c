/* Exports a model as C: the names of its files and symbols, its header, and the user's names as strings. */
#include "runtime/exchange/c/export.h"
#include "runtime/exchange/common/precision.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "format/base/ascii.h"
#include "format/base/file.h"
#include "format/base/memory.h"
#include "format/base/numeric.h"
#include "format/os/path.h"

enum { C_NAME_SIZE = 64 };

struct c_export {
    const snn_model *model;
    struct c_member *members;
    size_t count;
    const char *stem; /* of both files' names */
    size_t stem_length;
    char name[C_NAME_SIZE], capitals[C_NAME_SIZE]; /* that the public names start with */
    bool needs_doubles;                            /* a column's signal is lost in a float */
    struct byte_writer header, source;
};

/* Appends `text`, with the model's name for each $ and the same in capitals for each @. */
static void put_template(const struct c_export *job, struct byte_writer *out, const char *text)
{
    while (*text) {
        const size_t plain = strcspn(text, "$@");
        snni_put_bytes(out, text, plain);
        text += plain;
        if (*text)
            snni_put_format(out, "%s", *text++ == '$' ? job->name : job->capitals);
    }
}

/* ---- The user's names ------------------------------------------------------------------------------ */

/* A name stands nowhere but in a string, in ASCII, and with no "??" to start a trigraph. */
static void put_string(struct byte_writer *out, const char *text)
{
    snni_put_format(out, "    \"");
    for (const unsigned char *at = (const unsigned char *)(text ? text : ""); *at; at++)
        if (*at < ' ' || *at > '~')
            snni_put_format(out, "\\%03o", *at);
        else
            snni_put_format(out, "%s%c", strchr("\"\\?", *at) ? "\\" : "", *at);
    snni_put_format(out, "\",\n");
}

static void put_names(struct c_export *job, const char *declarator, const char *comment,
                      const char *(*name_of)(const snn_model *, size_t), size_t count)
{
    if (!count || !name_of(job->model, 0))
        return;
    snni_put_format(&job->header, "\n/* %s */\nextern const char *const ", comment);
    put_template(job, &job->header, declarator);
    snni_put_format(&job->header, ";\n");

    snni_put_format(&job->source, "const char *const ");
    put_template(job, &job->source, declarator);
    snni_put_format(&job->source, " = {\n");
    for (size_t i = 0; i < count; i++)
        put_string(&job->source, name_of(job->model, i));
    snni_put_format(&job->source, "};\n\n");
}

static void put_categories(struct c_export *job)
{
    const snn_model *model = job->model;
    struct byte_writer *out = &job->source;
    bool any = false;
    for (size_t input = 0; input < snn_model_inputs(model); input++) {
        if (!snn_model_categories(model, input))
            continue;
        any = true;
        snni_put_format(out, "static const char *const categories_%zu[] = {\n", input);
        for (size_t i = 0; i < snn_model_categories(model, input); i++)
            put_string(out, snn_model_category_name(model, input, i));
        snni_put_format(out, "    NULL,\n};\n\n");
    }
    if (!any)
        return;
    put_template(
        job, &job->header,
        "\n/* For each input, its categories with a NULL after the last; or NULL if it is a number. */\n"
        "extern const char *const *const $_categories[@_INPUTS];\n");
    put_template(job, out, "const char *const *const $_categories[@_INPUTS] = {\n");
    for (size_t input = 0; input < snn_model_inputs(model); input++)
        if (snn_model_categories(model, input))
            snni_put_format(out, "    categories_%zu,\n", input);
        else
            snni_put_format(out, "    NULL,\n");
    snni_put_format(out, "};\n\n");
}

/* ---- Predicting ------------------------------------------------------------------------------------ */

static void put_target_scales(struct byte_writer *out, const struct c_member *member, size_t count)
{
    snni_put_format(out, "static const struct {\n    float scale, offset, offset_rest;\n} %stargets[] = {\n",
                    member->prefix);
    for (size_t i = 0; i < count; i++) {
        const struct target_scale *target = &member->view.target_scales[i];
        snni_put_format(out, "    {");
        snni_c_float(out, target->scale, ", ");
        snni_c_float(out, target->offset, ", ");
        snni_c_float(out, target->offset - (float)target->offset, "},\n");
    }
    snni_put_format(out, "};\n\n");
}

/* The model's own function if it has one member, else that member's. */
static void put_predict(struct c_export *job, const struct c_member *member, const char *suffix,
                        const char *type)
{
    struct byte_writer *out = &job->source;
    const char *prefix = member->prefix;
    if (job->count == 1)
        put_template(job, out, "\nvoid $_");
    else
        snni_put_format(out, "\nstatic void %s", prefix);
    snni_put_format(out,
                    "predict%s(const %s *in, %s *out)\n"
                    "{\n"
                    "    float x[%u], y[%s_OUTPUTS];\n"
                    "    %sencode_%s(in, x);\n"
                    "    %snetwork(x, y);\n"
                    "    for (long i = 0; i < %s_OUTPUTS; i++)\n"
                    "        out[i] = (%s)",
                    suffix, type, type, member->program->inputs, job->capitals, prefix, type, prefix,
                    job->capitals, type);
    if (member->view.target_scales)
        snni_put_format(
            out, "(y[i] * %stargets[i].scale + %stargets[i].offset_rest) + (%s)%stargets[i].offset;\n}\n",
            prefix, prefix, type, prefix);
    else
        snni_put_format(out, "y[i];\n}\n");
}

static void put_average(struct c_export *job, const char *suffix, const char *type)
{
    struct byte_writer *out = &job->source;
    snni_put_format(out,
                    "\nvoid %s_predict%s(const %s *in, %s *out)\n"
                    "{\n"
                    "    static void (*const members[])(const %s *, %s *) = {\n",
                    job->name, suffix, type, type, type, type);
    for (size_t i = 0; i < job->count; i++)
        snni_put_format(out, "        %spredict%s,\n", job->members[i].prefix, suffix);
    snni_put_format(out,
                    "    };\n"
                    "    members[0](in, out);\n"
                    "    for (long member = 1; member < %zu; member++) {\n"
                    "        %s answer[%s_OUTPUTS];\n"
                    "        members[member](in, answer);\n"
                    "        for (long i = 0; i < %s_OUTPUTS; i++)\n"
                    "            out[i] += (answer[i] - out[i]) / (%s)(member + 1);\n"
                    "    }\n"
                    "}\n",
                    job->count, type, job->capitals, job->capitals, type);
}

/* Returns the bytes of stack that a call takes. */
static size_t put_arithmetic(struct c_export *job)
{
    struct byte_writer *out = &job->source;
    const size_t outputs = snn_model_outputs(job->model);
    const bool exact = snni_c_column_routines(out, job->members, job->count), averages = job->count > 1;
    snni_c_network_routines(out, job->members, job->count);
    size_t floats = 0;
    for (const struct c_member *member = job->members; member < job->members + job->count; member++) {
        snni_c_input_stage(out, member, exact, job->needs_doubles);
        if (member->view.target_scales)
            put_target_scales(out, member, outputs);
        floats = larger(floats, snni_c_network(out, member) + member->program->inputs);
        put_predict(job, member, "", "float");
        if (job->needs_doubles)
            put_predict(job, member, "_f64", "double");
    }
    if (averages)
        put_average(job, "", "float");
    if (averages && job->needs_doubles)
        put_average(job, "_f64", "double");
    return (floats + outputs) * sizeof(float) + (averages ? outputs * sizeof(double) : 0);
}

/* ---- The files ------------------------------------------------------------------------------------- */

static void put_files(struct c_export *job)
{
    const snn_model *model = job->model;
    struct byte_writer *header = &job->header;
    put_template(job, header,
                 "/* A neural network, exported by snn. It is C99, and needs only libm. */\n"
                 "#ifndef SNN_EXPORTED_@_H\n#define SNN_EXPORTED_@_H\n\n"
                 "#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n");
    snni_put_format(header, "#define %s_INPUTS %zu\n#define %s_OUTPUTS %zu\n", job->capitals,
                    snn_model_inputs(model), job->capitals, snn_model_outputs(model));
    if (snn_model_classes(model))
        snni_put_format(header, "#define %s_CLASSES %zu\n", job->capitals, snn_model_classes(model));
    snni_put_format(&job->source,
                    "/* A neural network, exported by snn. */\n#include \"%.*s.h\"\n\n"
                    "#include <math.h>\n#include <stdint.h>\n#include <string.h>\n\n",
                    (int)job->stem_length, job->stem);

    put_names(job, "$_input_names[@_INPUTS]", "The columns, in the order of `in`.", snn_model_input_name,
              snn_model_inputs(model));
    put_categories(job);
    put_names(job, "$_class_names[@_CLASSES]",
              "In the order of `out`. A single output is the probability of the second.",
              snn_model_class_name, snn_model_classes(model));
    if (snn_model_task(model) == SNN_TASK_REGRESS && snn_model_targets(model) == snn_model_outputs(model))
        put_names(job, "$_target_names[@_OUTPUTS]", "In the order of `out`.", snn_model_target_name,
                  snn_model_targets(model));

    put_template(
        job, header,
        "\n/* Answers one row. `in` holds @_INPUTS raw values: a category as its place in its list (-1 if\n"
        " * unseen), NAN for a missing value. `out` gets @_OUTPUTS probabilities, or targets in their own\n");
    snni_put_format(header, " * units. It keeps no state, and takes about %zu bytes of stack. */\n",
                    put_arithmetic(job));
    put_template(job, header, "void $_predict(const float *in, float *out);\n");
    if (job->needs_doubles)
        put_template(
            job, header,
            "\n/* The same, for the columns whose values differ too little for a float to tell apart. */\n"
            "void $_predict_f64(const double *in, double *out);\n");
    snni_put_format(header, "\n#ifdef __cplusplus\n}\n#endif\n\n#endif\n");
}

/* Symbols take the file's name, with _ for what C does not allow. */
static snn_status choose_names(struct c_export *job, const char *path)
{
    const char *stem = path_name(path);
    const size_t length = strlen(stem);
    if (length < 3 || stem[length - 2] != '.' || (stem[length - 1] != 'c' && stem[length - 1] != 'C'))
        return snni_fail(SNN_ERROR_ARGUMENT, "%s is no name for a C file, such as model.c", path);
    if (strpbrk(stem, "\"'\\?\n\r"))
        return snni_fail(SNN_ERROR_ARGUMENT, "%s has a character in its name that #include cannot take",
                         path);
    job->stem = stem;
    job->stem_length = length - 2;

    char *end = job->name + snprintf(job->name, sizeof job->name, "%s", is_letter(*stem) ? "" : "model_");
    for (size_t i = 0; i < job->stem_length && end < job->name + C_NAME_SIZE - 1; i++)
        if (is_letter(stem[i]) || is_digit(stem[i]))
            *end++ = stem[i];
        else if (end[-1] != '_')
            *end++ = '_';
    if (end[-1] == '_')
        end[-1] = '\0';
    for (size_t i = 0; job->name[i]; i++)
        job->capitals[i] = (char)(job->name[i] >= 'a' ? job->name[i] - 'a' + 'A' : job->name[i]);
    return SNN_OK;
}

/* Neither replaces an old file until both are on disk. */
static snn_status save_files(const struct c_export *job, const char *path)
{
    char *header_path = snni_duplicate_text(path);
    struct file_writer *header = NULL;
    if (!header_path || job->header.failed || job->source.failed) {
        free(header_path);
        return SNN_ERROR_MEMORY;
    }
    header_path[strlen(path) - 1] = 'h';
    snn_status status = snni_file_create(header_path, &header);
    if (status == SNN_OK) {
        snni_file_write(header, job->header.bytes, job->header.size);
        status = snni_file_finish(header);
    }
    if (status == SNN_OK)
        status = snni_file_save(path, job->source.bytes, job->source.size);
    if (status == SNN_OK)
        status = snni_file_commit(header);
    else
        snni_file_abandon(header);
    free(header_path);
    return status;
}

static snn_status lower_members(struct c_export *job)
{
    job->members = snni_allocate(member_count(job->model), sizeof *job->members);
    if (!job->members)
        return SNN_ERROR_MEMORY;
    while (job->count < member_count(job->model)) {
        struct c_member *member = &job->members[job->count];
        TRY(snni_model_view(member_at(job->model, job->count), &member->view));
        void *memory = snni_allocate(1, snni_program_size(member->view.graph));
        if (!memory)
            return SNN_ERROR_MEMORY;
        member->program = snni_lower_inference(member->view.graph, false, memory);
        job->count++;
        if (job->model->other_count)
            snprintf(member->prefix, sizeof member->prefix, "member%u_", (uint8_t)job->count);
        const struct input_stage *stage = &member->view.stage;
        for (uint32_t i = 0; i < stage->op_count; i++)
            job->needs_doubles |= column_is_far_from_zero(&stage->ops[i]);
        job->needs_doubles |= stage_needs_doubles(stage);
    }
    return SNN_OK;
}

snn_status snn_export_c(const snn_model *model, const char *path, const snn_settings *settings)
{
    if (!model || !path)
        return snni_fail(SNN_ERROR_ARGUMENT, "snn_export_c() needs a model and a path");
    struct c_export job = {.model = model};
    TRY(choose_names(&job, path));
    snn_status status = lower_members(&job);
    if (status == SNN_OK) {
        put_files(&job);
        status = save_files(&job, path);
    }
    for (size_t i = 0; i < job.count; i++)
        free(job.members[i].program);
    free(job.members);
    if (status == SNN_OK && job.needs_doubles)
        snni_notice(snni_settings_or_defaults(settings),
                    "a column's values differ too little for a float to tell apart: call %s_predict_f64()",
                    job.name);
    free(job.header.bytes);
    free(job.source.bytes);
    return status;
}
