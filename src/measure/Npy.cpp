#include "measure/Npy.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

namespace lh {
namespace {

constexpr std::string_view magic = "\x93NUMPY";

struct Header {
  char kind;
  size_t size;
  bool bigEndian, fortranOrder;
  std::vector<int64_t> shape;
};

/// The header is a Python dictionary with three keys.
Header parseHeader(std::string text, const Place &place) {
  std::erase_if(text, [](char c) { return c == ' ' || c == '\'' || c == '"'; });
  auto valueOf = [&](const std::string &key, const char *ends) {
    size_t at = text.find(key);
    if (at == std::string::npos)
      badInput(place, "the header lacks '", key, "'; write the file with numpy.save");
    at += key.size();
    return text.substr(at, text.find_first_of(ends, at) - at);
  };
  std::string type = valueOf("descr:", ",}");
  const std::vector<std::string> known = {"f2", "f4", "f8", "i1", "i2", "i4",
                                          "i8", "u1", "u2", "u4", "u8", "b1"};
  if (type.size() != 3 || !std::ranges::count(known, type.substr(1)))
    badInput(place, "the type '", type, "' is no plain number; save it as float32");
  Header header{type[1], size_t(type[2] - '0'), type[0] == '>',
                valueOf("fortran_order:", ",}") == "True"};
  for (const std::string &size : split(valueOf("shape:(", ")"), ','))
    if (!size.empty())
      header.shape.push_back(std::strtoll(size.c_str(), nullptr, 10));
  return header;
}

/// An element of the file.
struct Number {
  Number(const Header &header, const char *from) : whole(header.kind != 'f') {
    std::byte bytes[8] = {};
    std::memcpy(bytes, from, header.size);
    if (header.bigEndian)
      std::reverse(bytes, bytes + header.size);
    if (!whole) {
      DType narrow = header.size == 2 ? DType::F16 : DType::F32;
      value = loadValue(header.size == 8 ? DType::F64 : narrow, bytes);
      whole = value == std::trunc(value) && std::abs(value) <= 0x1p63;
      integer = whole ? static_cast<__int128_t>(value) : 0;
      return;
    }
    uint64_t bits;
    std::memcpy(&bits, bytes, sizeof bits);
    size_t unused = 64 - 8 * header.size;
    integer = header.kind == 'i' ? __int128_t{int64_t(bits << unused) >> unused} : __int128_t{bits};
    value = static_cast<double>(integer);
  }

  bool whole;
  __int128_t integer;
  double value;
};

/// Returns whether the tensor's type holds it. A float may be rounded, but not to infinity.
bool storeNumber(const Number &number, const Header &header, Tensor &tensor, int64_t index) {
  if (!isInteger(tensor.spec.type)) {
    tensor.set(index, number.value);
    double stored = tensor.get(index);
    return std::isfinite(stored) || stored == number.value || std::isnan(number.value);
  }
  tensor.setInteger(index, static_cast<int64_t>(number.integer));
  bool bitForBit = header.kind == 'u' && std::cmp_equal(header.size, tensor.size) &&
                   tensor.spec.type != DType::I1;
  return bitForBit || (number.whole && tensor.integer(index) == number.integer);
}

/// Where the element at a row-major index lies in a column-major file.
int64_t fortranIndex(int64_t index, const std::vector<int64_t> &shape) {
  int64_t result = 0;
  for (auto size = shape.rbegin(); size != shape.rend(); index /= *size++)
    result = result * *size + index % *size;
  return result;
}

} // namespace

/// Leaves only the elements in `contents`.
static Header takeHeader(std::string_view &contents, const Place &place) {
  if (contents.size() < 12 || !contents.starts_with(magic))
    badInput(place, "not a .npy file; write it with numpy.save");
  size_t lengthBytes = contents[6] == 1 ? 2 : 4, start = 8 + lengthBytes;
  uint32_t length = 0;
  std::memcpy(&length, &contents[8], lengthBytes);
  Header header = parseHeader(std::string(contents.substr(start, length)), place);
  contents.remove_prefix(std::min(contents.size(), start + length));
  return header;
}

std::vector<int64_t> shapeOfNpy(std::string_view contents, const Place &place) {
  return takeHeader(contents, place).shape;
}

Tensor parseNpy(std::string_view data, const TensorSpec &wanted, const Place &place) {
  Header header = takeHeader(data, place);
  if (header.shape != wanted.shape)
    badInput(place, "the shape is (", join(header.shape), "), and the workload's '", wanted.name,
             "' has (", join(wanted.shape),
             "); give the matching sizes, or transpose_a or transpose_b");
  int64_t count = wanted.elements();
  if (data.size() / header.size < static_cast<uint64_t>(count))
    badInput(place, "the file is cut short: it has ", data.size() / header.size, " of ", count,
             " values");

  Tensor tensor(wanted);
  for (int64_t i = 0; i < count; ++i) {
    Number number(header,
                  &data[(header.fortranOrder ? fortranIndex(i, header.shape) : i) * header.size]);
    if (!storeNumber(number, header, tensor, i))
      badInput(place, "element ", i, " is ", number.value, ", which is no finite ",
               nameOf(wanted.type), "; scale the data, or choose another type");
  }
  return tensor;
}

std::string formatNpy(const Tensor &tensor) {
  const std::map<DType, const char *> codes = {
      {DType::F64, "<f8"}, {DType::F32, "<f4"}, {DType::F16, "<f2"}, {DType::I1, "|b1"},
      {DType::I8, "|i1"},  {DType::I16, "<i2"}, {DType::I64, "<i8"}, {DType::I32, "<i4"}};
  const TensorSpec &spec = tensor.spec;
  if (!codes.contains(spec.type)) {
    Tensor wide({spec.name, DType::F32, spec.shape});
    for (int64_t i = 0, count = spec.elements(); i < count; ++i)
      wide.set(i, tensor.get(i));
    return formatNpy(wide);
  }
  std::string header =
      cat("{'descr': '", codes.at(spec.type), "', 'fortran_order': False, 'shape': (",
          join(spec.shape), spec.shape.size() == 1 ? ",), }" : "), }");
  header += std::string(63 - (10 + header.size()) % 64, ' ') +
            '\n'; // the data starts at a multiple of 64
  std::string contents =
      cat(magic, '\1', '\0', char(header.size()), char(header.size() >> 8), header);
  return contents.append(reinterpret_cast<const char *>(tensor.bytes.data()), tensor.bytes.size());
}

} // namespace lh
