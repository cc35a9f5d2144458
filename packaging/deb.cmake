# The fields of the .deb. CPack reads this when it packs, so a plain build never asks dpkg anything.
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "graphrun computes elementwise formulas, views and reductions over arrays of any
size, in NumPy, safetensors, GeoTIFF and HDF5 files or in memory. This package
holds the command, the C library with its header, and the manual.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/debian_layout.cmake)

# dpkg-shlibdeps sees only the libraries that are linked. This names the packages of the others.
function(set_field field)
  set(packages ${ARGN})
  foreach(library ${CPACK_ON_DEMAND_${field}})
    file(REAL_PATH ${library} library)
    execute_process(COMMAND dpkg-query --search ${library} OUTPUT_VARIABLE owner)
    if(NOT owner MATCHES "^([^:]+):")
      message(FATAL_ERROR "No Debian package holds ${library}, so the .deb cannot ask for it")
    endif()
    list(APPEND packages ${CMAKE_MATCH_1})
  endforeach()
  list(JOIN packages ", " packages)
  string(TOUPPER ${field} field)
  set(CPACK_DEBIAN_PACKAGE_${field} ${packages} PARENT_SCOPE)
endfunction()

set_field(Depends libgomp1) # which it misses where the compiler is not Debian's own
set_field(Recommends "gcc | c-compiler" libc6-dev) # for compiled kernels
set_field(Suggests ocl-icd-libopencl1)
