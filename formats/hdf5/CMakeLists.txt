# Only the headers are needed here: both libraries are loaded on first use.
option(GRAPHRUN_HDF5 "Read and write HDF5, if its headers are found" ON)
pkg_check_modules(HDF5 QUIET hdf5>=1.10.5 libdeflate)
if(NOT GRAPHRUN_HDF5 OR NOT HDF5_FOUND)
  message(STATUS "Building without HDF5, which needs libhdf5-dev and libdeflate-dev")
  return()
endif()

list(GET HDF5_LINK_LIBRARIES 0 library)
get_filename_component(library ${library} REALPATH)
string(REGEX MATCH "lib[^/]*\\.so\\.[0-9]+" soname ${library})
target_include_directories(graphrun_objects SYSTEM PRIVATE ${HDF5_INCLUDE_DIRS})
target_compile_definitions(graphrun_objects PRIVATE HDF5_SONAME="${soname}")
add_format(HDF5)
