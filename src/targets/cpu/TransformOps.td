// The steps of Steps.h as transform ops.

include "mlir/Dialect/Transform/IR/TransformDialect.td"
include "mlir/Dialect/Transform/Interfaces/TransformInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

// Each consumes its handle of vector.contract ops, since it may put others in their place.
class Step<string mnemonic, dag options>
    : Op<Transform_Dialect, "lh.cpu." # mnemonic,
         [FunctionalStyleTransformOpTrait, MemoryEffectsOpInterface,
          DeclareOpInterfaceMethods<TransformOpInterface>]> {
  let cppNamespace = "::lh::cpu";
  let arguments = !con((ins TransformHandleTypeInterface:$products), options);
  let assemblyFormat = "$products attr-dict `:` functional-type(operands, results)";
}

defvar Count = ConfinedAttr<I64Attr, [IntMinValue<1>]>;
defvar Flag = DefaultValuedAttr<BoolAttr, "false">;

def RegisterTilesOp : Step<"register_tiles", (ins I64ArrayAttr:$tile, Flag:$along_k)> {
  let summary = "Walks a cache tile in tiles whose sums stay in registers; it also takes an scf.forall";
}

def PrefetchOp : Step<"prefetch",
    (ins Flag:$a, Flag:$b, Flag:$out, DefaultValuedAttr<I64Attr, "0">:$ahead)> {
  let summary = "Prefetches the output, and the next parts of a and b";
}

def PackOp : Step<"pack", (ins StrAttr:$of, Count:$lanes)> {
  let summary = "Copies an operand's tiles to scratch, in the order of their use";
}

def PackGroupsOp : Step<"pack_groups", (ins Count:$size, Count:$lanes, Flag:$amx)> {
  let summary = "Packs both operands as words of neighbours along K";
}
