#include "payload/SourceFile.h"

#include "compiler/Launches.h"
#include "compiler/Registry.h"
#include "support/Sha256.h"

#include <mlir/Parser/Parser.h>

namespace lh::source {

Place placeOf(Location location) {
  auto inFile = location->findInstanceOf<FileLineColLoc>();
  return inFile ? Place{inFile.getFilename().str(), int(inFile.getLine()), int(inFile.getColumn())}
                : Place{"the MLIR file"};
}

std::string nameOf(Operation *op) { return op->getName().getStringRef().str(); }

void refuseOp(Operation *op) {
  if (auto structured = dyn_cast<linalg::LinalgOp>(op);
      structured && linalg::isaConvolutionOpInterface(structured))
    refuse(op->getLoc(), "'", nameOf(op),
           "' is a convolution, and lh runs only contractions; rewrite it as one, as im2col does");
  refuse(op->getLoc(), "'", nameOf(op),
         "' cannot be scheduled: it is neither a contraction, nor elementwise, nor a reshape; move "
         "it out of the function");
}

DType elementOf(Value value) {
  std::optional<DType> type = dtypeOf(getElementTypeOrSelf(value));
  if (!type) {
    std::string name;
    llvm::raw_string_ostream(name) << value.getType();
    refuse(value.getLoc(), "the type ", name, " cannot be run; the element types are ",
           lh::join(dtypeNames()));
  }
  return *type;
}

linalg::LinalgOp contractionOf(Value value) {
  auto op = value.getDefiningOp<linalg::LinalgOp>();
  return op && linalg::isaContractionOpInterface(op) ? op : nullptr;
}

Value withoutReshapes(Value tensor) {
  while (isa_and_nonnull<tensor::CastOp, tensor::CollapseShapeOp, tensor::ExpandShapeOp,
                         tensor::ReshapeOp>(tensor.getDefiningOp()))
    tensor = tensor.getDefiningOp()->getOperand(0);
  return tensor;
}

SmallVector<int64_t> loopRangesOf(linalg::LinalgOp op) {
  SmallVector<int64_t> ranges = op.getStaticLoopRanges();
  for (OpOperand &operand : op->getOpOperands())
    for (auto [index, size] :
         llvm::zip(op.getMatchingIndexingMap(&operand).getResults(), op.getShape(&operand)))
      if (auto loop = dyn_cast<AffineDimExpr>(index); loop && !ShapedType::isDynamic(size))
        ranges[loop.getPosition()] = size;
  return ranges;
}

static double weightOf(linalg::LinalgOp op) {
  constexpr double dynamicCountsAs = 1024;
  double weight = 1;
  for (int64_t size : loopRangesOf(op))
    weight *= ShapedType::isDynamic(size) ? dynamicCountsAs : size;
  return weight;
}

static linalg::LinalgOp findRoot(ModuleOp module, const Place &top) {
  linalg::LinalgOp marked, heaviest, convolution;
  for (Operation *op : collect<Operation *>(module)) {
    auto structured = dyn_cast<linalg::LinalgOp>(op);
    bool contracts = structured && linalg::isaContractionOpInterface(structured);
    if (structured && !contracts && linalg::isaConvolutionOpInterface(structured))
      convolution = structured;
    if (op->hasAttr("root_op")) {
      if (marked)
        refuse(op->getLoc(), "this is the second op marked root_op; keep one mark");
      if (!contracts && op == convolution)
        refuseOp(op);
      if (!contracts)
        refuse(op->getLoc(), "'", nameOf(op),
               "' is marked root_op, and is no contraction; mark one, such as a linalg.matmul");
      marked = structured;
    }
    if (contracts && (!heaviest || weightOf(structured) > weightOf(heaviest)))
      heaviest = structured;
  }
  if (!heaviest && convolution)
    refuseOp(convolution);
  SmallVector<func::FuncOp> functions = collect<func::FuncOp>(module);
  if (!heaviest)
    badInput(functions.empty() ? top : placeOf(functions.front().getLoc()),
             "there is no contraction; lh needs one, such as a linalg.matmul, a linalg.contract or "
             "a linalg.generic that multiplies and adds");
  return marked ? marked : heaviest;
}

/// MLIR's parser recurses, and would run out of stack.
static void requireShallow(const std::string &text, const fs::path &path) {
  constexpr int maxNesting = 256;
  int depth = 0, line = 1;
  for (const std::string &each : split(text, '\n')) {
    for (char c : each.substr(0, each.find("//"))) {
      depth = std::max(
          depth + (c == '(' || c == '[' || c == '{') - (c == ')' || c == ']' || c == '}'), 0);
      if (depth > maxNesting)
        badInput({path, line, 1}, "nesting is deeper than the limit of ", maxNesting, " levels");
    }
    ++line;
  }
}

SourceFile::SourceFile(const fs::path &path) : path(path) {
  std::string text = readFile(path, 64 << 20);
  sha256 = lh::sha256(text);
  if (text.starts_with("\xEF\xBB\xBF"))
    text.erase(0, 3);
  requireShallow(text, path);
  DialectRegistry registry;
  registerEverything(registry);
  context.appendDialectRegistry(registry);
  context.printOpOnDiagnostic(false);
  context.getDiagEngine().registerHandler([this](Diagnostic &diagnostic) {
    if (diagnostic.getSeverity() == DiagnosticSeverity::Error)
      diagnostics += cat(placeOf(diagnostic.getLocation()).str(), ": ", diagnostic.str(), '\n');
  });
  module = parseSourceString<ModuleOp>(text, &context, path.string());
  if (!module)
    throw Error(ExitCode::BadInput, trim(diagnostics));
  root = findRoot(*module, {path, 1, 1});
  function = root->getParentOfType<func::FuncOp>();
}

} // namespace lh::source
