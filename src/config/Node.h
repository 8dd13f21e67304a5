#pragma once

#include "expr/ExpressionText.h"

namespace lh {

/// A YAML value that knows where it was written. Every accessor fails with that place.
struct Node {
  enum class Kind { Null, Scalar, List, Map };
  struct Entry;

  Kind kind = Kind::Null;
  /// Of a scalar: where its text begins, which for a block is the line after the `|`.
  Place place;
  std::string text;
  std::vector<Node> items;
  std::vector<Entry> entries;

  bool isNull() const { return kind == Kind::Null; }
  bool isScalar() const { return kind == Kind::Scalar; }
  bool isList() const { return kind == Kind::List; }
  bool isMap() const { return kind == Kind::Map; }
  /// A list of `{when, value}` rows.
  bool isTable() const { return !items.empty() && items.front().isMap(); }

  /// Null where the key is absent or has no value.
  const Node *find(std::string_view key) const;
  const Node &require(std::string_view key) const;
  /// The value of `key`, added if need be.
  Node &entry(const std::string &key, const Place &keyPlace);
  void erase(std::string_view key);
  /// Lays `over` on this: maps key by key, anything else whole.
  void overlay(const Node &over);
  /// Fails on anything but a map with no other keys than `known`.
  void allowKeys(std::string_view what, const std::vector<std::string> &known) const;

  const std::vector<Entry> &asMap() const;
  /// A single value counts as a list of one.
  std::vector<Node> asList() const;
  const std::string &asString() const;
  int64_t asInt(int64_t least = INT64_MIN, int64_t most = INT64_MAX) const;
  double asNumber() const;
  bool asBool() const;
  /// `count` whole numbers, as a list or written like 256x128 or 256,128.
  std::vector<int64_t> asInts(size_t count, int64_t least, int64_t most) const;
  /// The index of the word in `words`, in any letter case.
  size_t asChoice(std::string_view what, const std::vector<std::string> &words) const;
  /// With the type that each scalar looks like.
  Json toJson() const;
  /// From a scalar, a list of such, or a table.
  operator ExpressionText() const;

  template <typename... Parts>
  [[noreturn]] void fail(const Parts &...parts) const {
    badInput(place, parts...);
  }
};

struct Node::Entry {
  std::string key;
  Place place;
  Node value;
};

inline Node scalarNode(std::string text, Place place) {
  return {Node::Kind::Scalar, std::move(place), std::move(text)};
}

} // namespace lh
