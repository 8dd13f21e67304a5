// An operand of a product need not be stored as a matrix. It may be a view: a cast of what is
// stored to the matrix that the product sees, with an attribute that says how its elements come
// about. To every pass that tiles, a view is a matrix like any other. A target computes or gathers
// the elements at the place where it would load them.
#pragma once

#include "passes/Int.h"

namespace lh {

/// The cast that makes a view of any kind; null for anything else.
UnrealizedConversionCastOp viewBehind(Value matrix);

/// The windows of a convolution, one in each row. The image has the shape [images, axes...,
/// channels], and a row is the channels of each tap in turn. Outside the image lie zeros.
struct Windows {
  static constexpr StringLiteral attribute = "lh.windows";
  static std::optional<Windows> behind(Value matrix);

  struct Axis {
    int64_t size, windows, taps, stride, dilation, padding;
  };

  Value create(ImplicitLocOpBuilder &b, ShapedType type) const;
  int64_t images() const { return cast<ShapedType>(image.getType()).getDimSize(0); }
  int64_t channels() const { return cast<ShapedType>(image.getType()).getShape().back(); }
  int64_t taps() const;
  /// Elements of a window that are worth taking together, as they are neighbours in the image: a
  /// pixel, or if that is short, the taps along the last axis.
  int64_t run() const;

  /// The image of a row, and then where its window starts along each axis. A start in the padding
  /// is negative.
  SmallVector<Int> cornerOf(Int row) const;
  /// How far a tap lies from a window's start along each axis. The first is not limited.
  SmallVector<Int> offsetsOf(Int tap) const;

  Value image;
  SmallVector<Axis> axes;
  /// The columns of one tap: its channels, and then any zeros that fill the last K step.
  int64_t tapColumns = 0;
};

/// An n x k matrix that is computed from codes of 4 or 8 bits. A byte holds two codes of 4 bits,
/// the even k in its low bits. Each parameter has a column for every group of neighbours along K.
/// An element is what `weight` returns, times what `scale` returns; it is not rounded to the view's
/// type, which is that of the other operand.
struct Quantized {
  static constexpr StringLiteral attribute = "lh.quantized";
  static std::optional<Quantized> behind(Value matrix);

  Value create(ImplicitLocOpBuilder &b, ShapedType type) const;
  int64_t depth() const { return cast<ShapedType>(codes.getType()).getDimSize(1) * 8 / bits; }
  int64_t groupOf(Value parameter) const {
    return depth() / cast<ShapedType>(parameter.getType()).getDimSize(1);
  }
  /// The longest runs along K in which no parameter changes.
  int64_t group() const;
  /// What the top bit of a code is flipped with.
  int64_t flip() const { return isSigned ? 1 << (bits - 1) : 0; }

  /// Whether a weight is just its code's number.
  bool weighsAsNumbered() const;

  /// Both take vectors or scalars of one shape. `numbers` are floats that hold the codes' numbers,
  /// and `values` are the parameters'. Arithmetic on floats of another type than that of `numbers`
  /// is done in f32, and rounded. The weights have the type of `numbers`, and the scales are f32.
  Value weightsOf(ImplicitLocOpBuilder &b, Value numbers, ValueRange values) const;
  Value scalesOf(ImplicitLocOpBuilder &b, ValueRange values) const;

  Value codes;
  SmallVector<Value> parameters;
  int64_t bits = 8;
  /// A code stands for the number (code ^ flip()) - zero.
  bool isSigned = false;
  int64_t zero = 0;
  /// Of a code's number and the parameters.
  func::FuncOp weight;
  /// Of the parameters; may be null. It is a factor that a target can apply to a group's sums.
  func::FuncOp scale;
};

/// An n x k matrix that depends on the row of the product: `matrices[g]`, where g is the number of
/// `ends` that are not above the row.
struct Grouped {
  static constexpr StringLiteral attribute = "lh.grouped";
  static std::optional<Grouped> behind(Value matrix);

  Value create(ImplicitLocOpBuilder &b, ShapedType type) const;
  int64_t count() const { return cast<ShapedType>(matrices.getType()).getDimSize(0); }

  Value matrices, ends;
};

/// The first rows of a matrix, so that what a tile writes past them is dropped.
struct FirstRows {
  static constexpr StringLiteral attribute = "lh.first_rows";
  static std::optional<FirstRows> behind(Value matrix);

  Value create(ImplicitLocOpBuilder &b) const;

  Value matrix, rows;
};

/// On the cast of the filters that belong to `Windows` whose taps are filled up with zeros: the
/// channels of a tap, and its columns.
constexpr StringLiteral spacedTapsAttribute = "lh.spaced_taps";

/// On the cast that passes a buffer as a tensor map: the arrays of a bundle's `WindowMap`.
constexpr StringLiteral tensorMapWindowsAttribute = "lh.tensor_map_windows";

void declareViewAttributes();
std::unique_ptr<Pass> createPrepareViews();
std::unique_ptr<Pass> createResolveViews();

} // namespace lh
