// The steps of Steps.h as transform ops.

include "mlir/Dialect/Transform/IR/TransformDialect.td"
include "mlir/Dialect/Transform/Interfaces/TransformInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

class XeOp<string mnemonic, Trait effects>
    : Op<Transform_Dialect, "lh.xe." # mnemonic,
         [effects, MemoryEffectsOpInterface, DeclareOpInterfaceMethods<TransformOpInterface>]> {
  let cppNamespace = "::lh::xe";
  let assemblyFormat = "operands attr-dict `:` functional-type(operands, results)";
}

class Lookup<string mnemonic> : XeOp<mnemonic, NavigationTransformOpTrait>;
// It consumes its handles.
class Step<string mnemonic> : XeOp<mnemonic, FunctionalStyleTransformOpTrait>;

defvar Handle = TransformHandleTypeInterface;
defvar Sides = ConfinedAttr<I64ArrayAttr, [ArrayCount<2>]>;
defvar Depth = ConfinedAttr<I64Attr, [IntMinValue<0>]>;

def GetOperandLoadsOp : Lookup<"get_operand_loads"> {
  let summary = "The loads that the two operands of each DPAS come from, also through a transposition";
  let arguments = (ins Handle:$products);
  let results = (outs Handle:$a, Handle:$b);
}

def GetPrefetchesOp : Lookup<"get_prefetches"> {
  let summary = "The prefetches of the matrices that these loads read";
  let arguments = (ins Handle:$loads);
  let results = (outs Handle:$prefetches);
}

def PrefetchOp : Step<"prefetch"> {
  let summary = "Keeps so many prefetches in flight for each load of a K loop";
  let arguments = (ins Handle:$a, Handle:$b, Depth:$depth_a, Depth:$depth_b,
                       DefaultValuedAttr<ConfinedAttr<I64Attr, [IntMinValue<1>]>, "1">:$steps,
                       DefaultValuedAttr<Depth, "0">:$delay);
}

def ShareTilesOp : Step<"share_tiles"> {
  let summary = "Gives each subgroup a tile of the result, and lays out all that it is computed from";
  let arguments = (ins Handle:$kernels, Sides:$sg_tile, DefaultValuedAttr<I64Attr, "128">:$registers);
}

def LimitBlocksOp : Step<"limit_blocks"> {
  let summary = "Sets the largest block that one instruction of these loads moves";
  let arguments = (ins Handle:$loads, Sides:$block);
}

def SharePrefetchesOp : Step<"share_prefetches"> {
  let summary = "Lets all subgroups fetch a part of each prefetch, in blocks of at most this size";
  let arguments = (ins Handle:$prefetches, Sides:$block);
}

def HintCacheOp : Step<"hint_cache"> {
  let summary = "Sets the policy of loads, prefetches or stores for L1 and L3, as in \"streaming/cached\"";
  let arguments = (ins Handle:$accesses, StrAttr:$policy);
}
