# The installed tree, and CPack's .deb and tarball. The tree works wherever it is moved.
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/samebits)
file(RELATIVE_PATH way_up ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})

# The Python package lies where the dynamic linker does not look, and it has no static library.
if(SKBUILD)
  set(run_path "-Wl,-rpath,\${prefix}/${CMAKE_INSTALL_LIBDIR} ")
else()
  set(static_library samebits_static)
endif()

function(install_library target description requires libraries)
  install(TARGETS ${target} ${ARGN} EXPORT ${target}-targets)
  install(EXPORT ${target}-targets NAMESPACE samebits:: DESTINATION ${package_folder})
  file(WRITE ${generated}/${target}.pc "prefix=\${pcfiledir}/${way_up}
Name: ${target}
Description: ${description}
Version: ${PROJECT_VERSION}
Requires: ${requires}
Cflags: -I\${prefix}/${CMAKE_INSTALL_INCLUDEDIR}
Libs: ${run_path}-L\${prefix}/${CMAKE_INSTALL_LIBDIR} -l${target} ${libraries}
")
  install(FILES ${generated}/${target}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

set(summary "Neural-network training ops that give the same bits on every OpenCL device")
install_library(samebits "${summary}" "" -lOpenCL ${static_library})
install(DIRECTORY include/samebits TYPE INCLUDE PATTERN mpi.h EXCLUDE)

# The Python package reads these declarations through cffi.
file(GLOB public_headers include/samebits/*.h)
set(declarations_source ${PROJECT_SOURCE_DIR}/src/python/declarations.h)
add_custom_command(OUTPUT ${generated}/declarations.h
  COMMAND ${CMAKE_C_COMPILER} -E -P -std=c11 -DCL_TARGET_OPENCL_VERSION=120
          -I${PROJECT_SOURCE_DIR}/include -I${OpenCL_INCLUDE_DIR}
          -imacros stdbool.h -imacros stddef.h -imacros stdint.h -imacros CL/cl.h
          ${declarations_source} -o ${generated}/declarations.h
  DEPENDS ${declarations_source} ${public_headers} VERBATIM)
add_custom_target(declarations DEPENDS ${generated}/declarations.h)
add_dependencies(samebits declarations)
install(FILES ${generated}/declarations.h DESTINATION ${CMAKE_INSTALL_LIBDIR}/samebits)

install(TARGETS samebits-python compile-worker DESTINATION ${CMAKE_INSTALL_LIBDIR}/samebits)
# PyTorch's gate is compiled from these at first use.
install(DIRECTORY src/torch/gate DESTINATION ${CMAKE_INSTALL_LIBDIR}/samebits/torch)
install(FILES src/torch/interface.h DESTINATION ${CMAKE_INSTALL_LIBDIR}/samebits/torch)

if(TARGET samebits-mpi)
  install_library(samebits-mpi "An all-reduce with the same bits on any number of ranks" samebits "")
  install(FILES include/samebits/mpi.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/samebits)
endif()
if(TARGET samebits-clblast)
  install_library(samebits-clblast "CLBlast's float32 routines on samebits" "" "-lclblast -lOpenCL")
endif()
foreach(program samebits_cli samebits_mpi_cli)
  if(TARGET ${program})
    install(TARGETS ${program})
  endif()
endforeach()
install(FILES docs/samebits.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES CHANGELOG.md LICENSE README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)

write_basic_package_version_file(${generated}/samebits-config-version.cmake
  COMPATIBILITY AnyNewerVersion)
install(FILES scripts/samebits-config.cmake ${generated}/samebits-config-version.cmake
  DESTINATION ${package_folder})

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "${summary}")
set(CPACK_PACKAGE_CONTACT "The samebits project")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "pocl-opencl-icd | opencl-icd, ocl-icd-opencl-dev")
include(CPack)
