cmake_minimum_required(VERSION 3.18)
file(STRINGS include/samebits/base.h version_line REGEX "define SB_VERSION ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(samebits VERSION ${version} LANGUAGES C)

option(SAMEBITS_CLI "Build the samebits command" ON)
option(SAMEBITS_TESTS "Build the tests" OFF)
option(SAMEBITS_BENCH "Build the benchmarks" OFF)
option(SAMEBITS_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE AND CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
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

# Defines the target deps::NAME, or stops with the name of the Debian package to install.
function(require_library name header library package)
  if(TARGET deps::${name})
    return()
  endif()
  find_path(${name}_INCLUDE_DIR ${header})
  find_library(${name}_LIBRARY ${library})
  if(NOT ${name}_INCLUDE_DIR OR NOT ${name}_LIBRARY)
    message(FATAL_ERROR "${name} was not found. Install ${package}, or run scripts/setup.")
  endif()
  add_library(deps::${name} UNKNOWN IMPORTED GLOBAL)
  set_target_properties(deps::${name} PROPERTIES IMPORTED_LOCATION ${${name}_LIBRARY}
    INTERFACE_INCLUDE_DIRECTORIES ${${name}_INCLUDE_DIR})
endfunction()

require_library(OpenCL CL/cl.h OpenCL ocl-icd-opencl-dev)

set(generated ${PROJECT_BINARY_DIR}/generated)
file(GLOB_RECURSE kernel_sources CONFIGURE_DEPENDS cl/*.cl cl/*.h)
add_custom_command(OUTPUT ${generated}/programs.c BYPRODUCTS ${generated}/programs.h
  COMMAND ${CMAKE_COMMAND} -DKERNEL_DIR=${PROJECT_SOURCE_DIR}/cl -DOUTPUT_DIR=${generated}
          -P ${PROJECT_SOURCE_DIR}/scripts/embed_kernels.cmake
  DEPENDS ${kernel_sources} scripts/embed_kernels.cmake COMMENT "Embedding kernels")

file(GLOB library_sources CONFIGURE_DEPENDS src/runtime/*.c src/ops/*.c src/nn/*.c)
add_library(samebits_objects OBJECT ${library_sources} ${generated}/programs.c)
target_include_directories(samebits_objects PRIVATE include src cl ${generated})
target_link_libraries(samebits_objects PRIVATE deps::OpenCL)
set_target_properties(samebits_objects PROPERTIES C_VISIBILITY_PRESET hidden)

add_library(samebits SHARED $<TARGET_OBJECTS:samebits_objects>)
add_library(samebits_static STATIC $<TARGET_OBJECTS:samebits_objects>)
set_target_properties(samebits PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
set_target_properties(samebits_static PROPERTIES OUTPUT_NAME samebits)
foreach(library samebits samebits_static)
  target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${library} PUBLIC deps::OpenCL)
endforeach()
install(TARGETS samebits samebits_static)
install(DIRECTORY include/samebits TYPE INCLUDE)

if(SAMEBITS_CLI)
  require_library(csv csv.h csv libcsv-dev)
  require_library(jansson jansson.h jansson libjansson-dev)
  require_library(nettle nettle/sha2.h nettle nettle-dev)
  require_library(utf8proc utf8proc.h utf8proc libutf8proc-dev)

  file(GLOB conformance_sources CONFIGURE_DEPENDS src/conformance/*.c src/conformance/families/*.c)
  add_library(samebits_conformance STATIC ${conformance_sources})
  target_include_directories(samebits_conformance PUBLIC src PRIVATE cl)
  target_link_libraries(samebits_conformance PUBLIC samebits_static deps::nettle m)

  file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS src/cli/*.c)
  list(REMOVE_ITEM cli_sources ${PROJECT_SOURCE_DIR}/src/cli/main.c)
  add_library(samebits_commands STATIC ${cli_sources})
  target_link_libraries(samebits_commands
    PUBLIC samebits_conformance deps::csv deps::jansson deps::utf8proc)
  add_executable(samebits_cli src/cli/main.c)
  target_link_libraries(samebits_cli PRIVATE samebits_commands)
  set_target_properties(samebits_cli PROPERTIES OUTPUT_NAME samebits INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS samebits_cli)
endif()

if(SAMEBITS_TESTS)
  add_subdirectory(tests)
endif()
if(SAMEBITS_BENCH)
  add_subdirectory(bench)
endif()
