#pragma once

#include <CLI/CLI.hpp>

namespace lh {

/// The script that makes `shell` (bash, zsh or fish) ask `lh completion --words`.
std::string completionScript(const std::string &shell);

/// What may stand in place of the last of `words`, which follow "lh". The shell adds file names.
std::vector<std::string> completionsOf(const CLI::App &app, const std::vector<std::string> &words);

} // namespace lh
