# What `cmake --install` puts where, and the .deb that holds the same.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

install(TARGETS graphrun_cli)
install(TARGETS graphrun graphrun_static EXPORT graphrun
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES ../include/graphrun.h TYPE INCLUDE)

# Neither the CMake package nor the pkg-config file names the prefix, so the tree may be moved.
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/graphrun)
install(EXPORT graphrun NAMESPACE graphrun:: FILE graphrunConfig.cmake
        DESTINATION ${package_folder})
write_basic_package_version_file(graphrunConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/graphrunConfigVersion.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH headers ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN link_flags " " static_link_flags)
configure_file(graphrun.pc.in graphrun.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/graphrun.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
  add_custom_command(
    OUTPUT graphrun.1
    COMMAND graphrun_cli --help > help.txt
    COMMAND ${CMAKE_COMMAND} -Dversion=${version} -P ${CMAKE_CURRENT_SOURCE_DIR}/man_page.cmake
    DEPENDS graphrun_cli graphrun.1.in man_page.cmake
    VERBATIM)
  add_custom_target(man_page ALL DEPENDS graphrun.1)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/graphrun.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()

set(data ${CMAKE_INSTALL_DATADIR})
install(FILES completion.bash DESTINATION ${data}/bash-completion/completions RENAME graphrun)
install(FILES completion.fish DESTINATION ${data}/fish/vendor_completions.d RENAME graphrun.fish)
install(FILES completion.zsh DESTINATION ${data}/zsh/site-functions RENAME _graphrun)
install(FILES graph.xsd DESTINATION ${data}/graphrun)
install(FILES ../README.md ../LICENSE TYPE DOC)
install(DIRECTORY ../docs ../samples TYPE DOC PATTERN CMakeLists.txt EXCLUDE)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The graphrun maintainers" CACHE STRING "The .deb's Maintainer field")
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_SOURCE_DIR}/deb.cmake)
foreach(field Depends Recommends Suggests)
  get_property(CPACK_ON_DEMAND_${field} GLOBAL PROPERTY ON_DEMAND_${field})
endforeach()
include(CPack)
