# Each file GROUP/FAMILY.c is a family of cases.
file(GLOB family_sources CONFIGURE_DEPENDS */*.c)
list(TRANSFORM family_sources REPLACE ".*/(.+)\\.c" "EACH(\\1)" OUTPUT_VARIABLE families)
list(JOIN families " " families)
file(CONFIGURE OUTPUT ${generated}/family_names.h CONTENT "#define FAMILIES(EACH) ${families}\n")

file(GLOB harness_sources CONFIGURE_DEPENDS *.c)
add_library(samebits_conformance STATIC ${harness_sources} ${family_sources})
target_include_directories(samebits_conformance
  PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/cl ${generated})
target_link_libraries(samebits_conformance PUBLIC samebits_static deps::nettle m)
