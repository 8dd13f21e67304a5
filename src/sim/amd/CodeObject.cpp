#include "sim/amd/CodeObject.h"

#include "sim/Findings.h"
#include "sim/Races.h"
#include "support/Json.h"

#include <cstring>
#include <llvm/BinaryFormat/ELF.h>

namespace lh::sim::amd {

namespace elf = llvm::ELF;

template <typename... Parts>
[[noreturn]] static void refuse(const Parts &...why) {
  fault(Problem::InvalidModule, "the code object cannot be loaded: ", why...);
}

class CodeObject::Reader {
public:
  Reader(CodeObject &code, std::string_view file)
      : code(code), file(file), header(read<elf::Elf64_Ehdr>(0)) {}

  void run() {
    if (!header.checkMagic() || header.e_machine != elf::EM_AMDGPU || header.e_type != elf::ET_DYN)
      refuse("it is no linked ELF file for an AMD GPU");
    uint32_t machine = header.e_flags & elf::EF_AMDGPU_MACH;
    if (machine != elf::EF_AMDGPU_MACH_AMDGCN_GFX942 &&
        machine != elf::EF_AMDGPU_MACH_AMDGCN_GFX950)
      unsupported("the code object is for another chip than gfx942 or gfx950");
    code.chip = machine == elf::EF_AMDGPU_MACH_AMDGCN_GFX942 ? Chip::Gfx942 : Chip::Gfx950;
    loadSegments();
    auto sections = table<elf::Elf64_Shdr>(header.e_shoff, header.e_shnum);
    for (const elf::Elf64_Shdr &section : sections) {
      if (section.sh_flags & elf::SHF_EXECINSTR)
        std::ranges::move(
            decode(std::as_bytes(std::span(contentsOf(section))), section.sh_addr, code.chip),
            std::back_inserter(code.instructions));
      if (section.sh_type == elf::SHT_DYNSYM)
        readSymbols(section, contentsOf(sections.at(section.sh_link)));
    }
    for (const elf::Elf64_Shdr &section : sections) {
      if (section.sh_type == elf::SHT_RELA)
        relocate(section, sections.at(section.sh_link));
      if (section.sh_type == elf::SHT_NOTE)
        readNotes(section);
    }
  }

private:
  std::string_view bytesAt(uint64_t offset, uint64_t size) const {
    if (offset > file.size() || size > file.size() - offset)
      refuse("a part of it lies past its end");
    return file.substr(offset, size);
  }
  std::string_view contentsOf(const elf::Elf64_Shdr &section) const {
    return bytesAt(section.sh_offset, section.sh_size);
  }
  template <typename T>
  T read(uint64_t offset) const {
    T value;
    bytesAt(offset, sizeof value).copy(reinterpret_cast<char *>(&value), sizeof value);
    return value;
  }
  template <typename T>
  std::vector<T> table(uint64_t offset, uint64_t count) const {
    std::string_view bytes = bytesAt(offset, count * sizeof(T));
    std::vector<T> entries(bytes.size() / sizeof(T));
    bytes.copy(reinterpret_cast<char *>(entries.data()), bytes.size());
    return entries;
  }
  template <typename T>
  std::vector<T> entriesOf(const elf::Elf64_Shdr &section) const {
    return table<T>(section.sh_offset, section.sh_size / sizeof(T));
  }
  std::byte *loaded(uint64_t address, uint64_t size) const {
    if (!code.image->holds(code.image->address + address, size))
      refuse("an address lies outside its segments");
    return code.image->bytesAt(code.image->address + address);
  }

  void loadSegments() {
    auto segments = table<elf::Elf64_Phdr>(header.e_phoff, header.e_phnum);
    std::erase_if(segments, [](const auto &segment) { return segment.p_type != elf::PT_LOAD; });
    uint64_t end = 1;
    for (const elf::Elf64_Phdr &segment : segments)
      end = std::max(end, segment.p_vaddr + segment.p_memsz);
    if (end > uint64_t{1} << 32)
      refuse("its segments take more than 4 GiB");
    code.image = allocate(end, Placement::Device);
    std::memset(loaded(0, end), 0, end);
    for (const elf::Elf64_Phdr &segment : segments) {
      std::string_view contents = bytesAt(segment.p_offset, segment.p_filesz);
      std::memcpy(loaded(segment.p_vaddr, contents.size()), contents.data(), contents.size());
    }
  }

  void readSymbols(const elf::Elf64_Shdr &section, std::string_view names) {
    for (const elf::Elf64_Sym &symbol : entriesOf<elf::Elf64_Sym>(section)) {
      std::string_view rest = names.substr(symbol.st_name);
      std::string name(rest.substr(0, rest.find('\0')));
      if (symbol.st_shndx == elf::SHN_UNDEF && !name.empty())
        refuse("it needs '", name, "' from another file");
      code.symbols[name] = {symbol.st_value, symbol.st_size};
    }
  }

  void relocate(const elf::Elf64_Shdr &section, const elf::Elf64_Shdr &symbols) {
    for (const elf::Elf64_Rela &relocation : entriesOf<elf::Elf64_Rela>(section)) {
      uint64_t value = code.image->address + relocation.r_addend;
      if (relocation.getType() == elf::R_AMDGPU_ABS64)
        value += entriesOf<elf::Elf64_Sym>(symbols).at(relocation.getSymbol()).st_value;
      else if (relocation.getType() != elf::R_AMDGPU_RELATIVE64)
        unsupported("a relocation of type ", relocation.getType());
      std::memcpy(loaded(relocation.r_offset, sizeof value), &value, sizeof value);
    }
  }

  void readNotes(const elf::Elf64_Shdr &section) {
    auto padded = [](uint64_t size) { return (size + 3) / 4 * 4; };
    for (uint64_t at = section.sh_offset; at < section.sh_offset + section.sh_size;) {
      auto note = read<elf::Elf64_Nhdr>(at);
      at += sizeof note + padded(note.n_namesz);
      if (note.n_type == elf::NT_AMDGPU_METADATA) {
        Json metadata = Json::from_msgpack(bytesAt(at, note.n_descsz), /*strict=*/false);
        for (const Json &kernel : member(metadata, "amdhsa.kernels"))
          addKernel(kernel);
      }
      at += padded(note.n_descsz);
    }
  }

  void addKernel(const Json &metadata) {
    Kernel kernel{&code, metadata.at(".name")};
    uint64_t address = code.symbols.at(metadata.at(".symbol")).address;
    std::memcpy(&kernel.descriptor, loaded(address, sizeof kernel.descriptor),
                sizeof kernel.descriptor);
    kernel.entry = address + kernel.descriptor.kernel_code_entry_byte_offset;
    kernel.argumentBytes = metadata.at(".kernarg_segment_size");
    kernel.mostThreads = metadata.at(".max_flat_workgroup_size");
    for (const Json &each : member(metadata, ".args")) {
      Argument argument{each.at(".offset"), each.at(".size"), each.at(".value_kind")};
      if (uint64_t{argument.offset} + argument.size > kernel.argumentBytes)
        refuse("an argument of '", kernel.name, "' lies outside the kernel's arguments");
      kernel.arguments.push_back(argument);
    }
    kernel.granules = granulesOf(kernel);
    code.kernels.emplace(kernel.name, kernel);
  }

  std::array<uint32_t, 2> granulesOf(const Kernel &kernel) const {
    auto own = code.symbols.find(kernel.name);
    uint64_t bytes = own == code.symbols.end() ? UINT64_MAX : own->second.bytes;
    std::array<uint32_t, 2> granules = {16, 4};
    auto narrow = [&](Space space, uint32_t width) {
      if (width)
        granules[space] = std::min(granules[space], width & -width);
    };
    for (const Instruction &instruction : code.instructions) {
      if (instruction.address - kernel.entry >= bytes || !instruction.semantics)
        continue;
      if (instruction.text.starts_with("s_swappc")) // what it calls may write anything
        return {1, 1};
      narrow(Global, instruction.semantics->globalWrite);
      if (instruction.semantics->queue == Lds || !instruction.results)
        narrow(Local, instruction.semantics->ldsWrite);
    }
    return granules;
  }

  CodeObject &code;
  std::string_view file;
  elf::Elf64_Ehdr header;
};

CodeObject::CodeObject(std::string_view file) {
  try {
    Reader(*this, file).run();
  } catch (const std::exception &error) {
    if (image)
      release(image->address);
    if (dynamic_cast<const Fault *>(&error))
      throw;
    refuse("its tables or its metadata are damaged (", causeOf(error), ')');
  }
}

CodeObject::~CodeObject() { release(image->address); }

std::string_view CodeObject::fileAt(const void *image) {
  const auto *bytes = static_cast<const char *>(image);
  if (std::strncmp(bytes, elf::ElfMagic, 4) != 0)
    refuse("it is no ELF file");
  elf::Elf64_Ehdr header;
  std::memcpy(&header, image, sizeof header);
  return {bytes, header.e_shoff + header.e_shnum * sizeof(elf::Elf64_Shdr)};
}

const Instruction *CodeObject::instructionAt(uint64_t address) const {
  auto found = std::ranges::lower_bound(instructions, address, {}, &Instruction::address);
  return found != instructions.end() && found->address == address ? &*found : nullptr;
}

} // namespace lh::sim::amd
