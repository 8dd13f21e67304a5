#pragma once

#include "config/Node.h"
#include "config/Slots.h"
#include "expr/Expression.h"

namespace lh {

/// One entry under a schedule's `params`.
struct Parameter {
  enum class Type { Any, Int, Float, Bool, String, Ukernel, Ints };

  /// `scope` already holds every parameter's name.
  Parameter(const Node::Entry &entry, int slot, Scope &scope);

  /// A value that the user wrote, in this parameter's type.
  Json parse(const Node &value) const;
  /// What it may be when the user names no value: its default, or with `auto` its choices.
  Json candidates(const Env &env, bool widely = false) const;
  /// The slots that those depend on.
  std::set<int> inputs() const;

  std::string name;
  Place place;
  int slot;
  Type type = Type::Any;
  size_t length = 0; // of Ints
  int64_t least = INT32_MIN;
  /// Whether a point's line shows it even when the user did not name it.
  bool shown = false;
  /// Whether a value that is named without a kind holds for kernels of every kind.
  bool shared = false;
  bool automatic = false;
  /// The choices if `automatic`, else the default.
  std::optional<Expression> unnamed;
  /// More choices, for when none of the usual ones is legal.
  std::optional<Expression> lastResort;
};

} // namespace lh
