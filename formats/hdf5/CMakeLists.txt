option(GRAPHRUN_HDF5 "Read and write HDF5, if its headers are found" ON)
pkg_check_modules(HDF5 QUIET hdf5>=1.10.5)
pkg_check_modules(LIBDEFLATE QUIET libdeflate)
if(NOT GRAPHRUN_HDF5 OR NOT HDF5_FOUND OR NOT LIBDEFLATE_FOUND)
  message(STATUS "Building without HDF5, which needs libhdf5-dev and libdeflate-dev")
  return()
endif()

target_include_directories(graphrun_objects SYSTEM PRIVATE ${HDF5_INCLUDE_DIRS}
                                                           ${LIBDEFLATE_INCLUDE_DIRS})
list(GET HDF5_LINK_LIBRARIES 0 library)
load_on_demand(HDF5 ${library} Recommends)
load_on_demand(LIBDEFLATE ${LIBDEFLATE_LINK_LIBRARIES} Recommends)
add_format(HDF5)
