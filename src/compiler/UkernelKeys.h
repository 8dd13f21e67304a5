#pragma once

#include <string>
#include <vector>

namespace lh {

/// The `lh.ukernel` of each function in the text of a file. Throws `Error` if it does not parse.
std::vector<std::string> parseUkernelKeys(const std::string &text, const std::string &path);

} // namespace lh
