/* How the rows of a caller's batch differ from those that the network takes and gives. */
#ifndef SNN_KERNELS_UNITS_H
#define SNN_KERNELS_UNITS_H

#include "kernels/column_op.h"

/* An answer is output * scale + offset. Files hold these as they lie in memory. */
struct target_scale {
    double offset, scale;
};

struct batch_units {
    struct input_stage stage;          /* its counts hold even without operations */
    const struct target_scale *scales; /* by output; NULL where all pass as they are */
    uint32_t outputs;
    uint32_t classes;                /* unless 0, a row's target is one of so many */
    float least_target, most_target; /* otherwise */
};

#endif
