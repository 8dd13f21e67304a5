#pragma once

#include "expr/Scope.h"
#include "expr/Term.h"

namespace lh {

constexpr size_t maxNesting = 64;

/// The whole language. A fault is bad input at the text's place.
TermRef parseExpression(const ExpressionText &source, Scope &scope);

/// The part of it that C has for integers, with C's precedence and with 0 and 1 for truth. Whatever
/// reads no slot is evaluated at once. Throws SyntaxError or EvaluationError.
TermRef parseFormula(const std::string &text, Scope &scope);

} // namespace lh
