#pragma once

#include "support/Error.h"
#include "support/Files.h"

#include <nlohmann/json.hpp>
#include <optional>

namespace lh {

using Json = nlohmann::ordered_json;

/// SHA-256 of the value, whatever the order of its keys.
std::string hashJson(const Json &value);
/// One line. Bytes that are not UTF-8, as in a crashed program's last words, become U+FFFD.
std::string compactJson(const Json &value);
void writeJsonFile(const fs::path &path, const Json &value);

/// Reads a `kind` of file ("results", "bundle") whose `version` is at most `newestVersion`.
Json readVersionedJson(const fs::path &path, std::string_view kind, int newestVersion);
void requireKnownVersion(const Place &place, std::string_view kind, int64_t version, int newest);

/// The member, or null if `object` lacks it or is no object.
const Json &member(const Json &object, const std::string &key);

template <typename T>
std::optional<T> optionalMember(const Json &object, const std::string &key) {
  const Json &value = member(object, key);
  return value.is_null() ? std::nullopt : std::optional<T>(value.get<T>());
}

template <typename T>
Json orNull(const std::optional<T> &value) {
  return value ? Json(*value) : Json();
}
inline Json textOrNull(const std::string &text) { return text.empty() ? Json() : Json(text); }

/// For people: strings without quotes, and lists as "1,2".
std::string plainText(const Json &value);
/// The library's message without its "[json.exception...]" tag.
std::string causeOf(const std::exception &error);

} // namespace lh
