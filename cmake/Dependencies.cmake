find_package(LLVM 22.1 REQUIRED CONFIG HINTS /usr/lib/llvm-22)
find_package(Boost 1.81 REQUIRED COMPONENTS program_options json filesystem)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(asmjit REQUIRED)
find_package(Threads REQUIRED)

# LLVM is linked statically, by component: loading libLLVM.so would take longer than most checked programs run.
function(stickler_llvm name)
  llvm_map_components_to_libnames(libraries ${ARGN})
  add_library(${name} INTERFACE)
  target_include_directories(${name} SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
  target_link_libraries(${name} INTERFACE ${libraries})
endfunction()

stickler_llvm(llvm_support Support)
stickler_llvm(llvm_object Object DebugInfoDWARF Demangle)
stickler_llvm(llvm_decoders RISCVDisassembler RISCVDesc RISCVInfo HexagonDisassembler HexagonDesc HexagonInfo)
