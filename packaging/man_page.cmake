# Makes graphrun.1 from its template and help.txt, the output of `graphrun --help`. So the command's
# own tables are the only list of its commands and options.
file(READ help.txt help)
string(REPLACE "\\" "\\e" help "${help}")
string(REPLACE "'" "\\(aq" help "${help}")

# The rows under a heading of the help, each as a tagged paragraph.
function(read_rows heading variable)
  if(NOT help MATCHES "\n${heading}[^\n]*((\n  [^\n]*)+)")
    message(FATAL_ERROR "graphrun --help has no rows under '${heading}'")
  endif()
  string(REGEX REPLACE "\n +((-., )?[^ \n]+( [A-Z][A-Z=/]*)?) +" "\n.TP\n.B \\1\n" rows
                       "${CMAKE_MATCH_1}")
  string(REPLACE "-" "\\-" rows "${rows}")
  string(STRIP "${rows}" rows)
  set(${variable} "${rows}" PARENT_SCOPE)
endfunction()

read_rows(Commands commands)
read_rows(Options options)
configure_file(${CMAKE_CURRENT_LIST_DIR}/graphrun.1.in graphrun.1 @ONLY)
file(TOUCH graphrun.1) # or make would run this again whenever the text came out the same
