#include "targets/xe/ViewLoads.h"

#include <numeric>

namespace lh::xe {

Value matrixBehind(Value descriptor) {
  auto create = descriptor.getDefiningOp<xegpu::CreateNdDescOp>();
  return create ? create.getSource() : descriptor;
}

namespace {

/// Neighbouring windows along the last axis take pixels that lie evenly in one line of the image.
/// So each such block of rows is one load from that line, whose edges are those of the padding.
class WindowLoader {
public:
  WindowLoader(ImplicitLocOpBuilder &b, const Windows &windows, const Surface::Tile &access,
               PieceLowering &lowering)
      : b(b), windows(windows), access(access), last(windows.axes.back()),
        image(Surface::addressOf(windows.image, lowering)),
        element(getElementTypeOrSelf(windows.image)),
        pixelBytes(windows.channels() * element.getIntOrFloatBitWidth() / 8) {
    // With a stride, so many pixels make a row of the surface. A step must then end with its pixel.
    bool takesBlocks = allowsBlocks(last.stride) &&
                       (last.stride == 1 ||
                        (last.size % last.stride == 0 && windows.tapColumns == windows.channels()));
    blockRows =
        takesBlocks ? powerOfTwoIn(std::gcd(last.windows, access.shape[0]), maxBlockRows) : 1;
    stride = blockRows > 1 ? last.stride : 1;
  }

  Surface::Operands load() {
    Surface::Operands rows;
    for (int64_t row = 0; row < access.shape[0]; row += blockRows) {
      Surface::Operands block = blockAt(row).loadA(/*transposed=*/false);
      rows.resize(block.size());
      for (auto [all, own] : llvm::zip(rows, block))
        all.append(own);
    }
    if (int64_t height = powerOfTwoIn(access.shape[0], maxDpasRows); blockRows < height)
      for (SmallVector<Value> &step : rows)
        step = joined(step, height);
    return rows;
  }

private:
  bool allowsBlocks(int64_t pixels) const {
    return allowsBlockAccess(last.size, pixels * pixelBytes, pixels * pixelBytes,
                             last.size * pixelBytes);
  }

  Surface blockAt(int64_t row) {
    Int k{&b, access.left}, tap = k / windows.tapColumns, zero{&b, intConstant(b, 0)};
    SmallVector<Int> corner = windows.cornerOf(Int{&b, access.top} + row),
                     offsets = windows.offsetsOf(tap);
    Int line = corner.front();
    Value inside =
        arith::AndIOp::create(b, line.below(windows.images()), tap.below(windows.taps()));
    for (size_t axis = 0; axis + 1 < windows.axes.size(); ++axis) {
      Int place = corner[axis + 1] + offsets[axis].value;
      inside = arith::AndIOp::create(b, inside, place.below(windows.axes[axis].size));
      line = line * windows.axes[axis].size + place.value;
    }
    // The division must not see a place in the padding as negative.
    Int pixel = corner.back() + offsets.back().value + last.padding * stride;
    Value top = arith::SelectOp::create(b, inside, pixel / stride - last.padding,
                                        intConstant(b, last.size));
    Value left = pixel % stride * windows.channels() + (k % windows.tapColumns).value;
    line.value = arith::SelectOp::create(b, inside, line, zero);
    Value start =
        LLVM::GEPOp::create(b, image.getType(), b.getI8Type(), image,
                            ValueRange{line.as(b.getI64Type()) * (last.size * pixelBytes)});
    return Surface::over(b, start, element, {last.size / stride, stride * windows.channels()},
                         {top, left, {blockRows, access.shape[1]}}, allowsBlocks(stride));
  }

  /// A DPAS takes `height` rows at once.
  SmallVector<Value> joined(ArrayRef<Value> blocks, int64_t height) {
    SmallVector<Value> rows, pieces;
    for (Value block : blocks)
      for (int64_t i = 0; i < blockRows; ++i)
        rows.push_back(blockRows == 1 ? block : vector::ExtractOp::create(b, block, i));
    for (ArrayRef<Value> rest = rows; !rest.empty(); rest = rest.drop_front(height))
      pieces.push_back(vector::FromElementsOp::create(b, pieceType(height, b.getI16Type()),
                                                      rest.take_front(height)));
    return pieces;
  }

  ImplicitLocOpBuilder &b;
  const Windows &windows;
  const Surface::Tile &access;
  Windows::Axis last;
  Value image;
  Type element;
  int64_t pixelBytes, blockRows, stride;
};

/// A lane holds a column of b: words of its codes, and its parameters.
class WeightLoader {
public:
  WeightLoader(ImplicitLocOpBuilder &b, const Quantized &view, Type type,
               const Surface::Tile &access, PieceLowering &lowering)
      : b(b), view(view), type(type), access(access), lowering(lowering),
        codes(codesOf(b, view, access, lowering).loadB(/*transposed=*/true)) {}

  Weights load() {
    int64_t depth = access.shape[1], blocks = access.shape[0] / lanes;
    int64_t run = view.group() == view.depth() ? depth : std::gcd(depth, view.group());
    Weights weights{Surface::Operands(depth / stepDepth), run / stepDepth};
    for (int64_t first = 0; first < depth; first += run) {
      if (view.scale)
        weights.scales.emplace_back();
      for (int64_t block = 0; block < blocks; ++block) {
        SmallVector<Value> parameters = parametersAt(block, first);
        if (view.scale)
          weights.scales.back().push_back(view.scalesOf(b, parameters));
        for (int64_t k = first; k < first + run; k += stepDepth)
          weights.operands[k / stepDepth].push_back(operandAt(block, k, parameters));
      }
    }
    return weights;
  }

private:
  static constexpr int64_t stepDepth = 16, wordsInBlock = 8;

  SmallVector<Value> parametersAt(int64_t block, int64_t k) {
    return llvm::map_to_vector(view.parameters, [&](Value matrix) {
      auto shape = cast<MemRefType>(matrix.getType());
      Value group = (Int{&b, access.left} + k) / view.groupOf(matrix);
      return Surface::over(b, Surface::addressOf(matrix, lowering), shape.getElementType(),
                           {shape.getDimSize(0), shape.getDimSize(1)}, {access.top, group, {}},
                           /*blockable=*/false)
          .loadColumn(block * lanes);
    });
  }

  Value wordAt(int64_t block, int64_t k) {
    int64_t word = k * view.bits / 32;
    return b.createOrFold<vector::ExtractOp>(codes[word / wordsInBlock][block],
                                             word % wordsInBlock);
  }

  /// Intel's compiler reads such a half in place, and spends no instruction on it.
  Value halfOf(Value word, int64_t which) {
    Value halves = LLVM::BitcastOp::create(b, VectorType::get(2, b.getI16Type()), word);
    return vector::ExtractOp::create(b, halves, which);
  }

  /// The code stays at its `place` in `bits`, as the mantissa of a float in which that place counts
  /// 1; and that float is subtracted again.
  Value numberIn(Value bits, int64_t place, FloatType real) {
    int64_t mantissaBits = real.getFPMantissaWidth() - 1, power = mantissaBits - place,
            exponentBias = APFloat::semanticsMaxExponent(real.getFloatSemantics());
    Int biased = Int{&b, bits}.with<arith::AndIOp>(((1 << view.bits) - 1) << place) ^
                 ((exponentBias + power) << mantissaBits | view.flip() << place);
    Value offset = arith::ConstantOp::create(b, b.getFloatAttr(real, (1 << power) + view.zero));
    // In LLVM's dialect, since arith's would be widened to f32.
    return LLVM::FSubOp::create(b, arith::BitcastOp::create(b, real, biased), offset);
  }

  Value f16WeightAt(int64_t block, int64_t k, ValueRange parameters) {
    int64_t place = k * view.bits % 32;
    Int word{&b, wordAt(block, k)};
    Value bits = halfOf(word.with<arith::ShRUIOp>(place & 8), place / 16);
    return view.weightsOf(b, numberIn(bits, place % 8, b.getF16Type()), parameters);
  }

  /// Xe has no arithmetic on bf16. So this is the bits of an f32, whose low half is zero.
  Value bf16WeightAt(int64_t block, int64_t k, ValueRange parameters) {
    int64_t place = k * view.bits % 32;
    Value bits = Int{&b, wordAt(block, k)}.with<arith::ShRUIOp>(place & 16);
    Value weight = view.weightsOf(b, numberIn(bits, place % 16, b.getF32Type()), parameters);
    return arith::BitcastOp::create(b, b.getI32Type(), weight);
  }

  Value operandAt(int64_t block, int64_t first, ValueRange parameters) {
    Type operand = pieceType(wordsInBlock, b.getI32Type());
    SmallVector<Value> parts;
    if (type.isF16()) {
      for (int64_t k = first; k < first + stepDepth; ++k)
        parts.push_back(f16WeightAt(block, k, parameters));
      return LLVM::BitcastOp::create(
          b, operand, vector::FromElementsOp::create(b, pieceType(stepDepth, type), parts));
    }
    for (int64_t k = first; k < first + stepDepth; k += 2) {
      Value even = halfOf(bf16WeightAt(block, k, parameters), 1);
      Int odd{&b, bf16WeightAt(block, k + 1, parameters)};
      parts.push_back(odd + arith::ExtUIOp::create(b, b.getI32Type(), even).getResult());
    }
    return vector::FromElementsOp::create(b, operand, parts);
  }

  ImplicitLocOpBuilder &b;
  const Quantized &view;
  Type type;
  const Surface::Tile &access;
  PieceLowering &lowering;
  Surface::Operands codes;
};

} // namespace

Surface::Operands loadWindows(ImplicitLocOpBuilder &b, const Windows &windows,
                              const Surface::Tile &access, PieceLowering &lowering) {
  return WindowLoader(b, windows, access, lowering).load();
}

Surface codesOf(ImplicitLocOpBuilder &b, const Quantized &view, const Surface::Tile &access,
                PieceLowering &lowering) {
  ArrayRef<int64_t> shape = cast<MemRefType>(view.codes.getType()).getShape();
  int64_t perByte = 8 / view.bits;
  return Surface::over(
      b, Surface::addressOf(view.codes, lowering), b.getI8Type(), {shape[0], shape[1]},
      {access.top, Int{&b, access.left} / perByte, {access.shape[0], access.shape[1] / perByte}},
      allowsBlockAccess(shape[0], shape[1], shape[1], 0));
}

Weights loadWeights(ImplicitLocOpBuilder &b, const Quantized &view, Type type,
                    const Surface::Tile &access, PieceLowering &lowering) {
  return WeightLoader(b, view, type, access, lowering).load();
}

} // namespace lh::xe
