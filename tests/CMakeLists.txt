# Builds the tests and their tools. register.cmake says how each test runs.
require_library(criterion criterion/criterion.h criterion libcriterion-dev)
require_library(mpfr mpfr.h mpfr libmpfr-dev)
require_library(clblast clblast_c.h clblast libclblast-dev)
find_package(Threads REQUIRED)

file(GLOB families CONFIGURE_DEPENDS ../src/conformance/*/*.c ../src/conformance/families.c)
add_library(reference_double OBJECT ${families})
target_compile_definitions(reference_double PRIVATE SB_REFERENCE_DOUBLE)
target_link_libraries(reference_double PRIVATE samebits_conformance)

file(GLOB shim_sources CONFIGURE_DEPENDS support/shim/*.c)
add_library(driver_shim SHARED ${shim_sources})
target_include_directories(driver_shim PRIVATE ../include ${OpenCL_INCLUDE_DIR})
target_link_libraries(driver_shim PRIVATE deps::OpenCL ${CMAKE_DL_LIBS} -fno-sanitize=all)
# Shells load it too, and have no sanitizers.
target_compile_options(driver_shim PRIVATE -fno-sanitize=all -Wno-unused-command-line-argument)
set_target_properties(driver_shim PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_library(count_reads MODULE tools/count_reads.c)
target_include_directories(count_reads PRIVATE ../include ${OpenCL_INCLUDE_DIR})
set_target_properties(count_reads PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

foreach(tool write_golden check_arithmetic export_cases sweep_elementary run_threads)
  add_executable(${tool} tools/${tool}.c)
  target_link_libraries(${tool} PRIVATE samebits_commands Threads::Threads)
endforeach()
target_sources(sweep_elementary PRIVATE support/oracle.c)
target_link_libraries(sweep_elementary PRIVATE deps::mpfr)

file(GLOB test_sources CONFIGURE_DEPENDS unit/*/*.c support/*.c)
add_executable(unit_tests ${test_sources} $<TARGET_OBJECTS:reference_double>)
# The shim must come before the OpenCL loader.
target_link_libraries(unit_tests PRIVATE driver_shim samebits_commands deps::criterion deps::mpfr deps::clblast)
target_include_directories(unit_tests PRIVATE support)
target_compile_definitions(unit_tests PRIVATE
  SOURCE_DIR="${PROJECT_SOURCE_DIR}" BINARY_DIR="${PROJECT_BINARY_DIR}")
add_dependencies(unit_tests samebits_cli)

# What links this has its allocations and OpenCL calls counted, and one of them failed.
add_library(failing_calls OBJECT tools/failing_calls.c)
target_include_directories(failing_calls PUBLIC ../include ../src)
target_link_libraries(failing_calls PUBLIC deps::OpenCL)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS tools/failing_calls.c)
file(STRINGS tools/failing_calls.c wrapped REGEX "^(ALLOCATES|MAKES|ACTS|RELEASES)")
list(TRANSFORM wrapped REPLACE "^[A-Z]+\\(([A-Za-z]+),.*" "LINKER:--wrap=\\1")
target_link_options(failing_calls INTERFACE LINKER:--wrap=free,--wrap=clFinish ${wrapped})

function(add_trials name)
  add_executable(${name} tools/${name}.c tools/trials.c ${ARGN})
  target_link_libraries(${name} PRIVATE failing_calls samebits_static)
endfunction()
add_trials(fail_each_call)
add_trials(fail_each_clblast_call ${clblast_sources})
target_include_directories(fail_each_clblast_call PRIVATE ${clblast_INCLUDE_DIR})
if(TARGET samebits-mpi)
  add_trials(fail_each_mpi_call ../src/mpi/sum.c)
  target_link_libraries(fail_each_mpi_call PRIVATE MPI::MPI_C)
endif()
add_executable(failing_command ../src/cli/main.c tools/failing_command.c)
target_link_libraries(failing_command PRIVATE failing_calls samebits_commands)
add_library(failing_library SHARED tools/failing_library.c $<TARGET_OBJECTS:samebits_objects>)
target_link_libraries(failing_library PRIVATE failing_calls)
target_include_directories(failing_library PRIVATE ../cl)
set_target_properties(failing_library PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_subdirectory(nvidia)

# The fuzzer needs Clang, so only scripts/harden asks for it.
add_executable(fuzz EXCLUDE_FROM_ALL tools/fuzz.c)
target_link_libraries(fuzz PRIVATE samebits_commands -fsanitize=fuzzer)

# These are built for real against an installed tree; here they give the linter their flags.
if(TARGET samebits-mpi)
  file(GLOB outside_programs CONFIGURE_DEPENDS programs/outside/*.c)
  add_library(outside_programs OBJECT ${outside_programs})
  target_link_libraries(outside_programs PRIVATE samebits-mpi)
endif()

include(register.cmake)
