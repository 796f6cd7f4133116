snn_add_tests()
