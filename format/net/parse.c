/* Reads a .net file: a line is a layer or a setting of the recipe.
 *
 *   layer = [NAME ":"] kind {argument} [activation] ["frozen"] ["from" NAME]
 *
 * A layer takes the one before it, unless it names another. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "format/base/memory.h"
#include "format/base/number.h"
#include "format/base/numeric.h"
#include "format/base/words.h"
#include "format/model/setting_table.h"
#include "format/net/net.h"

#define bad_line(...) snni_fail(SNN_ERROR_FORMAT, __VA_ARGS__)

enum { MAX_TEXT_BYTES = 1 << 20, MAX_WORDS = 12, WORD_SIZE = sizeof(struct layer_name) };

struct line {
    char words[MAX_WORDS][WORD_SIZE];
    size_t count, next;
};

struct parser {
    snn_model *model;
    struct graph *graph;
    snn_settings settings;
    uint32_t line_number;
    struct line line;
    uint32_t from; /* what feeds the next node */
    uint32_t node_lines[MAX_NODES];
    struct {
        char text[WORD_SIZE];
        uint32_t node;
    } names[MAX_NODES];
    size_t name_count;
};

/* ---- Words ---- */

static snn_status split(const char *at, const char *end, struct line *line)
{
    *line = (struct line){0};
    for (size_t length = 0; at < end && *at != '#'; at++) {
        if (*at == ' ' || *at == '\t' || *at == '=') {
            length = 0;
            continue;
        }
        if ((unsigned char)*at < ' ')
            return bad_line("this is not the plain text of a .net file (if it is UTF-16, save it as UTF-8)");
        line->count += length == 0;
        if (line->count > MAX_WORDS || length + 1 == WORD_SIZE)
            return snni_fail(SNN_ERROR_LIMIT,
                             "a line has at most %d words of %d letters; a comment starts with #", MAX_WORDS,
                             WORD_SIZE - 1);
        line->words[line->count - 1][length++] = *at;
        if (*at == ':')
            length = 0;
    }
    return SNN_OK;
}

static const char *peek(const struct line *line)
{
    return line->next < line->count ? line->words[line->next] : "";
}

static const char *take(struct line *line)
{
    const char *word = peek(line);
    line->next += line->next < line->count;
    return word;
}

static bool accept(struct line *line, const char *word)
{
    const bool found = snni_word_is(peek(line), word);
    line->next += found;
    return found;
}

static void accept_number(struct line *line, float *number)
{
    double value = 0;
    if (snni_parse_number(peek(line), strlen(peek(line)), &value) && isfinite((float)value)) {
        *number = (float)value;
        line->next++;
    }
}

/* ---- Names ---- */

static bool look_up(const struct parser *parser, const char *name, uint32_t *node)
{
    for (size_t i = 0; i < parser->name_count; i++)
        if (!strcmp(parser->names[i].text, name)) {
            *node = parser->names[i].node;
            return true;
        }
    *node = 0;
    return !strcmp(name, "input");
}

static snn_status resolve(const struct parser *parser, const char *name, uint32_t *node)
{
    return look_up(parser, name, node)
               ? SNN_OK
               : bad_line("no earlier layer is named \"%s\": name one by starting its line with \"%s:\"",
                          name, name);
}

/* A node may get several names, through "identity". The model keeps its first. */
static snn_status define(struct parser *parser, const char *name)
{
    uint32_t node = 0;
    if (look_up(parser, name, &node) && node != parser->from)
        return bad_line("two layers are named \"%s\"", name);
    if (parser->name_count == MAX_NODES)
        return snni_fail(SNN_ERROR_LIMIT, "a network may have at most %d names", MAX_NODES);
    memcpy(parser->names[parser->name_count].text, name, strlen(name) + 1);
    parser->names[parser->name_count++].node = parser->from;
    char *kept = parser->model->layer_names[parser->from].text;
    if (parser->from && !*kept)
        memcpy(kept, name, strlen(name) + 1);
    return SNN_OK;
}

/* ---- Layers ---- */

/* The usual node of the layer or the activation that `word` names. */
static bool find_layer(const char *word, struct node *node)
{
    for (size_t i = 0; i < COUNT_OF(snni_layer_types); i++) {
        const struct layer_type *type = snni_layer_types[i];
        *node = snni_usual_node(type);
        if ((type->name && snni_word_is(word, type->name)) ||
            (type->synonym && snni_word_is(word, type->synonym)))
            return true;
    }
    const int activation = *word ? snni_choice_place(snni_setting_find("activation"), word) : -1;
    if (activation < 0)
        return false;
    *node = snni_activation_node((snn_activation)activation);
    return true;
}

static bool find_line_end(const char *word, struct node *node)
{
    return find_layer(word, node) && node_type(node)->ends_line;
}

static snn_status parse_input(struct parser *parser)
{
    if (parser->graph->count)
        return bad_line("a network has one input line, before its layers");
    TRY(snni_width_parse(take(&parser->line), "input", &parser->model->declared_inputs));
    snni_graph_begin(parser->graph, parser->model->declared_inputs);
    parser->model->auto_inputs = parser->model->declared_inputs == 0;
    parser->node_lines[0] = parser->line_number;
    return SNN_OK;
}

/* One name is the second input; two are both. */
static snn_status parse_two_inputs(struct parser *parser, struct node *node)
{
    if (!*peek(&parser->line))
        return bad_line("%s takes the name of an earlier layer, or the names of two", snni_node_name(node));
    TRY(resolve(parser, take(&parser->line), &node->inputs[1]));
    struct node line_end;
    uint32_t second = 0;
    const char *word = peek(&parser->line);
    if (!*word || (!look_up(parser, word, &second) && find_line_end(word, &line_end)))
        return SNN_OK;
    node->inputs[0] = node->inputs[1];
    return resolve(parser, take(&parser->line), &node->inputs[1]);
}

/* Takes the word that `node` was found by, and its arguments. */
static snn_status parse_node(struct parser *parser, struct node node)
{
    const struct layer_type *type = node_type(&node);
    struct line *line = &parser->line;
    take(line);
    if (type == &snni_input_layer)
        return parse_input(parser);
    if (node_is_dense(&node) && parser->model->auto_outputs)
        return bad_line("only the last dense layer may have a width of auto");

    node.inputs[0] = parser->from;
    if (type->inputs == 2)
        TRY(parse_two_inputs(parser, &node));
    const char *arguments[MAX_ARGUMENTS];
    for (uint32_t i = 0; i < type->arguments; i++)
        arguments[i] = take(line);
    if (type->parse)
        TRY(type->parse(arguments, &node));
    if (node.constant != 0)
        accept_number(line, &node.constant);
    node.biased = node.biased && !accept(line, "no_bias");
    if (type == &snni_activation_layer && node.activation == SNN_IDENTITY)
        return SNN_OK;

    parser->model->auto_outputs |= node_is_dense(&node) && node.width == 0;
    parser->from = snni_graph_append(parser->graph, node);
    TRY(snni_node_check(parser->graph, parser->from));
    parser->node_lines[parser->from] = parser->line_number;
    return SNN_OK;
}

static snn_status unknown(const char *word, bool starts_line)
{
    struct suggestion suggestion = {.word = word};
    for (int i = 0; i < ACTIVATIONS; i++)
        snni_suggest(&suggestion, snni_activation_name((snn_activation)i));
    for (size_t i = 0; i < COUNT_OF(snni_layer_types); i++)
        if (snni_layer_types[i]->name && (starts_line || snni_layer_types[i]->ends_line))
            snni_suggest(&suggestion, snni_layer_types[i]->name);
    for (size_t i = 0; starts_line && snn_setting_at(i); i++)
        if (snn_setting_at(i)->group == SNN_SETTING_RECIPE)
            snni_suggest(&suggestion, snn_setting_at(i)->name);
    const char *cause = starts_line ? "is neither a layer nor a setting" : "makes no sense here";
    if (suggestion.nearest && suggestion.distance)
        return bad_line("\"%s\" %s: did you mean \"%s\"?", word, cause, suggestion.nearest);
    return bad_line("\"%s\" %s", word, cause);
}

static snn_status parse_layer(struct parser *parser, const char *name)
{
    struct line *line = &parser->line;
    struct node node;
    if (!find_layer(peek(line), &node))
        return unknown(peek(line), true);
    if (parser->graph->count == 0 && node_type(&node) != &snni_input_layer)
        return bad_line("the layers start with \"input N\" or \"input auto\"");
    if (line->count > line->next + 2 && snni_word_is(line->words[line->count - 2], "from")) {
        TRY(resolve(parser, line->words[line->count - 1], &parser->from));
        line->count -= 2;
    }
    const bool ended = node_type(&node)->ends_line;
    TRY(parse_node(parser, node));
    const uint32_t first = parser->from;
    if (!ended && find_line_end(peek(line), &node))
        TRY(parse_node(parser, node));
    if (!ended && node_has_parameters(&parser->graph->nodes[first]) && accept(line, "frozen"))
        parser->graph->nodes[first].frozen = true;
    if (*peek(line))
        return unknown(peek(line), false);
    return name ? define(parser, name) : SNN_OK;
}

/* ---- Lines ---- */

static snn_status parse_setting(struct parser *parser, const struct setting *setting)
{
    const char *name = setting->info.name;
    if (setting->info.group != SNN_SETTING_RECIPE)
        return bad_line("%s is not part of a recipe: %s", name,
                        setting->info.group == SNN_SETTING_SHAPE ? "write the layers, as in \"dense 64 relu\""
                                                                 : "give it as a flag");
    if (parser->line.count != 2)
        return bad_line("%s takes one value", name);
    if (snni_value_parse(setting, parser->line.words[1], &parser->settings) != SNN_OK)
        return bad_line("%s %s", name, snn_last_error());
    return SNN_OK;
}

static snn_status parse_line(struct parser *parser, const char *start, const char *end)
{
    struct line *line = &parser->line;
    TRY(split(start, end, line));
    if (line->count == 0)
        return SNN_OK;
    char *first = line->words[0], *colon = strchr(first, ':');
    if (colon)
        *colon = '\0';
    struct node node;
    const char *second = line->words[1];
    if (colon && find_layer(second, &node) && (line->count > 2 || !snni_setting_find(first)))
        return parse_layer(parser, take(line));
    const bool is_layer = find_layer(first, &node) && !node_type(&node)->ends_line;
    const struct setting *setting = snni_setting_find(first + strspn(first, "-"));
    if (setting && !is_layer)
        return parse_setting(parser, setting);
    if (colon && !is_layer)
        return unknown(line->count > 2 ? second : first, true);
    return parse_layer(parser, NULL);
}

static snn_status parse_lines(struct parser *parser, const char *at, const char *end)
{
    if (end - at >= 3 && !memcmp(at, "\xef\xbb\xbf", 3))
        at += 3;
    while (at < end) {
        const char *start = at;
        while (at < end && *at != '\n' && *at != '\r')
            at++;
        parser->line_number++;
        TRY(parse_line(parser, start, at));
        at += at < end ? 1 + (end - at >= 2 && !memcmp(at, "\r\n", 2)) : 0;
    }
    parser->line_number = 0;
    if (parser->graph->count < 2)
        return bad_line("a network needs an input line and a layer, such as \"dense 10\"");
    const uint32_t unused = snni_graph_first_unused(parser->graph);
    if (unused != parser->graph->count - 1) {
        parser->line_number = parser->node_lines[unused];
        return bad_line("this layer feeds no later one");
    }
    parser->model->member.recipe = parser->settings.recipe;
    return snni_graph_check(parser->graph);
}

snn_status snni_net_parse(const char *text, size_t size, const char *path, snn_model *model)
{
    if (size > MAX_TEXT_BYTES)
        return snni_fail(SNN_ERROR_LIMIT, "%s is longer than the limit of %d bytes for the text of a network",
                         path ? path : "the text", MAX_TEXT_BYTES);
    struct parser *parser = snni_allocate(1, sizeof *parser);
    if (!parser)
        return SNN_ERROR_MEMORY;
    parser->model = model;
    parser->graph = &model->member.graph;
    parser->settings.recipe = model->member.recipe;
    model->source_crc32 = snni_crc32(0, text, size);
    const snn_status status = parse_lines(parser, text, text + size);
    if (status != SNN_OK && parser->line_number)
        snni_set_error("%s%sline %" PRIu32 ": %s", path ? path : "", path ? ", " : "", parser->line_number,
                       snn_last_error());
    else if (status != SNN_OK && path)
        snni_set_error("%s: %s", path, snn_last_error());
    free(parser);
    return status == SNN_ERROR_MISMATCH ? SNN_ERROR_FORMAT : status;
}
