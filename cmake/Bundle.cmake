# Sorts what these targets link, at any depth, into the lists `archives` and `shared`.
function(stickler_sort_libraries)
  set(archives "")
  set(shared "")
  set(seen "")
  set(pending ${ARGN})
  while(pending)
    list(POP_FRONT pending library)
    string(REGEX REPLACE "^\\$<LINK_ONLY:(.*)>$" "\\1" library "${library}")
    if(library IN_LIST seen)
      continue()
    endif()
    list(APPEND seen ${library})
    if(NOT TARGET ${library})
      list(APPEND shared ${library})
      continue()
    endif()
    get_property(dependencies TARGET ${library} PROPERTY INTERFACE_LINK_LIBRARIES)
    list(APPEND pending ${dependencies})
    get_property(type TARGET ${library} PROPERTY TYPE)
    if(type STREQUAL "STATIC_LIBRARY" OR library IN_LIST STICKLER_ARCHIVED_TARGETS)
      list(APPEND archives $<TARGET_FILE:${library}>)
    elseif(type STREQUAL "SHARED_LIBRARY")
      get_property(file TARGET ${library} PROPERTY LOCATION)
      list(APPEND shared ${file})
    endif()
  endwhile()
  # Only LLVM's constraint solver needs it, and that is not in the bundle.
  list(FILTER shared EXCLUDE REGEX "libz3")
  return(PROPAGATE archives shared)
endfunction()

# Makes a static library of one object: the layer, and all that it needs from our other layers, LLVM, AsmJit and Boost.
# Only the public namespace stays visible, so its users need none of those packages, and may link versions of their own.
function(stickler_bundle target layer)
  stickler_sort_libraries(${layer})
  set(object ${CMAKE_CURRENT_BINARY_DIR}/${target}.o)
  add_custom_command(OUTPUT ${object}
    COMMAND ${CMAKE_LINKER} -r --force-group-allocation -o ${object}
      --whole-archive $<TARGET_FILE:${layer}> --no-whole-archive --start-group ${archives} --end-group
    COMMAND ${LLVM_TOOLS_BINARY_DIR}/llvm-objcopy --wildcard --keep-global-symbol=*8stickler2v1* ${object}
    DEPENDS ${archives} VERBATIM)
  add_library(${target} STATIC ${object})
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE CXX)
  target_link_libraries(${target} INTERFACE ${shared})
endfunction()
