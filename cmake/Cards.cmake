# Which GPUs the kernels are compiled for. Cards are numbers, such as 90 for sm_90.
set(lagwise_oldest_card 75)
set(lagwise_common_cards 80 86 90 120)

# The cards of this machine that Lagwise can use.
function(lagwise_find_cards result)
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
    OUTPUT_VARIABLE answer RESULT_VARIABLE status ERROR_QUIET)
  set(cards "")
  if(status EQUAL 0)
    string(REPLACE "." "" answer "${answer}")
    string(REGEX MATCHALL "[0-9]+" numbers "${answer}")
    foreach(card ${numbers})
      if(card GREATER_EQUAL lagwise_oldest_card)
        list(APPEND cards ${card})
      endif()
    endforeach()
  endif()
  set(${result} "${cards}" PARENT_SCOPE)
endfunction()

# lagwise_architectures(<result> <nvcc> <card>...) gives CUDA_ARCHITECTURES: machine code for each
# card, or for the latest before it that nvcc knows, and PTX that the driver compiles for any other.
function(lagwise_architectures result nvcc)
  execute_process(COMMAND ${nvcc} --list-gpu-arch OUTPUT_VARIABLE answer COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL "[0-9]+" known "${answer}")
  set(architectures ${lagwise_oldest_card}-virtual)
  foreach(card ${ARGN})
    while(card GREATER lagwise_oldest_card AND NOT card IN_LIST known)
      math(EXPR card "${card} - 1")
    endwhile()
    if(card LESS 90) # its PTX would have the same kernels as the oldest card's
      string(APPEND card -real)
    endif()
    list(APPEND architectures ${card})
  endforeach()
  list(REMOVE_DUPLICATES architectures)
  set(${result} ${architectures} PARENT_SCOPE)
endfunction()
