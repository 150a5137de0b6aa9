# The architectures that a build chooses, with scripts in place of nvidia-smi and nvcc.
cmake_minimum_required(VERSION 3.22)
include(${CMAKE_CURRENT_LIST_DIR}/../../cmake/Cards.cmake)

set(folder ${CMAKE_CURRENT_BINARY_DIR}/mock_tools)
set(ENV{PATH} ${folder})

function(mock name script)
  file(WRITE ${folder}/${name} "#!/bin/sh\n${script}\n")
  file(CHMOD ${folder}/${name} PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
endfunction()

function(expect smi known wanted)
  mock(nvidia-smi "${smi}")
  mock(nvcc "printf 'compute_%s\\n' ${known}")
  lagwise_find_cards(cards)
  lagwise_architectures(found nvcc ${cards})
  if(NOT found STREQUAL wanted)
    message(SEND_ERROR "expected ${wanted} after `${smi}`, but got ${found}")
  endif()
endfunction()

set(cuda12 "60 75 80 86 89 90")
set(cuda13 "75 80 86 89 90 100 120")
expect("echo 9.0; echo 9.0" ${cuda13} "75-virtual;90")
expect("echo 8.9; echo 6.1; echo 12.0" ${cuda13} "75-virtual;89-real;120")
expect("echo 12.0" ${cuda12} "75-virtual;90")
expect("echo 'NVML library version: 535.104'; exit 18" ${cuda13} "75-virtual")
