target_link_libraries(test_c PRIVATE lagwise_c)
