# Gives C the text of a file, as `const char NAME[]`, for kernels that are compiled at run time.
function(embed_text name file)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${name}.c)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} hex HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes ${hex})
  file(CONFIGURE OUTPUT ${source} CONTENT "const char ${name}[] = {${bytes}0};\n")
  target_sources(graphrun_objects PRIVATE ${source})
endfunction()

file(GLOB sources CONFIGURE_DEPENDS *.c cpu/*.c)
target_sources(graphrun_objects PRIVATE ${sources})
embed_text(formula_support_text ${PROJECT_SOURCE_DIR}/ops/formula_support.h)
