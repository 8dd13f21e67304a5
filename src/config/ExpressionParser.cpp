#include "config/Expression.h"
#include "config/Term.h"
#include "workload/Matmul.h"

#include <algorithm>

namespace lh {
namespace {

using Op = Term::Op;
using TermRef = std::shared_ptr<const Term>;

constexpr size_t maxTerms = 4096;
constexpr size_t maxNesting = 64;

TermRef makeTerm(Term term, const Place &place = {}) {
  if (term.slot >= 0)
    term.inputs.insert(term.slot);
  for (const TermRef &operand : term.operands) {
    term.inputs.insert(operand->inputs.begin(), operand->inputs.end());
    term.size += operand->size;
  }
  if (term.size > maxTerms)
    badInput(place, "the expression is longer than the limit of ", maxTerms, " terms");
  return std::make_shared<Term>(std::move(term));
}

TermRef constantTerm(Json value) { return makeTerm({Op::Constant, {}, std::move(value)}); }

bool isWordLetter(char c) { return std::isalnum(static_cast<unsigned char>(c)) || c == '_'; }

struct Infix {
  std::string_view spelling;
  Op op;
};

/// Loosest first; within a level, longer spellings first.
const std::vector<std::vector<Infix>> levels = {
    {{"||", Op::Or}, {"or", Op::Or}},
    {{"&&", Op::And}, {"and", Op::And}},
    {{"==", Op::Equal},
     {"!=", Op::NotEqual},
     {"<=", Op::LessEqual},
     {">=", Op::GreaterEqual},
     {"<", Op::Less},
     {">", Op::Greater},
     {"in", Op::In}},
    {{"+", Op::Add}, {"-", Op::Subtract}},
    {{"*", Op::Multiply}, {"//", Op::Divide}, {"/", Op::Divide}, {"%", Op::Remainder}}};
constexpr size_t comparisonLevel = 2;

class Parser {
public:
  Parser(const Node &node, Scope &scope) : text(node.asString()), place(node.place), scope(scope) {}

  TermRef parse() {
    TermRef term = conditional();
    if (skipBlanks(); at < text.size())
      fail("unexpected '", text.substr(at), "'", text[at] == '=' ? "; compare with ==" : "");
    return term;
  }

private:
  template <typename... Parts>
  [[noreturn]] void fail(const Parts &...parts) const {
    badInput(place, "in '", trim(text), "': ", parts...);
  }

  TermRef make(Op op, std::vector<TermRef> operands) const {
    return makeTerm({op, std::move(operands)}, place);
  }

  void skipBlanks() { at = std::min(text.find_first_not_of(" \t\n", at), text.size()); }

  bool take(std::string_view token) {
    skipBlanks();
    if (text.compare(at, token.size(), token) != 0 ||
        (isWordLetter(token.back()) && isWordLetter(text[at + token.size()])))
      return false;
    at += token.size();
    return true;
  }

  void expect(std::string_view token) {
    if (!take(token))
      fail("expected '", token, "' at character ", at + 1);
  }

  template <typename Parse>
  TermRef nested(Parse parse) {
    if (++nesting > maxNesting)
      fail("nesting is deeper than the limit of ", maxNesting, " levels");
    TermRef term = parse();
    --nesting;
    return term;
  }

  TermRef conditional() {
    return nested([&] {
      TermRef condition = binary(0);
      if (!take("?"))
        return condition;
      TermRef whenTrue = conditional();
      expect(":");
      return make(Op::Choose, {condition, whenTrue, conditional()});
    });
  }

  TermRef binary(size_t level) {
    if (level == levels.size())
      return unary();
    if (level == comparisonLevel && take("not"))
      return make(Op::Not, {nested([&] { return binary(level); })});
    TermRef left = binary(level + 1);
    for (bool chained = false;; chained = true) {
      auto infix = std::ranges::find_if(levels[level], [&](auto &in) { return take(in.spelling); });
      if (infix == levels[level].end())
        return left;
      if (chained && level == comparisonLevel)
        fail("comparisons do not chain; join them with &&");
      left = make(infix->op, {left, binary(level + 1)});
    }
  }

  TermRef unary() {
    if (take("!"))
      return make(Op::Not, {nested([&] { return unary(); })});
    if (take("-"))
      return make(Op::Subtract, {constantTerm(0), nested([&] { return unary(); })});
    TermRef term = primary();
    while (take("[")) {
      term = make(Op::Index, {term, conditional()});
      expect("]");
    }
    return term;
  }

  std::vector<TermRef> items(std::string_view closer) {
    std::vector<TermRef> terms;
    while (!take(closer)) {
      if (!terms.empty())
        expect(",");
      terms.push_back(conditional());
    }
    return terms;
  }

  TermRef primary() {
    if (take("(")) {
      TermRef term = conditional();
      expect(")");
      return term;
    }
    if (take("["))
      return list();
    if (take("'") || take("\"")) {
      size_t start = at, end = text.find(text[at - 1], at);
      if (end == std::string::npos)
        fail("a quote is not closed");
      at = end + 1;
      return constantTerm(text.substr(start, end - start));
    }
    size_t start = at;
    bool numeric = std::isdigit(static_cast<unsigned char>(text[at])) || text[at] == '.';
    while (isWordLetter(text[at]) || text[at] == '.' ||
           (numeric && (text[at] == '-' || text[at] == '+') && text[at - 1] == 'e'))
      ++at;
    std::string word = text.substr(start, at - start);
    if (word.empty())
      fail("expected a value at character ", at + 1);
    if (numeric)
      return number(word);
    return take("(") ? call(word) : name(word);
  }

  TermRef list() {
    std::vector<TermRef> terms = items("]");
    Json values = Json::array();
    for (const TermRef &term : terms) {
      if (term->op != Op::Constant)
        return make(Op::List, terms);
      values.push_back(term->constant);
    }
    return constantTerm(values);
  }

  TermRef number(const std::string &word) const {
    std::optional<Json> value = parseNumber(word);
    if (!value)
      fail("'", word, "' is not a number");
    // 2.0 stays a float, so that it makes a division exact.
    return constantTerm(word.find('.') == std::string::npos ? *value : Json(value->get<double>()));
  }

  TermRef call(const std::string &word) {
    std::vector<std::string> known;
    for (const Function &function : builtinFunctions()) {
      known.push_back(function.name);
      if (function.name != word)
        continue;
      std::vector<TermRef> arguments = items(")");
      if (arguments.size() < function.leastArguments || arguments.size() > function.mostArguments)
        fail(word, " takes ", function.leastArguments, " argument(s), not ", arguments.size());
      return makeTerm({.op = Op::Call, .operands = arguments, .function = &function}, place);
    }
    fail("unknown function '", word, "'; ", suggest(word, known));
  }

  TermRef name(std::string word) const {
    for (std::string_view prefix : {"workload.", "params."})
      if (word.starts_with(prefix))
        word.erase(0, prefix.size());
    if (TermRef term = scope.lookUp(word))
      return term;
    if (word.starts_with("arch."))
      return makeTerm({Op::Member, {}, word.substr(5), slot::Arch});
    if (std::string lower = lowercase(word); lower == "true" || lower == "false")
      return constantTerm(lower == "true");
    if (std::optional<DType> type = parseDType(word))
      return constantTerm(nameOf(*type));
    fail("unknown name '", word, "'; ", suggest(word, scope.names()));
  }

  const std::string &text;
  const Place &place;
  Scope &scope;
  size_t at = 0;
  size_t nesting = 0;
};

TermRef parseNode(const Node &node, Scope &scope) {
  if (!node.isList())
    return Parser(node, scope).parse();
  Term list{Op::List};
  for (const Node &item : node.items)
    list.operands.push_back(parseNode(item, scope));
  return makeTerm(list, node.place);
}

} // namespace

Expression::Expression(const Node &node, Scope &scope)
    : root(parseNode(node, scope)), place(node.place) {}

Expression::Expression(Json constant, Place place)
    : root(constantTerm(std::move(constant))), place(std::move(place)) {}

Scope::Scope() {
  for (const char *name :
       {"m",           "n",          "k",          "batch",         "batched",
        "dtypes.a",    "dtypes.b",   "dtypes.acc", "dtypes.out",    "transpose_a",
        "transpose_b", "accumulate", "post_ops",   "dynamic.sizes", "layers.widths",
        "mlir.source", "bound.m",    "bound.n",    "bound.k",       "arch",
        "schedule"})
    addSlot(name, {});
  // Names that come after version 0.1 have a dot, so that they take none of a user's.
  for (const std::string &size : sizeNames())
    define("dynamic." + size, {}, scalarNode(cat("'", size, "' in dynamic.sizes"), {}));
  for (const char *size : {"m", "n", "k"})
    define(cat("most.", size), {}, scalarNode(cat("max(", size, ", bound.", size, ')'), {}));
  define("mlir.given", {}, scalarNode("mlir.source != false", {}));
  define("sizes", {}, scalarNode("[m, n, k]", {}));
}

void Scope::claim(const std::string &name, const Place &place) const {
  if (bound.contains(name) || unparsed.contains(name))
    badInput(place, "the name '", name, "' is taken; choose another");
}

void Scope::addSlot(const std::string &name, const Place &place) {
  claim(name, place);
  bound[name] = makeTerm({.op = Op::Slot, .slot = static_cast<int>(slotNames.size())});
  slotNames.push_back(name);
}

void Scope::define(const std::string &name, const Place &place, const Node &definition) {
  claim(name, place);
  unparsed[name] = definition;
}

TermRef Scope::lookUp(const std::string &name) {
  if (auto found = bound.find(name); found != bound.end())
    return found->second;
  auto found = unparsed.find(name);
  if (found == unparsed.end())
    return nullptr;
  if (!beingParsed.insert(name).second)
    found->second.fail("'", name, "' is defined in terms of itself");
  if (beingParsed.size() > maxNesting)
    found->second.fail("definitions nest deeper than the limit of ", maxNesting, " levels");
  TermRef term = bound[name] = parseNode(found->second, *this);
  beingParsed.erase(name);
  unparsed.erase(name);
  return term;
}

std::vector<std::string> Scope::names() const {
  std::vector<std::string> all;
  all.reserve(bound.size() + unparsed.size());
  for (const auto &entry : bound)
    all.push_back(entry.first);
  for (const auto &entry : unparsed)
    all.push_back(entry.first);
  return all;
}

} // namespace lh
