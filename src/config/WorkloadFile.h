#pragma once

#include "config/Schedule.h"
#include "workload/Cut.h"
#include "workload/Workload.h"

namespace lh {

/// A workload that a YAML file defines, with keys of its own and a payload.
class WorkloadFile {
public:
  /// The definition that a `use` leads to, read once; null if it leads to a product's keys alone.
  static const WorkloadFile *of(const Node &reference);
  static const WorkloadFile &of(const Workload &workload);
  /// Leaves only the keys that a config could give too.
  static void eraseDefinition(Node &file);

  explicit WorkloadFile(const Node &file);

  struct Key {
    std::string name;
    int slot;
    Json fallback;

    /// As a value like the default.
    Json parse(const Node &value) const;
  };
  const Key *findKey(const std::string &name) const;
  std::vector<std::string> keyNames() const;
  Json parseDynamic(const Node &list) const;

  /// For the workload's keys. Fails if they break a rule.
  Payload render(const Workload &workload) const;
  /// Likewise for the `reference` that the workload names, or else this file's own.
  std::optional<Payload> renderReference(const Workload &workload) const;
  /// Sets what the file itself says of the signature: its `flops`, and how to draw its inputs.
  void describe(const Workload &workload, Signature &signature) const;

  std::vector<Key> keys;
  std::vector<Rule> rules;

private:
  struct Piece {
    Template text;
    Place start;
    std::optional<Expression> when;
  };
  struct Input {
    std::string name;
    std::optional<Expression> from, to;
    bool sorted = false;
  };

  void addKey(const Node::Entry &entry);
  void addInput(const Node &node);
  void addPiece(const Node &node, const Node &options);
  Env envOf(const Workload &workload) const;
  std::map<int, std::string> openSlotsOf(const Workload &workload) const;
  PayloadText renderWith(const Workload &workload, size_t round) const;

  Scope scope;
  std::vector<Piece> pieces, referencePieces;
  std::vector<Input> inputs;
  std::optional<Expression> flops;
};

/// A user's MLIR file, as it is.
PayloadText readPayloadFile(const fs::path &path);

} // namespace lh
