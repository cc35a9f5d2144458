# Gives C the text of a file, as `const char NAME[]`, for kernels that are compiled at run time.
function(embed_text name file)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${name}.c)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} hex HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes ${hex})
  file(CONFIGURE OUTPUT ${source} CONTENT "const char ${name}[] = {${bytes}0};\n")
  target_sources(graphrun_objects PRIVATE ${source})
endfunction()

file(GLOB sources CONFIGURE_DEPENDS *.c cpu/*.c device/*.c)
target_sources(graphrun_objects PRIVATE ${sources})
embed_text(formula_support_text ${PROJECT_SOURCE_DIR}/ops/formula_support.h)
embed_text(elementary_text ${PROJECT_SOURCE_DIR}/ops/elementary.h)
embed_text(segment_support_text ${CMAKE_CURRENT_SOURCE_DIR}/cpu/support.inc)

# Both drivers are loaded at run time, so building them takes no library. OpenCL takes its headers.
option(GRAPHRUN_OPENCL "Build the OpenCL backend, if its headers are found" ON)
option(GRAPHRUN_CUDA "Build the CUDA backend" ON)

# Builds a driver's folder. Its support.inc, the start of every kernel, becomes NAME_support_text.
function(add_driver name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.c)
  if(sources)
    string(TOUPPER ${name} macro)
    target_sources(graphrun_objects PRIVATE ${sources})
    target_compile_definitions(graphrun_internal INTERFACE GRAPHRUN_${macro})
    embed_text(${name}_support_text ${CMAKE_CURRENT_SOURCE_DIR}/${name}/support.inc)
  endif()
endfunction()

find_path(OPENCL_HEADERS CL/cl.h)
if(GRAPHRUN_OPENCL AND OPENCL_HEADERS)
  target_include_directories(graphrun_objects SYSTEM PRIVATE ${OPENCL_HEADERS})
  add_driver(opencl)
endif()
if(GRAPHRUN_CUDA)
  add_driver(cuda)
endif()
