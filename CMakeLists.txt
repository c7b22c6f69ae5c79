cmake_minimum_required(VERSION 3.18)
file(STRINGS include/samebits/base.h version_line REGEX "define SB_VERSION ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(samebits VERSION ${version} LANGUAGES C)

string(COMPARE EQUAL "${CMAKE_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}" is_top_level)
option(SAMEBITS_CLI "Build the samebits command" ${is_top_level})
option(SAMEBITS_MPI "Build the MPI library and trainer, if MPI is found" ${is_top_level})
option(SAMEBITS_CLBLAST "Build the CLBlast drop-in, if CLBlast and a C++ compiler are found" ${is_top_level})
option(SAMEBITS_TESTS "Build the tests" OFF)
option(SAMEBITS_BENCH "Build the benchmarks" OFF)
option(SAMEBITS_BUNDLE_ALL "Under pip, bundle even the libraries that are installed" OFF)
option(SAMEBITS_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE AND is_top_level)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
include(GNUInstallDirs)

# The host reference predicts bits, so the compiler may not fuse or rewrite its arithmetic.
add_compile_options(-ffp-contract=off -fno-fast-math -Wall -Wextra -Wpedantic -Wshadow -Wconversion
  -Wstrict-prototypes -Wno-missing-field-initializers $<$<BOOL:${SAMEBITS_WERROR}>:-Werror>)
add_compile_definitions(_XOPEN_SOURCE=700)

include(scripts/distribution/dependencies.cmake)

set(generated ${PROJECT_BINARY_DIR}/generated)
file(GLOB_RECURSE kernel_sources CONFIGURE_DEPENDS cl/*.cl cl/*.h)
add_custom_command(OUTPUT ${generated}/kernels.c BYPRODUCTS ${generated}/kernels.h
  COMMAND ${CMAKE_COMMAND} -DKERNEL_DIR=${PROJECT_SOURCE_DIR}/cl -DOUTPUT_DIR=${generated}
          -P ${PROJECT_SOURCE_DIR}/scripts/embed_kernels.cmake
  DEPENDS ${kernel_sources} scripts/embed_kernels.cmake COMMENT "Embedding kernels")

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS
  src/runtime/*.c src/schedule/*.c src/ops/*.c src/nn/*.c src/io/*.c)
add_library(samebits_objects OBJECT ${library_sources} ${generated}/kernels.c)
target_include_directories(samebits_objects PRIVATE include src cl ${generated})
target_link_libraries(samebits_objects PRIVATE deps::OpenCL)
set_target_properties(samebits_objects PROPERTIES C_VISIBILITY_PRESET hidden)
# A small op calls dozens of the library's own public functions, which this lets it call directly.
target_compile_options(samebits_objects PRIVATE -fno-semantic-interposition)

# A shared library that exports only the symbols that fit `pattern`.
function(add_shared_library target exported_name pattern)
  add_library(${target} SHARED ${ARGN})
  add_library(samebits::${exported_name} ALIAS ${target})
  set(script ${generated}/${target}.map)
  file(CONFIGURE OUTPUT ${script} CONTENT "{ global: ${pattern}; local: *; };")
  target_link_options(${target} PRIVATE "LINKER:--version-script=${script}" LINKER:-Bsymbolic-functions)
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${exported_name} INSTALL_RPATH "$ORIGIN")
  # A wheel has no links, and would hold a copy for each name.
  if(NOT SKBUILD)
    set_target_properties(${target} PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 1)
  endif()
endfunction()

add_shared_library(samebits samebits "sb_*" $<TARGET_OBJECTS:samebits_objects>)
add_library(samebits_static STATIC $<TARGET_OBJECTS:samebits_objects>)
add_library(samebits::static ALIAS samebits_static)
set_target_properties(samebits_static PROPERTIES OUTPUT_NAME samebits EXPORT_NAME static)
foreach(library samebits samebits_static)
  target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_libraries(${library}
    PUBLIC $<BUILD_INTERFACE:deps::OpenCL> $<INSTALL_INTERFACE:OpenCL::OpenCL> PRIVATE ${CMAKE_DL_LIBS})
endforeach()

# The Python package loads this library, which holds its lock and the handlers of PyTorch's ops.
if(is_top_level)
  find_package(Threads REQUIRED)
  file(GLOB_RECURSE python_sources CONFIGURE_DEPENDS src/python/*.c src/torch/*.c)
  add_library(samebits-python MODULE ${python_sources})
  target_include_directories(samebits-python PRIVATE src)
  target_link_libraries(samebits-python PRIVATE samebits m Threads::Threads ${CMAKE_DL_LIBS})
  set_target_properties(samebits-python PROPERTIES C_VISIBILITY_PRESET hidden INSTALL_RPATH "$ORIGIN/..")
endif()

# The shared library starts this program to compile kernels on other cores, if it is installed.
if(is_top_level)
  add_executable(compile-worker src/compile_worker/main.c)
  target_include_directories(compile-worker PRIVATE src cl ${OpenCL_INCLUDE_DIR})
  target_link_libraries(compile-worker PRIVATE ${CMAKE_DL_LIBS})
endif()

if(SAMEBITS_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI COMPONENTS C)
endif()
if(SAMEBITS_MPI AND MPI_C_FOUND)
  add_shared_library(samebits-mpi mpi "sb_*" src/mpi/sum.c)
  target_include_directories(samebits-mpi PRIVATE src)
  target_link_libraries(samebits-mpi PUBLIC samebits MPI::MPI_C)
endif()

if(SAMEBITS_CLBLAST)
  add_subdirectory(src/clblast)
endif()

if(SAMEBITS_CLI)
  add_subdirectory(src/conformance)
  add_subdirectory(src/cli)
endif()

if(is_top_level)
  include(scripts/install.cmake)
endif()
if(SAMEBITS_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(SAMEBITS_BENCH)
  add_subdirectory(bench)
endif()
