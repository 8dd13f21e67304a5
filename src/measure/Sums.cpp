#include "measure/Sums.h"

#include "measure/Panels.h"
#include "support/Numbers.h"
#include "support/Parallel.h"

#include <algorithm>

namespace lh {
namespace {

/// An infinity or a NaN is the same in every kernel, and so passes on no error.
double finiteSquare(double x) { return std::isfinite(x) ? x * x : 0; }

/// The largest power of two that some numbers are all multiples of, and the largest of them.
struct Grid {
  void add(double x) {
    double size = std::abs(x);
    auto bits = std::bit_cast<uint64_t>(size);
    double lowestBit = bits << 12 == 0 ? size : size - std::bit_cast<double>(bits & (bits - 1));
    step = std::min(step, size > 0 ? lowestBit : HUGE_VAL);
    largest = std::max(largest, size);
  }
  Grid times(const Grid &other) const { return {step * other.step, largest * other.largest}; }

  double step = HUGE_VAL, largest = 0;
};

/// How far some numbers are of one sign and size: 1 if their signs are random, and at most their
/// count.
double alignmentOf(double sum, double squares) {
  return squares > 0 ? finiteSquare(sum) / squares : 1;
}

/// Numbers that differ by multiples of their last place all round by the same amount. That is
/// within two standard deviations and not seven, so it counts for less.
constexpr double shareOfEqualErrors = 1.0 / 9;

/// Of the row or column of one factor that goes into a sum.
struct Weights {
  void add(double x) {
    sum += x;
    squares += finiteSquare(x);
  }
  /// What they make of the other factor's errors, if these have that variance when independent.
  double ofEqualErrors(double variance) const {
    return variance * alignmentOf(sum, squares) * shareOfEqualErrors;
  }

  double sum = 0, squares = 0;
};

/// All that is kept of one sum's terms.
struct Terms {
  double sum = 0, squares = 0, variances = 0;
  /// The sum of their standard deviations, where it is known.
  double deviations = HUGE_VAL;
  Grid grid;
  /// The sum's variance if a factor's errors are all the same.
  double ofEqualErrors = 0;
};

/// Turns a sum's terms into its estimate.
class SumRule {
public:
  SumRule(const Sum &sum, int64_t length)
      : sum(sum), length(static_cast<double>(length)), integers(isInteger(sum.sums.type)),
        own(sum.sums.type), product(sum.productType), accumulator(sum.accumulator) {}

  void addTo(int64_t offset, const Terms &terms) const {
    Estimate &total = static_cast<Estimate *>(const_cast<void *>(sum.sums.data))[offset];
    if (integers) {
      int unused = 64 - 8 * bytesOf(sum.sums.type);
      uint64_t bits = std::bit_cast<uint64_t>(total.value) + std::llrint(terms.sum);
      total = {std::bit_cast<double>(static_cast<int64_t>(bits << unused) >> unused),
               total.variance + inherited(terms)};
      return;
    }
    Estimate start = own.rounded(total);
    double variance = start.variance + inherited(terms) + ofProducts(terms);
    total = {start.value + terms.sum, variance + ofAdding(terms, start.value, variance == 0)};
  }

private:
  /// Independent errors add in quadrature. But the terms may share a factor that is off, such as a
  /// norm, or a bias; so the sum is never held to a smaller relative error than they have.
  double inherited(const Terms &terms) const {
    double worst = terms.deviations * terms.deviations;
    if (sum.sharedErrors && std::isfinite(worst))
      return worst;
    double likely = terms.variances * std::max(alignmentOf(terms.sum, terms.squares), 1.0);
    return std::min(std::max(likely, terms.ofEqualErrors), worst);
  }

  /// Products of a type that is narrower than the accumulator may each be rounded to it.
  double ofProducts(const Terms &terms) const {
    const auto &[step, largest] = terms.grid;
    if (sum.factors.size() == 1 || product.epsilon <= accumulator.epsilon ||
        (largest * product.epsilon <= 2 * step && step >= product.leastNormal * product.epsilon))
      return 0;
    double squares = std::max(terms.squares, finiteSquare(terms.sum)) +
                     length * product.leastNormal * product.leastNormal;
    return squares * product.epsilon * product.epsilon / 12;
  }

  double ofAdding(const Terms &terms, double start, bool exactTerms) const {
    double count = length + (start != 0), total = std::abs(terms.sum + start);
    double norm = std::sqrt(terms.squares + finiteSquare(start));
    if (!std::isfinite(total))
      return 0;
    // No partial sum passes this, in any order.
    double reach = std::sqrt(length * terms.squares) + std::abs(start);
    if (reach > accumulator.largest)
      return HUGE_VAL;
    Grid grid = terms.grid;
    grid.add(start);
    if (exactTerms && grid.step >= accumulator.leastNormal &&
        reach * accumulator.epsilon <= 2 * grid.step)
      return 0;
    // Errors of either sign grow with the root of the count. Matrix engines truncate, and equal
    // terms round alike, which adds a drift. Without products, no kernel adds in longer chains
    // than this and is still of use.
    constexpr double longestChain = 1 << 16;
    double drift = sum.factors.size() == 2 ? count : std::min(count, longestChain);
    double likely = drift * (total / 8 + norm / 2) + 4 * std::sqrt(count) * (total + 2 * norm);
    double bound =
        accumulator.epsilon * (std::min(likely, count * reach) + count * accumulator.leastNormal);
    double deviation = bound / bundle::allowedDeviations;
    return deviation * deviation + bundle::leastVariance;
  }

  const Sum &sum;
  double length;
  bool integers;
  FloatFormat own, product, accumulator;
};

/// The dimensions by what changes along them.
struct Space {
  explicit Space(const Sum &sum) {
    for (size_t i = 0; i < sum.sizes.size(); ++i) {
      if (sum.sizes[i] == 1)
        continue;
      Axes *group = &batch;
      if (sum.sums.strides[i] == 0)
        group = &depth;
      else if (sum.factors.back().strides[i] == 0)
        group = &rows;
      else if (sum.factors.front().strides[i] == 0)
        group = &columns;
      group->add(sum.sizes[i], i);
      if (group != &depth)
        results.add(sum.sizes[i], i);
    }
  }

  Axes batch, rows, columns, depth, results;
};

void addTerm(Terms &terms, Estimate term) {
  terms.sum += term.value;
  terms.squares += finiteSquare(term.value);
  terms.grid.add(term.value);
  terms.variances += term.variance;
  terms.deviations += std::sqrt(term.variance);
}

/// Some sums, each on its own: for those that share too little to be a matrix product.
void addOneByOne(const Sum &sum, const Space &space, int64_t first, int64_t most) {
  const View &a = sum.factors.front(), &b = sum.factors.back();
  std::vector<int64_t> inA = space.results.offsets(a, first, most),
                       inB = space.results.offsets(b, first, most);
  std::vector<Terms> all(inA.size(), {.deviations = 0});
  // What each factor's errors add up to, with the other's signs.
  std::vector<std::array<double, 2>> drifts(inA.size());
  std::vector<Estimate> left(blockDepth), right(blockDepth, {1, 0});
  for (int64_t k = 0; k < space.depth.count; k += blockDepth) {
    std::vector<int64_t> alongA = space.depth.offsets(a, k, blockDepth),
                         alongB = space.depth.offsets(b, k, blockDepth);
    for (size_t i = 0; i < all.size(); ++i) {
      a.gather(inA[i], alongA, left.data());
      if (sum.factors.size() == 2)
        b.gather(inB[i], alongB, right.data());
      Terms terms = all[i];
      for (size_t j = 0; j < alongA.size(); ++j) {
        Estimate x = left[j], y = right[j];
        addTerm(terms, {x.value * y.value, x.variance * (finiteSquare(y.value) + y.variance) +
                                               y.variance * finiteSquare(x.value)});
      }
      for (size_t j = 0; sum.factors.size() == 2 && terms.variances > 0 && j < alongA.size(); ++j) {
        drifts[i][0] += std::sqrt(left[j].variance) * right[j].value;
        drifts[i][1] += std::sqrt(right[j].variance) * left[j].value;
      }
      terms.ofEqualErrors =
          (finiteSquare(drifts[i][0]) + finiteSquare(drifts[i][1])) * shareOfEqualErrors;
      all[i] = terms;
    }
  }
  SumRule rule(sum, space.depth.count);
  for (size_t i = 0; int64_t offset : space.results.offsets(sum.sums, first, most))
    rule.addTo(offset, all[i++]);
}

/// Some rows of the first factor or columns of the second, packed a stretch of the depth at a time.
struct Lines {
  void pack(const std::vector<int64_t> &along) {
    int64_t depth = std::ssize(along);
    for (std::vector<double> *part : {&values, &squares, &variances})
      part->assign(roundUp(std::ssize(starts), panel) * depth, 0);
    grids.resize(starts.size());
    weights.resize(starts.size());
    exact = true;
    std::vector<Estimate> line(depth);
    for (int64_t i = 0; i < std::ssize(starts); ++i) {
      view.gather(origin + starts[i], along, line.data());
      Grid grid = grids[i];
      Weights own = weights[i];
      for (int64_t at = i / panel * panel * depth + i % panel; const Estimate &x : line) {
        values[at] = x.value;
        squares[at] = finiteSquare(x.value) + x.variance;
        variances[at] = x.variance;
        exact &= x.variance == 0;
        grid.add(x.value);
        own.add(x.value);
        at += panel;
      }
      grids[i] = grid;
      weights[i] = own;
    }
  }

  const View &view;
  int64_t origin;
  std::vector<int64_t> starts;
  int64_t panel;
  std::vector<double> values, squares, variances;
  std::vector<Grid> grids;
  std::vector<Weights> weights;
  bool exact = true;
};

void addAsProduct(const Sum &sum, const Space &space, int64_t batch, int64_t top, int64_t left) {
  auto originOf = [&](const View &view) { return space.batch.offsets(view, batch, 1).front(); };
  const View &first = sum.factors[0], &second = sum.factors[1];
  Lines a{first, originOf(first), space.rows.offsets(first, top, blockRows), panelRows};
  Lines b{second, originOf(second), space.columns.offsets(second, left, blockColumns),
          panelColumns};
  std::vector<double> sums(roundUp(std::ssize(a.starts), panelRows) * blockColumns);
  std::vector<double> squares = sums, fromA = sums, fromB = sums;
  for (int64_t k = 0; k < space.depth.count; k += blockDepth) {
    int64_t depth = std::min(blockDepth, space.depth.count - k);
    a.pack(space.depth.offsets(first, k, depth));
    b.pack(space.depth.offsets(second, k, depth));
    multiplyBlock(a.values, b.values, depth, sums);
    multiplyBlock(a.squares, b.squares, depth, squares);
    if (!a.exact)
      multiplyBlock(a.variances, b.squares, depth, fromA);
    if (!b.exact)
      multiplyBlock(a.squares, b.variances, depth, fromB);
  }
  SumRule rule(sum, space.depth.count);
  int64_t origin = originOf(sum.sums);
  std::vector<int64_t> rows = space.rows.offsets(sum.sums, top, blockRows),
                       columns = space.columns.offsets(sum.sums, left, blockColumns);
  for (size_t row = 0; row < rows.size(); ++row)
    for (size_t column = 0; column < columns.size(); ++column) {
      size_t at = row * blockColumns + column;
      rule.addTo(
          origin + rows[row] + columns[column],
          {sums[at], squares[at], fromA[at] + fromB[at], HUGE_VAL,
           a.grids[row].times(b.grids[column]),
           b.weights[column].ofEqualErrors(fromA[at]) + a.weights[row].ofEqualErrors(fromB[at])});
    }
}

} // namespace

void addTerms(const Sum &sum) {
  if (std::ranges::count(sum.sizes, 0))
    return;
  Space space(sum);
  if (space.rows.count == 1 || space.columns.count == 1) {
    // Enough for a task to be worth a thread, and for neighbours to share their cache lines.
    int64_t together = std::max<int64_t>(16, (1 << 14) / space.depth.count);
    parallelFor(ceilDiv(space.results.count, together),
                [&](int64_t part) { addOneByOne(sum, space, part * together, together); });
    return;
  }
  int64_t down = ceilDiv(space.rows.count, blockRows),
          across = ceilDiv(space.columns.count, blockColumns);
  parallelFor(space.batch.count * down * across, [&](int64_t block) {
    addAsProduct(sum, space, block / across / down, block / across % down * blockRows,
                 block % across * blockColumns);
  });
}

} // namespace lh
