/* The folder 1.0 holds files as that release wrote them. They are never changed or made again.
 *
 *   homes.csv, bars*.idx  tables, with every kind of column
 *   *.snnd                the same, converted
 *   layers.net, open.snn  every kind of layer, and the model that it compiles to, whose widths are open
 *   layers.snn            that model halfway through a run of SGD on rents.snnd
 *   halves.snn            the same, stripped to fp16
 *   kinds.snn             a classifier in the middle of a run of AdamW on kinds.snnd, past its best epoch
 *   deflated.snn          the same, with its arrays deflated and its sections in reverse order
 *   bars.snn              a finished run on pictures, whose labels are in a file of their own
 *   bare.snn              a model that has met no data
 *   *.answers             what `snnrun predict` said
 *   *.resumed             the losses that `snnrun train` went on with
 *
 * The folder int8 holds layers.snn and stage/rich.snn stripped to int8, which 1.0 could not do, and their
 * answers. The folder grid has a model with a hash grid. */
#ifndef SNN_TESTS_RELEASE_KEPT_H
#define SNN_TESTS_RELEASE_KEPT_H

#include "tests/tools/shell.h"

/* Copies them into the test's own folder. */
static inline void fetch_kept_files(void)
{
    run("cp -r '%s'/tests/release/1.0/* '%s'/tests/release/int8 '%s'/tests/release/grid .", SOURCE_DIR,
        SOURCE_DIR, SOURCE_DIR);
}

#endif
