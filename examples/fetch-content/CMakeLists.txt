cmake_minimum_required(VERSION 3.25)
project(Fetching LANGUAGES CXX)

set(STICKLER_URL "" CACHE STRING "The git URL of Stickler")
set(STICKLER_TAG main CACHE STRING "The branch, tag or commit to build")
include(FetchContent)
FetchContent_Declare(Stickler GIT_REPOSITORY ${STICKLER_URL} GIT_TAG ${STICKLER_TAG} OVERRIDE_FIND_PACKAGE)

# With that, find_package(Stickler) builds it from the source.
add_subdirectory(../embedding embedding)
