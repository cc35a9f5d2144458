find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy)

file(GLOB module_sources CONFIGURE_DEPENDS *.c)
Python_add_library(graphrun_python MODULE WITH_SOABI ${module_sources})
target_include_directories(graphrun_python PRIVATE ${PROJECT_SOURCE_DIR})
# Debian's python3-numpy, which GDAL brings, puts the headers of NumPy 1 among Python's own.
target_include_directories(graphrun_python SYSTEM BEFORE PRIVATE ${Python_NumPy_INCLUDE_DIRS})
target_link_libraries(graphrun_python PRIVATE graphrun_static Python::NumPy)
# Exporting none of the library makes calls to it direct, and keeps out any other copy of it.
target_link_options(graphrun_python PRIVATE LINKER:--exclude-libs,ALL)

# A small run takes some hundred nanoseconds, so calls from one file to another count.
include(CheckIPOSupported)
check_ipo_supported(RESULT can_inline_across_files)
set_target_properties(graphrun_python PROPERTIES OUTPUT_NAME _core
                      INTERPROCEDURAL_OPTIMIZATION ${can_inline_across_files})

install(TARGETS graphrun_python LIBRARY DESTINATION graphrun)
