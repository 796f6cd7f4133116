#include "format/read/name_hint.h"

#include <string.h>

#include "format/read/text.h"

/* "user_id", "User ID" and "UserId", but not "acid". */
static bool ends_in_id(const char *name)
{
    const size_t length = strlen(name);
    if (length < 3 || !snni_is_one_of(name + length - 2, "|id|"))
        return false;
    const char before = name[length - 3];
    return strchr(NAME_PUNCTUATION, before) || (before >= 'a' && name[length - 2] == 'I');
}

enum name_hint snni_name_hint(const char *name)
{
    if (!name)
        return HINT_NONE;
    char word[MAX_NAME + 1];
    snni_fold(name, NAME_PUNCTUATION ":", word);
    if (snni_is_one_of(word, "|label|labels|class|classes|classlabel|classname|classid|labelid|"))
        return HINT_CLASS;
    if (snni_is_one_of(word, "|target|targets|targetclass|targetvalue|targetvariable|"))
        return HINT_TARGET;
    if (snni_is_one_of(word, "|y|outcome|response|"))
        return HINT_ANSWER;
    if (snni_is_one_of(word, "|id|uuid|guid|idx|unnamed0|rowid|rownumber|rownames|") || ends_in_id(name))
        return HINT_IDENTIFIER;
    return HINT_NONE;
}
