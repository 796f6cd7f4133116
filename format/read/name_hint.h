/* What the name of a column says about its role. */
#ifndef SNN_FORMAT_READ_NAME_HINT_H
#define SNN_FORMAT_READ_NAME_HINT_H

enum name_hint { HINT_NONE, HINT_IDENTIFIER, HINT_ANSWER, HINT_TARGET, HINT_CLASS };

enum name_hint snni_name_hint(const char *name); /* accepts NULL */

#endif
