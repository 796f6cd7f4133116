/* The columns that `predict` writes: [row number] [kept columns] answer [probabilities or intervals]. */
#ifndef SNN_TOOLS_SNNRUN_ANSWERS_H
#define SNN_TOOLS_SNNRUN_ANSWERS_H

#include "tools/cli/command.h"
#include "tools/snnrun/sheet.h"

struct answers {
    struct sheet sheet;
    const snn_model *model;
    const snn_reader *reader;
    const char *table; /* what messages call the input */
    bool numbered, labelled, raw;
    bool leaves_blanks;                 /* for rows that have no answer, which are otherwise an error */
    size_t kept;                        /* columns copied from the input */
    size_t numbers;                     /* the model's outputs, or a probability for each class, or none */
    size_t width;                       /* all the answer's columns */
    bool reconstructs;                  /* the answer is an autoencoder's error */
    double threshold;                   /* or NaN */
    double interval;                    /* the share of true values that it holds, or NaN */
    size_t rows;                        /* written so far */
    double *probabilities, *low, *high; /* of the row at hand */
};

/* Lays out the columns that the call asks for, and writes the header if there is one. */
snn_status answers_begin(struct answers *answers, const struct call *call, const snn_model *model,
                         snn_reader *reader, FILE *out);

/* Answers the rows that the reader gave last. */
snn_status answers_write(struct answers *answers, const double *inputs, const double *outputs, size_t rows);

void answers_free(struct answers *answers);

#endif
