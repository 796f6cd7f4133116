/* The kinds of network in networks.c that other tests draw too. */
#ifndef SNN_TESTS_BACKENDS_NETWORKS_H
#define SNN_TESTS_BACKENDS_NETWORKS_H

#include "tests/backends/rig.h"

struct problem *make_random(uint32_t seed);
struct problem *make_one_hidden(uint32_t seed);

#endif
