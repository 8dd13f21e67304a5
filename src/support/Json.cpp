#include "support/Json.h"

#include "support/RelativePaths.h"
#include "support/Sha256.h"

namespace lh {

static Json sortedByKey(const Json &value) {
  if (!value.is_structured())
    return value;
  Json result = value.is_array() ? Json::array() : Json::object();
  if (value.is_array()) {
    for (const Json &item : value)
      result.push_back(sortedByKey(item));
    return result;
  }
  std::map<std::string, const Json *> members;
  for (const auto &[key, item] : value.items())
    members[key] = &item;
  for (const auto &[key, item] : members)
    result[key] = sortedByKey(*item);
  return result;
}

std::string hashJson(const Json &value) { return sha256(compactJson(sortedByKey(value))); }

std::string compactJson(const Json &value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

void writeJsonFile(const fs::path &path, const Json &value) {
  Json portable = withRelativePaths(value, path);
  writeFile(path, portable.dump(2, ' ', false, Json::error_handler_t::replace) + "\n");
}

void requireKnownVersion(const Place &place, std::string_view kind, int64_t version, int newest) {
  if (version < 1)
    badInput(place, "there is no ", kind, " version ", version, "; the first is 1");
  if (version > newest)
    badInput(place, "this is ", kind, " version ", version, ", and lh " LH_VERSION " reads up to ",
             newest, "; upgrade lh");
}

Json readVersionedJson(const fs::path &path, std::string_view kind, int newestVersion) {
  constexpr int maxDepth = 100;
  std::string text = readFile(path, uint64_t{1} << 31);
  Json value;
  try {
    value = Json::parse(text, [&](int depth, Json::parse_event_t, Json &) {
      if (depth > maxDepth)
        badInput({path}, "nesting is deeper than the limit of ", maxDepth, " levels");
      return true;
    });
  } catch (const Json::parse_error &error) {
    std::vector<std::string> lines = split(std::string_view(text).substr(0, error.byte), '\n');
    Place place{path, static_cast<int>(lines.size()), static_cast<int>(lines.back().size())};
    std::string cause = causeOf(error);
    badInput(place, "not valid JSON: ", cause.substr(cause.find(": ") + 2), "; expected a ", kind,
             " file that lh wrote");
  } catch (const Json::exception &error) {
    badInput({path}, "not valid JSON: ", causeOf(error));
  }
  const Json &version = member(value, "version");
  if (!version.is_number_integer())
    badInput({path}, "not a ", kind, " file: it has no whole-numbered \"version\"");
  requireKnownVersion({path}, kind, version.get<int64_t>(), newestVersion);
  return withAbsolutePaths(std::move(value), path);
}

const Json &member(const Json &object, const std::string &key) {
  static const Json null;
  auto found = object.find(key);
  return found == object.end() ? null : *found;
}

std::string plainText(const Json &value) {
  if (value.is_string())
    return value.get<std::string>();
  if (!value.is_structured())
    return value.dump();
  std::vector<std::string> items;
  for (const auto &[key, item] : value.items())
    items.push_back((value.is_object() ? key + ":" : "") + plainText(item));
  return join(items, ",");
}

std::string causeOf(const std::exception &error) {
  std::string text = error.what();
  return text.starts_with("[json.") ? text.substr(text.find("] ") + 2) : text;
}

} // namespace lh
