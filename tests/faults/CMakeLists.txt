# A program of its own, since it replaces much of the C library. scripts/sanitize runs it.
file(GLOB sources CONFIGURE_DEPENDS *.c ${PROJECT_SOURCE_DIR}/cli/*.c)
set_source_files_properties(${PROJECT_SOURCE_DIR}/cli/main.c PROPERTIES
                            COMPILE_OPTIONS "-Dmain=command_main;-Wno-missing-prototypes")
add_executable(graphrun_faults EXCLUDE_FROM_ALL ${sources} ../support.c)
target_link_libraries(graphrun_faults PRIVATE graphrun_static graphrun_internal
                                              PkgConfig::TEST_DEPENDENCIES)
target_compile_definitions(graphrun_faults PRIVATE GRAPHRUN_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
set_target_properties(graphrun_faults PROPERTIES ENABLE_EXPORTS ON)
# It is called before the sanitizers have started.
set_source_files_properties(injection.c PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)
