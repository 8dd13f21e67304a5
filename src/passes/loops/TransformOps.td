// The steps of Steps.h as transform ops.

include "mlir/Dialect/Transform/IR/TransformDialect.td"
include "mlir/Dialect/Transform/Interfaces/TransformInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

// Each consumes its handles, since it rewrites what lies inside them.
class LoopStep<string mnemonic>
    : Op<Transform_Dialect, "lh.loops." # mnemonic,
         [FunctionalStyleTransformOpTrait, MemoryEffectsOpInterface,
          DeclareOpInterfaceMethods<TransformOpInterface>]> {
  let cppNamespace = "::lh::loops";
  let assemblyFormat = "operands attr-dict `:` functional-type(operands, results)";
}

defvar Handle = TransformHandleTypeInterface;
defvar Count = ConfinedAttr<I64Attr, [IntMinValue<1>]>;
defvar CountOrOne = DefaultValuedAttr<Count, "1">;
defvar Flag = DefaultValuedAttr<BoolAttr, "false">;

def FromLinalgOp : LoopStep<"from_linalg"> {
  let summary = "Makes one nest of scalar loops of a function's generics";
  let arguments = (ins Handle:$function, DefaultValuedAttr<I64Attr, "0">:$keep_bytes);
  let results = (outs Handle:$rows, Handle:$columns);
}

def ShareColumnsOp : LoopStep<"share_columns"> {
  let summary = "Lets a team of work-items compute each row, and returns the loops over a chunk";
  let arguments = (ins Handle:$columns, Count:$team, CountOrOne:$stride, Count:$workgroup,
                       Count:$subgroup, CountOrOne:$chunk, CountOrOne:$unroll,
                       CountOrOne:$cluster);
  let results = (outs Handle:$chunks);
}

def VectorizeOp : LoopStep<"vectorize"> {
  let summary = "Runs several trips of each loop at once";
  let arguments = (ins Handle:$loops, Count:$width, Flag:$windows,
                       DefaultValuedAttr<I64Attr, "0">:$sum_width);
}

def TileTransposesOp : LoopStep<"tile_transposes"> {
  let summary = "Cuts the rows into tiles, and transposes the inputs that lie across them";
  let arguments = (ins Handle:$rows, Count:$side);
  let results = (outs Handle:$tiles, Handle:$columns);
}

def SweepStripsOp : LoopStep<"sweep_strips"> {
  let summary = "Takes a pass down columns through a wide strip at a time, with its results on the stack";
  let arguments = (ins Handle:$rows, Count:$strip, CountOrOne:$together);
  let results = (outs Handle:$strips, Handle:$columns);
}

def InterleaveOp : LoopStep<"interleave"> {
  let summary = "Takes several rows that lie far apart side by side";
  let arguments = (ins Handle:$rows, Count:$most);
}

def ShareTablesOp : LoopStep<"share_tables"> {
  let summary = "Takes several rows side by side that read the same part of a large input";
  let arguments = (ins Handle:$rows, Count:$most, CountOrOne:$cached_bytes);
}

def PrefetchOp : LoopStep<"prefetch"> {
  let summary = "Prefetches a later row, or a later step down a column";
  let arguments = (ins Handle:$rows, Count:$ahead);
}

def ReadAheadOp : LoopStep<"read_ahead"> {
  let summary = "Prefetches ahead of each load that moves forwards through a large buffer";
  let arguments = (ins Handle:$rows, Count:$bytes, CountOrOne:$cached_bytes);
}

def KeepColumnsOp : LoopStep<"keep_columns"> {
  let summary = "Lets later passes down columns read a copy on the stack";
  let arguments = (ins Handle:$rows, Count:$bytes);
}

def StreamStoresOp : LoopStep<"stream_stores"> {
  let summary = "Lets the stores of vectors pass the caches by";
  let arguments = (ins Handle:$rows);
}

def MapToTasksOp : LoopStep<"map_to_tasks"> {
  let summary = "Makes a kernel whose tasks each run some trips, for a CPU's threads";
  let arguments = (ins Handle:$rows, Count:$threads, Count:$trips, CountOrOne:$tile_rows);
  let results = (outs Handle:$kernel);
}

def MapToThreadsOp : LoopStep<"map_to_threads"> {
  let summary = "Makes a kernel with a work-item, or a team, for each trip";
  let arguments = (ins Handle:$rows, Count:$workgroup, CountOrOne:$tile_rows,
                       CountOrOne:$repeat);
  let results = (outs Handle:$kernel);
}

def ReuseLoadsOp : LoopStep<"reuse_loads"> {
  let summary = "Keeps what a kernel has loaded from its inputs in registers";
  let arguments = (ins Handle:$kernel, Flag:$early);
}
