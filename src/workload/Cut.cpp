#include "workload/Cut.h"

namespace lh {

std::string spell(DType type) {
  static const std::map<DType, std::string> others = {{DType::F8E4M3, "f8E4M3FN"},
                                                      {DType::F8E5M2, "f8E5M2"},
                                                      {DType::F8E4M3FNUZ, "f8E4M3FNUZ"},
                                                      {DType::F8E5M2FNUZ, "f8E5M2FNUZ"}};
  return others.contains(type) ? others.at(type) : nameOf(type);
}

void PayloadText::append(const std::string &more, Place start) {
  for (const std::string &line : split(more.substr(0, more.find_last_not_of('\n') + 1), '\n')) {
    text += line + '\n';
    lines.push_back(start);
    start.line += start.line > 0;
  }
}

} // namespace lh
