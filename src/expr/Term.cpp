#include "expr/Term.h"

#include <algorithm>
#include <cmath>

namespace lh {

using Op = Term::Op;

TermRef makeTerm(Term term) {
  constexpr size_t maxTerms = 4096;
  if (term.slot >= 0)
    term.inputs.insert(term.slot);
  for (const TermRef &operand : term.operands) {
    term.inputs.insert(operand->inputs.begin(), operand->inputs.end());
    term.size += operand->size;
  }
  if (term.size > maxTerms)
    throw SyntaxError(cat("the expression is longer than the limit of ", maxTerms, " terms"));
  return std::make_shared<Term>(std::move(term));
}

TermRef constantTerm(Json value) { return makeTerm({Op::Constant, {}, std::move(value)}); }

TermRef slotTerm(int slot) { return makeTerm({.op = Op::Slot, .slot = slot}); }

[[noreturn]] static void mismatch(std::string_view wanted, const Json &value) {
  throw EvaluationError(cat("expected ", wanted, ", and the value is ", compactJson(value)));
}

int64_t integerOf(const Json &value) {
  if (!value.is_number_integer())
    mismatch("a whole number", value);
  return value.get<int64_t>();
}

double numberOf(const Json &value) {
  if (!value.is_number())
    mismatch("a number", value);
  return value.get<double>();
}

const Json::array_t &listOf(const Json &value) {
  if (!value.is_array())
    mismatch("a list", value);
  return value.get_ref<const Json::array_t &>();
}

static bool truthOf(const Json &value) {
  if (value.is_boolean())
    return value.get<bool>();
  if (!value.is_number_integer())
    mismatch("true or false", value);
  return value.get<int64_t>() != 0;
}

static int64_t integerArithmetic(Op op, int64_t x, int64_t y) {
  int64_t result = 0;
  bool overflow;
  if (op == Op::Add) {
    overflow = __builtin_add_overflow(x, y, &result);
  } else if (op == Op::Subtract) {
    overflow = __builtin_sub_overflow(x, y, &result);
  } else if (op == Op::Multiply) {
    overflow = __builtin_mul_overflow(x, y, &result);
  } else if (y == 0) {
    throw EvaluationError("division by zero");
  } else {
    overflow = op == Op::Divide && x == INT64_MIN && y == -1;
    if (op == Op::Remainder)
      result = y == -1 ? 0 : x % y;
    else if (!overflow)
      result = x / y;
  }
  if (overflow)
    throw EvaluationError("the result does not fit in 64 bits; multiply by 1.0 first");
  return result;
}

Json arithmetic(Op op, const Json &left, const Json &right) {
  if (left.is_number_integer() && right.is_number_integer())
    return integerArithmetic(op, left.get<int64_t>(), right.get<int64_t>());
  if (left.is_array() != right.is_array()) {
    Json each = Json::array();
    for (const Json &item : left.is_array() ? left : right)
      each.push_back(left.is_array() ? arithmetic(op, item, right) : arithmetic(op, left, item));
    return each;
  }
  double x = numberOf(left), y = numberOf(right);
  if (y == 0 && op >= Op::Divide)
    throw EvaluationError("division by zero");
  switch (op) {
  case Op::Add:
    return x + y;
  case Op::Subtract:
    return x - y;
  case Op::Multiply:
    return x * y;
  case Op::Divide:
    return x / y;
  default:
    return std::fmod(x, y);
  }
}

/// Whole numbers are not compared as doubles, which cannot tell the large ones apart.
static std::partial_ordering orderOf(const Json &left, const Json &right) {
  if (left.is_number_integer() && right.is_number_integer())
    return left.get<int64_t>() <=> right.get<int64_t>();
  double x = numberOf(left), y = numberOf(right);
  return x <=> y;
}

bool isLess(const Json &left, const Json &right) { return std::is_lt(orderOf(left, right)); }

static bool compare(Op op, const Json &left, const Json &right) {
  if (op == Op::In) // {scale: 0.5} counts as 'scale'
    return std::ranges::any_of(listOf(right), [&](const Json &item) {
      return item == left || (left.is_string() && item.contains(left.get<std::string>()));
    });
  if (op == Op::Equal || op == Op::NotEqual) {
    if (left.is_array() != right.is_array())
      mismatch("a list on both sides or on neither", left.is_array() ? left : right);
    return (left == right) == (op == Op::Equal);
  }
  std::partial_ordering order = orderOf(left, right);
  if (std::is_eq(order))
    return op == Op::LessEqual || op == Op::GreaterEqual;
  return op == Op::Less || op == Op::LessEqual ? std::is_lt(order) : std::is_gt(order);
}

/// Returns `storage`, or a value that already exists: reading a tile's side copies no list.
static const Json &valueOf(const Term &term, const Env &env, Json &storage) {
  if (term.op == Op::Constant)
    return term.constant;
  if (term.op == Op::Slot)
    return env[term.slot];

  Json first, second;
  auto operand = [&](size_t index, Json &into) -> const Json & {
    return valueOf(*term.operands[index], env, into);
  };
  switch (term.op) {
  case Op::Member: {
    const Json &value = member(env[term.slot], term.constant.get_ref<const std::string &>());
    if (value.is_null())
      throw EvaluationError(cat(term.owner, " has no key ", term.constant));
    return value;
  }
  case Op::Index: {
    const Json::array_t &list = listOf(operand(0, storage));
    int64_t index = integerOf(operand(1, second));
    if (index < 0 || static_cast<size_t>(index) >= list.size())
      throw EvaluationError(
          cat("there is no item ", index, " in ", Json(list), "; the first is 0"));
    return list[index];
  }
  case Op::List:
  case Op::Call: {
    Json::array_t items;
    items.reserve(term.operands.size());
    for (size_t i = 0; i < term.operands.size(); ++i)
      items.push_back(operand(i, first));
    storage = term.function ? term.function->call(items) : Json(std::move(items));
    return storage;
  }
  case Op::Not:
    storage = !truthOf(operand(0, first));
    return storage;
  case Op::And:
    storage = truthOf(operand(0, first)) && truthOf(operand(1, second));
    return storage;
  case Op::Or:
    storage = truthOf(operand(0, first)) || truthOf(operand(1, second));
    return storage;
  case Op::Choose:
    return operand(truthOf(operand(0, first)) ? 1 : 2, storage);
  default:
    if (term.op >= Op::Equal)
      storage = compare(term.op, operand(0, first), operand(1, second));
    else
      storage = arithmetic(term.op, operand(0, first), operand(1, second));
    return storage;
  }
}

Json evaluate(const Term &term, const Env &env) {
  Json storage;
  return valueOf(term, env, storage);
}

bool holds(const Term &term, const Env &env) {
  Json storage;
  return truthOf(valueOf(term, env, storage));
}

} // namespace lh
