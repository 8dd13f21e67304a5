# liblh_runtime.so, and what other builds find it by.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(lh_capi SHARED ${sources})
target_link_libraries(lh_capi PRIVATE lh_runtime)
target_include_directories(lh_capi INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                             $<INSTALL_INTERFACE:include>)
lh_use_standard_headers(lh_capi)
# It has its own C++ runtime and shows only lh.h, so that it fits into any process. Its threads
# outlive a dlclose.
target_link_options(lh_capi PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections LINKER:--no-undefined
                    LINKER:-z,nodelete LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(lh_capi PROPERTIES OUTPUT_NAME lh_runtime EXPORT_NAME runtime
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

install(TARGETS lh_capi EXPORT lh-runtime LIBRARY DESTINATION lib COMPONENT runtime)
install(FILES ${PROJECT_SOURCE_DIR}/include/lh/lh.h DESTINATION include/lh COMPONENT runtime)
install(EXPORT lh-runtime NAMESPACE lh:: FILE lh-config.cmake DESTINATION lib/cmake/lh COMPONENT runtime)
include(CMakePackageConfigHelpers)
write_basic_package_version_file(lh-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/lh-config-version.cmake DESTINATION lib/cmake/lh COMPONENT runtime)
configure_file(lh.pc.in lh.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/lh.pc DESTINATION lib/pkgconfig COMPONENT runtime)
