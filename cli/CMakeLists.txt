file(GLOB cli_sources CONFIGURE_DEPENDS *.c)
add_executable(graphrun_cli ${cli_sources})
# The static library: one file to copy, and one less to load at each start.
target_link_libraries(graphrun_cli PRIVATE graphrun_static graphrun_internal)
set_target_properties(graphrun_cli PROPERTIES OUTPUT_NAME graphrun
                                              RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
