// The steps of Steps.h as transform ops.

include "mlir/Dialect/Transform/IR/TransformDialect.td"
include "mlir/Dialect/Transform/Interfaces/TransformInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

// Each consumes its handle, since it rewrites what lies inside the target.
class Step<string mnemonic, string payload, dag options = (ins)>
    : Op<Transform_Dialect, "lh.cuda." # mnemonic,
         [FunctionalStyleTransformOpTrait, MemoryEffectsOpInterface, TransformEachOpTrait,
          TransformOpInterface]> {
  let cppNamespace = "::lh::cuda";
  let arguments = !con((ins TransformHandleTypeInterface:$target), options);
  let assemblyFormat = "$target attr-dict `:` functional-type(operands, results)";
  let extraClassDeclaration = [{
    ::mlir::DiagnosedSilenceableFailure applyToOne(
        ::mlir::transform::TransformRewriter &, ::mlir::}] # payload # [{ target,
        ::mlir::transform::ApplyToEachResultList &, ::mlir::transform::TransformState &);
  }];
}

// The target outlives such a step, and the result is a new handle to it.
class InPlaceStep<string mnemonic, string payload, dag options = (ins)>
    : Step<mnemonic, payload, options> {
  let results = (outs TransformHandleTypeInterface:$transformed);
}

class AtLeast<int least> : ConfinedAttr<I64Attr, [IntMinValue<least>]>;
def Flag : DefaultValuedAttr<BoolAttr, "false">;
def Count : DefaultValuedAttr<AtLeast<1>, "1">;

def SwapOperandsOp : InPlaceStep<"swap_operands", "vector::ContractionOp"> {
  let summary = "Has wgmma compute the transposed tile, so that its finer side runs along m";
}

def ShiftEdgesOp : InPlaceStep<"shift_edges", "scf::ForallOp"> {
  let summary = "Moves a product's last tiles back, to end at the matrix's edge";
}

def ClusterTilesOp : InPlaceStep<"cluster_tiles", "scf::ForallOp",
    (ins AtLeast<1>:$size, Count:$across)> {
  let summary = "Gives each trip to a cluster, whose blocks take `size` rows of `across` tiles";
}

def PersistentGridOp : InPlaceStep<"persistent_grid", "gpu::GPUFuncOp",
    (ins AtLeast<1>:$blocks, Count:$cluster, Count:$across)> {
  let summary = "Lets at most `blocks` blocks loop over the kernel's grid";
}

def OverlapLaunchOp : InPlaceStep<"overlap_launch", "gpu::GPUFuncOp"> {
  let summary = "Lets the kernel start early, and wait for the one before until it touches memory";
}

def SpreadBlocksOp : InPlaceStep<"spread_blocks", "gpu::GPUFuncOp",
    (ins AtLeast<1>:$sms, AtLeast<1>:$shared_bytes)> {
  let summary = "Keeps the blocks of a small kernel without a product from sharing SMs";
}

def PipelineOp : InPlaceStep<"pipeline", "vector::ContractionOp", (ins AtLeast<2>:$stages)> {
  let summary = "Loads the product's operands by TMA, in a producer warpgroup";
}

def MmaOp : Step<"mma", "vector::ContractionOp", (ins Flag:$in_warps)> {
  let summary = "Turns a product of tiles in shared memory into wgmma, or with `in_warps` into mma.sync";
}

def EpilogueOp : Step<"epilogue", "gpu::GPUFuncOp",
    (ins Flag:$tma_store, Flag:$early_rows, DefaultValuedAttr<AtLeast<0>, "0">:$late_chunks,
         DefaultValuedAttr<AtLeast<1>, "232448">:$shared_bytes)> {
  let summary = "Computes and stores what is still on whole tiles, from each thread's registers";
}
