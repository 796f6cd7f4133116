/* Prints the small problem of a seed and the reference's results as JSON, for test_pytorch.py. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/reference/problem.h"

static void print_list(const char *key, const double *values, size_t count)
{
    printf("\"%s\": [", key);
    for (size_t i = 0; i < count; i++)
        printf("%s%.17g", i ? ", " : "", values[i]);
    printf("], ");
}

static void print_nodes(const struct graph *graph)
{
    printf("\"nodes\": [");
    for (const struct node *node = graph->nodes; node <= graph_output(graph); node++)
        printf("%s{\"kind\": %d, \"inputs\": [%u, %u], \"width\": %u, \"activation\": %d, \"biased\": %d, "
               "\"octaves\": %d, \"constant\": %.17g, \"frozen\": %d}",
               node > graph->nodes ? ", " : "", (int)node->kind, node->inputs[0], node->inputs[1],
               node->width, (int)node->activation, node->biased, node->octaves, node->constant, node->frozen);
    printf("], ");
}

/* A row as the network meets it: scaled, and with its dropout masks under their nodes' numbers. */
static void print_row(const struct problem *problem, const struct step *step, uint32_t row)
{
    const struct graph *graph = &problem->shape.graph;
    const struct examples *train = &problem->train;
    const size_t example = reference_forward(problem->start, train, step, row);
    const size_t width = problem->shape.loss == SNN_LOSS_CROSS_ENTROPY ? 1 : graph_output(graph)->width;
    printf("%s{", row ? ", " : "");
    print_list("inputs", problem->start->values[0], graph->nodes[0].width);
    for (uint32_t n = 0; n < graph->count; n++) {
        char key[16];
        snprintf(key, sizeof key, "%u", n);
        if (graph->nodes[n].kind == NODE_DROPOUT)
            print_list(key, problem->start->factors[n], graph->nodes[n].width);
    }
    printf("\"targets\": [");
    for (size_t i = 0; i < width; i++)
        printf("%s%.17g", i ? ", " : "", train->targets[example * width + i]);
    printf("], \"weight\": %.17g}", (double)step->share * (train->weights ? train->weights[example] : 1));
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return EXIT_FAILURE;
    struct problem *problem = problem_draw((uint32_t)strtoul(argv[1], NULL, 10), &small_limits);
    const struct reference *start = problem->start;
    printf("{\"loss\": %d, \"optimizer\": %d, \"momentum\": %.17g, \"decay\": %.17g, \"updates\": %u, ",
           (int)start->loss, (int)start->optimizer.kind, start->optimizer.momentum,
           start->optimizer.weight_decay, start->updates);
    printf("\"betas\": [%.17g, %.17g], \"epsilon\": %.17g, \"clip_norm\": %.17g, ", start->beta1,
           start->beta2, start->epsilon, start->clip_norm);
    print_nodes(start->graph);
    printf("\"starts\": [0");
    for (uint32_t n = 1; n <= start->graph->count; n++)
        printf(", %zu", start->starts[n]);
    printf("], ");
    print_list("weights", start->weights, start->count);
    print_list("first", start->first, start->count);
    print_list("second", start->second, start->count);
    print_list("trained", problem->end->weights, start->count);
    printf("\"steps\": [");
    for (uint32_t s = 0; s < problem->step_count; s++) {
        const struct step *step = &problem->steps[s];
        printf("%s{\"rate\": %.17g, \"loss\": %.17g, \"rows\": [", s ? ", " : "", step->rate,
               problem->losses[s]);
        for (uint32_t row = 0; row < step->rows; row++)
            print_row(problem, step, row);
        printf("]}");
    }
    printf("]}\n");
    problem_free(problem);
    return EXIT_SUCCESS;
}
