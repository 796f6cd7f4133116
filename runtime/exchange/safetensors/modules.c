/* Groups tensors into modules by their names. */
#include "runtime/exchange/safetensors/modules.h"

#include <stdlib.h>
#include <string.h>

#include "format/base/words.h"

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define PUNCTUATION "._/-: "

bool snni_same_family(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strspn(a, DIGITS PUNCTUATION);
        b += strspn(b, DIGITS PUNCTUATION);
        if (*a != *b || !*a)
            return *a == *b;
    }
}

long snni_last_number(const char *name)
{
    long number = -1;
    for (name += strcspn(name, DIGITS); *name; name += strcspn(name, DIGITS)) {
        number = strtol(name, NULL, 10);
        name += strspn(name, DIGITS);
    }
    return number;
}

/* Runs of digits compare as numbers. */
static int by_natural_name(const void *left, const void *right)
{
    const char *a = ((const struct module *)left)->name, *b = ((const struct module *)right)->name;
    while (*a && *b) {
        size_t a_length = strspn(a, DIGITS), b_length = strspn(b, DIGITS);
        for (; a_length > 1 && *a == '0'; a_length--)
            a++;
        for (; b_length > 1 && *b == '0'; b_length--)
            b++;
        if (a_length && b_length && a_length != b_length)
            return a_length < b_length ? -1 : 1;
        const size_t length = a_length && b_length ? a_length : 1;
        if (strncmp(a, b, length) != 0)
            return strncmp(a, b, length);
        a += length;
        b += length;
    }
    return (*a != 0) - (*b != 0);
}

/* The role that the `length` bytes at `at` name, or ROLES. */
static enum role role_named(const char *at, size_t length)
{
    static const char *const words[ROLES] = {
        "weight|weights|kernel|w|gamma|scale|coef|coefs", "bias|biases|b|beta|intercept|intercepts",
        "running_mean|moving_mean|mean", "running_var|moving_variance|var", "num_batches_tracked"};
    char word[24] = "";
    if (length < sizeof word)
        memcpy(word, at, length);
    enum role role = ROLE_WEIGHT;
    while (role < ROLES && snni_word_place(word, words[role]) < 0)
        role++;
    return role;
}

/* The role is the name's last words, with only numbers and punctuation after them: "fc1.weight", "w1",
 * "dense/kernel:0". Failing that, it is its first word: "w_out". Sets where it lies. */
static enum role find_role(const char *name, size_t *start, size_t *end)
{
    for (*end = strlen(name); *end > 0 && strchr(DIGITS PUNCTUATION, name[*end - 1]);)
        --*end;
    for (*start = 0; *start < *end; ++*start) {
        const bool starts_word = *start == 0 || !strchr(LETTERS, name[*start - 1]);
        if (starts_word && role_named(name + *start, *end - *start) != ROLES)
            return role_named(name + *start, *end - *start);
    }
    *start = 0;
    *end = strspn(name, LETTERS);
    return name[*end] == '_' && !strchr(name, '.') ? role_named(name, *end) : ROLES;
}

static snn_status file_tensor(struct region *region, const struct stored *tensor, struct network *network)
{
    size_t start = 0, end = 0;
    const enum role role = find_role(tensor->name, &start, &end);
    if (tensor->shape.rank > 2)
        return unsupported("tensor \"%.80s\" has %d axes: this is not a dense network", tensor->name,
                           tensor->shape.rank);
    if (role == ROLES || tensor->count == 0)
        return unsupported(
            "tensor \"%.80s\" is not the weight or bias of a layer, so snn cannot tell what the "
            "network does with it: export the model as ONNX",
            tensor->name);
    char *name = snni_region_format(region, "%.*s%s", (int)start, tensor->name, tensor->name + end);
    if (!name)
        return region_failure(region);
    name += strspn(name, PUNCTUATION);
    for (size_t length = strlen(name); length > 0 && strchr(PUNCTUATION, name[length - 1]);)
        name[--length] = '\0';

    struct module *module = network->modules;
    while (module < network->modules + network->count && strcmp(module->name, name) != 0)
        module++;
    if (module == network->modules + MAX_NODES)
        return snni_fail(SNN_ERROR_LIMIT, "a network may have at most %d layers", MAX_NODES - 1);
    network->count += module == network->modules + network->count;
    if (module->parts[role])
        return unsupported("tensors \"%.80s\" and \"%.80s\" seem to be the same part of one layer",
                           module->parts[role]->name, tensor->name);
    module->name = name;
    module->parts[role] = tensor;
    network->has_kernels |= tensor->shape.rank == 2 && strstr(tensor->name, "kernel");
    return SNN_OK;
}

static snn_status check_module(const struct network *network, struct module *module)
{
    const struct stored *const *parts = module->parts;
    const bool statistics = parts[ROLE_MEAN] && parts[ROLE_VARIANCE];
    if ((!parts[ROLE_WEIGHT] && !statistics) || !parts[ROLE_MEAN] != !parts[ROLE_VARIANCE])
        return unsupported("layer \"%.80s\" lacks its weight, or half of its statistics", module->name);
    module->dense = !statistics && parts[ROLE_WEIGHT]->shape.rank == 2;
    for (enum role role = ROLE_WEIGHT; role < ROLE_COUNTER && !module->dense; role++)
        if (parts[role] && parts[role]->count != module_width(network, module, false))
            return malformed("the tensors of layer \"%.80s\" differ in size", module->name);
    return SNN_OK;
}

snn_status snni_modules_group(struct region *region, const struct archive *archive, struct network *network)
{
    for (size_t i = 0; i < archive->count; i++)
        TRY(file_tensor(region, &archive->tensors[i], network));
    bool dense = false;
    for (size_t i = 0; i < network->count; i++) {
        TRY(check_module(network, &network->modules[i]));
        dense |= network->modules[i].dense;
    }
    qsort(network->modules, network->count, sizeof *network->modules, by_natural_name);
    return dense ? SNN_OK : unsupported("it holds no dense layer");
}
