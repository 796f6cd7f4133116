/* The strings of a data frame. Each is cleaned and read once for its column, however many rows have it. */
#ifndef SNN_FORMAT_ARROW_WORDS_H
#define SNN_FORMAT_ARROW_WORDS_H

#include <string.h>

#include "format/base/bytes.h"
#include "format/read/cell.h"
#include "format/read/split.h"

/* The start of a string, filled up with zeros. Most strings fit, and are then hashed and compared without a
 * branch on their length, which no processor could predict. */
struct head {
    uint64_t pieces[4];
};

struct word {
    uint32_t number, column, length, hash;
    struct head head;
    bool has_input; /* for a reader to set, once it knows what its model takes for the word */
    double input;
    struct cell cell; /* by a decimal point and no order of dates */
    char bytes[];     /* as they came, followed by the cell's text */
};

/* Starts as {0}. */
struct words {
    struct word **at, **slots; /* [capacity] by number, and [2 * capacity] by hash */
    uint32_t count, capacity;
    size_t size; /* of all, in bytes */
    struct cells cleaner;
};

/* Every value of a frame is one double. NAN is a null, and another NaN carries the number of a word. */
#define WORD_MARK UINT64_C(0x7FFC000000000000)

static inline uint64_t bits_of(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* NULL for a value that is no word. */
static inline struct word *word_of(const struct words *words, double value)
{
    const uint64_t bits = bits_of(value);
    return bits >> 32 == WORD_MARK >> 32 ? words->at[(uint32_t)bits] : NULL;
}

/* Gives the value that stands for these bytes. `readable` bytes from their start may be loaded, if that is
 * more. An error's sentence goes on from the name of a column. */
snn_status snni_words_value(struct words *words, uint32_t column, const char *bytes, size_t length,
                            int64_t readable, double *value);

/* Writes the words from number `first` on, and adds such words again under the same numbers. */
void snni_words_write(const struct words *words, uint32_t first, struct byte_writer *writer);
snn_status snni_words_read(struct words *words, struct byte_reader reader);

/* Forgets all words if they have become many. No value may be in use. */
void snni_words_prune(struct words *words);

void snni_words_free(struct words *words); /* leaves {0} */

#endif
