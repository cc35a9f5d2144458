target_sources(graphrun_objects PRIVATE ranks.c launch.c)

# Open MPI's handles are addresses within it, so no other MPI can stand in for it at run time.
option(GRAPHRUN_MPI "Run across MPI ranks, if Open MPI is found" ON)
pkg_check_modules(OPEN_MPI QUIET ompi-c>=4)
if(NOT GRAPHRUN_MPI OR NOT OPEN_MPI_FOUND)
  message(STATUS "Building without MPI, which needs libopenmpi-dev")
  return()
endif()

target_sources(graphrun_objects PRIVATE open_mpi.c)
target_include_directories(graphrun_objects SYSTEM PRIVATE ${OPEN_MPI_INCLUDE_DIRS})
list(GET OPEN_MPI_LINK_LIBRARIES 0 library)
load_on_demand(MPI ${library} Suggests)
