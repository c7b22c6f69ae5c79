require_library(clblast clblast_c.h clblast libclblast-dev)

file(GLOB kernel_benchmarks CONFIGURE_DEPENDS kernels/*.c)
add_executable(bench_kernels ${kernel_benchmarks})
target_link_libraries(bench_kernels PRIVATE samebits_commands deps::clblast ${CMAKE_DL_LIBS})

add_executable(bench_trainer train/trainer.c)
target_link_libraries(bench_trainer PRIVATE samebits_commands)

add_library(command_log SHARED command_log.c)
target_include_directories(command_log PRIVATE ../include)
target_link_libraries(command_log PRIVATE deps::OpenCL ${CMAKE_DL_LIBS})
set_target_properties(command_log PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

if(TARGET samebits-clblast)
  add_executable(bench_clblast clblast_drop_in.c kernels/compare.c kernels/device.c)
  target_include_directories(bench_clblast PRIVATE ${clblast_INCLUDE_DIR})
  target_compile_definitions(bench_clblast PRIVATE DROP_IN_PATH="$<TARGET_FILE:samebits-clblast>")
  target_link_libraries(bench_clblast PRIVATE samebits_commands ${CMAKE_DL_LIBS})
  add_dependencies(bench_clblast samebits-clblast)
endif()
