// OpenCL's printf, which is C's with vectors.

#include "sim/xe/translate/Translator.h"

#include <cstdio>
#include <spirv/unified1/OpenCL.std.h>

namespace lh::sim::xe {

static std::string stringAt(Subgroup &subgroup, int lane, uint64_t address) {
  std::string text;
  while (auto letter = static_cast<char>(*subgroup.read(lane, address++, 1)))
    text += letter;
  return text;
}

template <typename T>
static std::string printed(const std::string &format, T value) {
  std::string text(std::max(0, std::snprintf(nullptr, 0, format.c_str(), value)), '\0');
  std::snprintf(text.data(), text.size() + 1, format.c_str(), value);
  return text;
}

/// `style` is the % with its flags, width and precision; `size` is the vector's and the length.
static std::string printedScalar(Subgroup &subgroup, int lane, Row row, const std::string &style,
                                 const std::string &size, char conversion) {
  uint64_t bits = subgroup.get(row, lane);
  Scalar integer = integerOf(row.bytes());
  if (size.ends_with('h'))
    integer = size.ends_with("hh") ? Scalar::I8 : Scalar::I16;
  auto isAmong = [&](std::string_view letters) { return letters.find(conversion) != letters.npos; };
  if (isAmong("di"))
    return printed(style + "ld", signedValue(bits, integer));
  if (isAmong("ouxX"))
    return printed(style + 'l' + conversion, bits & allOnes(integer));
  if (isAmong("aAeEfFgG"))
    return printed(style + conversion, decode(bits, row.type));
  if (conversion == 'c')
    return printed(style + 'c', static_cast<int>(bits));
  if (conversion == 's')
    return printed(style + 's', stringAt(subgroup, lane, bits).c_str());
  if (conversion != 'p')
    subgroup.fail(Problem::Usage, lane, cat("printf has no conversion '", conversion, "'"));
  return printed(style + 's', hexAddress(bits).c_str());
}

static std::string printedLine(Subgroup &subgroup, int lane, const std::vector<Rows> &arguments) {
  std::string format = stringAt(subgroup, lane, subgroup.get(arguments.at(0).at(0), lane)), text;
  size_t next = 1;
  for (size_t at = 0; at < format.size(); ++at) {
    if (format[at] != '%' || format[at + 1] == '%') {
      text += format[at];
      at += format[at] == '%';
      continue;
    }
    size_t sizeAt = format.find_first_not_of("-+ #.0123456789", at + 1);
    size_t end = format.find_first_not_of("v0123456789hl", sizeAt);
    if (end == std::string::npos || next == arguments.size())
      subgroup.fail(Problem::Usage, lane, "printf's format does not match its arguments");
    std::vector<std::string> parts;
    for (Row row : arguments[next++])
      parts.push_back(printedScalar(subgroup, lane, row, format.substr(at, sizeAt - at),
                                    format.substr(sizeAt, end - sizeAt), format[end]));
    text += join(parts, ",");
    at = end;
  }
  return text;
}

void addPrintf(Handlers &handlers) {
  handlers.add({extendedOp(OpenCLLIB::Printf)}, [](Builder &builder, const Operation &operation) {
    std::vector<Rows> arguments;
    for (Value &argument : operation.operands())
      arguments.push_back(std::move(argument.rows));
    builder.program.prints = true;
    builder.emit([arguments](Subgroup &subgroup) {
      for (int lane : LanesOf(subgroup.mask))
        std::fputs(printedLine(subgroup, lane, arguments).c_str(), stdout);
      std::fflush(stdout);
    });
    return Rows{builder.constant(Scalar::I32, 0)};
  });
}

} // namespace lh::sim::xe
