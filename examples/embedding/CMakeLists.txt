cmake_minimum_required(VERSION 3.25)
project(Embedding LANGUAGES CXX)

find_package(Stickler 0.1 REQUIRED)

add_executable(thermostat thermostat.cpp)
target_link_libraries(thermostat PRIVATE Stickler::stickler)

foreach(level O0 O2)
  add_custom_command(OUTPUT firmware-${level}.elf DEPENDS firmware.c VERBATIM
    COMMAND Stickler::cli build ${PROJECT_SOURCE_DIR}/firmware.c -o firmware-${level}.elf -- -${level})
endforeach()
add_custom_target(firmware ALL DEPENDS firmware-O0.elf firmware-O2.elf)
