require_library(criterion criterion/criterion.h criterion libcriterion-dev)
require_library(mpfr mpfr.h mpfr libmpfr-dev)
require_library(clblast clblast_c.h clblast libclblast-dev)

file(GLOB families CONFIGURE_DEPENDS ../src/conformance/families/*.c)
add_library(reference_double OBJECT ${families})
target_compile_definitions(reference_double PRIVATE SB_REFERENCE_DOUBLE)
target_link_libraries(reference_double PRIVATE samebits_conformance)

add_library(driver_shim SHARED tools/driver_shim.c)
target_include_directories(driver_shim PRIVATE ${OpenCL_INCLUDE_DIR})
target_link_libraries(driver_shim PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(driver_shim PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_executable(write_golden tools/write_golden.c)
target_link_libraries(write_golden PRIVATE samebits_conformance)
add_executable(check_arithmetic tools/check_arithmetic.c)
target_link_libraries(check_arithmetic PRIVATE samebits_commands)
add_executable(export_cases tools/export_cases.c)
target_link_libraries(export_cases PRIVATE samebits_commands)
add_executable(sweep_elementary tools/sweep_elementary.c oracle.c)
target_link_libraries(sweep_elementary PRIVATE samebits_commands deps::mpfr)

file(GLOB test_sources CONFIGURE_DEPENDS *.c)
add_executable(unit_tests ${test_sources} $<TARGET_OBJECTS:reference_double>)
target_link_libraries(unit_tests PRIVATE samebits_commands deps::criterion deps::mpfr deps::clblast)
target_compile_definitions(unit_tests PRIVATE
  SOURCE_DIR="${PROJECT_SOURCE_DIR}" BINARY_DIR="${PROJECT_BINARY_DIR}")
add_dependencies(unit_tests samebits_cli driver_shim)
