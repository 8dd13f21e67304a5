#pragma once

// The expression tree, shared by the parser, the evaluator and the built-in functions.

#include "config/Env.h"

#include <memory>
#include <set>
#include <span>

namespace lh {

struct Function {
  std::string name;
  size_t leastArguments, mostArguments;
  Json (*call)(std::span<const Json>);
};

const std::vector<Function> &builtinFunctions();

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
  std::vector<std::shared_ptr<const Term>> operands;
  Json constant; // also a Member's key
  int slot = -1;
  const Function *function = nullptr;
  std::set<int> inputs;
  /// The terms that one evaluation may visit.
  size_t size = 1;
};

/// A value of the wrong kind. `Expression` adds the place.
struct EvaluationError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

Json evaluate(const Term &term, const Env &env);
int64_t integerOf(const Json &value);
double numberOf(const Json &value);
const Json::array_t &listOf(const Json &value);
Json arithmetic(Term::Op op, const Json &left, const Json &right);

} // namespace lh
