# Finds the libraries that the build needs. One message names all that are missing. Under pip, the
# missing ones are fetched instead, which needs no root, and the Python package carries them.

set(bundle ${PROJECT_BINARY_DIR}/bundle)
set(bundle_script ${CMAKE_CURRENT_LIST_DIR}/bundle)

# Defines the target deps::NAME and the variable NAME_INCLUDE_DIR. If the library is missing, they
# point into the bundle, and its Debian package joins the list missing_packages.
macro(look_for_library name header library package)
  if(NOT SAMEBITS_BUNDLE_ALL)
    find_path(${name}_INCLUDE_DIR ${header})
    find_library(${name}_LIBRARY ${library})
  endif()
  if(NOT ${name}_INCLUDE_DIR OR NOT ${name}_LIBRARY)
    list(APPEND missing_packages ${package})
    set(${name}_INCLUDE_DIR ${bundle}/include)
    set(${name}_LIBRARY ${bundle}/link/lib${library}.so)
  endif()
  add_library(deps::${name} UNKNOWN IMPORTED GLOBAL)
  set_target_properties(deps::${name} PROPERTIES IMPORTED_LOCATION ${${name}_LIBRARY}
    INTERFACE_INCLUDE_DIRECTORIES ${${name}_INCLUDE_DIR})
endmacro()

function(stop_if_packages_are_missing)
  if(missing_packages)
    list(JOIN missing_packages " " names)
    # CMake does not wrap a line that is indented.
    message(FATAL_ERROR "samebits needs libraries that were not found. On Debian or Ubuntu, run:\n"
      "  sudo apt-get install ${names}\n"
      "On another system, install the same libraries with their headers.")
  endif()
endfunction()

# The tests and the benchmarks get their own libraries with this.
function(require_library name header library package)
  if(NOT TARGET deps::${name})
    look_for_library(${name} ${header} ${library} ${package})
    stop_if_packages_are_missing()
  endif()
endfunction()

set(missing_packages "")
look_for_library(OpenCL CL/cl.h OpenCL ocl-icd-opencl-dev)
if(SAMEBITS_CLI)
  look_for_library(csv csv.h csv libcsv-dev)
  look_for_library(jansson jansson.h jansson libjansson-dev)
  look_for_library(nettle nettle/sha2.h nettle nettle-dev)
  look_for_library(utf8proc utf8proc.h utf8proc libutf8proc-dev)
endif()
if(SAMEBITS_CLBLAST AND SAMEBITS_BUNDLE_ALL)
  look_for_library(clblast clblast_c.h clblast libclblast-dev)
endif()

if(SKBUILD AND missing_packages)
  if(SAMEBITS_BUNDLE_ALL)
    set(bundle_options --with-sources)
  endif()
  execute_process(COMMAND bash ${bundle_script} ${bundle_options} ${bundle} ${missing_packages}
    RESULT_VARIABLE bundle_status)
  if(bundle_status EQUAL 0)
    set(missing_packages "")
    install(DIRECTORY ${bundle}/prefix/ DESTINATION .)
    install(DIRECTORY ${bundle}/licenses/ DESTINATION ${SKBUILD_METADATA_DIR}/licenses/bundled)
  endif()
endif()
stop_if_packages_are_missing()
