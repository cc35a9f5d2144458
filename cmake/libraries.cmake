# The shared and the static library, from the same objects. Both export only graphrun.h's names.
set(objects $<TARGET_OBJECTS:graphrun_objects> ${loop_objects})

add_library(graphrun SHARED ${objects})
set_target_properties(graphrun PROPERTIES VERSION ${version} SOVERSION ${PROJECT_VERSION_MAJOR})
# The thread that stands by, and the handlers of fork, outlive a dlclose.
target_link_options(graphrun PRIVATE LINKER:-z,nodelete)

# Hidden names would still clash in a static link, so the archive is one object that has them local.
add_custom_command(
  OUTPUT graphrun.o
  COMMAND ${CMAKE_LINKER} -r -o graphrun.o ${objects}
  COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=graphrun_* graphrun.o
  DEPENDS graphrun_objects ${objects}
  COMMAND_EXPAND_LISTS VERBATIM)
add_library(graphrun_static STATIC graphrun.o)
add_dependencies(graphrun_static ${loop_targets})
set_target_properties(graphrun_static PROPERTIES OUTPUT_NAME graphrun EXPORT_NAME static
                                                 LINKER_LANGUAGE C)

foreach(library graphrun graphrun_static)
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${library} PRIVATE ${link_flags})
endforeach()
