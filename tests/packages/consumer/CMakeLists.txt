# A project of someone else's, which finds an installed graphrun.
cmake_minimum_required(VERSION 4.4)
project(consumer C)
find_package(graphrun 0.1 REQUIRED)

add_executable(shared main.c)
target_link_libraries(shared PRIVATE graphrun::graphrun)
add_executable(static main.c)
target_link_libraries(static PRIVATE graphrun::static)
