# Programs that use the library of an installed wheel. The second also calls OpenCL itself.
cmake_minimum_required(VERSION 3.18)
project(with_wheel C)

find_package(samebits 0.2 REQUIRED)
add_executable(own_model ../../../docs/example.c)
target_link_libraries(own_model samebits::samebits)
add_executable(own_queue ../outside/own_queue.c)
target_link_libraries(own_queue samebits::samebits)
