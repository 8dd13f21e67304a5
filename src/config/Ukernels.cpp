#include "config/Ukernels.h"

#include "config/Shipped.h"
#include "support/Files.h"
#include "support/Sha256.h"

#include <algorithm>

namespace lh {

std::string ukernelNamedBy(const Node &value) {
  std::string word = lowercase(value.asString());
  if (word == "none" || word == "false")
    return "none";
  if (std::ranges::count(shippedNames("ukernel"), word))
    return word;
  return fs::absolute(locate("ukernel", value)).lexically_normal();
}

const UkernelFile &UkernelFile::of(const std::string &name) {
  static std::map<std::string, UkernelFile> known = {{"none", {}}};
  if (auto found = known.find(name); found != known.end())
    return found->second;
  UkernelFile file{locate("ukernel", scalarNode(name, {"ukernel"}))};
  std::string text = readFile(file.path, 16 << 20);
  file.sha256 = lh::sha256(text);
  file.keys = readUkernelKeys(text, file.path);
  if (file.keys.empty())
    badInput({file.path}, "no function here is a micro-kernel; mark one with an attribute such as "
                          "lh.ukernel = \"cpu f32 6x16\"");
  known[name] = file;
  return known[name];
}

} // namespace lh
