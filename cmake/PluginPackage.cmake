# The CMake package `lh-plugin`, for building MLIR plugins that this lh can load.

set(plugin_package lib/cmake/lh-plugin)
configure_file(cmake/lh-plugin-config.cmake.in ${plugin_package}/lh-plugin-config.cmake @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/${plugin_package}/lh-plugin-config.cmake DESTINATION ${plugin_package})
