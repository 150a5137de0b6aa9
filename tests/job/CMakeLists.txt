target_link_libraries(test_job PRIVATE lagwise_job)
# A step and a format, added as docs/architecture.md says.
target_sources(test_job PRIVATE gain_step.cpp list_format.cpp)
