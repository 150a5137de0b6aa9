file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(lagwise_c STATIC ${sources})
target_include_directories(lagwise_c INTERFACE .)
target_link_libraries(lagwise_c PUBLIC lagwise_job)
# This code runs once for each batch, so its compile time matters more than its speed.
target_compile_options(lagwise_c PRIVATE "$<$<CXX_COMPILER_ID:GNU,Clang>:-Og>")
lagwise_precompile(lagwise_c)
