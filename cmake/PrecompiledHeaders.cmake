# With LAGWISE_PRECOMPILED_HEADERS, the outside headers that most files need are parsed once. That
# is a third of a typical file's compile time.

# lagwise_precompile(<target> [<header>...]) gives the target a header of its own.
function(lagwise_precompile target)
  if(NOT LAGWISE_PRECOMPILED_HEADERS)
    return()
  endif()
  foreach(header algorithm array atomic bit cmath complex cstring functional limits map memory mutex
      numeric optional span string variant vector fmt/format.h ${ARGN})
    target_precompile_headers(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:<${header}$<ANGLE-R>>)
  endforeach()
endfunction()

# lagwise_share_precompiled(<owner> <target>...) is for targets with all the owner's definitions.
function(lagwise_share_precompiled owner)
  if(NOT LAGWISE_PRECOMPILED_HEADERS)
    return()
  endif()
  foreach(target ${ARGN})
    target_precompile_headers(${target} REUSE_FROM ${owner})
    # A program would get -fPIE, which does not match the owner's -fPIC.
    set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
    target_compile_options(${target} PRIVATE
      $<$<COMPILE_LANGUAGE:CXX>:${CMAKE_CXX_COMPILE_OPTIONS_PIC}>)
  endforeach()
endfunction()
