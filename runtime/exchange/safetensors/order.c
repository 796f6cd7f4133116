/* Puts modules in order. Numbers order the names of one family, widths must chain, and where that leaves a
 * choice, words such as "input" and "head" may settle it. Anything still open is asked of the user. */
#include <string.h>

#include "format/base/words.h"
#include "runtime/exchange/safetensors/modules.h"

enum { MAX_TRIES = 100000 /* steps of the search, which names of many families could make endless */ };

struct search {
    const struct network *network; /* of dense modules alone, in their natural order */
    bool hinted;                   /* words may rule out orders */
    size_t path[MAX_NODES], found[MAX_NODES];
    bool used[MAX_NODES];
    size_t elder[MAX_NODES]; /* the module of the same family that must come before, or itself */
    size_t solutions, tries;
};

static bool has_word(const char *name, const char *words)
{
    while (*name) {
        char word[16] = "";
        const size_t length = strcspn(name, "0123456789._/-: ");
        if (length < sizeof word)
            memcpy(word, name, length);
        if (snni_word_place(word, words) >= 0)
            return true;
        name += length ? length : 1;
    }
    return false;
}

/* -1 for the start of a network, 1 for its end. */
static int hinted_place(const char *name)
{
    if (has_word(name, "out|output|head|classifier|final|last|logits|decoder|dec"))
        return 1;
    return has_word(name, "in|input|first|stem|encoder|enc|backbone") ? -1 : 0;
}

static bool may_follow(const struct search *search, size_t depth, size_t next)
{
    const struct network *network = search->network;
    if (search->used[next] || (search->elder[next] != next && !search->used[search->elder[next]]))
        return false;
    if (depth == 0)
        return true;
    const struct module *before = &network->modules[search->path[depth - 1]],
                        *module = &network->modules[next];
    return module_width(network, before, false) == module_width(network, module, true) &&
           (!search->hinted || hinted_place(before->name) <= hinted_place(module->name));
}

/* Stops at the second solution. */
static void descend(struct search *search, size_t depth)
{
    if (depth == search->network->count && search->solutions++ == 0)
        memcpy(search->found, search->path, sizeof search->found);
    if (++search->tries > MAX_TRIES)
        search->solutions = 2;
    for (size_t next = 0; next < search->network->count && search->solutions < 2; next++) {
        if (!may_follow(search, depth, next))
            continue;
        search->path[depth] = next;
        search->used[next] = true;
        descend(search, depth + 1);
        search->used[next] = false;
    }
}

/* Returns how many orders there are, up to 2. If there is one, `dense` is left in it. */
static size_t order_dense(struct network *dense)
{
    struct search search = {.network = dense};
    for (size_t i = 0; i < dense->count; i++) {
        search.elder[i] = i;
        for (size_t k = 0; k < i; k++)
            if (snni_same_family(dense->modules[k].name, dense->modules[i].name))
                search.elder[i] = k;
    }
    descend(&search, 0);
    if (search.solutions > 1) {
        search.hinted = true;
        search.solutions = search.tries = 0;
        descend(&search, 0);
        search.solutions = search.solutions == 1 ? 1 : 2;
    }
    const struct network natural = *dense;
    for (size_t i = 0; search.solutions == 1 && i < dense->count; i++)
        dense->modules[i] = natural.modules[search.found[i]];
    return search.solutions;
}

/* The dense module that a norm follows: the one before it in its own family, else the only one of its width,
 * else the only one that also has its number. NULL if it is the first of a family that has dense modules. */
static bool find_owner(const struct network *all, const struct module *norm, const struct module **owner)
{
    const struct module *by_width = NULL, *by_number = NULL;
    size_t widths = 0, numbers = 0;
    bool has_kin = false;
    *owner = NULL;
    for (const struct module *module = all->modules; module < all->modules + all->count; module++) {
        const bool kin = module->dense && snni_same_family(module->name, norm->name);
        has_kin |= kin;
        *owner = kin && module < norm ? module : *owner;
        if (!module->dense || module_width(all, module, false) != module_width(all, norm, true))
            continue;
        by_width = module;
        widths++;
        if (snni_last_number(module->name) == snni_last_number(norm->name)) {
            by_number = module;
            numbers++;
        }
    }
    if (!has_kin)
        *owner = widths == 1 ? by_width : by_number;
    return has_kin || widths <= 1 || numbers == 1;
}

/* Appends the norms that follow the dense module called `name`, or with NULL those that come first. */
static bool append_norms(const struct network *all, const char *name, struct network *ordered)
{
    for (const struct module *norm = all->modules; norm < all->modules + all->count; norm++) {
        const struct module *owner = NULL;
        if (!norm->dense && !find_owner(all, norm, &owner))
            return false;
        if (!norm->dense && (owner ? owner->name : NULL) == name)
            ordered->modules[ordered->count++] = *norm;
    }
    return true;
}

static size_t order_by_names(const struct network *all, struct network *ordered)
{
    struct network dense = {.in_out = all->in_out};
    for (size_t i = 0; i < all->count; i++)
        if (all->modules[i].dense)
            dense.modules[dense.count++] = all->modules[i];
    const size_t orders = order_dense(&dense);
    if (orders != 1)
        return orders;
    if (!append_norms(all, NULL, ordered))
        return 2;
    for (size_t i = 0; i < dense.count; i++) {
        ordered->modules[ordered->count++] = dense.modules[i];
        append_norms(all, dense.modules[i].name, ordered);
    }
    return 1;
}

/* The user may leave modules out, such as a second head. */
static snn_status order_as_listed(const struct network *all, const char *list, struct network *ordered)
{
    for (const char *at = list;; at++) {
        at += strspn(at, " ");
        const size_t length = strcspn(at, ",");
        const struct module *module = all->modules;
        while (module < all->modules + all->count &&
               (strlen(module->name) != length || strncmp(module->name, at, length) != 0))
            module++;
        if (module == all->modules + all->count || ordered->count == MAX_NODES)
            return snni_fail(SNN_ERROR_ARGUMENT,
                             "it has no layer \"%.*s\" for --order; one of its layers is \"%.80s\"",
                             (int)length, at, all->modules[0].name);
        ordered->modules[ordered->count++] = *module;
        at += length;
        if (!*at)
            return SNN_OK;
    }
}

static bool chains(const struct network *network)
{
    for (const struct module *module = network->modules + 1; module < network->modules + network->count;
         module++)
        if (module_width(network, module - 1, false) != module_width(network, module, true))
            return false;
    return true;
}

static bool biases_fit(const struct network *network)
{
    for (const struct module *module = network->modules; module < network->modules + network->count; module++)
        if (module->parts[ROLE_BIAS] &&
            module->parts[ROLE_BIAS]->count != module_width(network, module, false))
            return false;
    return true;
}

static snn_status cannot_order(const struct network *network, bool many)
{
    snni_set_error(
        many ? "its layers fit together in more than one order; --order takes it, as a list of"
             : "its layers do not form one chain; export the model as ONNX, or give --order a chain of");
    for (size_t i = 0; i < network->count && i < 12; i++) {
        const struct module *module = &network->modules[i];
        snni_set_error("%s%s %.40s (%zu to %zu)", snn_last_error(), i ? "," : "", module->name,
                       module_width(network, module, true), module_width(network, module, false));
    }
    return SNN_ERROR_UNSUPPORTED;
}

snn_status snni_modules_order(struct network *network, const struct import_settings *asked)
{
    const char *order = asked->order;
    const bool stated = asked->layout != MATRICES_AUTO;
    const bool kernels = network->has_kernels;
    const bool likelier = stated ? asked->layout == MATRICES_IN_OUT : kernels;

    struct network ordered[2] = {{.has_kernels = kernels, .in_out = likelier},
                                 {.has_kernels = kernels, .in_out = !likelier}};
    size_t orders[2] = {0};
    for (size_t i = 0; i < (stated ? 1U : 2U); i++) {
        network->in_out = ordered[i].in_out;
        if (order)
            TRY(order_as_listed(network, order, &ordered[i]));
        if (biases_fit(order ? &ordered[i] : network))
            orders[i] = order ? 1 : order_by_names(network, &ordered[i]);
        if (orders[i] == 1 && !chains(&ordered[i]))
            orders[i] = 0;
    }
    const size_t taken = orders[0] == 0 && orders[1] != 0;
    network->in_out = ordered[taken].in_out;
    if (orders[taken] != 1)
        return cannot_order(network, orders[taken] > 1);
    *network = ordered[taken];
    network->layout_certain = orders[!taken] == 0;
    return SNN_OK;
}
