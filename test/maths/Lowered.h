#pragma once

// One op, taken through `lh-lower-math` to each back end.

#include <cstdint>
#include <llvm/ADT/APFloat.h>
#include <string>
#include <vector>

namespace lh::test {

/// Values of any type, each as its bits.
using Words = std::vector<uint64_t>;

/// `body` makes %r from %x and %y, and writes their types as $R, $X and $Y.
struct Snippet {
  std::string body, x, y, result;
};

/// `%r = OP %x` and `%r = OP %x, %y`.
Snippet unaryOp(const std::string &op, const std::string &type);
Snippet binaryOp(const std::string &op, const std::string &type);
Snippet castOp(const std::string &op, const std::string &from, const std::string &to,
               const std::string &mode = "");

/// On vectors.
Words runOnHost(const Snippet &snippet, const Words &x, const Words &y,
                const std::string &options = "");
/// On scalars, as PTX on the test card.
Words runOnTestCard(const Snippet &snippet, const Words &x, const Words &y,
                    const std::string &options = "");
/// Why the SPIR-V of these is not valid, or nothing.
std::string spirvProblem(const std::vector<Snippet> &snippets, int lanes);

int widthOf(const std::string &type);
bool isFloat(const std::string &type);
const llvm::fltSemantics &formatOf(const std::string &type);
llvm::APFloat floatOf(const llvm::fltSemantics &format, uint64_t bits);
uint64_t bitsOf(const llvm::fltSemantics &format, double value);

/// The values at which a type's ops tend to go wrong.
Words specialValues(const std::string &type);
/// Those, and seeded others up to `count`: any bits, ordinary sizes, and the neighbours of ties. A
/// type that has no more than `count` values gives them all.
Words sweep(const std::string &type, size_t count, uint64_t seed = 1);
/// Each special value with each, and then the sweeps side by side.
std::pair<Words, Words> pairSweep(const std::string &x, const std::string &y, size_t count);

} // namespace lh::test
