// cl_intel_subgroup_2d_block_io and SPV_INTEL_2d_block_io, written from their specifications and
// apart from the compiler's idea of them.

#include "sim/xe/translate/Translator.h"

namespace lh::sim::xe {
namespace {

enum class Kind { Read, Transform, Transpose, Write, Prefetch };

struct Shape {
  Kind kind;
  int bits, rows, columns, count;

  std::string name() const {
    constexpr const char *kinds[] = {"read", "read_transform", "read_transpose", "write",
                                     "prefetch"};
    return cat("intel_sub_group_2d_block_", kinds[static_cast<int>(kind)], '_', bits, "b_", rows,
               'r', columns, 'x', count, 'c');
  }
};

struct Family {
  Kind kind;
  int bits, leastRows, mostRows, columns, leastCount, mostCount;
};

/// Rows and counts are the powers of two in their ranges.
constexpr Family families[] = {
    {Kind::Read, 8, 1, 32, 32, 1, 2},        {Kind::Read, 8, 8, 32, 16, 4, 4},
    {Kind::Read, 16, 1, 32, 16, 1, 2},       {Kind::Read, 32, 1, 32, 16, 1, 1},
    {Kind::Read, 32, 1, 32, 8, 1, 2},        {Kind::Transform, 8, 32, 32, 16, 1, 4},
    {Kind::Transform, 16, 16, 32, 16, 1, 2}, {Kind::Transpose, 32, 16, 32, 8, 1, 1},
    {Kind::Write, 8, 1, 8, 16, 1, 1},        {Kind::Write, 8, 1, 8, 32, 1, 1},
    {Kind::Write, 16, 1, 8, 16, 1, 1},       {Kind::Write, 32, 1, 8, 16, 1, 1},
    {Kind::Prefetch, 8, 1, 32, 32, 1, 2},    {Kind::Prefetch, 8, 32, 32, 16, 1, 2},
    {Kind::Prefetch, 8, 8, 32, 16, 4, 4},    {Kind::Prefetch, 16, 1, 32, 16, 1, 2},
    {Kind::Prefetch, 32, 1, 32, 8, 1, 2},    {Kind::Prefetch, 32, 1, 32, 16, 1, 1}};

Shape shapeNamed(const std::string &name) {
  static const std::map<std::string, Shape> shapes = [] {
    std::map<std::string, Shape> all;
    for (const Family &family : families)
      for (int rows = family.leastRows; rows <= family.mostRows; rows *= 2)
        for (int count = family.leastCount; count <= family.mostCount; count *= 2) {
          Shape shape = {family.kind, family.bits, rows, family.columns, count};
          all[shape.name()] = shape;
        }
    return all;
  }();
  if (!shapes.contains(name))
    fault(Problem::BlockRule, "unknown block shape: ", name);
  return shapes.at(name);
}

/// Rows of bytes in memory.
struct View {
  const std::byte *start;
  int64_t pitch;
};

template <size_t Bytes>
void gatherRows(std::byte *to, View from, int rows) {
  for (int row = 0; row < rows; ++row)
    std::memcpy(to + row * Bytes, from.start + row * from.pitch, Bytes);
}

/// Packs the elements of one column from several rows into each word, the first row lowest.
template <typename T>
void packRows(std::byte *to, View from, int rows) {
  constexpr int group = 4 / sizeof(T);
  for (int row = 0; row < rows; row += group) {
    T lines[group][narrowLanes], words[narrowLanes][group];
    for (int i = 0; i < group; ++i)
      std::memcpy(lines[i], from.start + (row + i) * from.pitch, sizeof lines[i]);
    for (int lane = 0; lane < narrowLanes; ++lane)
      for (int i = 0; i < group; ++i)
        words[lane][i] = lines[i][lane];
    std::memcpy(to + row / group * sizeof words, words, sizeof words);
  }
}

/// The lanes' data is handled as the frame holds it: rows of one unit for each lane.
class BlockAccess {
public:
  /// The base, width, height, pitch, x, y and, but for a prefetch, the private pointer.
  BlockAccess(Shape shape, Rows operands)
      : name(shape.name()), shape(shape), operands(std::move(operands)),
        blockBytes(shape.columns * shape.bits / 8), rowBytes(blockBytes * shape.count) {
    unit = std::max(blockBytes / narrowLanes, shape.bits / 8);
    if (shape.kind == Kind::Transform)
      unit = 4;
    if (shape.kind == Kind::Transpose)
      unit = 4 * shape.rows / narrowLanes;
    unitsInBlock = std::max(1, blockBytes * shape.rows / (unit * narrowLanes));
  }

  void operator()(Subgroup &subgroup) const {
    if (subgroup.mask != (1U << narrowLanes) - 1)
      subgroup.requireAllLanes(name);
    Place place = placeOf(subgroup);
    Part part = partInside(place);
    try {
      if (shape.kind == Kind::Write)
        write(subgroup, place, part);
      else if (shape.kind != Kind::Prefetch)
        read(subgroup, place, part);
      else if (part.rows)
        subgroup.windowFor(wholeSubgroup, part.address, part.span, false);
    } catch (Fault &error) {
      error.finding.cause =
          cat(name, " at x = ", place.x, ", y = ", place.y, ": ", error.finding.cause);
      throw Fault(error.finding);
    }
  }

private:
  static constexpr int mostRows = 32, mostRowBytes = 64;
  using Buffer = std::array<std::byte, size_t{mostRows} * mostRowBytes>;

  struct Place {
    uint64_t base;
    int64_t width, height, pitch, x, y;
  };
  /// What lies inside the surface; it has no rows if nothing does.
  struct Part {
    uint64_t address, span;
    int64_t firstRow, rows, firstByte, bytes;
  };

  template <typename T>
  T uniform(Subgroup &subgroup, size_t operand, const char *what) const {
    const T *values = subgroup.row<T>(operands[operand]);
    T differences = 0;
    for (int lane = 0; lane < narrowLanes; ++lane)
      differences |= values[lane] ^ values[0];
    if (differences)
      subgroup.fail(Problem::BlockRule, wholeSubgroup,
                    cat(name, ": the ", what, " differs from lane to lane"));
    return values[0];
  }

  Place placeOf(Subgroup &subgroup) const {
    Place place = {uniform<uint64_t>(subgroup, 0, "base address"),
                   uniform<int32_t>(subgroup, 1, "width"),
                   uniform<int32_t>(subgroup, 2, "height"),
                   uniform<int32_t>(subgroup, 3, "pitch"),
                   uniform<int32_t>(subgroup, 4, "x coordinate"),
                   uniform<int32_t>(subgroup, 5, "y coordinate")};
    auto refuse = [&](const auto &...parts) {
      subgroup.fail(Problem::BlockRule, wholeSubgroup, cat(name, ": ", parts...), place.base);
    };
    constexpr int64_t most = 1 << 24;
    constexpr const char *widthRule = "the width must be a multiple of 4 from 64 to 2^24 bytes";
    if (place.base % 64 != 0)
      refuse("the base address must be a multiple of 64 bytes, and is ", place.base % 64,
             " past one");
    if (place.width < 4 || place.width > most || place.width % 4 != 0)
      refuse(widthRule, ", and is ", place.width);
    if (place.height < 1 || place.height > most)
      refuse("the height must be from 1 to 2^24, and is ", place.height);
    if (place.pitch < place.width || place.pitch > most || place.pitch % 16 != 0)
      refuse("the pitch must be a multiple of 16 from the width, ", place.width,
             ", to 2^24 bytes, and is ", place.pitch);
    if (place.x * shape.bits % 32 != 0)
      refuse("the x coordinate must be a multiple of ", 32 / shape.bits, ", and is ", place.x);
    // MLIR's own tests, which pass on cards, have narrower surfaces.
    if (place.width < 64)
      subgroup.breach(Problem::BlockRule, wholeSubgroup,
                      cat(name, ": ", widthRule, ", and is ", place.width), place.base);
    return place;
  }

  Part partInside(const Place &place) const {
    int64_t start = place.x * shape.bits / 8;
    int64_t left = std::max<int64_t>(start, 0), top = std::max<int64_t>(place.y, 0);
    int64_t bytes = std::min(start + rowBytes, place.width) - left;
    int64_t rows = std::min(place.y + shape.rows, place.height) - top;
    if (bytes <= 0 || rows <= 0)
      return {};
    return {place.base + top * place.pitch + left,
            uint64_t((rows - 1) * place.pitch + bytes),
            top - place.y,
            rows,
            left - start,
            bytes};
  }

  /// The blocks side by side, with zeros outside the surface.
  View viewOf(Subgroup &subgroup, const Place &place, const Part &part, Buffer &image) const {
    if (part.rows) {
      Window &window = subgroup.windowFor(wholeSubgroup, part.address, part.span, false);
      if (!window.shadow && part.rows == shape.rows && part.bytes == rowBytes) {
        window.read.add({part.address, part.address + part.span});
        window.bytesRead += part.rows * part.bytes;
        return {window.bytesAt(part.address), place.pitch};
      }
    }
    image = {};
    for (int64_t row = 0; row < part.rows; ++row)
      std::memcpy(&image[(part.firstRow + row) * mostRowBytes + part.firstByte],
                  subgroup.read(wholeSubgroup, part.address + row * place.pitch, part.bytes),
                  part.bytes);
    return {image.data(), mostRowBytes};
  }

  void distribute(std::byte *to, View block) const {
    if (shape.kind == Kind::Transpose) {
      for (int64_t column = 0; column < shape.columns; ++column)
        for (int64_t row = 0; row < shape.rows; ++row)
          std::memcpy(to + 4 * (column * shape.rows + row),
                      block.start + row * block.pitch + 4 * column, 4);
    } else if (shape.kind == Kind::Transform) {
      (shape.bits == 8 ? packRows<uint8_t> : packRows<uint16_t>)(to, block, shape.rows);
    } else if (blockBytes == 16) {
      gatherRows<16>(to, block, shape.rows);
    } else {
      (blockBytes == 32 ? gatherRows<32> : gatherRows<64>)(to, block, shape.rows);
    }
  }

  void read(Subgroup &subgroup, const Place &place, const Part &part) const {
    alignas(64) Buffer image, spare;
    View view = viewOf(subgroup, place, part, image);
    int64_t units = unitsInBlock * shape.count;
    std::byte *own = subgroup.privateRows(operands[6], unit, units);
    if (!own)
      spare.fill(std::byte{0xEB});
    for (int64_t block = 0; block < shape.count; ++block)
      distribute((own ? own : spare.data()) + block * unitsInBlock * unit * narrowLanes,
                 {view.start + block * blockBytes, view.pitch});
    for (int lane = 0; !own && lane < narrowLanes; ++lane) {
      for (int64_t i = 0; i < units; ++i)
        std::memcpy(&image[i * unit], &spare[(i * narrowLanes + lane) * unit], unit);
      subgroup.write(lane, subgroup.get(operands[6], lane), units * unit, image.data());
    }
  }

  void write(Subgroup &subgroup, const Place &place, const Part &part) const {
    alignas(64) Buffer spare;
    const std::byte *own = subgroup.privateRows(operands[6], unit, shape.rows);
    for (int lane = 0; !own && lane < narrowLanes; ++lane) {
      const std::byte *units =
          subgroup.read(lane, subgroup.get(operands[6], lane), unitsInBlock * unit);
      for (int64_t i = 0; i < shape.rows; ++i)
        std::memcpy(&spare[(i * narrowLanes + lane) * unit], units + i * unit, unit);
    }
    if (part.rows)
      subgroup.windowFor(wholeSubgroup, part.address, part.span, true);
    for (int64_t row = 0; row < part.rows; ++row)
      subgroup.write(wholeSubgroup, part.address + row * place.pitch, part.bytes,
                     (own ? own : spare.data()) + (part.firstRow + row) * rowBytes +
                         part.firstByte);
  }

  std::string name;
  Shape shape;
  Rows operands;
  int blockBytes, rowBytes, unit;
  int64_t unitsInBlock;
};

Rows emitBlockAccess(Builder &builder, Shape shape, const std::vector<Value> &arguments) {
  using enum Scalar;
  std::vector<Scalar> wanted = {I64, I32, I32, I32, I32, I32, I64}, given;
  wanted.resize(wanted.size() - (shape.kind == Kind::Prefetch));
  Rows operands;
  for (const Value &argument : arguments)
    for (Row row : argument.rows)
      given.push_back(operands.emplace_back(row).type);
  if (given != wanted)
    fault(Problem::InvalidModule, shape.name(), " is called with arguments of the wrong types");
  if (shape.kind == Kind::Write)
    builder.noteWrite(operands[0], spv::StorageClass::CrossWorkgroup, 4, 4);
  builder.program.needsNarrowSubgroups = shape.name();
  builder.emit(BlockAccess(shape, operands));
  return {};
}

} // namespace

void addBlockAccess(Handlers &handlers) {
  handlers.builtins["intel_sub_group_2d_block_"] = [](Builder &builder, const Operation &call) {
    return emitBlockAccess(builder, shapeNamed(call.builtin), call.operands());
  };
  struct Form {
    Op opcode;
    const char *name;
    Kind kind;
  };
  for (Form form : {Form{opBlockLoad, "Load", Kind::Read},
                    {opBlockLoadTransform, "LoadTransform", Kind::Transform},
                    {opBlockLoadTranspose, "LoadTranspose", Kind::Transpose},
                    {opBlockPrefetch, "Prefetch", Kind::Prefetch},
                    {opBlockStore, "Store", Kind::Write}})
    handlers.opcodes[form.opcode] =
        handlers.builtins[cat("__spirv_Subgroup2DBlock", form.name, "INTEL")] =
            [form](Builder &builder, const Operation &operation) {
              auto number = [&](size_t index) { return uint16_t(operation.constant(index)); };
              Shape shape = {form.kind, 8 * number(0), number(2), number(1), number(3)};
              std::vector<Value> arguments = operation.operands(4);
              // A store names its private pointer first.
              if (form.kind == Kind::Write && !arguments.empty())
                std::ranges::rotate(arguments, arguments.begin() + 1);
              return emitBlockAccess(builder, shapeNamed(shape.name()), arguments);
            };
}

} // namespace lh::sim::xe
