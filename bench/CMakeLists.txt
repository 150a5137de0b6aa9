# Rivals are linked here and nowhere else.
add_library(bench_support STATIC support/vector_loops.cpp)
target_include_directories(bench_support PUBLIC .)
target_link_libraries(bench_support PUBLIC lagwise_internal)
target_compile_options(bench_support PRIVATE -O3 -ffp-contract=fast)

add_executable(bench_prices prices.cpp)
target_link_libraries(bench_prices PRIVATE bench_support)

if(LAGWISE_RIVALS)
  find_library(FFTW_FLOAT fftw3f REQUIRED)
  add_subdirectory(rivals/compiled EXCLUDE_FROM_ALL)
endif()
