/* The names of a model's layers, and reading the section that stores them with which layers are frozen. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "format/model/model.h"
#include "format/model/sections.h"

static bool is_taken(const snn_model *model, const char *name)
{
    for (uint32_t at = 1; at < model->member.graph.count; at++)
        if (!strcmp(model->layer_names[at].text, name))
            return true;
    return !strcmp(name, "input");
}

struct layer_name snni_layer_name(const snn_model *model, uint32_t node)
{
    struct layer_name name = node ? model->layer_names[node] : (struct layer_name){"input"};
    if (*name.text)
        return name;
    snprintf(name.text, sizeof name.text, "h%" PRIu32, node);
    for (uint32_t other = 2; is_taken(model, name.text); other++)
        snprintf(name.text, sizeof name.text, "h%" PRIu32 "_%" PRIu32, node, other);
    return name;
}

snn_status snni_layer_find(const snn_model *model, const char *name, uint32_t *node)
{
    for (*node = 0; *node < model->member.graph.count; ++*node)
        if (!strcmp(snni_layer_name(model, *node).text, name))
            return SNN_OK;
    return snni_fail(SNN_ERROR_ARGUMENT,
                     "no layer is named \"%.80s\": a .net file names one by starting its line with \"NAME:\"",
                     name);
}

/* Whether a .net file could have given it. */
static bool is_one_word(const char *name)
{
    size_t length = 0;
    while ((unsigned char)name[length] > ' ' && !strchr("#:=", name[length]))
        length++;
    return !name[length] && length < sizeof(struct layer_name);
}

snn_status snni_layer_names_read(const struct container *container, snn_model *model)
{
    struct section section;
    if (!snni_container_find(container, LAYER_NAMES_SECTION, &section))
        return SNN_OK;
    struct byte_reader reader = snni_section_reader(&section);
    for (uint32_t at = 1; at < model->member.graph.count; at++) {
        struct node *node = &model->member.graph.nodes[at];
        node->frozen = snni_get_u32(&reader) & LAYER_FROZEN;
        const char *name = snni_get_text(&reader);
        if (!name || !is_one_word(name) || (*name && is_taken(model, name)) ||
            (node->frozen && !node_has_parameters(node)))
            return snni_section_invalid(container, LAYER_NAMES_SECTION);
        memcpy(model->layer_names[at].text, name, strlen(name));
    }
    return read_in_full(&reader) ? SNN_OK : snni_section_invalid(container, LAYER_NAMES_SECTION);
}
