# The loops are compiled once for each instruction set, and chosen among at run time.
function(add_loops isa)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "FLAGS;SOURCES")
  add_library(loops_${isa} OBJECT formulas.c elementary.c moves.c look_ups.c ${arg_SOURCES})
  target_link_libraries(loops_${isa} PRIVATE graphrun_internal)
  target_compile_definitions(loops_${isa} PRIVATE ISA=${isa})
  # A formula is written once for all types, so parts of it are idle in each.
  target_compile_options(loops_${isa} PRIVATE ${arg_FLAGS} -fno-strict-aliasing -Wno-type-limits
                                              -Wno-tautological-compare -Wno-sign-compare)
  set(loop_objects ${loop_objects} $<TARGET_OBJECTS:loops_${isa}> PARENT_SCOPE)
  set(loop_targets ${loop_targets} loops_${isa} PARENT_SCOPE)
endfunction()

add_loops(baseline)
if(x86_64)
  add_loops(avx2 FLAGS -march=x86-64-v3 SOURCES routines.c)
  add_loops(avx512 FLAGS -march=x86-64-v4 -mprefer-vector-width=512 SOURCES routines.c)
endif()
set(loop_objects ${loop_objects} PARENT_SCOPE)
set(loop_targets ${loop_targets} PARENT_SCOPE)
