# A program of its own, since it replaces much of the C library. scripts/sanitize runs it.
add_executable(graphrun_faults EXCLUDE_FROM_ALL injection.c sweep.c test_faults.c ../support.c
                               $<TARGET_OBJECTS:graphrun_objects> ${loop_objects})
target_link_libraries(graphrun_faults PRIVATE graphrun_internal PkgConfig::TEST_DEPENDENCIES)
target_compile_definitions(graphrun_faults PRIVATE GRAPHRUN_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
set_target_properties(graphrun_faults PROPERTIES ENABLE_EXPORTS ON)
# It is called before the sanitizers have started.
set_source_files_properties(injection.c PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)
