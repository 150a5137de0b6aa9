# Warnings, optimisation, and the CUDA compiler if there is one. Sets LAGWISE_HAS_CUDA.
include(${CMAKE_CURRENT_LIST_DIR}/Cards.cmake)

if(CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wno-missing-field-initializers>")
  # Unrolled kernels gain nothing from -O3 and take much longer to compile with it.
  string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
  if(LAGWISE_QUICK) # -O0 compiles no sooner
    add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Og;-DHWY_COMPILE_ONLY_STATIC=>")
  endif()
endif()

lagwise_find_cards(cards)
if(building_wheel AND NOT cards) # so it is for other machines
  set(building_for_others ON)
else()
  set(building_for_others OFF)
endif()
option(LAGWISE_COMMON_CARDS "Add machine code for sm_80, 86, 90 and 120" ${building_for_others})

set(LAGWISE_HAS_CUDA OFF)
if(LAGWISE_CUDA AND (cards OR NOT LAGWISE_QUICK))
  include(CheckLanguage)
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    find_package(CUDAToolkit 12.0 QUIET)
    set(LAGWISE_HAS_CUDA ${CUDAToolkit_FOUND})
  endif()
endif()

if(LAGWISE_HAS_CUDA)
  if(LAGWISE_COMMON_CARDS)
    list(APPEND cards ${lagwise_common_cards})
  elseif(NOT cards)
    set(cards 90) # the card that the kernels are tuned for
  endif()
  # CMake itself reads CUDAARCHS only when it first configures a folder.
  if("${CMAKE_CUDA_ARCHITECTURES}" STREQUAL "")
    set(CMAKE_CUDA_ARCHITECTURES "$ENV{CUDAARCHS}")
  endif()
  if("${CMAKE_CUDA_ARCHITECTURES}" STREQUAL "")
    lagwise_architectures(CMAKE_CUDA_ARCHITECTURES ${CMAKE_CUDA_COMPILER} ${cards})
  endif()
  set(CMAKE_CUDA_RUNTIME_LIBRARY Static)
  enable_language(CUDA)
  add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr>")
  if(CMAKE_VERSION VERSION_LESS 3.25.2) # does not know that nvcc has C++20
    set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
    set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
  endif()
  set(CMAKE_CUDA_STANDARD 20)
  message(STATUS "Lagwise: building with CUDA ${CUDAToolkit_VERSION} for ${CMAKE_CUDA_ARCHITECTURES}")
else()
  message(STATUS "Lagwise: building without CUDA (it needs nvcc 12 or later and LAGWISE_CUDA=ON)")
endif()
