pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)

file(GLOB cli_sources CONFIGURE_DEPENDS *.c)
add_executable(graphrun_cli ${cli_sources})
target_include_directories(graphrun_cli PRIVATE ${PROJECT_SOURCE_DIR})
# The static library: one file to copy, and one less to load at each start.
target_link_libraries(graphrun_cli PRIVATE graphrun_static PkgConfig::JANSSON OpenMP::OpenMP_C m)
set_target_properties(graphrun_cli PROPERTIES OUTPUT_NAME graphrun
                                              RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS graphrun_cli)
