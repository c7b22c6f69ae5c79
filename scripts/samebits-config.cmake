# samebits::samebits and samebits::static; with the components, samebits::mpi and samebits::clblast.
# The Python package has neither samebits::static nor samebits::mpi.
include(CMakeFindDependencyMacro)

# The Python package may carry OpenCL's headers and loader.
get_filename_component(samebits_libraries ${CMAKE_CURRENT_LIST_DIR}/../.. ABSOLUTE)
if(EXISTS ${samebits_libraries}/../include/CL/cl.h)
  find_path(OpenCL_INCLUDE_DIR CL/cl.h HINTS ${samebits_libraries}/../include)
  find_library(OpenCL_LIBRARY OpenCL HINTS ${samebits_libraries})
endif()
find_dependency(OpenCL)
include(${CMAKE_CURRENT_LIST_DIR}/samebits-targets.cmake)

foreach(samebits_component IN LISTS samebits_FIND_COMPONENTS)
  set(samebits_targets ${CMAKE_CURRENT_LIST_DIR}/samebits-${samebits_component}-targets.cmake)
  if(EXISTS ${samebits_targets})
    if(samebits_component STREQUAL mpi)
      find_dependency(MPI COMPONENTS C)
    endif()
    include(${samebits_targets})
    set(samebits_${samebits_component}_FOUND TRUE)
  elseif(samebits_FIND_REQUIRED_${samebits_component})
    set(samebits_FOUND FALSE)
    set(samebits_NOT_FOUND_MESSAGE "samebits was built without ${samebits_component}")
  endif()
endforeach()
