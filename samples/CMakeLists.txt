add_executable(calibrate c/main.c)
target_link_libraries(calibrate PRIVATE graphrun)
