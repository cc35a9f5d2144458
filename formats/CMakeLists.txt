file(GLOB sources CONFIGURE_DEPENDS *.c)
target_sources(graphrun_objects PRIVATE ${sources})

# libzip brings a cryptography library that would slow every start.
pkg_check_modules(LIBZIP REQUIRED libzip)
target_include_directories(graphrun_objects SYSTEM PRIVATE ${LIBZIP_INCLUDE_DIRS})
load_on_demand(LIBZIP ${LIBZIP_LINK_LIBRARIES} Depends)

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
