file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(lagwise_io STATIC ${sources})
target_link_libraries(lagwise_io PUBLIC lagwise_internal)
