#pragma once

// The expression tree, shared by the parser, the evaluator and functions.

#include "expr/Env.h"

#include <memory>
#include <set>
#include <span>

namespace lh {

struct Function {
  std::string name;
  size_t leastArguments, mostArguments;
  Json (*call)(std::span<const Json>);
};

/// Those of every expression, and the few that a formula has.
std::span<const Function> standardFunctions();
std::span<const Function> formulaFunctions();

struct Term;
using TermRef = std::shared_ptr<const Term>;

struct Term {
  enum class Op {
    Constant,
    Slot,
    Member,
    Index,
    List,
    Call,
    Not,
    And,
    Or,
    Choose,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    In
  };
  Op op;
  std::vector<TermRef> operands;
  Json constant; // also a Member's key
  int slot = -1;
  const Function *function = nullptr;
  std::set<int> inputs;
  /// The terms that one evaluation may visit.
  size_t size = 1;
  /// What a message calls a Member's map.
  std::string owner;
};

/// Text that is no expression. Whoever called the parser adds the place.
struct SyntaxError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A value of the wrong kind. `Expression` adds the place.
struct EvaluationError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Fills in `inputs` and `size`.
TermRef makeTerm(Term term);
TermRef constantTerm(Json value);
TermRef slotTerm(int slot);

bool holds(const Term &term, const Env &env);
Json evaluate(const Term &term, const Env &env);
int64_t integerOf(const Json &value);
double numberOf(const Json &value);
const Json::array_t &listOf(const Json &value);
bool isLess(const Json &left, const Json &right);
Json arithmetic(Term::Op op, const Json &left, const Json &right);

} // namespace lh
