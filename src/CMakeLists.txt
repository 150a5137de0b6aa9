# One library, built from the layers in the order of docs/architecture.md.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS core/*.cpp reference/*.cpp plan/*.cpp)
file(GLOB_RECURSE cpu_sources CONFIGURE_DEPENDS cpu/*.cpp)
add_library(lagwise STATIC ${sources} ${cpu_sources})
add_library(lagwise::lagwise ALIAS lagwise)
target_compile_features(lagwise PUBLIC cxx_std_20)
target_include_directories(lagwise PUBLIC ${PROJECT_SOURCE_DIR}/include PRIVATE .)
target_link_libraries(lagwise PRIVATE hwy::hwy TBB::tbb fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})

if(CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  set(vector_options -ffp-contract=fast)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    list(APPEND vector_options -msse4.2) # the oldest instruction set that has kernels
  endif()
  set_source_files_properties(${cpu_sources} PROPERTIES COMPILE_OPTIONS "${vector_options}")
endif()

if(LAGWISE_HAS_CUDA)
  file(GLOB_RECURSE cuda_sources CONFIGURE_DEPENDS cuda/*.cpp cuda/*.cu)
  list(FILTER cuda_sources EXCLUDE REGEX "absent\\.cpp$")
  target_sources(lagwise PRIVATE ${cuda_sources})
  target_link_libraries(lagwise PRIVATE CUDA::cudart_static)
else()
  target_sources(lagwise PRIVATE cuda/absent.cpp)
endif()

# For the command, tests and benchmarks, which also see the headers under src/.
add_library(lagwise_internal INTERFACE)
target_include_directories(lagwise_internal INTERFACE .)
target_link_libraries(lagwise_internal INTERFACE lagwise fmt::fmt)
if(LAGWISE_HAS_CUDA)
  target_compile_definitions(lagwise_internal INTERFACE LAGWISE_HAS_CUDA)
endif()
