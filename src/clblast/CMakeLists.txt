find_path(clblast_INCLUDE_DIR clblast_c.h)
if(NOT clblast_INCLUDE_DIR)
  return()
endif()

find_package(Threads REQUIRED)
file(GLOB clblast_sources CONFIGURE_DEPENDS *.c)
set(clblast_sources ${clblast_sources} PARENT_SCOPE)
add_shared_library(samebits-clblast clblast "CLBlast*" ${clblast_sources})
set_target_properties(samebits-clblast PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_include_directories(samebits-clblast PRIVATE .. ${clblast_INCLUDE_DIR})
target_link_libraries(samebits-clblast PRIVATE samebits Threads::Threads
  INTERFACE $<BUILD_INTERFACE:deps::OpenCL> $<INSTALL_INTERFACE:OpenCL::OpenCL> -lclblast)
