#include "expr/Parser.h"

#include <algorithm>

namespace lh {
namespace {

using Op = Term::Op;

bool isDigit(char c) { return std::isdigit(static_cast<unsigned char>(c)); }

bool isWordLetter(char c) { return std::isalnum(static_cast<unsigned char>(c)) || c == '_'; }

struct Infix {
  std::string_view spelling;
  Op op;
};

/// Loosest first; within a level, longer spellings first.
using Levels = std::vector<std::vector<Infix>>;

const Levels expressionLevels = {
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

const Levels formulaLevels = {
    {{"||", Op::Or}},
    {{"&&", Op::And}},
    {{"==", Op::Equal}, {"!=", Op::NotEqual}},
    {{"<=", Op::LessEqual}, {">=", Op::GreaterEqual}, {"<", Op::Less}, {">", Op::Greater}},
    {{"+", Op::Add}, {"-", Op::Subtract}},
    {{"*", Op::Multiply}, {"/", Op::Divide}, {"%", Op::Remainder}}};

enum class Grammar { Expression, Formula };

class Parser {
public:
  Parser(const std::string &text, Scope &scope, Grammar grammar)
      : text(text), scope(scope), isFormula(grammar == Grammar::Formula),
        levels(isFormula ? formulaLevels : expressionLevels) {}

  TermRef parse() {
    TermRef term = conditional();
    skipBlanks();
    if (at < text.size())
      fail("unexpected '", text.substr(at, 200), "'", text[at] == '=' ? "; compare with ==" : "");
    return term;
  }

private:
  template <typename... Parts>
  [[noreturn]] void fail(const Parts &...parts) const {
    throw SyntaxError(cat(parts...));
  }

  TermRef make(Op op, std::vector<TermRef> operands, const Function *function = nullptr) const {
    TermRef term = makeTerm({.op = op, .operands = std::move(operands), .function = function});
    if (!isFormula || !term->inputs.empty())
      return term;
    Json value = evaluate(*term, Env(0));
    return constantTerm(value.is_boolean() ? Json(int64_t{value.get<bool>()}) : value);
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
      if (isFormula || !take("?"))
        return condition;
      TermRef whenTrue = conditional();
      expect(":");
      return make(Op::Choose, {condition, whenTrue, conditional()});
    });
  }

  TermRef binary(size_t level) {
    if (level == levels.size())
      return unary();
    bool compares = !isFormula && level == comparisonLevel;
    if (compares && take("not"))
      return make(Op::Not, {nested([&] { return binary(level); })});
    TermRef left = binary(level + 1);
    for (bool chained = false;; chained = true) {
      auto infix = std::ranges::find_if(levels[level], [&](auto &in) { return take(in.spelling); });
      if (infix == levels[level].end())
        return left;
      if (chained && compares)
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
    while (!isFormula && take("[")) {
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
    if (!isFormula && take("["))
      return list();
    if (!isFormula && (take("'") || take("\""))) {
      size_t start = at, end = text.find(text[at - 1], at);
      if (end == std::string::npos)
        fail("a quote is not closed");
      at = end + 1;
      return constantTerm(text.substr(start, end - start));
    }
    size_t start = at;
    bool numeric = isDigit(text[at]) || text[at] == '.';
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
    if (isFormula && (!value->is_number_integer() || !std::ranges::all_of(word, isDigit)))
      fail("'", word, "' is not a decimal integer of 64 bits");
    // 2.0 stays a float, so that it makes a division exact.
    return constantTerm(word.find('.') == std::string::npos ? *value : Json(value->get<double>()));
  }

  TermRef call(const std::string &word) {
    std::vector<const Function *> functions;
    for (const Function &function : isFormula ? formulaFunctions() : standardFunctions())
      functions.push_back(&function);
    functions.insert(functions.end(), scope.addedFunctions().begin(), scope.addedFunctions().end());

    std::vector<std::string> known;
    for (const Function *function : functions) {
      known.push_back(function->name);
      if (function->name != word)
        continue;
      std::vector<TermRef> arguments = items(")");
      if (arguments.size() < function->leastArguments || arguments.size() > function->mostArguments)
        fail(word, " takes ", function->leastArguments, " argument(s), not ", arguments.size());
      return make(Op::Call, arguments, function);
    }
    fail("unknown function '", word, "'; ", suggest(word, known));
  }

  TermRef name(const std::string &written) const {
    if (TermRef term = scope.resolve(written))
      return term;
    std::string word = scope.withoutPrefix(written), lower = lowercase(word);
    if (!isFormula && (lower == "true" || lower == "false"))
      return constantTerm(lower == "true");
    std::vector<std::string> known = scope.names();
    fail("unknown name '", word, "'; ",
         known.empty() ? "there are none here" : suggest(word, known));
  }

  const std::string &text;
  Scope &scope;
  bool isFormula;
  const Levels &levels;
  size_t at = 0;
  size_t nesting = 0;
};

} // namespace

static TermRef parseRows(std::span<const ExpressionText> cells, Scope &scope) {
  TermRef first = parseExpression(cells.front(), scope);
  if (cells.size() == 1)
    return first;
  return makeTerm(
      {Op::Choose, {first, parseExpression(cells[1], scope), parseRows(cells.subspan(2), scope)}});
}

TermRef parseExpression(const ExpressionText &source, Scope &scope) {
  try {
    if (!source.isList)
      return Parser(source.text, scope, Grammar::Expression).parse();
    if (source.isTable)
      return parseRows(source.items, scope);
    Term list{Op::List};
    for (const ExpressionText &item : source.items)
      list.operands.push_back(parseExpression(item, scope));
    return makeTerm(list);
  } catch (const SyntaxError &error) {
    badInput(source.place, source.isList ? "" : cat("in '", trim(source.text), "': "),
             error.what());
  }
}

TermRef parseFormula(const std::string &text, Scope &scope) {
  return Parser(text, scope, Grammar::Formula).parse();
}

} // namespace lh
