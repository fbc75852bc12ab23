# The folders are fixed, and not those of GNUInstallDirs, because the command looks for the library in ../lib.
install(TARGETS warpwise DESTINATION bin)
install(TARGETS library DESTINATION lib)

set(manual ${CMAKE_CURRENT_BINARY_DIR}/warpwise.1)
add_custom_command(OUTPUT ${manual}
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/make-manual $<TARGET_FILE:warpwise> ${manual}
  DEPENDS warpwise make-manual help_to_man.awk manual_end.man VERBATIM)
add_custom_target(manual ALL DEPENDS ${manual})
install(FILES ${manual} DESTINATION share/man/man1)
install(FILES completion.bash DESTINATION share/bash-completion/completions RENAME warpwise)

install(FILES ${PROJECT_SOURCE_DIR}/proto/events.proto DESTINATION share/warpwise/proto)
install(FILES ${PROJECT_SOURCE_DIR}/cmake/WarpwiseGate.cmake DESTINATION share/warpwise/cmake)
install(FILES ${PROJECT_SOURCE_DIR}/README.md DESTINATION share/doc/warpwise)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION share/doc/warpwise)

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME warpwise-${PROJECT_VERSION}-linux-x86_64)
include(CPack)
