# Writes programs.c and programs.h into OUTPUT_DIR: each cl/NAME.cl, with its includes in place, as
# the constant sb_program_NAME.

function(expand_includes path result)
  file(READ "${path}" text)
  get_filename_component(folder "${path}" DIRECTORY)
  string(REGEX MATCHALL "#include \"[^\"]+\"" directives "${text}")
  foreach(directive IN LISTS directives)
    string(REGEX REPLACE "#include \"([^\"]+)\"" "\\1" name "${directive}")
    expand_includes("${folder}/${name}" included)
    string(REPLACE "${directive}" "${included}" text "${text}")
  endforeach()
  set(${result} "${text}" PARENT_SCOPE)
endfunction()

set(header "#pragma once\n#include \"runtime/context.h\"\n")
set(source "#include \"programs.h\"\n")
file(GLOB programs "${KERNEL_DIR}/*.cl")
foreach(program IN LISTS programs)
  get_filename_component(name "${program}" NAME_WE)
  expand_includes("${program}" text)
  string(HEX "${text}" bytes)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
  string(APPEND header "extern const sb_program sb_program_${name};\n")
  string(APPEND source "static const unsigned char ${name}_text[] = {${bytes}0};\n"
    "const sb_program sb_program_${name} = {\"${name}\", ${name}_text, sizeof ${name}_text - 1};\n")
endforeach()
string(SHA256 digest "${source}")
string(APPEND header "extern const char sb_programs_digest[];\n")
string(APPEND source "const char sb_programs_digest[] = \"${digest}\";\n")
file(WRITE "${OUTPUT_DIR}/programs.c" "${source}")
# Only when it differs, so that editing a kernel recompiles no launcher.
file(CONFIGURE OUTPUT "${OUTPUT_DIR}/programs.h" CONTENT "${header}" @ONLY)
