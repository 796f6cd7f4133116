/* The pair of files that a model is exported as: their names and symbols, their frame, and the user's names
 * as strings. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "format/base/ascii.h"
#include "format/base/file.h"
#include "format/base/memory.h"
#include "format/os/path.h"
#include "runtime/exchange/c/export.h"

void snni_c_template(const struct c_export *job, struct byte_writer *out, const char *text)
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

/* It is ASCII, with no "??" to start a trigraph and no star to start or end a comment. */
void snni_c_string(struct byte_writer *out, const char *text)
{
    snni_put_format(out, "\"");
    for (const unsigned char *at = (const unsigned char *)(text ? text : ""); *at; at++)
        if (*at < ' ' || *at > '~' || *at == '*')
            snni_put_format(out, "\\%03o", *at);
        else
            snni_put_format(out, "%s%c", strchr("\"\\?", *at) ? "\\" : "", *at);
    snni_put_format(out, "\"");
}

static void put_string(struct byte_writer *out, const char *text)
{
    snni_put_format(out, "    ");
    snni_c_string(out, text);
    snni_put_format(out, ",\n");
}

static void put_names(struct c_export *job, const char *declarator, const char *comment,
                      const char *(*name_of)(const snn_model *, size_t), size_t count)
{
    if (!count || !name_of(job->model, 0))
        return;
    snni_put_format(&job->header, "\n/* %s */\nextern const char *const ", comment);
    snni_c_template(job, &job->header, declarator);
    snni_put_format(&job->header, ";\n");

    snni_put_format(&job->source, "const char *const ");
    snni_c_template(job, &job->source, declarator);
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
    snni_c_template(
        job, &job->header,
        "\n/* For each input, its categories with a NULL after the last; or NULL if it is a number. */\n"
        "extern const char *const *const $_categories[@_INPUTS];\n");
    snni_c_template(job, out, "const char *const *const $_categories[@_INPUTS] = {\n");
    for (size_t input = 0; input < snn_model_inputs(model); input++)
        if (snn_model_categories(model, input))
            snni_put_format(out, "    categories_%zu,\n", input);
        else
            snni_put_format(out, "    NULL,\n");
    snni_put_format(out, "};\n\n");
}

void snni_c_input_names(struct c_export *job)
{
    put_names(job, "$_input_names[@_INPUTS]", "The columns, in the order of `in`.", snn_model_input_name,
              snn_model_inputs(job->model));
}

void snni_c_other_names(struct c_export *job)
{
    const snn_model *model = job->model;
    put_categories(job);
    put_names(job, "$_class_names[@_CLASSES]",
              "In the order of `out`. A single output is the probability of the second.",
              snn_model_class_name, snn_model_classes(model));
    if (snn_model_task(model) == SNN_TASK_REGRESS && snn_model_targets(model) == snn_model_outputs(model))
        put_names(job, "$_target_names[@_OUTPUTS]", "In the order of `out`.", snn_model_target_name,
                  snn_model_targets(model));
}

/* ---- The files ------------------------------------------------------------------------------------- */

void snni_c_begin(struct c_export *job, const char *needs, const char *includes)
{
    const snn_model *model = job->model;
    struct byte_writer *header = &job->header;
    snni_put_format(header, "/* A neural network, exported by snn. It is C99, and needs %s. */\n", needs);
    snni_c_template(job, header, "#ifndef SNN_EXPORTED_@_H\n#define SNN_EXPORTED_@_H\n\n");
    snni_put_format(header, "%s#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n", includes);
    snni_put_format(header, "#define %s_INPUTS %zu\n#define %s_OUTPUTS %zu\n", job->capitals,
                    snn_model_inputs(model), job->capitals, snn_model_outputs(model));
    if (snn_model_classes(model))
        snni_put_format(header, "#define %s_CLASSES %zu\n", job->capitals, snn_model_classes(model));
    snni_put_format(&job->source, "/* A neural network, exported by snn. */\n#include \"%.*s.h\"\n\n",
                    (int)job->stem_length, job->stem);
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
    }
    return SNN_OK;
}

snn_status snni_c_open(struct c_export *job, const snn_model *model, const char *path,
                       const snn_settings *settings)
{
    *job = (struct c_export){model, snni_settings_or_defaults(settings), .path = path};
    TRY(choose_names(job, path));
    return lower_members(job);
}

snn_status snni_c_close(struct c_export *job, snn_status status)
{
    if (status == SNN_OK) {
        snni_put_format(&job->header, "\n#ifdef __cplusplus\n}\n#endif\n\n#endif\n");
        status = save_files(job, job->path);
    }
    for (size_t i = 0; i < job->count; i++)
        free(job->members[i].program);
    free(job->members);
    free(job->header.bytes);
    free(job->source.bytes);
    return status;
}
