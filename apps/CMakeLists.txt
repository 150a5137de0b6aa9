# The command, and the two libraries under it.
add_subdirectory(../src/io io)
add_subdirectory(../src/seismic seismic)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(lagwise_command ${sources})
set_target_properties(lagwise_command PROPERTIES OUTPUT_NAME lagwise)
target_compile_definitions(lagwise_command PRIVATE LAGWISE_VERSION="${PROJECT_VERSION}")
target_include_directories(lagwise_command PRIVATE .)
target_link_libraries(lagwise_command
  PRIVATE lagwise_seismic CLI11::CLI11 nlohmann_json::nlohmann_json)

if(CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  # These run once, and optimising the libraries that they include takes most of their build.
  set_source_files_properties(command_line.cpp info.cpp PROPERTIES COMPILE_OPTIONS -O0)
endif()
