# Builds the CLBlast drop-in. Without its C++ half, a C++ program would silently get CLBlast's bits,
# so a machine without a C++ compiler gets no drop-in.
find_path(clblast_INCLUDE_DIR clblast_c.h)
if(NOT clblast_INCLUDE_DIR)
  return()
endif()
file(GLOB clblast_sources CONFIGURE_DEPENDS *.c)
set(clblast_sources ${clblast_sources} PARENT_SCOPE)

include(CheckLanguage)
check_language(CXX)
if(NOT CMAKE_CXX_COMPILER)
  message(STATUS "The CLBlast drop-in is left out, because there is no C++ compiler")
  unset(CMAKE_CXX_COMPILER CACHE) # so that the next configuration looks again
  return()
endif()
enable_language(CXX)
find_package(Threads REQUIRED)

set(routines ${CMAKE_CURRENT_BINARY_DIR}/clblast_routines.inc)
add_custom_command(OUTPUT ${routines}
  COMMAND ${CMAKE_COMMAND} -DHEADERS=${clblast_INCLUDE_DIR} -DOUTPUT=${routines}
          -P ${CMAKE_CURRENT_SOURCE_DIR}/list_routines.cmake
  DEPENDS list_routines.cmake ${clblast_sources}
          ${clblast_INCLUDE_DIR}/clblast.h ${clblast_INCLUDE_DIR}/clblast_c.h
  COMMENT "Listing CLBlast's routines" VERBATIM)

get_directory_property(options COMPILE_OPTIONS)
list(TRANSFORM options REPLACE "^-Wstrict-prototypes$" "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes>")
set_directory_properties(PROPERTIES COMPILE_OPTIONS "${options}")

add_shared_library(samebits-clblast clblast "CLBlast*; _ZN7clblast*" ${clblast_sources} api.cpp ${routines})
# The C++ file needs no C++ library. Preloading one could displace the newer one that a driver needs.
set_source_files_properties(api.cpp PROPERTIES COMPILE_OPTIONS -fno-exceptions)
target_link_options(samebits-clblast PRIVATE LINKER:--as-needed)
set_target_properties(samebits-clblast PROPERTIES CXX_STANDARD 17 LINKER_LANGUAGE C
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_include_directories(samebits-clblast PRIVATE .. ${CMAKE_CURRENT_BINARY_DIR} ${clblast_INCLUDE_DIR})
target_link_libraries(samebits-clblast PRIVATE samebits Threads::Threads ${CMAKE_DL_LIBS}
  INTERFACE $<BUILD_INTERFACE:deps::OpenCL> $<INSTALL_INTERFACE:OpenCL::OpenCL> -lclblast)
