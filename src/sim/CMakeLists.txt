# What the simulators share.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(lh_sim_shared OBJECT ${sources})
target_link_libraries(lh_sim_shared PUBLIC lh_support)
lh_use_standard_headers(lh_sim_shared)

add_custom_target(simulators)
add_subdirectory(amd)

# The names of SPIR-V's instructions, for messages.
file(STRINGS ${SPIRV_HEADERS_INCLUDE_DIR}/spirv/unified1/spirv.hpp11 opcodes
     REGEX "^    Op[A-Z][A-Za-z0-9]* = [0-9]+,")
list(TRANSFORM opcodes REPLACE " *([A-Za-z0-9]+) = ([0-9]+)," "{\\2, \"\\1\"},")
list(JOIN opcodes "\n" opcodes)
file(CONFIGURE OUTPUT OpcodeNames.inc CONTENT "${opcodes}\n")

# All but the settings, so that the tests can make a driver that poses as a card.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS xe/*.cpp)
list(FILTER sources EXCLUDE REGEX "/Settings.cpp$")
add_library(lh_sim OBJECT ${sources})
target_link_libraries(lh_sim PUBLIC lh_support level_zero_headers)
target_include_directories(lh_sim SYSTEM PRIVATE ${SPIRV_HEADERS_INCLUDE_DIR} ${CMAKE_CURRENT_BINARY_DIR})
lh_use_standard_headers(lh_sim)
# It declares the functions without their headers.
set_source_files_properties(xe/driver/EmptyTables.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
lh_optimize(Races.cpp xe/SubgroupMemory.cpp xe/translate/BlockAccess.cpp xe/translate/MatrixMultiply.cpp
            xe/translate/MemoryAccess.cpp xe/translate/Routines.cpp)

function(lh_simulated_driver name settings)
  add_library(${name} SHARED ${settings})
  target_link_libraries(${name} PRIVATE lh_sim lh_sim_shared)
  target_link_options(${name} PRIVATE
    LINKER:--no-undefined LINKER:--version-script=${CMAKE_CURRENT_FUNCTION_LIST_DIR}/xe/driver/exports.map)
endfunction()

lh_simulated_driver(ze_xesim xe/driver/Settings.cpp)
add_dependencies(simulators ze_xesim)
install(TARGETS ze_xesim DESTINATION lib/lh)
