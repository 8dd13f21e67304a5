// What one element of a tensor is, as a graph of scalar ops. It looks through elementwise generics,
// so it is the same however a payload spreads a formula over them.
#pragma once

#include "payload/Shapes.h"
#include "payload/rewrite/Generics.h"

#include <deque>
#include <set>

namespace lh::payload {

/// The loop that indexes each dimension of a tensor. The caller numbers the loops.
using Position = SmallVector<int>;
/// In a position: the dimension has one element.
constexpr int noLoop = -1;

struct Element {
  Value tensor;
  Position position;
};

/// A scalar op, a loop's index, a dynamic size, the opposite of a flag, or else an element that has
/// to be loaded.
struct Term {
  Type type;
  Operation *op = nullptr;
  SmallVector<const Term *> operands;
  std::optional<int> index;
  Shapes::Size size;
  /// Whether it is the opposite of its one operand.
  bool negates = false;
  /// The earliest tensor that holds it, if any does.
  std::optional<Element> stored;
  /// The loops that it changes along.
  std::set<int> loops;

  bool isLoaded() const { return !op && !index && !size && !negates; }
  template <typename... Ops>
  bool is() const {
    return isa_and_nonnull<Ops...>(op);
  }
  /// Of a constant number or flag.
  std::optional<double> constant() const;
  const Term *withoutWidening() const;
  /// Also without roundings, which a kernel may leave out.
  const Term *withoutCasts() const;
};

struct Reduction {
  Operation *combiner;
  const Term *term;
  double start;
};

/// Equal terms are the same object, and live as long as this does.
class Terms {
public:
  explicit Terms(Shapes &shapes) : shapes(shapes) {}

  const Term *at(Value tensor, const Position &position);
  /// What a loaded term reduces, with `over` for the reduced loops of its generic. Nothing unless
  /// it has as many, and starts from a constant.
  std::optional<Reduction> reductionOf(const Term *result, ArrayRef<int> over);
  /// Whether some term has been looked for in this op.
  bool hasVisited(Operation *op) const { return visited.contains(op); }

private:
  /// A generic's body, with the caller's loop for each of its own.
  struct Body {
    GenericOp op;
    Position loops;
    DenseMap<Value, Term *> known = DenseMap<Value, Term *>();
  };

  Term *elementAt(Value tensor, const Position &position);
  /// These three give null for what must stay in a kernel of its own.
  Term *computedAt(Value tensor, const Position &position);
  Term *termOf(Value scalar, Body &body);
  Term *newTermOf(Value scalar, Body &body);
  std::optional<Body> enter(OpResult result, const Position &position, ArrayRef<int> over);
  /// Null unless the op only tests a flag in a roundabout way, as masks of ones and zeros are.
  Term *flagIn(const Term &term);
  Term *unique(const Term &term);

  Shapes &shapes;
  std::deque<Term> all;
  std::map<std::vector<const void *>, Term *> byContents;
  std::map<int, Term *> indices;
  std::map<std::pair<void *, Position>, Term *> byElement;
  DenseSet<Operation *> visited;
  int depth = 0;
};

} // namespace lh::payload
