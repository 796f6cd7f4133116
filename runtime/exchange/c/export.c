/* Exports a model as C that computes in floats. */
#include "runtime/exchange/c/export.h"

#include "format/base/numeric.h"
#include "format/edit/quantize.h"
#include "runtime/exchange/common/precision.h"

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
        snni_c_template(job, out, "\nvoid $_");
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
static size_t put_arithmetic(struct c_export *job, bool doubles)
{
    struct byte_writer *out = &job->source;
    const size_t outputs = snn_model_outputs(job->model);
    const bool exact = snni_c_column_routines(out, job->members, job->count), averages = job->count > 1;
    snni_c_network_routines(out, job->members, job->count);
    size_t floats = 0;
    for (const struct c_member *member = job->members; member < job->members + job->count; member++) {
        snni_c_input_stage(out, member, exact, doubles);
        if (member->view.target_scales)
            put_target_scales(out, member, outputs);
        floats = larger(floats, snni_c_network(out, member) + member->program->inputs);
        put_predict(job, member, "", "float");
        if (doubles)
            put_predict(job, member, "_f64", "double");
    }
    if (averages)
        put_average(job, "", "float");
    if (averages && doubles)
        put_average(job, "_f64", "double");
    return (floats + outputs) * sizeof(float) + (averages ? outputs * sizeof(double) : 0);
}

/* Whether a column's signal is lost in a float. */
static bool needs_doubles(const struct c_export *job)
{
    bool needs = false;
    for (const struct c_member *member = job->members; member < job->members + job->count; member++) {
        const struct input_stage *stage = &member->view.stage;
        for (uint32_t i = 0; i < stage->op_count; i++)
            needs |= column_is_far_from_zero(&stage->ops[i]);
        needs |= stage_needs_doubles(stage);
    }
    return needs;
}

void snni_c_write_floats(struct c_export *job)
{
    struct byte_writer *header = &job->header;
    const bool doubles = needs_doubles(job);
    for (size_t i = 0; i < job->count; i++)
        snni_c_choose_weights(&job->members[i], job->settings->export.weights);
    if (job->settings->export.weights == WEIGHTS_INT8)
        snni_notice_unsuited(job->model, job->settings);

    snni_c_begin(job, "only libm", "");
    snni_put_format(&job->source, "#include <math.h>\n#include <stdint.h>\n#include <string.h>\n\n");
    snni_c_input_names(job);
    snni_c_other_names(job);
    snni_c_template(
        job, header,
        "\n/* Answers one row. `in` holds @_INPUTS raw values: a category as its place in its list (-1 if\n"
        " * unseen), NAN for a missing value. `out` gets @_OUTPUTS probabilities, or targets in their own\n");
    snni_put_format(header, " * units. It keeps no state, and takes about %zu bytes of stack. */\n",
                    put_arithmetic(job, doubles));
    snni_c_template(job, header, "void $_predict(const float *in, float *out);\n");
    if (!doubles)
        return;
    snni_c_template(
        job, header,
        "\n/* The same, for the columns whose values differ too little for a float to tell apart. */\n"
        "void $_predict_f64(const double *in, double *out);\n");
    snni_notice(job->settings,
                "a column's values differ too little for a float to tell apart: call %s_predict_f64()",
                job->name);
}

snn_status snn_export_c(const snn_model *model, const char *path, const snn_settings *settings)
{
    if (!model || !path)
        return snni_fail(SNN_ERROR_ARGUMENT, "snn_export_c() needs a model and a path");
    if (settings && settings->export.integer)
        return snni_fail(
            SNN_ERROR_ARGUMENT,
            "an export in integers takes its ranges from data, so call snn_export_c_with_data()");
    struct c_export job;
    const snn_status status = snni_c_open(&job, model, path, settings);
    if (status == SNN_OK)
        snni_c_write_floats(&job);
    return snni_c_close(&job, status);
}
