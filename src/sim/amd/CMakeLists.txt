# All but the settings, so that the tests can make a runtime that poses as a card.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/Settings.cpp$")
add_library(lh_amdsim OBJECT ${sources})
target_link_libraries(lh_amdsim PUBLIC lh_workload llvm_libraries)
lh_use_standard_headers(lh_amdsim)
lh_optimize(Wave.cpp WaveMemory.cpp isa/Matrices.cpp)

function(lh_simulated_hip name)
  add_library(${name} SHARED ${ARGN})
  target_link_libraries(${name} PRIVATE lh_amdsim lh_sim_shared)
  target_link_options(${name} PRIVATE
    LINKER:--no-undefined LINKER:--version-script=${CMAKE_CURRENT_FUNCTION_LIST_DIR}/hip/exports.map)
  # It is found under the names of AMD's library, and so has none of its own.
  set_target_properties(${name} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON NO_SONAME ON)
  lh_use_standard_headers(${name})
endfunction()

lh_simulated_hip(hip_amdsim hip/Settings.cpp)
add_dependencies(simulators hip_amdsim)
install(TARGETS hip_amdsim DESTINATION lib/lh)
