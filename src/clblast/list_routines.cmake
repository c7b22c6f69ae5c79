# Lists the routines that api.cpp defines, one a line, as MACRO(name, (parameters), arguments...).
# Usage: cmake -DHEADERS=FOLDER -DOUTPUT=FILE -P list_routines.cmake
cmake_minimum_required(VERSION 3.18)

# These tune CLBlast's own kernels or manage their cache, and compute no result. They stay CLBlast's.
set(left_to_clblast "^(Tune.*|CLBlast(ClearCache|FillCache|OverrideParameters))$")

file(GLOB c_sources ${CMAKE_CURRENT_LIST_DIR}/*.c)
foreach(path ${c_sources})
  file(READ ${path} text)
  string(REGEX MATCHALL "(\nSB_API CLBlastStatusCode |\nDEFINE_[A-Z_]+\\()CLBlast[A-Za-z0-9]+" found "${text}")
  list(TRANSFORM found REPLACE ".*[ (]" "")
  list(APPEND served ${found})
endforeach()

# Appends a line for each declaration of the header that begins with the prefix.
function(list_declarations macro header prefix)
  file(READ ${HEADERS}/${header} text)
  string(REGEX REPLACE "[ \r\n]+" " " text "${text}")
  string(REGEX MATCHALL "${prefix} [A-Za-z0-9]+\\([^)]*\\)" declarations "${text}")
  if(NOT declarations)
    message(FATAL_ERROR "${HEADERS}/${header} has no declaration that begins with ${prefix}")
  endif()
  foreach(declaration ${declarations})
    string(REGEX MATCH "([A-Za-z0-9]+)\\((.*)\\)" _ "${declaration}")
    set(name ${CMAKE_MATCH_1})
    string(REPLACE " = nullptr" "" parameters "${CMAKE_MATCH_2}")
    string(REGEX REPLACE "[^,]*[ *&]([A-Za-z0-9_]+)" "\\1" arguments "${parameters}")
    if(NOT name IN_LIST served AND NOT name MATCHES ${left_to_clblast})
      string(APPEND lines "${macro}(${name}, (${parameters}), ${arguments})\n")
    endif()
  endforeach()
  set(lines "${lines}" PARENT_SCOPE)
endfunction()

list_declarations(C_ROUTINE clblast_c.h "CLBlastStatusCode PUBLIC_API")
list_declarations(TEMPLATE_OF_T clblast.h "template <typename T> StatusCode")
list_declarations(TEMPLATE_OF_T_AND_U clblast.h "template <typename T, typename U> StatusCode")
file(WRITE ${OUTPUT} "${lines}")
