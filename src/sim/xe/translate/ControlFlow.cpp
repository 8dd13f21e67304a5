// Lays out a function's blocks so that every branch leads forward, but for one at the end of each
// loop. Since the lanes that are furthest behind run first, lanes that part meet again at the first
// block that they share, and those that leave a loop wait after it for the rest.

#include "sim/xe/translate/Translator.h"

#include <set>

namespace lh::sim::xe {
namespace {

/// A block, or the end of the loop that it heads.
struct LayoutEntry {
  Id block;
  bool isLatch;
};

class BlockLayout {
public:
  explicit BlockLayout(const std::map<Id, std::vector<Id>> &successors, Id entry)
      : successors(successors) {
    std::vector<Id> order;
    std::set<Id> seen;
    visit(entry, seen, order);
    std::ranges::reverse(order);
    for (Id block : order)
      for (Id next : successors.at(block))
        predecessors[next].push_back(block);
    arrange(order);
  }

  std::vector<LayoutEntry> entries;

private:
  using Edges = std::map<Id, std::vector<Id>>;

  void visit(Id block, std::set<Id> &seen, std::vector<Id> &postOrder) const {
    if (!seen.insert(block).second)
      return;
    for (Id next : successors.at(block) | std::views::reverse)
      visit(next, seen, postOrder);
    postOrder.push_back(block);
  }

  /// The blocks among `open` that one or more edges lead to.
  static std::set<Id> reach(const Edges &edges, Id from, const std::set<Id> &open) {
    std::set<Id> reached;
    for (std::vector<Id> todo = {from}; !todo.empty();) {
      auto found = edges.find(todo.back());
      todo.pop_back();
      if (found != edges.end())
        for (Id next : found->second)
          if (open.contains(next) && reached.insert(next).second)
            todo.push_back(next);
    }
    return reached;
  }

  /// `blocks` are in reverse post-order.
  void arrange(const std::vector<Id> &blocks) {
    std::set<Id> open(blocks.begin(), blocks.end());
    for (Id head : blocks) {
      if (!open.contains(head))
        continue;
      entries.push_back({head, false});
      std::set<Id> loop = reach(successors, head, reach(predecessors, head, open));
      open.erase(head);
      if (loop.empty())
        continue;
      std::vector<Id> body;
      for (Id block : blocks)
        if (loop.contains(block) && open.erase(block))
          body.push_back(block);
      arrange(body);
      entries.push_back({head, true});
    }
  }

  const Edges &successors;
  Edges predecessors;
};

} // namespace

/// The cases of a switch, whose values take two words if the selector has 64 bits.
static std::vector<std::pair<uint64_t, Id>> casesOf(const Instruction &end, bool isWide) {
  std::vector<std::pair<uint64_t, Id>> cases;
  const std::vector<uint32_t> &words = end.operands;
  for (size_t i = 2; i < words.size(); i += 2 + isWide)
    cases.emplace_back(words[i] | (isWide ? uint64_t{words.at(i + 1)} << 32 : 0),
                       words.at(i + 1 + isWide));
  return cases;
}

static std::map<Id, std::vector<Id>> successorsOf(const SpirvModule &module,
                                                  const Function &function) {
  std::map<Id, Id> typeOf;
  for (const Instruction &parameter : function.parameters)
    typeOf[parameter.result] = parameter.type;
  std::map<Id, std::vector<Id>> successors;
  for (const Block &block : function.blocks)
    for (const Instruction &instruction : block.instructions)
      typeOf[instruction.result] = instruction.type;
  for (const Block &block : function.blocks) {
    if (block.instructions.empty())
      fault(Problem::InvalidModule, "a block is empty");
    const Instruction &end = block.instructions.back();
    std::vector<Id> &next = successors[block.label];
    if (end.opcode == Op::OpBranch) {
      next = {end.operands.at(0)};
    } else if (end.opcode == Op::OpBranchConditional) {
      next = {end.operands.at(1), end.operands.at(2)};
    } else if (end.opcode == Op::OpSwitch) {
      Id selector = end.operands.at(0);
      Id type = typeOf.contains(selector) ? typeOf[selector] : module.globals.at(selector).type;
      for (auto [value, target] : casesOf(end, module.types.at(type).bytes == 8))
        next.push_back(target);
      next.push_back(end.operands.at(1));
    }
  }
  return successors;
}

Rows Translator::inlineCall(const Function &function, const std::vector<Value> &arguments,
                            const Type &result) {
  if (std::ranges::any_of(calls, [&](const Call &call) { return &call.function == &function; }))
    unsupported("recursion is not simulated");
  Call &call =
      calls.emplace_back(Call{function, {}, {}, builder.newLabel(), builder.newRows(result)});
  for (size_t i = 0; i < function.parameters.size(); ++i)
    call.values[function.parameters[i].result] = arguments.at(i);
  for (const Block &block : function.blocks) {
    call.blocks[block.label] = {&block, builder.newLabel(), builder.newLabel()};
    for (const Instruction &phi : block.instructions)
      if (phi.opcode == Op::OpPhi) {
        const Type &type = module.types.at(phi.type);
        call.values[phi.result] = {&type, builder.newRows(type)};
      }
  }

  for (auto [label, isLatch] :
       BlockLayout(successorsOf(module, function), function.blocks.at(0).label).entries) {
    auto [block, start, latch] = call.blocks.at(label);
    builder.place(isLatch ? latch : start);
    if (isLatch) {
      builder.jump(start);
      continue;
    }
    for (size_t i = 0; i + 1 < block->instructions.size(); ++i)
      if (block->instructions[i].opcode != Op::OpPhi)
        translate(block->instructions[i]);
    translateEnd(*block);
  }
  // Only in a loop with two entries does a branch lead back to a block that heads no loop.
  for (const auto &[label, labels] : call.blocks)
    if (builder.isPlaced(labels.start) && !builder.isPlaced(labels.latch))
      builder.placeAt(labels.latch, labels.start);
  builder.place(call.exit);
  Rows rows = std::move(call.result);
  calls.pop_back();
  return rows;
}

void Translator::takeEdge(const Block &from, Id to) {
  auto [block, start, latch] = calls.back().blocks.at(to);
  Rows targets, sources;
  for (const Instruction &phi : block->instructions)
    for (size_t i = 0; phi.opcode == Op::OpPhi && i + 1 < phi.operands.size(); i += 2)
      if (phi.operands[i + 1] == from.label) {
        std::ranges::copy(valueOf(phi.result).rows, std::back_inserter(targets));
        std::ranges::copy(valueOf(phi.operands[i]).rows, std::back_inserter(sources));
        break;
      }
  builder.copy(targets, sources);
  for (size_t i = 0; i < targets.size(); ++i)
    builder.derive(targets[i], sources[i]);
  builder.jump(builder.isPlaced(start) ? latch : start);
}

/// The other lanes go on with the next step.
void Translator::takeEdgeIf(Row condition, const Block &from, Id to) {
  Builder::Label taken = builder.newLabel(), otherwise = builder.newLabel();
  builder.branch(condition, taken, otherwise);
  builder.place(taken);
  takeEdge(from, to);
  builder.place(otherwise);
}

void Translator::translateEnd(const Block &block) {
  const Instruction &end = block.instructions.back();
  Operation operation(*this, end);
  const Call &call = calls.back();
  switch (end.opcode) {
  case Op::OpBranch:
    takeEdge(block, operation.literal(0));
    break;
  case Op::OpBranchConditional:
    takeEdgeIf(operation.operand(0).first(), block, operation.literal(1));
    takeEdge(block, operation.literal(2));
    break;
  case Op::OpSwitch: {
    Row selector = operation.operand(0).first();
    for (auto [value, target] : casesOf(end, selector.bytes() == 8))
      takeEdgeIf(compute(builder, Op::OpIEqual, Scalar::I8,
                         {selector, builder.constant(selector.type, value)}),
                 block, target);
    takeEdge(block, operation.literal(1));
    break;
  }
  case Op::OpReturnValue:
    builder.copy(call.result, operation.operand(0).rows);
    builder.jump(call.exit);
    break;
  case Op::OpUnreachable:
    builder.emit([](Subgroup &subgroup) {
      subgroup.fail(Problem::Usage, wholeSubgroup, "OpUnreachable is reached");
    });
    [[fallthrough]];
  case Op::OpReturn:
    builder.jump(call.exit);
    break;
  default:
    unsupported("unknown opcode ", operation.name());
  }
}

} // namespace lh::sim::xe
