file(GLOB sources CONFIGURE_DEPENDS *.c)
target_sources(graphrun_objects PRIVATE ${sources})

pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET GLOBAL jansson)
target_link_libraries(graphrun_internal INTERFACE PkgConfig::JANSSON)

# Builds the current folder, and defines GRAPHRUN_NAME. A folder calls this if it has what it needs.
function(add_format name)
  file(GLOB sources CONFIGURE_DEPENDS *.c)
  target_sources(graphrun_objects PRIVATE ${sources})
  target_compile_definitions(graphrun_internal INTERFACE GRAPHRUN_${name})
endfunction()

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
list(TRANSFORM folders REPLACE "/CMakeLists.txt$" "")
foreach(folder ${folders})
  add_subdirectory(${folder})
endforeach()
