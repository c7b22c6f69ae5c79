# Embeds the shells' completion scripts for `samebits completion`, and installs them.
set(completion_header "")
foreach(shell bash zsh)
  set(script ${CMAKE_CURRENT_LIST_DIR}/samebits.${shell})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${script})
  file(READ ${script} bytes HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes ${bytes})
  string(APPEND completion_header "static const char ${shell}_script[] = {${bytes}0};\n")
endforeach()
file(CONFIGURE OUTPUT ${generated}/completion/completion_scripts.h CONTENT "${completion_header}")
target_include_directories(samebits_common PRIVATE ${generated}/completion)

install(FILES ${CMAKE_CURRENT_LIST_DIR}/samebits.bash
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME samebits)
install(FILES ${CMAKE_CURRENT_LIST_DIR}/samebits.zsh
  DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions RENAME _samebits)
