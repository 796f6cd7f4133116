snn_add_tests(reference Threads::Threads)
