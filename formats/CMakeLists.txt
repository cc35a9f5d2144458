file(GLOB sources CONFIGURE_DEPENDS *.c)
target_sources(graphrun_objects PRIVATE ${sources})

pkg_check_modules(FORMAT_DEPENDENCIES REQUIRED IMPORTED_TARGET GLOBAL jansson zlib)
target_link_libraries(graphrun_internal INTERFACE PkgConfig::FORMAT_DEPENDENCIES)

# libzip brings a cryptography library that would slow every start, so it is loaded on first use.
pkg_check_modules(LIBZIP REQUIRED libzip)
execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${LIBZIP_LINK_LIBRARIES} OUTPUT_VARIABLE headers)
string(REGEX MATCH "libzip\\.so\\.[0-9]+\n" soname "${headers}")
string(STRIP "${soname}" soname)
target_include_directories(graphrun_objects SYSTEM PRIVATE ${LIBZIP_INCLUDE_DIRS})
target_compile_definitions(graphrun_internal INTERFACE GRAPHRUN_LIBZIP_SONAME="${soname}")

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
