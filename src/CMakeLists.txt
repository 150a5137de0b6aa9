# One library, built from the layers in the order of docs/architecture.md.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS core/*.cpp reference/*.cpp plan/*.cpp)
file(GLOB_RECURSE cpu_sources CONFIGURE_DEPENDS cpu/*.cpp)
add_library(lagwise STATIC ${sources} $<TARGET_OBJECTS:lagwise_cpu>)
target_compile_features(lagwise PUBLIC cxx_std_20)
target_include_directories(lagwise PUBLIC ${PROJECT_SOURCE_DIR}/include PRIVATE .)
target_link_libraries(lagwise PRIVATE hwy::hwy TBB::tbb fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})
lagwise_precompile(lagwise)

add_library(lagwise_cpu OBJECT ${cpu_sources})
target_include_directories(lagwise_cpu PRIVATE ${PROJECT_SOURCE_DIR}/include .)
target_link_libraries(lagwise_cpu PRIVATE hwy::hwy fmt::fmt)
if(CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  target_compile_options(lagwise_cpu PRIVATE -ffp-contract=fast)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    target_compile_options(lagwise_cpu PRIVATE -msse4.2) # the oldest instruction set with kernels
  endif()
endif()
lagwise_precompile(lagwise_cpu)
lagwise_tune_for_sanitizers(${sources} ${cpu_sources})

if(LAGWISE_HAS_CUDA)
  file(GLOB_RECURSE cuda_sources CONFIGURE_DEPENDS cuda/*.cpp cuda/*.cu)
  list(FILTER cuda_sources EXCLUDE REGEX "absent\\.cpp$")
  target_sources(lagwise PRIVATE ${cuda_sources})
  target_link_libraries(lagwise PRIVATE CUDA::cudart_static)
else()
  target_sources(lagwise PRIVATE cuda/absent.cpp cuda/fft/schedule.cpp) # tested without CUDA too
endif()

# For the command, tests and benchmarks, which also see the headers under src/.
add_library(lagwise_internal INTERFACE)
target_include_directories(lagwise_internal INTERFACE .)
target_link_libraries(lagwise_internal INTERFACE lagwise fmt::fmt)

# The file job, with the layers under it.
file(GLOB_RECURSE job_sources CONFIGURE_DEPENDS
  options/*.cpp formats/*.cpp survey/*.cpp steps/*.cpp qc/*.cpp job/*.cpp)
add_library(lagwise_job STATIC ${job_sources})
target_compile_definitions(lagwise_job PUBLIC LAGWISE_VERSION="${PROJECT_VERSION}")
target_link_libraries(lagwise_job PUBLIC lagwise_internal PRIVATE PNG::PNG utf8::cpp)
lagwise_precompile(lagwise_job chrono)

# The QC page's templates are compiled in.
foreach(kind html css)
  file(READ qc/templates/page.${kind} page_${kind})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS qc/templates/page.${kind})
endforeach()
configure_file(qc/templates/templates.cpp.in qc_templates.cpp @ONLY)
target_sources(lagwise_job PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/qc_templates.cpp)
if(CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  # These run once, and optimising their formatting takes most of their build.
  file(GLOB page_sources CONFIGURE_DEPENDS qc/chart.cpp qc/page.cpp qc/render.cpp
    qc/*figure*.cpp qc/*_section*.cpp)
  set_source_files_properties(${page_sources} PROPERTIES COMPILE_OPTIONS -Og)
endif()

# The whole C++ API, for the examples and for a project that has Lagwise as a subdirectory.
add_library(lagwise_api INTERFACE)
target_link_libraries(lagwise_api INTERFACE $<LINK_ONLY:lagwise_job> lagwise)
add_library(lagwise::lagwise ALIAS lagwise_api)
