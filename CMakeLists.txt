cmake_minimum_required(VERSION 3.25)
project(Stickler VERSION 0.1.0 LANGUAGES C CXX)

option(STICKLER_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(STICKLER_WERROR "Treat warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
elseif(NOT CMAKE_BUILD_TYPE)
  # A project that takes us in and chooses no build type still wants a fast simulator.
  add_compile_options(-O2)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_INSTALL_DOCDIR share/doc/stickler)

include(GNUInstallDirs)
include(cmake/Bundle.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Embed.cmake)
include(cmake/Layer.cmake)

add_subdirectory(sim)

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/Install.cmake)
endif()

if(STICKLER_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
