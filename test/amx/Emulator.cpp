// Preloaded, it carries out the AMX instructions that the CPU refuses, as Intel's Software
// Developer's Manual describes them. So the tests run a kernel's own machine code on any CPU.

#include <array>
#include <bit>
#include <cmath>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ucontext.h>

namespace {

void require(bool holds, const char *rule) {
  if (holds)
    return;
  std::fprintf(stderr, "AMX: %s\n", rule);
  std::abort();
}

/// As LDTILECFG reads it.
struct Configuration {
  uint8_t palette, firstRow, reserved[14];
  uint16_t bytes[16];
  uint8_t rows[16];
};
using Tile = std::array<std::array<uint32_t, 16>, 16>;

bool isPermitted = false;
[[gnu::tls_model("initial-exec")]] thread_local Configuration configuration;
[[gnu::tls_model("initial-exec")]] thread_local std::array<Tile, 8> tiles;

/// One with a VEX prefix of three bytes, in the map 0F 38.
struct Instruction {
  explicit Instruction(const mcontext_t &context) {
    const auto *start = reinterpret_cast<const uint8_t *>(context.gregs[REG_RIP]),
               *next = start + 5;
    require(start[0] == 0xC4 && (start[1] & 31) == 2, "an illegal instruction of another kind");
    prefix = start[2] & 3;
    third = ~start[2] >> 3 & 15;
    opcode = start[3];
    first = start[4] >> 3 & 7;
    second = start[4] & 7;
    hasAddress = start[4] >> 6 != 3;
    if (hasAddress)
      next = decodeAddress(context, start);
    length = next - start;
  }

  const uint8_t *decodeAddress(const mcontext_t &context, const uint8_t *start) {
    constexpr int registers[] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP,
                                 REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                 REG_R12, REG_R13, REG_R14, REG_R15};
    const uint8_t *next = start + 5;
    int mode = start[4] >> 6, base = second;
    if (second == 4) {
      int index = (*next >> 3 & 7) | (start[1] & 0x40 ? 0 : 8);
      stride = index == 4 ? 0 : context.gregs[registers[index]] << (*next >> 6);
      base = *next++ & 7;
    }
    require(mode != 0 || base != 5, "an address without a base");
    int32_t displacement = mode == 1 ? int8_t(*next) : 0;
    if (mode == 2)
      std::memcpy(&displacement, next, sizeof displacement);
    address =
        reinterpret_cast<std::byte *>(context.gregs[registers[base | (start[1] & 0x20 ? 0 : 8)]]) +
        displacement;
    return next + mode * mode;
  }

  int opcode, prefix, first, second, third;
  bool hasAddress;
  std::byte *address = nullptr;
  /// The scaled index.
  int64_t stride = 0, length;
};

Tile &tileNumbered(int number) {
  require(isPermitted, "a register is used without the kernel's permission");
  require(configuration.palette == 1 && configuration.rows[number] > 0,
          "a register without a size");
  return tiles.at(number);
}

void configure(const std::byte *address) {
  std::memcpy(&configuration, address, sizeof configuration);
  for (int i = 0; i < 16; ++i)
    require(configuration.bytes[i] <= (i < 8 ? 64 : 0) &&
                configuration.rows[i] <= (i < 8 ? 16 : 0) && configuration.reserved[i % 14] == 0,
            "a configuration that is not valid");
  tiles = {};
}

void move(const Instruction &in, bool loads) {
  Tile &tile = tileNumbered(in.first);
  for (int row = 0; row < configuration.rows[in.first]; ++row) {
    void *memory = in.address + row * in.stride, *own = tile[row].data();
    std::memcpy(loads ? own : memory, loads ? memory : own, configuration.bytes[in.first]);
  }
}

uint32_t addBytes(uint32_t sum, uint32_t x, uint32_t y) {
  for (int shift = 0; shift < 32; shift += 8)
    sum += int8_t(x >> shift) * int8_t(y >> shift);
  return sum;
}

uint32_t addPairs(uint32_t sum, uint32_t x, uint32_t y) {
  auto flushed = [](uint32_t bits) {
    return bits & 0x7F800000 ? std::bit_cast<float>(bits) : 0.0f;
  };
  for (int shift : {0, 16})
    sum = std::bit_cast<uint32_t>(
        std::fma(flushed(x >> shift << 16), flushed(y >> shift << 16), flushed(sum)));
  return std::bit_cast<uint32_t>(flushed(sum));
}

void multiply(const Instruction &in, uint32_t (*add)(uint32_t, uint32_t, uint32_t)) {
  Tile &sums = tileNumbered(in.first), &a = tileNumbered(in.second), &b = tileNumbered(in.third);
  const auto &[palette, firstRow, reserved, bytes, rows] = configuration;
  require(&sums != &a && &sums != &b && &a != &b && rows[in.first] == rows[in.second] &&
              bytes[in.first] == bytes[in.third] && bytes[in.second] == 4 * rows[in.third],
          "registers that cannot be multiplied");
  for (int row = 0; row < rows[in.first]; ++row)
    for (int k = 0; k < rows[in.third]; ++k)
      for (int column = 0; column < bytes[in.first] / 4; ++column)
        sums[row][column] = add(sums[row][column], a[row][k], b[k][column]);
}

void execute(const Instruction &in) {
  enum Prefix { None, F3 = 2, F2 };
  auto is = [&](int opcode, Prefix prefix) { return in.opcode == opcode && in.prefix == prefix; };
  if (is(0x49, None) && in.hasAddress)
    configure(in.address + in.stride);
  else if (is(0x49, None))
    configuration = {};
  else if (is(0x49, F2))
    tileNumbered(in.first) = {};
  else if (is(0x4B, F2) || is(0x4B, F3))
    move(in, /*loads=*/in.prefix == F2);
  else if (is(0x5C, F3))
    multiply(in, addPairs);
  else if (is(0x5E, F2))
    multiply(in, addBytes);
  else
    require(false, "an instruction that is not emulated");
}

void onIllegalInstruction(int, siginfo_t *, void *state) {
  mcontext_t &context = static_cast<ucontext_t *>(state)->uc_mcontext;
  Instruction instruction(context);
  execute(instruction);
  context.gregs[REG_RIP] += instruction.length;
}

} // namespace

/// Stands in for the request for AMX's registers.
// NOLINTNEXTLINE(readability-identifier-naming): the name is the C library's
extern "C" [[gnu::visibility("default")]] int arch_prctl(int, unsigned long) {
  struct sigaction action = {};
  action.sa_sigaction = onIllegalInstruction;
  action.sa_flags = SA_SIGINFO;
  isPermitted = true;
  return sigaction(SIGILL, &action, nullptr);
}
