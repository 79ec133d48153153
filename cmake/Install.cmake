include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Stickler)
install(TARGETS stickler stickler_library EXPORT Stickler FILE_SET HEADERS)
install(EXPORT Stickler FILE SticklerConfig.cmake NAMESPACE Stickler:: DESTINATION ${package_folder})
write_basic_package_version_file(SticklerConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/SticklerConfigVersion.cmake DESTINATION ${package_folder})
install(FILES README.md TYPE DOC OPTIONAL)
install(DIRECTORY docs examples TYPE DOC)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME stickler)
set(CPACK_PACKAGE_CONTACT "The Stickler maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "RISC-V and Hexagon simulator that finds lost and moved side effects")
set(CPACK_PACKAGE_DESCRIPTION "Stickler runs programs on a cycle-approximate model of a core, and tells you where an
optimised build lost, added or moved a side effect that the unoptimised build has.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# `check` compiles and links with these.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "clang-22, lld-22, llvm-22, gcc-riscv64-unknown-elf, picolibc-riscv64-unknown-elf")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "g++-riscv64-linux-gnu, csmith, cvise, gdb-multiarch")
include(CPack)
