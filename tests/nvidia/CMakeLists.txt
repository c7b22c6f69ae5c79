# The emulated GPU that driver/driver.h describes: an OpenCL driver, and the PTX interpreter under it.
file(GLOB interpreter_sources CONFIGURE_DEPENDS ptx/*.c)
file(GLOB driver_sources CONFIGURE_DEPENDS driver/*.c)
add_library(emulated_gpu MODULE support.c ${interpreter_sources} ${driver_sources})
target_include_directories(emulated_gpu PRIVATE . ${OpenCL_INCLUDE_DIR})
target_link_libraries(emulated_gpu PRIVATE ${CMAKE_DL_LIBS} Threads::Threads m)
target_link_options(emulated_gpu PRIVATE LINKER:-Bsymbolic)
set_target_properties(emulated_gpu PROPERTIES C_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/emulated_gpu/driver.icd CONTENT "$<TARGET_FILE:emulated_gpu>\n")
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/emulated_gpu/ptx)
# A warp's lanes become the host's vectors. The driver runs only where it was built.
set_source_files_properties(${interpreter_sources} PROPERTIES
  COMPILE_OPTIONS "-O3;-march=native;-fno-math-errno")
# OpenCL dictates the entry points' parameters.
set_source_files_properties(${driver_sources} PROPERTIES COMPILE_OPTIONS -Wno-unused-parameter)

file(GLOB test_sources CONFIGURE_DEPENDS tests/*.c)
add_executable(emulated_gpu_tests ${test_sources})
target_link_libraries(emulated_gpu_tests PRIVATE deps::criterion deps::OpenCL)

add_executable(library_on_nvidia_tests library_test.c ../support/support.c)
target_link_libraries(library_on_nvidia_tests PRIVATE samebits_commands deps::criterion)
target_compile_definitions(library_on_nvidia_tests PRIVATE
  SOURCE_DIR="${PROJECT_SOURCE_DIR}" BINARY_DIR="${PROJECT_BINARY_DIR}")
