#include "targets/xe/CacheHints.h"

#include "support/Text.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/CommandLine.h>

namespace lh::xe {
namespace {

// From SPV_INTEL_cache_controls.
constexpr uint32_t capability = 6441, loadDecoration = 6442, storeDecoration = 6443;

/// What one level of cache does with an access.
struct Policy {
  bool stores;
  xegpu::CachePolicy hint;
  /// As the names of XeVM's controls spell it.
  StringLiteral spelling;
  /// Its number in the metadata of upstream's lowering, and in SPIR-V.
  uint32_t inMetadata, inSpirv;
};

using enum xegpu::CachePolicy;
constexpr Policy firstLevel[] = {
    {false, UNCACHED, "uc", 1, 0}, {false, CACHED, "c", 2, 1},
    {false, STREAMING, "s", 3, 2}, {false, READ_INVALIDATE, "ir", 4, 3},
    {true, UNCACHED, "uc", 1, 0},  {true, WRITE_THROUGH, "wt", 2, 1},
    {true, STREAMING, "s", 3, 3},  {true, WRITE_BACK, "wb", 4, 2}};
constexpr Policy lastLevel[] = {{false, UNCACHED, "uc", 1, 0},
                                {false, CACHED, "c", 2, 1},
                                {false, READ_INVALIDATE, "ir", 4, 1},
                                {true, UNCACHED, "uc", 1, 0},
                                {true, WRITE_BACK, "wb", 2, 2}};
constexpr ArrayRef<Policy> levels[] = {firstLevel, lastLevel};

/// Upstream's lowering calls an access without hints uncached. A kernel with this attribute
/// means it.
constexpr StringLiteral exactHints = "lh-exact-cache-hints";

template <typename Field>
const Policy *findPolicy(unsigned level, bool stores, Field Policy::*field, Field value) {
  const auto *found = llvm::find_if(levels[level], [&](const Policy &policy) {
    return policy.stores == stores && policy.*field == value;
  });
  return found == levels[level].end() ? nullptr : found;
}

std::string nameOfControl(const Policy &l1, const Policy &l3) {
  if (l1.hint == READ_INVALIDATE)
    return "ir";
  return cat("L1", l1.spelling.str(), "_L2uc_L3", l3.spelling.str());
}

/// Empty if the call has no hint.
SmallVector<llvm::Metadata *> decorationsOf(llvm::CallInst &call, llvm::IRBuilder<> &b) {
  llvm::MDNode *hints = call.getMetadata("spirv.DecorationCacheControlINTEL");
  SmallVector<llvm::Metadata *> decorations;
  bool isMeant = call.getFunction()->hasFnAttribute(exactHints);
  for (const llvm::MDOperand &hint : hints ? hints->operands() : ArrayRef<llvm::MDOperand>()) {
    auto field = [&](unsigned i) -> uint32_t {
      return llvm::mdconst::extract<llvm::ConstantInt>(cast<llvm::MDNode>(hint)->getOperand(i))
          ->getZExtValue();
    };
    const Policy *policy =
        findPolicy(field(1) > 0, field(0) == storeDecoration, &Policy::inMetadata, field(2));
    if (!policy)
      continue;
    isMeant |= policy->hint != UNCACHED;
    SmallVector<llvm::Metadata *> words;
    for (uint32_t word : {field(0), field(1), policy->inSpirv})
      words.push_back(llvm::ConstantAsMetadata::get(b.getInt32(word)));
    decorations.push_back(llvm::MDNode::get(b.getContext(), words));
  }
  return isMeant ? decorations : SmallVector<llvm::Metadata *>();
}

} // namespace

FailureOr<CacheControl> CacheControl::of(Operation *access) {
  auto hintAt = [&](const char *name) {
    return access->getAttrOfType<xegpu::CachePolicyAttr>(name);
  };
  // These cards have two levels, and XeGPU has two names for the second.
  xegpu::CachePolicyAttr first = hintAt("l1_hint"),
                         last = hintAt("l3_hint") ? hintAt("l3_hint") : hintAt("l2_hint");
  if (!first && !last)
    return CacheControl();
  bool stores = isa<xegpu::StoreNdOp>(access);
  xegpu::CachePolicy usualFirst = stores ? UNCACHED : CACHED,
                     usualLast = stores ? WRITE_BACK : CACHED;
  const Policy *l1 = findPolicy(0, stores, &Policy::hint, first ? first.getValue() : usualFirst),
               *l3 = findPolicy(1, stores, &Policy::hint, last ? last.getValue() : usualLast);
  if (!l1 || !l3)
    return access->emitError(
        "the hardware has no such cache policy; L3 is uncached, or else cached "
        "for a load and write_back for a store");
  MLIRContext *context = access->getContext();
  std::string name = nameOfControl(*l1, *l3);
  if (stores)
    return CacheControl{.store = xevm::StoreCacheControlAttr::get(
                            context, *xevm::symbolizeStoreCacheControl(name))};
  return CacheControl{
      .load = xevm::LoadCacheControlAttr::get(context, *xevm::symbolizeLoadCacheControl(name))};
}

void passCacheControl(Operation *from, LLVM::CallOp call) {
  auto load = from->getAttrOfType<xevm::LoadCacheControlAttr>("cache_control");
  auto store = from->getAttrOfType<xevm::StoreCacheControlAttr>("cache_control");
  if (!load && !store)
    return;
  StringRef name = load ? stringifyEnum(load.getValue()) : stringifyEnum(store.getValue());
  std::array<StringRef, 2> spellings = {name, name};
  if (name.consume_front("L1"))
    spellings = {name.split('_').first, name.split("_L3").second};

  Builder b(call);
  SmallVector<Attribute> hints;
  for (int32_t level : {0, 1})
    for (const Policy &policy : levels[level])
      if (policy.stores == bool(store) && policy.spelling == spellings[level])
        hints.push_back(b.getI32ArrayAttr({int32_t(store ? storeDecoration : loadDecoration), level,
                                           int32_t(policy.inMetadata), 0}));
  call->setAttr(xevm::XeVMDialect::getCacheControlsAttrName(), b.getArrayAttr(hints));
  call->getParentOfType<LLVM::LLVMFuncOp>().setPassthroughAttr(b.getStrArrayAttr({exactHints}));
}

void decorateHintedPointers(llvm::Module &module) {
  llvm::IRBuilder<> b(module.getContext());
  bool isUsed = false;
  for (llvm::Function &function : module)
    for (llvm::Instruction &instruction : llvm::instructions(function)) {
      auto *call = dyn_cast<llvm::CallInst>(&instruction);
      SmallVector<llvm::Metadata *> decorations;
      if (call)
        decorations = decorationsOf(*call, b);
      if (decorations.empty())
        continue;
      auto *pointer = llvm::GetElementPtrInst::Create(b.getInt8Ty(), call->getArgOperand(0),
                                                      b.getInt64(0), "", call->getIterator());
      pointer->setMetadata("spirv.Decorations", llvm::MDNode::get(b.getContext(), decorations));
      call->setArgOperand(0, pointer);
      isUsed = true;
    }
  if (isUsed)
    llvm::cl::getRegisteredOptions()["spirv-ext"]->addOccurrence(0, "spirv-ext",
                                                                 "+SPV_INTEL_cache_controls");
}

SplitSpirv::SplitSpirv(const std::vector<uint32_t> &words) {
  constexpr size_t headerWords = 5;
  constexpr uint32_t opCapability = 2 << 16 | 17, opDecorate = 5 << 16 | 71;
  ArrayRef<uint32_t> rest = words;
  for (size_t count = headerWords; !rest.empty(); count = rest.empty() ? 0 : rest[0] >> 16) {
    ArrayRef<uint32_t> next = rest.take_front(std::max<size_t>(count, 1));
    rest = rest.drop_front(next.size());
    if (next.size() == 5 && next[0] == opDecorate &&
        (next[2] == loadDecoration || next[2] == storeDecoration))
      hints.push_back({next[1], next[2], next[3], next[4]});
    else if (next != ArrayRef<uint32_t>{opCapability, capability})
      llvm::append_range(plain, next);
  }
}

std::string SplitSpirv::withHints(const std::string &plainText) const {
  if (hints.empty())
    return plainText;
  std::string decorations, indent(15, ' ');
  for (auto [pointer, decoration, level, policy] : hints)
    decorations +=
        cat(indent, "OpDecorate %", pointer, " !", decoration, " !", level, " !", policy,
            " ; CacheControl", decoration == loadDecoration ? "Load" : "Store", "INTEL\n");
  std::string text = plainText;
  text.insert(text.rfind('\n', text.find(" = OpType")) + 1, decorations);
  return cat(indent, "OpCapability !", capability, " ; CacheControlsINTEL\n", text);
}

} // namespace lh::xe
