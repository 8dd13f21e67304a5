#include "support/RelativePaths.h"

#include <functional>
#include <map>
#include <set>

namespace lh {
namespace {

constexpr const char *pathListKey = "relative_paths";

/// Gets a text, and the key that it stands under.
using TextRewrite = std::function<std::string(const std::string &, const std::string &)>;

/// Keys are rewritten too, since a schedule is named by its path.
Json rewriteTexts(const Json &value, const std::string &key, const TextRewrite &rewrite) {
  if (value.is_string())
    return rewrite(value.get_ref<const std::string &>(), key);
  if (!value.is_structured())
    return value;
  Json result(value.type());
  for (const auto &[name, item] : value.items())
    if (value.is_object())
      result[rewrite(name, "")] = rewriteTexts(item, name, rewrite);
    else
      result.push_back(rewriteTexts(item, key, rewrite));
  return result;
}

/// With links resolved, so that ".." leads where it seems to. A pipe has no folder of its own.
fs::path folderOfDocument(const fs::path &file) {
  std::error_code ignored;
  if (file.empty() || fs::is_other(file, ignored) || file.string().starts_with("/dev/std"))
    return fs::current_path();
  return fs::weakly_canonical(fs::absolute(file), ignored).parent_path();
}

bool startsPathAt(const std::string &text, size_t at) {
  constexpr std::string_view before = " \n'\"=([,";
  if (text[at] != '/' || (at > 0 && before.find(text[at - 1]) == std::string_view::npos))
    return false;
  std::string_view rest = std::string_view(text).substr(at + 1);
  // These are the same on every machine.
  for (const char *system : {"dev/", "proc/", "sys/"})
    if (rest.starts_with(system))
      return false;
  return !rest.empty() && rest[0] != ' ' && rest[0] != '/';
}

/// Only the start of each path is replaced, so its end need not be known.
std::string relativeWithin(std::string text) {
  fs::path name = programPath().filename();
  if (std::error_code ignored; fs::equivalent(findProgram(name), programPath(), ignored))
    text = replaceAll(text, shellQuote(programPath().string()) + ' ', name.string() + ' ');
  for (size_t at = 0; at < text.size(); ++at) {
    if (!startsPathAt(text, at))
      continue;
    std::string shared = (fs::current_path() / "").string(), up;
    for (; text.compare(at, shared.size(), shared) != 0; up += "../")
      shared.resize(shared.rfind('/', shared.size() - 2) + 1);
    text.replace(at, shared.size(), up.empty() ? "./" : up);
  }
  return text;
}

} // namespace

Json withRelativePaths(const Json &document, const fs::path &file) {
  std::set<std::string> taken;
  rewriteTexts(document, "",
               [&](const std::string &text, const auto &) { return *taken.insert(text).first; });
  fs::path folder = folderOfDocument(file);
  std::map<std::string, std::string> relativeOf;
  Json result = rewriteTexts(document, "", [&](const std::string &text, const std::string &key) {
    if (key == "reproduce" || key == "reason" || key == "build_log")
      return relativeWithin(text);
    if (!text.starts_with('/') || key == "case" || key == "name")
      return text;
    std::string &relative = relativeOf[text];
    if (relative.empty()) {
      // A reader knows a path by its spelling, which must differ from every other text's.
      relative = fs::path(text).lexically_relative(folder);
      while (!taken.insert(relative).second)
        relative.insert(0, "./");
    }
    return relative;
  });
  for (const auto &entry : relativeOf)
    result[pathListKey].push_back(entry.second);
  return result;
}

Json withAbsolutePaths(Json document, const fs::path &file) {
  std::map<std::string, std::string> absoluteOf;
  for (const Json &relative : member(document, pathListKey))
    absoluteOf[plainText(relative)] =
        (folderOfDocument(file) / plainText(relative)).lexically_normal();
  if (absoluteOf.empty())
    return document;
  document.erase(pathListKey);
  return rewriteTexts(document, "", [&](const std::string &text, const auto &) {
    auto found = absoluteOf.find(text);
    return found == absoluteOf.end() ? text : found->second;
  });
}

} // namespace lh
