/* The ONNX importer runs the graph once, on tensors of cells. What it cannot compute spoils only the values
 * that follow from it, so a branch that the chosen output does not need may hold anything. */
#ifndef SNN_RUNTIME_EXCHANGE_ONNX_IMPORTER_H
#define SNN_RUNTIME_EXCHANGE_ONNX_IMPORTER_H

#include "format/base/words.h"
#include "runtime/exchange/common/import.h"
#include "runtime/exchange/draft/draft.h"
#include "runtime/exchange/onnx/onnx.h"

struct value {
    const char *name;
    const onnx_node *producer; /* NULL for an input or an initializer */
    size_t order;              /* the producer's place in the graph, from 1; 0 without one */
    const onnx_tensor *stored; /* a constant that is read when it is first needed */
    bool known;                /* `tensor` holds it */
    struct tensor tensor;
    const char *refusal; /* why it cannot be known */
    bool shaped;         /* it is refused, but `tensor` has its shape */
};

struct importer {
    struct import *import;
    struct region *region;
    struct draft *draft;
    const onnx_graph *graph;
    int64_t opset;
    size_t batch;         /* rows that the inputs are declared to have; 0 if any number will do */
    bool one_row;         /* a first axis of a fixed size is part of the row, and no batch */
    bool narrows;         /* it computes in half precision somewhere */
    bool wraps;           /* it takes integers that are unsigned, or of 16 bits or fewer */
    struct value *values; /* sorted by name */
    size_t value_count;
    const struct data_file *data_files; /* the external ones that have been read */
};

/* NULL for the empty name, which stands for an input or output that is left out. */
struct value *snni_onnx_value(const struct importer *importer, const char *name);

static inline bool is_made_by(const struct value *value, const char *operators)
{
    return value && value->producer && value->producer->n_input > 0 &&
           snni_word_place(value->producer->op_type, operators) >= 0;
}

static inline struct value *input_of(const struct importer *importer, const struct value *value, size_t input)
{
    return input < value->producer->n_input ? snni_onnx_value(importer, value->producer->input[input]) : NULL;
}

/* Gives each input of the graph its columns. */
snn_status snni_onnx_declare_inputs(struct importer *importer);

/* Makes `value` known, or fails with its refusal. */
snn_status snni_onnx_load(struct importer *importer, struct value *value);
snn_status snni_onnx_read_tensor(struct importer *importer, const onnx_tensor *stored, struct tensor *tensor);

/* Computes a node's outputs from its inputs. Leaves them as they were if it fails. */
snn_status snni_onnx_run(struct importer *importer, const onnx_node *node);

/* Makes the refused output of `node` known after all, if it ends an activation, a norm or a softmax that is
 * spelled out in arithmetic. */
snn_status snni_onnx_recognise(struct importer *importer, const onnx_node *node);

/* Finds the output to compute, and finishes the model with it and with its classes. */
snn_status snni_onnx_conclude(struct importer *importer);

/* ---- Operators ---- */

struct call {
    struct importer *importer;
    struct region *region;
    const onnx_node *node;
    int variant;                  /* that of its operator */
    const struct tensor **inputs; /* NULL where one is left out; at least MIN_INPUT_SLOTS */
    struct tensor *outputs;
};

enum { MIN_INPUT_SLOTS = 5, ANY_NUMBER = 1 << 20 };

struct onnx_op {
    const char *name; /* "ml." starts those of the domain ai.onnx.ml */
    snn_status (*run)(struct call *call);
    int variant; /* tells apart the operators that share `run`: an activation, say */
    size_t least_inputs, most_inputs;
    const char *attributes; /* those of any opset that it understands, as in "alpha|beta" */
    bool smooth; /* it has no kinks or steps, so samples of a formula that uses it tell the whole */
};

/* Each table ends in a row of zeros. */
extern const struct onnx_op snni_onnx_layer_ops[], snni_onnx_math_ops[], snni_onnx_shape_ops[],
    snni_onnx_pick_ops[], snni_onnx_column_ops[], snni_onnx_class_ops[];

const struct onnx_op *snni_onnx_op(const onnx_node *node);

const onnx_attribute *snni_onnx_attribute(const onnx_node *node, const char *name);

static inline int64_t int_attribute(const struct call *call, const char *name, int64_t otherwise)
{
    const onnx_attribute *attribute = snni_onnx_attribute(call->node, name);
    return attribute ? attribute->i : otherwise;
}

static inline float float_attribute(const struct call *call, const char *name, float otherwise)
{
    const onnx_attribute *attribute = snni_onnx_attribute(call->node, name);
    return attribute ? attribute->f : otherwise;
}

/* The place of a text attribute among `words`, as in "none|tanh": 0 if it is left out, -1 if it is another.
 */
int snni_onnx_word(const struct call *call, const char *name, const char *words);

/* Numbers that early opsets give as the attribute `name`, and later ones as input number `input`. Without
 * either, list->numbers is NULL. A size of NaN stands for the number of rows. */
snn_status snni_onnx_list(const struct call *call, const char *name, size_t input, struct tensor *list);

/* Counts a negative axis from the end. */
snn_status snni_onnx_axis(double given, int rank, int *axis);

/* The same for a list, in which no axis may come twice. Sets listed[axis], and fills `axes` in order. */
snn_status snni_onnx_axes(const struct tensor *list, int rank, int *axes, bool *listed);

enum arithmetic { ADD, SUBTRACT, MULTIPLY, DIVIDE, POWER, MAXIMUM, MINIMUM };

/* With broadcasting. */
snn_status snni_onnx_arithmetic(struct importer *importer, enum arithmetic operation, const struct tensor *a,
                                const struct tensor *b, struct tensor *y);

/* What a smooth activation, a softmax or a norm without gains makes of `count` numbers. */
void snni_onnx_evaluate(const struct node *node, const double *x, size_t count, double *y);

#endif
