cmake_minimum_required(VERSION 4.4)

file(STRINGS include/graphrun.h version_line REGEX "define GRAPHRUN_VERSION ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(graphrun VERSION ${version} LANGUAGES C
        DESCRIPTION "Runs a graph of tensor operations in one fused pass")

option(GRAPHRUN_TESTS "Build the tests, which need Criterion" OFF)
option(GRAPHRUN_WERROR "Treat warnings as errors" OFF)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(oldest_GNU 16)
set(oldest_Clang 22)
if(CMAKE_C_COMPILER_VERSION VERSION_LESS "${oldest_${CMAKE_C_COMPILER_ID}}")
  message(FATAL_ERROR "graphrun needs GCC ${oldest_GNU} or Clang ${oldest_Clang}, but "
                      "${CMAKE_C_COMPILER} is ${CMAKE_C_COMPILER_VERSION}. Set CC to a newer one.")
endif()

set(CMAKE_C_STANDARD 23)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wmissing-prototypes -Wvla
                    -Wno-missing-field-initializers $<$<BOOL:${GRAPHRUN_WERROR}>:-Werror>)
# `omp simd` is a hint, on loops of which some instances have no vector form.
add_compile_options($<$<C_COMPILER_ID:Clang>:-Wno-pass-failed>)
# Each op rounds as if it ran alone. Without errno and traps, the maths can be vectorised.
add_compile_options(-ffp-contract=off -fno-math-errno -fno-trapping-math)

include(cmake/on_demand.cmake)
find_package(OpenMP REQUIRED COMPONENTS C)
find_package(PkgConfig REQUIRED)
pkg_check_modules(DEPENDENCIES REQUIRED libxml-2.0 hwloc jansson zlib)

# What the library is linked with, as plain flags, which its packages can hand on to a static link.
set(link_flags ${DEPENDENCIES_LDFLAGS})
foreach(name ${OpenMP_C_LIB_NAMES})
  cmake_path(GET OpenMP_${name}_LIBRARY PARENT_PATH folder)
  list(APPEND link_flags -L${folder} -l${name})
endforeach()
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(x86_64 ON)
  list(APPEND link_flags -lmvec)
endif()
list(APPEND link_flags -lm -ldl)
list(REMOVE_DUPLICATES link_flags)

# What every part of the library, and its tests, is compiled and linked with.
add_library(graphrun_internal INTERFACE)
target_include_directories(graphrun_internal INTERFACE ${PROJECT_SOURCE_DIR})
target_include_directories(graphrun_internal SYSTEM INTERFACE ${DEPENDENCIES_INCLUDE_DIRS})
target_link_libraries(graphrun_internal INTERFACE OpenMP::OpenMP_C ${link_flags})

file(GLOB sources CONFIGURE_DEPENDS core/*.c ops/*.c graph/*.c scheduler/*.c api/*.c)
add_library(graphrun_objects OBJECT ${sources})
target_link_libraries(graphrun_objects PUBLIC graphrun_internal)
add_subdirectory(ops/loops)
add_subdirectory(cluster)
add_subdirectory(backends)
add_subdirectory(formats)
add_subdirectory(batch)
include(cmake/libraries.cmake)

if(SKBUILD) # pip builds the Python module alone
  add_subdirectory(python)
  return()
endif()

add_subdirectory(cli)
add_subdirectory(samples)
add_subdirectory(packaging)
if(GRAPHRUN_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
