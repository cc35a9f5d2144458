# Each double has the real library's name and a folder of its own, so that either can be used alone.
function(add_double name version)
  add_library(${name}_double SHARED ${ARGN})
  set_target_properties(${name}_double PROPERTIES OUTPUT_NAME ${name} SOVERSION ${version}
                                                  LIBRARY_OUTPUT_DIRECTORY ${name})
  target_include_directories(${name}_double PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(${name}_double PRIVATE -Wno-missing-prototypes)
  target_link_libraries(${name}_double PRIVATE ${CMAKE_DL_LIBS})
  add_dependencies(graphrun_tests ${name}_double)
endfunction()

add_double(cuda 1 devices.c memory.c modules.c streams.c threads.c)
add_double(nvrtc 13 nvrtc.c)
target_compile_definitions(nvrtc_double PRIVATE COMPILE_SCRIPT="${CMAKE_CURRENT_SOURCE_DIR}/compile")
target_compile_definitions(graphrun_tests PRIVATE CUDA_DOUBLES="${CMAKE_CURRENT_BINARY_DIR}")
