# The command. The library is everything but main(), so that lagwise-mpi shares it.
file(GLOB_RECURSE sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "^(main\\.cpp$|mpi/)")
add_library(lagwise_app STATIC ${sources})
target_include_directories(lagwise_app PUBLIC .)
target_link_libraries(lagwise_app
  PUBLIC lagwise_job CLI11::CLI11 nlohmann_json::nlohmann_json)
lagwise_precompile(lagwise_app chrono)

add_executable(lagwise_command main.cpp)
set_target_properties(lagwise_command PROPERTIES OUTPUT_NAME lagwise)
target_link_libraries(lagwise_command PRIVATE lagwise_app)
add_custom_target(lagwise_commands)
add_dependencies(lagwise_commands lagwise_command)

if(CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  # These run once, and optimising the libraries that they include takes most of their build.
  set_source_files_properties(command_line.cpp info.cpp bench/json_report.cpp
    PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)
endif()

if(NOT SKBUILD)
  set(MPI_CXX_SKIP_MPICXX ON) # the C interface, from C++
  find_package(MPI COMPONENTS CXX QUIET)
  if(MPI_CXX_FOUND)
    add_subdirectory(mpi)
    add_dependencies(lagwise_commands lagwise_mpi)
  else()
    message(STATUS "Lagwise: building without lagwise-mpi (it needs MPI, such as libopenmpi-dev)")
  endif()
endif()
