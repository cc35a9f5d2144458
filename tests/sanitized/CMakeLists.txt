# What scripts/sanitize needs for the Python tests: the module, and an interpreter that can load it.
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
configure_file(${PROJECT_SOURCE_DIR}/python/graphrun/__init__.py ${package}/__init__.py COPYONLY)
add_dependencies(sanitized_python graphrun_python)
