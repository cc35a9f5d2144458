# For a library that is compiled against but loaded on first use (core/library.h). Defines
# NAME_SONAME for the C code, and lists the library in the .deb under FIELD: Depends, Recommends or
# Suggests.
function(load_on_demand name file field)
  execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${file} OUTPUT_VARIABLE headers)
  if(NOT headers MATCHES "SONAME +([^\n]+)")
    message(FATAL_ERROR "${file} is loaded at run time, so it must be a shared library")
  endif()
  target_compile_definitions(graphrun_internal INTERFACE ${name}_SONAME="${CMAKE_MATCH_1}")
  set_property(GLOBAL APPEND PROPERTY ON_DEMAND_${field} ${file})
endfunction()
