target_compile_definitions(test_cholesky PRIVATE
  LAGWISE_USUAL_DATA="${PROJECT_SOURCE_DIR}/../shared/data")
