target_link_libraries(test_machine PRIVATE lagwise_app)
add_test(NAME cuda_architectures
  COMMAND ${CMAKE_COMMAND} -P ${CMAKE_CURRENT_SOURCE_DIR}/cards_test.cmake)

# A program of its own, since the linker sends the library's CUDA calls to its mocks.
if(LAGWISE_HAS_CUDA)
  add_library(mock_driver SHARED mock_driver.cpp)
  target_include_directories(mock_driver PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  add_executable(test_mock_cards mock_cards.cpp)
  target_link_libraries(test_mock_cards PRIVATE lagwise_test_support CUDA::cudart_static mock_driver)
  target_compile_definitions(test_mock_cards PRIVATE MOCK_DRIVER="$<TARGET_FILE:mock_driver>")
  set(wrapped cudaGetDeviceCount cudaGetDeviceProperties cudaGetDeviceProperties_v2 cudaSetDevice
    cudaDeviceGetAttribute cudaFuncGetAttributes cudaMalloc cudaFree)
  list(TRANSFORM wrapped PREPEND "LINKER:--wrap=")
  target_link_options(test_mock_cards PRIVATE ${wrapped})
  lagwise_share_precompiled(lagwise_test_support test_mock_cards)
  gtest_discover_tests(test_mock_cards DISCOVERY_MODE PRE_TEST)
endif()
