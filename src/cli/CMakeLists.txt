file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS *.c ../common/*.c ../trainer/*.c)
list(FILTER cli_sources EXCLUDE REGEX "/(main|ranks_without_mpi)\\.c$")
add_library(samebits_common STATIC ${cli_sources})
target_link_libraries(samebits_common
  PUBLIC samebits_conformance deps::csv deps::jansson deps::utf8proc)
include(completion/scripts.cmake)
add_library(samebits_commands INTERFACE)
target_sources(samebits_commands INTERFACE ${PROJECT_SOURCE_DIR}/src/trainer/ranks_without_mpi.c)
target_link_libraries(samebits_commands INTERFACE samebits_common)

add_executable(samebits_cli main.c)
target_link_libraries(samebits_cli PRIVATE samebits_commands)
set_target_properties(samebits_cli PROPERTIES OUTPUT_NAME samebits INSTALL_RPATH_USE_LINK_PATH ON)
if(SKBUILD)
  # The bundled libraries are there.
  set_target_properties(samebits_cli PROPERTIES INSTALL_RPATH "$ORIGIN/../lib;$ORIGIN/../lib/samebits")
endif()
if(TARGET samebits-mpi)
  add_executable(samebits_mpi_cli main.c ../mpi/ranks.c ../mpi/sum.c)
  target_link_libraries(samebits_mpi_cli PRIVATE samebits_common MPI::MPI_C)
  set_target_properties(samebits_mpi_cli
    PROPERTIES OUTPUT_NAME samebits-mpi INSTALL_RPATH_USE_LINK_PATH ON)
endif()
