# All but the settings, so that the tests can make a driver that poses as a card.
add_library(lh_xesim OBJECT
  AddressSpace.cpp Arithmetic.cpp BlockAccess.cpp Commands.cpp Driver.cpp EmptyTables.cpp Kernel.cpp MatrixMultiply.cpp
  SpirvModule.cpp Subgroup.cpp Translator.cpp)
target_link_libraries(lh_xesim PUBLIC lh_support level_zero_headers llvm_libraries SPIRV-Tools-static)
target_include_directories(lh_xesim SYSTEM PUBLIC ${SPIRV_HEADERS_INCLUDE_DIR})
target_compile_options(lh_xesim PRIVATE -O2 ${LH_LLVM_SUBCLASS_OPTIONS})

function(lh_simulated_driver name settings)
  add_library(${name} SHARED ${settings})
  target_link_libraries(${name} PRIVATE lh_xesim)
  target_link_options(${name} PRIVATE
    LINKER:--no-undefined LINKER:--version-script=${CMAKE_CURRENT_FUNCTION_LIST_DIR}/exports.map)
endfunction()

lh_simulated_driver(ze_xesim Settings.cpp)
set_target_properties(ze_xesim PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS ze_xesim DESTINATION lib/lh)
