cmake_minimum_required(VERSION 3.25)
project(CrossTests LANGUAGES C)
enable_testing()

add_executable(sum sum.c)
add_test(NAME adds COMMAND sum 5 2 3)
add_test(NAME notices_a_wrong_sum COMMAND sum 6 2 3)
set_tests_properties(notices_a_wrong_sum PROPERTIES WILL_FAIL ON)
