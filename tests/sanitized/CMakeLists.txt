# What scripts/sanitize needs besides the usual tests.

if(CMAKE_C_FLAGS MATCHES "-fsanitize=thread")
  add_executable(graphrun_races criterion/runner.c ../test_races.c ../support.c
                                $<TARGET_OBJECTS:graphrun_objects> ${loop_objects})
  target_include_directories(graphrun_races PRIVATE .)
  target_compile_definitions(graphrun_races PRIVATE UNDER_THREAD_SANITIZER)
  target_link_libraries(graphrun_races PRIVATE graphrun_internal)
endif()

# The Python module, and an interpreter that can load it.
if(NOT CMAKE_C_FLAGS MATCHES "-fsanitize=address")
  return()
endif()

find_package(Python REQUIRED COMPONENTS Interpreter Development)
add_executable(sanitized_python python.c)
target_link_libraries(sanitized_python PRIVATE Python::Python)
set_target_properties(sanitized_python PROPERTIES ENABLE_EXPORTS ON)

add_subdirectory(${PROJECT_SOURCE_DIR}/python module)
set(package ${PROJECT_BINARY_DIR}/python/graphrun)
set_target_properties(graphrun_python PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF
                                                 LIBRARY_OUTPUT_DIRECTORY ${package})
file(COPY ${PROJECT_SOURCE_DIR}/python/graphrun/ DESTINATION ${package})
add_dependencies(sanitized_python graphrun_python)
