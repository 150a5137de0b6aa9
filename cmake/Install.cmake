# The shared library, which holds the C++ and the C API, and what `cmake --install` puts in place.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# Made of the static libraries' own objects, so that nothing is compiled twice.
add_library(lagwise_shared SHARED
  $<TARGET_OBJECTS:lagwise> $<TARGET_OBJECTS:lagwise_cpu> $<TARGET_OBJECTS:lagwise_job>
  $<TARGET_OBJECTS:lagwise_c>)
target_link_libraries(lagwise_shared PRIVATE lagwise_c)
target_compile_features(lagwise_shared INTERFACE cxx_std_20)
target_include_directories(lagwise_shared INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(lagwise_shared PROPERTIES
  OUTPUT_NAME lagwise
  EXPORT_NAME lagwise
  LINKER_LANGUAGE CXX
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

if(CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF")
  set(exports ${CMAKE_CURRENT_LIST_DIR}/exports.map)
  # Worker threads outlive a dlclose, so their code must too.
  target_link_options(lagwise_shared PRIVATE LINKER:--version-script=${exports} LINKER:-z,nodelete)
  set_target_properties(lagwise_shared PROPERTIES LINK_DEPENDS ${exports})
endif()

set(commands lagwise_command)
if(TARGET lagwise_mpi)
  list(APPEND commands lagwise_mpi)
endif()

# Paths between the installed folders are relative, so the whole prefix can move.
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
set_property(TARGET lagwise_shared APPEND PROPERTY INSTALL_RPATH $ORIGIN)
set_property(TARGET ${commands} APPEND PROPERTY INSTALL_RPATH $ORIGIN/${bin_to_lib})
set_target_properties(lagwise_shared ${commands} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
# Otherwise CMake pads the built files' search path with empty entries, which mean the working
# folder. A fetched oneTBB lies in the build tree, and needs the build's own path.
if(TBB_FOUND)
  set_target_properties(lagwise_shared ${commands} PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
endif()

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/lagwise)
set(version_file ${PROJECT_BINARY_DIR}/lagwise-config-version.cmake)
write_basic_package_version_file(${version_file} COMPATIBILITY SameMinorVersion)
configure_file(${CMAKE_CURRENT_LIST_DIR}/lagwise.pc.in lagwise.pc @ONLY)

install(TARGETS lagwise_shared EXPORT lagwise COMPONENT library)
install(TARGETS ${commands})
install(DIRECTORY include/lagwise TYPE INCLUDE)
install(EXPORT lagwise NAMESPACE lagwise:: FILE lagwise-config.cmake DESTINATION ${package_folder})
install(FILES ${version_file} DESTINATION ${package_folder})
install(FILES ${PROJECT_BINARY_DIR}/lagwise.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES LICENSE TYPE DOC)
