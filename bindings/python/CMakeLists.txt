# The target lagwise_python leaves an importable package in python/ of the build folder, and the
# component "python" installs the parts of it that are compiled.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

set(package ${PROJECT_BINARY_DIR}/python/lagwise)
file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
nanobind_add_module(lagwise_extension NB_SUPPRESS_WARNINGS ${sources})
set_target_properties(lagwise_extension PROPERTIES
  OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package})
target_link_libraries(lagwise_extension PRIVATE lagwise_job)
lagwise_precompile(lagwise_extension)
if(CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  # nanobind optimises for size, and every short call runs through these.
  set_source_files_properties(native/batches.cpp native/routine.cpp PROPERTIES
    COMPILE_OPTIONS $<$<CONFIG:Release>:-O2> SKIP_PRECOMPILE_HEADERS ON)
endif()
target_compile_definitions(lagwise_extension PRIVATE LAGWISE_VERSION="${PROJECT_VERSION}"
  LAGWISE_CUDA_MAJOR=$<IF:$<BOOL:${LAGWISE_HAS_CUDA}>,${CUDAToolkit_VERSION_MAJOR},0>)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  # Keeps our CUDA runtime apart from the ones that PyTorch, CuPy and JAX bring.
  target_link_options(lagwise_extension PRIVATE LINKER:--exclude-libs,ALL)
endif()

add_custom_target(lagwise_python ALL
  COMMAND ${CMAKE_COMMAND} -E copy_directory ${CMAKE_CURRENT_SOURCE_DIR}/lagwise ${package}
  COMMAND ${CMAKE_COMMAND} -E make_directory ${package}/bin
  COMMAND ${CMAKE_COMMAND} -E copy_if_different $<TARGET_FILE:lagwise_command> ${package}/bin)
add_dependencies(lagwise_python lagwise_extension lagwise_command)

install(TARGETS lagwise_extension DESTINATION lagwise COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS lagwise_command DESTINATION lagwise/bin COMPONENT python EXCLUDE_FROM_ALL)
if(NOT TBB_FOUND) # A fetched oneTBB is a shared library that the system lacks.
  install(FILES $<TARGET_FILE:tbb> RENAME $<TARGET_SONAME_FILE_NAME:tbb>
    DESTINATION lagwise COMPONENT python EXCLUDE_FROM_ALL)
  set_property(TARGET lagwise_extension APPEND PROPERTY INSTALL_RPATH $ORIGIN)
  set_property(TARGET lagwise_command APPEND PROPERTY INSTALL_RPATH $ORIGIN/..)
endif()
