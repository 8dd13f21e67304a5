#pragma once

#include "support/Error.h"
#include "support/Files.h"

#include <CLI/CLI.hpp>
#include <iostream>

namespace lh {

/// Parses, calls `run`, and turns whatever happens into an exit code.
inline int runProgramMain(CLI::App &app, int argc, char **argv,
                          const std::function<ExitCode()> &run) {
  try {
    protectInputs();
    app.parse(argc, argv);
    return static_cast<int>(run());
  } catch (const CLI::ParseError &error) {
    return app.exit(error) == 0 ? 0 : static_cast<int>(ExitCode::BadInput);
  } catch (const Error &error) {
    std::cerr << "error: " << error.what() << '\n';
    return static_cast<int>(error.code);
  } catch (const std::exception &error) {
    std::cerr << "error: " << error.what() << '\n';
    return static_cast<int>(ExitCode::Failed);
  }
}

} // namespace lh
