# GDAL is compiled against, and loaded when a run first meets a raster.
option(GRAPHRUN_GDAL "Read and write rasters, if GDAL's headers are found" ON)
pkg_check_modules(GDAL QUIET gdal>=3.5)
if(NOT GRAPHRUN_GDAL OR NOT GDAL_FOUND)
  message(STATUS "Building without rasters, which need libgdal-dev")
  return()
endif()

find_library(GDAL_LIBRARY gdal HINTS ${GDAL_LIBRARY_DIRS} REQUIRED)
get_filename_component(library ${GDAL_LIBRARY} REALPATH)
string(REGEX MATCH "libgdal\\.so\\.[0-9]+" soname ${library})
target_include_directories(graphrun_objects SYSTEM PRIVATE ${GDAL_INCLUDE_DIRS})
target_compile_definitions(graphrun_objects PRIVATE GDAL_SONAME="${soname}")
add_format(RASTER)
