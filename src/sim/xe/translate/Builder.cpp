#include "sim/xe/translate/Builder.h"

#include "sim/xe/translate/Routines.h"

namespace lh::sim::xe {

//===- The frame ------------------------------------------------------------------------------===//

uint32_t Builder::reserve(uint64_t bytes) {
  constexpr uint64_t mostBytes = 256 << 20, line = sizeof(FrameLine);
  // The spare lines keep an instruction with operands of the wrong types inside the frame.
  constexpr uint64_t spareLines = 8;
  uint64_t start = frameBytes + (-frameBytes & (std::min(std::bit_ceil(bytes), line) - 1));
  frameBytes = start + bytes;
  if (frameBytes > mostBytes)
    unsupported("the kernel's values and private memory take more than ", formatBytes(mostBytes),
                " for a subgroup");
  FrameLine garbage;
  std::memset(garbage.bytes, 0xEB, line);
  program.frame.resize(frameBytes / line + spareLines, garbage);
  return start;
}

Row Builder::newRow(Scalar type) {
  return {reserve(uint64_t{bytesOf(type)} * program.lanes), type};
}

Rows Builder::newRows(const Type &type) {
  Rows rows;
  for (Leaf leaf : type.leaves())
    rows.push_back(newRow(leaf.scalar));
  return rows;
}

Row Builder::constant(Scalar type, uint64_t bits) {
  auto [entry, isNew] = constants.try_emplace({type, bits & allOnes(type)});
  if (isNew) {
    Row row = entry->second = newRow(type);
    for (size_t lane = 0; lane < size_t(program.lanes); ++lane)
      std::memcpy(frame() + row.at + lane * row.bytes(), &bits, row.bytes());
    constantRows.insert(row.at);
  }
  return entry->second;
}

std::optional<uint64_t> Builder::constantIn(Row row) const {
  if (!constantRows.contains(row.at))
    return std::nullopt;
  uint64_t bits = 0;
  std::memcpy(&bits, frame() + row.at, row.bytes());
  return bits;
}

bool Builder::areConstant(const Rows &rows) const {
  return std::ranges::all_of(rows, [&](Row row) { return constantRows.contains(row.at); });
}

uint64_t Builder::addPrivate(std::string name, const Type &type) {
  uint32_t unit = bytesOf(type.scalar);
  program.privates.push_back(
      {std::move(name), reserve((type.bytes + unit) * program.lanes), type.bytes, unit});
  return PrivateAddresses::of(program.privates.size() - 1);
}

std::optional<Rows> Builder::privateRows(Row pointer, const std::vector<Leaf> &leaves) const {
  uint64_t address = constantIn(pointer).value_or(0), number = PrivateAddresses::indexOf(address);
  if (number >= program.privates.size())
    return std::nullopt;
  const PrivateVariable &variable = program.privates[number];
  Rows rows;
  for (Leaf leaf : leaves) {
    uint64_t offset = address - PrivateAddresses::of(number) + leaf.offset;
    if (bytesOf(leaf.scalar) != variable.unit || offset % variable.unit != 0 ||
        offset >= variable.bytes || offset + variable.unit > variable.bytes)
      return std::nullopt;
    rows.push_back({uint32_t(variable.at + offset * program.lanes), leaf.scalar});
  }
  return rows;
}

//===- Steps ----------------------------------------------------------------------------------===//

Row Builder::lanewise(Step::Routine routine, Scalar result, const Rows &in) {
  Row out = newRow(result);
  bool folds = areConstant(in);
  for (uint32_t lane = 0; lane < uint32_t(program.lanes); lane += narrowLanes) {
    Step step = {routine, out.at + lane * out.bytes()};
    for (size_t i = 0; i < in.size(); ++i)
      step.in.at(i) = in[i].at + lane * in[i].bytes();
    if (folds)
      routine(&step, frame(), nullptr);
    else
      program.steps.push_back(step);
  }
  if (folds)
    constantRows.insert(out.at);
  return out;
}

Row Builder::scalarwise(ScalarFunction function, Scalar result, const Rows &in) {
  Row x = in.at(0), y = in.size() > 1 ? in[1] : x, z = in.size() > 2 ? in[2] : x;
  if (areConstant(in))
    return constant(result, function(constantIn(x).value_or(0), constantIn(y).value_or(0),
                                     constantIn(z).value_or(0)));
  Row out = newRow(result);
  emit([=, function = std::move(function)](Subgroup &subgroup) {
    for (int lane : LanesOf(subgroup.mask))
      subgroup.set(out, lane,
                   function(subgroup.get(x, lane), subgroup.get(y, lane), subgroup.get(z, lane)));
  });
  return out;
}

static const Step *performAction(const Step *step, std::byte *, Subgroup *subgroup) {
  subgroup->current = step;
  (*step->action)(*subgroup);
  return step + 1;
}

void Builder::emit(Action action) { emit(performAction, std::move(action)); }

void Builder::emit(Step::Routine routine, Action action) {
  program.steps.push_back(
      {.run = routine, .action = &program.actions.emplace_back(std::move(action)), .site = site});
}

void Builder::copy(const Rows &to, const Rows &from) {
  if (to.size() != from.size())
    fault(Problem::InvalidModule, "a value of ", from.size(), " scalars is used as one of ",
          to.size());
  std::unordered_set<uint32_t> targets;
  for (size_t i = 0; i < to.size(); ++i)
    if (to[i].at != from[i].at)
      targets.insert(to[i].at);
  Rows saved, originals, sources = from;
  for (Row &source : sources)
    if (targets.contains(source.at)) {
      originals.push_back(source);
      source = saved.emplace_back(newRow(source.type));
    }
  if (!saved.empty())
    copy(saved, originals);

  // Rows that follow each other on both sides make one step; its second input counts them.
  size_t firstStep = program.steps.size();
  for (size_t i = 0; i < to.size(); ++i) {
    if (to[i].at == sources[i].at)
      continue;
    Step step = {copyRoutine(to[i].bytes(), program.lanes), to[i].at, {sources[i].at, 1}};
    Step *last = program.steps.size() > firstStep ? &program.steps.back() : nullptr;
    uint32_t length = last ? last->in[1] * to[i].bytes() * program.lanes : 0;
    if (last && last->run == step.run && last->out + length == step.out &&
        last->in[0] + length == step.in[0])
      ++last->in[1];
    else
      program.steps.push_back(step);
  }
}

//===- Branches -------------------------------------------------------------------------------===//

Builder::Label Builder::newLabel() {
  labels.push_back(unplaced);
  return labels.size() - 1;
}

void Builder::place(Label label) { labels[label] = program.steps.size(); }

static const Step *jumpRoutine(const Step *step, std::byte *, Subgroup *subgroup) {
  return subgroup->goTo(step + step->taken);
}

static const Step *branchRoutine(const Step *step, std::byte *frame, Subgroup *subgroup) {
  Mask taken = lanesWhere(frame + step->in[0], subgroup->lanes) & subgroup->mask;
  if (taken == 0)
    return subgroup->goTo(step + step->otherwise);
  if (taken != subgroup->mask)
    subgroup->park(step + step->otherwise, std::exchange(subgroup->mask, taken) & ~taken);
  return subgroup->goTo(step + step->taken);
}

void Builder::jump(Label target) {
  branches.push_back(program.steps.size());
  program.steps.push_back({jumpRoutine, 0, {}, int32_t(target), int32_t(target)});
}

void Builder::branch(Row condition, Label taken, Label otherwise) {
  branches.push_back(program.steps.size());
  program.steps.push_back({branchRoutine, 0, {condition.at}, int32_t(taken), int32_t(otherwise)});
}

//===- What the checks need -------------------------------------------------------------------===//

void Builder::setSite(const std::string &source) {
  auto [entry, isNew] = sites.try_emplace(source, source.empty() ? 0 : program.sites.size());
  if (isNew && !source.empty())
    program.sites.push_back(source);
  site = entry->second;
}

void Builder::derive(Row pointer, Row origin) {
  if (pointer.type == Scalar::I64 && pointer.at != origin.at)
    origins.emplace(pointer.at, origin.at);
}

void Builder::noteWrite(Row pointer, spv::StorageClass storage, uint64_t bytes,
                        uint64_t alignment) {
  using enum spv::StorageClass;
  if (storage == Function || PrivateAddresses::holds(constantIn(pointer).value_or(0)))
    return;
  uint64_t piece = uint64_t{1} << std::countr_zero(bytes | alignment | 16);
  if (storage != CrossWorkgroup)
    program.granules[Local] = std::min(program.granules[Local], piece);
  if (storage != Workgroup) {
    program.granules[Global] = std::min(program.granules[Global], piece);
    writtenPointers.push_back(pointer.at);
  }
}

void Builder::traceWrites() {
  std::unordered_set<uint32_t> seen;
  while (!writtenPointers.empty()) {
    uint32_t pointer = writtenPointers.back();
    writtenPointers.pop_back();
    if (!seen.insert(pointer).second)
      continue;
    auto [first, last] = origins.equal_range(pointer);
    for (auto origin = first; origin != last; ++origin)
      writtenPointers.push_back(origin->second);
    auto argument = std::ranges::find_if(program.arguments, [&](const Argument &each) {
      return each.kind == Argument::Kind::Pointer && each.rows[0].at == pointer;
    });
    uint64_t address = constantIn({pointer, Scalar::I64}).value_or(UINT64_MAX);
    if (argument != program.arguments.end())
      argument->mayBeWritten = true;
    else if (first == last && !PrivateAddresses::holds(address) && !LocalAddresses::holds(address))
      program.writesAnywhere = true;
  }
}

void Builder::finish() {
  reserve(1);
  program.steps.push_back(
      {[](const Step *, std::byte *, Subgroup *) -> const Step * { return {}; }});
  for (size_t at : branches)
    for (int32_t *target : {&program.steps[at].taken, &program.steps[at].otherwise})
      *target = int32_t(labels[*target] - at);
  traceWrites();
}

} // namespace lh::sim::xe
