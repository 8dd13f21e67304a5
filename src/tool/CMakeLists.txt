add_executable(lh-exec ExecMain.cpp)
target_link_libraries(lh-exec PRIVATE lh_exec CLI11::CLI11)
# So that a driver or a vendor's library gets the C++ runtime that it was built for.
target_link_options(lh-exec PRIVATE -static-libstdc++ -static-libgcc LINKER:--exclude-libs,ALL LINKER:--gc-sections)
lh_use_standard_headers(lh-exec)
install(TARGETS lh-exec)

if(LH_COMPILER)
  add_executable(lh
    CompileCommands.cpp Completion.cpp Doctor.cpp InitCommand.cpp LoadedSizes.cpp Main.cpp PayloadCommands.cpp
    BisectCommand.cpp Bisection.cpp DumpCommand.cpp Trials.cpp Workbench.cpp
    ResultCommands.cpp RunCommand.cpp Setup.cpp SimCommand.cpp)
  target_link_libraries(lh PRIVATE lh_compiler lh_exec lh_sweep CLI11::CLI11)
  set_target_properties(lh PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  if(LH_STATIC_MLIR OR NOT TARGET MLIR) # a plugin then finds MLIR in the program
    set_target_properties(lh PROPERTIES ENABLE_EXPORTS ON)
  endif()
  lh_use_standard_headers(lh)
  add_dependencies(lh lh-exec simulators)
  install(TARGETS lh)
  file(MAKE_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  file(CREATE_LINK lh ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/mlir-gen SYMBOLIC)
  install(FILES ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/mlir-gen DESTINATION bin)
endif()
