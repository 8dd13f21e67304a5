# The Python package, in build/python. It has links where a wheel has the files.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED PATHS ${LH_NANOBIND}/nanobind/cmake NO_DEFAULT_PATH)

# With nanobind's library in a package of its own, one build serves every version of Python.
nanobind_add_module(lh_python BACKEND_MODULE nanobind_backend NOMINSIZE NB_SUPPRESS_WARNINGS
                    Native.cpp OpenMp.cpp)
target_link_libraries(lh_python PRIVATE lh_capi)
# An RPATH leaves the interpreter's own in force, by which conda's finds its newer C++ runtime.
target_link_options(lh_python PRIVATE LINKER:--disable-new-dtags)
add_dependencies(lh_python lh lh_capi)
set(package ${PROJECT_BINARY_DIR}/python/lh)
set_target_properties(lh_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package}
                      BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN/_prefix/lib)

file(MAKE_DIRECTORY ${package}/_prefix)
foreach(folder bin lib)
  file(CREATE_LINK ../../../${folder} ${package}/_prefix/${folder} SYMBOLIC)
endforeach()
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/lh lh/*)
list(REMOVE_ITEM sources __pycache__)
foreach(source ${sources})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/lh/${source} ${package}/${source} SYMBOLIC)
endforeach()

set(metadata ${PROJECT_BINARY_DIR}/python/lh_mlir_kernels-${PROJECT_VERSION}.dist-info)
configure_file(METADATA.in ${metadata}/METADATA @ONLY)
configure_file(entry_points.txt ${metadata}/entry_points.txt COPYONLY)
