#include "support/Zebin.h"

#include "support/Sha256.h"

#include <cstring>
#include <elf.h>
#include <map>

namespace lh {

/// Empty where the range leaves the file.
static std::string_view bytesAt(std::string_view file, uint64_t offset, uint64_t size) {
  return offset <= file.size() && size <= file.size() - offset ? file.substr(offset, size) : "";
}

/// All zeros where it leaves the file.
template <typename Header>
static Header headerAt(std::string_view file, uint64_t offset) {
  Header header = {};
  std::string_view bytes = bytesAt(file, offset, sizeof header);
  std::memcpy(&header, bytes.data(), bytes.size());
  return header;
}

std::string hashOfKernelCode(std::string_view zebin) {
  auto elf = headerAt<Elf64_Ehdr>(zebin, 0);
  if (!zebin.starts_with(ELFMAG) || elf.e_ident[EI_CLASS] != ELFCLASS64)
    return "";
  auto section = [&](uint64_t index) {
    return headerAt<Elf64_Shdr>(zebin, elf.e_shoff + index * elf.e_shentsize);
  };
  std::string_view names =
      bytesAt(zebin, section(elf.e_shstrndx).sh_offset, section(elf.e_shstrndx).sh_size);
  std::map<std::string_view, std::string_view> kernels;
  for (uint64_t index = 0; index < elf.e_shnum; ++index) {
    Elf64_Shdr header = section(index);
    std::string_view name = names.substr(std::min<size_t>(header.sh_name, names.size()));
    name = name.substr(0, name.find('\0'));
    if (name.starts_with(".text.") && !name.starts_with(".text.Intel_Symbol_Table"))
      kernels[name] = bytesAt(zebin, header.sh_offset, header.sh_size);
  }
  std::string code;
  for (const auto &kernel : kernels)
    code += kernel.second;
  return code.empty() ? "" : sha256(code);
}

} // namespace lh
