# test_least_squares.py drives this program.
add_executable(match_files match_files.cpp)
target_link_libraries(match_files PRIVATE lagwise::lagwise)
