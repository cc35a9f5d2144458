cmake_minimum_required(VERSION 3.18)

file(STRINGS include/graphrun.h version_line REGEX "define GRAPHRUN_VERSION ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(graphrun VERSION ${version} DESCRIPTION "A dataflow graph executor" LANGUAGES C)

option(GRAPHRUN_TESTS "Build the tests, which need Criterion" OFF)
option(GRAPHRUN_WERROR "Treat warnings as errors" OFF)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
                    -Wno-missing-field-initializers $<$<BOOL:${GRAPHRUN_WERROR}>:-Werror>)
# Each op rounds as if it ran alone. Without errno and traps, the maths can be vectorised.
add_compile_options(-ffp-contract=off -fno-math-errno -fno-trapping-math)

include(GNUInstallDirs)
find_package(OpenMP REQUIRED COMPONENTS C)
find_package(PkgConfig REQUIRED)
pkg_check_modules(DEPENDENCIES REQUIRED IMPORTED_TARGET libxml-2.0 hwloc)

# What every part of the library, and its tests, is compiled and linked with.
add_library(graphrun_internal INTERFACE)
target_include_directories(graphrun_internal INTERFACE ${PROJECT_SOURCE_DIR})
target_link_libraries(graphrun_internal INTERFACE PkgConfig::DEPENDENCIES OpenMP::OpenMP_C m
                                                  ${CMAKE_DL_LIBS})

file(GLOB sources CONFIGURE_DEPENDS core/*.c ops/*.c graph/*.c scheduler/*.c api/*.c)
add_library(graphrun_objects OBJECT ${sources})
target_link_libraries(graphrun_objects PUBLIC graphrun_internal)
add_subdirectory(ops/loops)
add_subdirectory(backends)
add_subdirectory(formats)

add_library(graphrun SHARED $<TARGET_OBJECTS:graphrun_objects> ${loop_objects})
# Hidden names would still clash in a static link, so the archive is one object that has them local.
add_custom_command(
  OUTPUT graphrun.o
  COMMAND ${CMAKE_LINKER} -r -o graphrun.o $<TARGET_OBJECTS:graphrun_objects> ${loop_objects}
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden graphrun.o
  DEPENDS graphrun_objects $<TARGET_OBJECTS:graphrun_objects> ${loop_objects}
  COMMAND_EXPAND_LISTS VERBATIM)
add_library(graphrun_static STATIC graphrun.o)
add_dependencies(graphrun_static ${loop_targets})
set_target_properties(graphrun_static PROPERTIES LINKER_LANGUAGE C)
set_target_properties(graphrun PROPERTIES VERSION ${version} SOVERSION ${PROJECT_VERSION_MAJOR})
foreach(library graphrun graphrun_static)
  target_include_directories(${library} INTERFACE include)
  target_link_libraries(${library} PRIVATE graphrun_internal)
endforeach()

if(SKBUILD) # pip builds the Python module alone
  add_subdirectory(python)
  return()
endif()

install(TARGETS graphrun)
install(FILES include/graphrun.h TYPE INCLUDE)
add_subdirectory(cli)
add_subdirectory(samples)
if(GRAPHRUN_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
