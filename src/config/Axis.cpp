#include "config/Axis.h"

#include "config/WorkloadKeys.h"

#include <algorithm>

namespace lh {
namespace {

constexpr uint64_t maxListedValues = 1 << 18;

struct Range {
  /// For one whole number, or for each of a tile's or a problem's.
  Range(const Node &node, size_t length) {
    node.allowKeys("a range", {"from", "to", "step", "times"});
    auto read = [&](const Node &bound) {
      constexpr int64_t most = int64_t{1} << 61;
      bool single = length == 0 || parseNumber(bound.text);
      return single ? std::vector(std::max<size_t>(length, 1), bound.asInt(-most, most))
                    : bound.asInts(length, -most, most);
    };
    from = read(node.require("from"));
    to = read(node.require("to"));
    const Node *stepNode = node.find("step"), *timesNode = node.find("times");
    if (stepNode && timesNode)
      timesNode->fail("a range has either 'step' or 'times'; keep one of the two");
    step = stepNode ? stepNode->asInt(1) : 1;
    times = timesNode ? timesNode->asInt(2) : 0;
    for (size_t i = 0; i < from.size(); ++i) {
      if (from[i] > to[i])
        node.fail("the range is empty, since ", from[i], " is above ", to[i], "; swap them");
      if (times && from[i] < 1)
        node.fail("a range with 'times' must start at 1 or above");
    }
  }

  /// Every combination of the sides' values.
  std::vector<Node> expand(const Node &node) const {
    std::vector<std::string> texts = {""};
    for (size_t side = 0; side < from.size(); ++side) {
      std::vector<std::string> longer;
      for (const std::string &start : texts)
        for (__int128_t x = from[side]; x <= to[side]; x = times ? x * times : x + step) {
          if (longer.size() == maxListedValues)
            node.fail("the range has more values than the limit of ", maxListedValues);
          longer.push_back(cat(start, side ? "," : "", static_cast<int64_t>(x)));
        }
      texts = std::move(longer);
    }
    std::vector<Node> values;
    values.reserve(texts.size());
    for (const std::string &text : texts)
      values.push_back(scalarNode(text, node.place));
    return values;
  }

  std::vector<int64_t> from, to;
  int64_t step, times;
};

Patch parseWorkloadValue(const Node::Entry &axis, const std::string &path, const Node &value,
                         const WorkloadChoice &choice, const Node &named) {
  if (path == "use") {
    WorkloadChoice own{WorkloadFile::of(value), choice.entry, choice.reference};
    Patch patch = loadWorkloadFile(value, own);
    overlay(patch, parseWorkloadKeys(keysTakenBy(own, named), own));
    return patch;
  }
  Node map, *leaf = &map;
  for (const std::string &key : split(path, '.'))
    leaf = &leaf->entry(key, axis.place);
  *leaf = value;
  return parseWorkloadKeys(map, choice);
}

} // namespace

Axis::Axis(const Node::Entry &entry, const Schedule &schedule, const WorkloadChoice &choice,
           const Node &named)
    : name(entry.key) {
  const Parameter *parameter = nullptr;
  if (!isWorkload()) {
    if (!schedule.findParameter(name) && choice.takes(name))
      badInput(entry.place, "'", name, "' is a key of the workload; did you mean 'workload.", name,
               "'?");
    parameter = &schedule.requireParameter(name, entry.place);
  }
  size_t length = parameter ? parameter->length : 0;
  if (name == "workload.sizes")
    length = 3;
  auto parse = [&](const Node &value) {
    if (value.text == "auto")
      value.fail("'auto' cannot be a value of an axis; leave the axis out, or use two cases");
    return parameter
               ? Patch{{parameter->slot, parameter->parse(value)}}
               : parseWorkloadValue(entry, name.substr(name.find('.') + 1), value, choice, named);
  };

  const Node &node = entry.value;
  std::vector<Node> values = node.asList();
  if (node.find("from") || node.find("to")) {
    Range range(node, length);
    if (range.times || length) {
      values = range.expand(node);
    } else {
      parse(node.require("to"));
      rows = {parse(node.require("from"))};
      if (!rows[0].begin()->second.is_number())
        node.fail("'", name, "' is no number, so it has no range; list its values");
      step = range.step;
      rangeSize = (range.to[0] - range.from[0]) / step + 1;
      return;
    }
  } else if (length > 1 && !values.empty() && parseNumber(values[0].text)) {
    values = {node}; // one tile, rather than a list of tiles
  }
  if (values.empty())
    badInput(entry.place, "axis '", name, "' has no values; give it one, or remove it");
  for (const Node &value : values) {
    rows.push_back(parse(value));
    auto sameSlot = [](const auto &x, const auto &y) { return x.first == y.first; };
    if (rows.back().empty() || !std::ranges::equal(rows.back(), rows.front(), sameSlot))
      value.fail("every value of axis '", name, "' must set the same keys");
  }
  yield({});
}

void Axis::apply(uint64_t index, Env &env) const {
  env.borrow(rows[step ? 0 : index]);
  if (step) {
    const auto &[slot, first] = *rows[0].begin();
    env.set(slot, first.get<int64_t>() + static_cast<int64_t>(index) * step);
  }
}

std::set<int> Axis::slots() const {
  std::set<int> all;
  for (const auto &assignment : rows.front())
    all.insert(assignment.first);
  return all;
}

void Axis::yield(const std::set<int> &taken) {
  std::set<std::string> seen;
  std::erase_if(rows, [&](Patch &row) {
    std::erase_if(row, [&](const auto &assignment) { return taken.contains(assignment.first); });
    return !seen.insert(compactJson(row)).second;
  });
}

} // namespace lh
