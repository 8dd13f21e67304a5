#include "workload/Cut.h"

namespace lh {

void PayloadText::append(const std::string &more, Place start) {
  for (const std::string &line : split(more.substr(0, more.find_last_not_of('\n') + 1), '\n')) {
    text += line + '\n';
    lines.push_back(start);
    start.line += start.line > 0;
  }
}

} // namespace lh
