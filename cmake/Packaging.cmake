# What is installed beside the programs and their data, and the Debian package of it all.

foreach(script lh-fetch lh-qualify)
  install(PROGRAMS scripts/${script} DESTINATION bin)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/scripts/${script} ${PROJECT_BINARY_DIR}/bin/${script} SYMBOLIC)
endforeach()
install(FILES scripts/fetch-ocloc.sh scripts/packages.sh DESTINATION share/lh/scripts)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/doc/lh)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/docs ${PROJECT_BINARY_DIR}/share/doc/lh/docs SYMBOLIC)
install(FILES README.md DESTINATION share/doc/lh)
install(DIRECTORY docs DESTINATION share/doc/lh)

include(cmake/PluginPackage.cmake)

set(shells bash zsh fish)
set(folders bash-completion/completions zsh/vendor-completions fish/vendor_completions.d)
set(names lh _lh lh.fish)
foreach(shell folder name IN ZIP_LISTS shells folders names)
  install(CODE "execute_process(COMMAND \"$<TARGET_FILE:lh>\" completion ${shell}
                                OUTPUT_FILE \"${PROJECT_BINARY_DIR}/completion.${shell}\"
                                COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES ${PROJECT_BINARY_DIR}/completion.${shell} DESTINATION share/${folder} RENAME ${name})
endforeach()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The lh project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Runs, checks and tunes kernels made with MLIR")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# What is opened or called at run time.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libze1, lld-22")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libopenblas0-pthread)
include(CPack)
