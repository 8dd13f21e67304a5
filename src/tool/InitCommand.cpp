#include "config/Shipped.h"
#include "tool/Commands.h"

#include <iostream>

namespace lh {

ExitCode initCommand(const std::string &file, const std::string &schedule) {
  std::string text = readFile(locate("template", scalarNode(schedule, {"--schedule"})));
  if (std::error_code ignored; fs::exists(fs::symlink_status(file, ignored)))
    badInput({file}, "this file exists, and would be lost; name another");
  // An editor with YAML's language server then checks and completes the keys.
  writeFile(file,
            cat("# yaml-language-server: $schema=",
                fs::weakly_canonical(dataFolder() / "schemas/config.json").string(), '\n', text));
  std::cerr << "wrote " << file << "; 'lh plan " << shellQuote(file)
            << "' counts its points, and 'lh run " << shellQuote(file) << "' runs them\n";
  return ExitCode::Ok;
}

} // namespace lh
