# Each file that defines LLVMFuzzerTestOneInput becomes fuzz_NAME. scripts/fuzz runs them.
if(NOT CMAKE_C_FLAGS MATCHES "fuzzer-no-link")
  return()
endif()

add_library(fuzz_support OBJECT exercise.c)
target_link_libraries(fuzz_support PUBLIC graphrun_internal)
add_custom_target(fuzzers)

file(GLOB targets CONFIGURE_DEPENDS fuzz_*.c)
foreach(source ${targets})
  cmake_path(GET source STEM name)
  add_executable(${name} ${source} $<TARGET_OBJECTS:graphrun_objects> ${loop_objects})
  target_link_libraries(${name} PRIVATE fuzz_support)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers ${name})
endforeach()
