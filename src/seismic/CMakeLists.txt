file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(lagwise_seismic STATIC ${sources})
target_link_libraries(lagwise_seismic PUBLIC lagwise_io)
