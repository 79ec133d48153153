// Zbc and the scalar cryptography extensions, less the instructions that they share with Zbb.

#include <bit>

#include "isa/riscv/extensions.h"

namespace stickler::isa::riscv {
namespace {

using ir::InstructionClass, ir::Opcode, ir::Value, ir::Width;
using Box = std::array<uint8_t, 256>;

constexpr uint8_t byteOf(uint64_t value, uint64_t index) { return static_cast<uint8_t>(value >> (8 * index)); }

enum class CarrylessPart : uint8_t { Low, High, Reversed };

template <CarrylessPart Part>
uint64_t carrylessProduct(uint64_t a, uint64_t b, uint64_t xlen) {
  __uint128_t product = 0;
  for (; b != 0; b &= b - 1) product ^= __uint128_t{a} << std::countr_zero(b);
  const uint64_t lowest = Part == CarrylessPart::Low ? 0 : Part == CarrylessPart::High ? xlen : xlen - 1;
  return zeroExtend(static_cast<uint64_t>(product >> lowest), xlen);
}

template <unsigned Bits>
uint64_t permute(uint64_t table, uint64_t indices, uint64_t xlen) {
  uint64_t result = 0;
  for (unsigned lowest = 0; lowest < xlen; lowest += Bits) {
    const uint64_t source = bitField(indices, lowest, Bits) * Bits;
    if (source < xlen) result |= bitField(table, source, Bits) << lowest;
  }
  return result;
}

/// Swaps the bits that `mask` selects with those `distance` above them.
uint64_t exchange(uint64_t value, uint64_t mask, unsigned distance) {
  const uint64_t differing = (value ^ value >> distance) & mask;
  return value ^ differing ^ differing << distance;
}

uint64_t reverseBitsOfBytes(uint64_t a, uint64_t /*unused*/, uint64_t /*unused*/) {
  return exchange(exchange(exchange(a, 0x5555555555555555, 1), 0x3333333333333333, 2), 0x0f0f0f0f0f0f0f0f, 4);
}

uint64_t zip(uint64_t a, uint64_t /*unused*/, uint64_t /*unused*/) {
  return exchange(exchange(exchange(exchange(a, 0x0000ff00, 8), 0x00f000f0, 4), 0x0c0c0c0c, 2), 0x22222222, 1);
}

uint64_t unzip(uint64_t a, uint64_t /*unused*/, uint64_t /*unused*/) {
  return exchange(exchange(exchange(exchange(a, 0x22222222, 1), 0x0c0c0c0c, 2), 0x00f000f0, 4), 0x0000ff00, 8);
}

// The substitution boxes of AES and SM4 are both an inversion in GF(256) between affine maps.

constexpr unsigned kAesModulus = 0x11b, kSm4Modulus = 0x1f5;

constexpr uint8_t multiply(unsigned a, unsigned b, unsigned modulus = kAesModulus) {
  unsigned product = 0;
  for (; b != 0; b >>= 1, a = a << 1 ^ (a >= 0x80 ? modulus : 0)) product ^= (b & 1) * a;
  return static_cast<uint8_t>(product);
}

/// The 254th power, which takes zero to itself.
constexpr uint8_t invert(uint8_t value, unsigned modulus) {
  uint8_t result = 1;
  for (int step = 0; step < 7; ++step) {
    value = multiply(value, value, modulus);
    result = multiply(result, value, modulus);
  }
  return result;
}

/// Each row of the matrix is the one before it, rotated.
constexpr uint8_t affine(uint8_t value, uint8_t firstRow, uint8_t offset) {
  for (int bit = 0; bit < 8; ++bit) {
    offset ^= (std::popcount(static_cast<uint8_t>(std::rotl(firstRow, bit) & value)) & 1) << bit;
  }
  return offset;
}

struct Boxes {
  Box aes{}, inverseAes{}, sm4{};
};

constexpr Boxes kBoxes = [] {
  Boxes boxes;
  for (unsigned index = 0; index < boxes.aes.size(); ++index) {
    const auto value = static_cast<uint8_t>(index);
    boxes.aes[index] = affine(invert(value, kAesModulus), 0xf1, 0x63);
    boxes.inverseAes[boxes.aes[index]] = value;
    boxes.sm4[index] = affine(invert(affine(value, 0xa7, 0xd3), kSm4Modulus), 0xa7, 0xd3);
  }
  return boxes;
}();

enum class Direction : uint8_t { Encrypt, Decrypt };
using enum Direction;

uint8_t substitute(Direction direction, uint8_t value) {
  return (direction == Encrypt ? kBoxes.aes : kBoxes.inverseAes)[value];
}

/// MixColumns of a column that has only its first byte.
uint32_t mixByte(Direction direction, uint8_t value) {
  const uint32_t factors = direction == Encrypt ? 0x03010102 : 0x0b0d090e;
  uint32_t column = 0;
  for (unsigned row = 0; row < 4; ++row) column |= uint32_t{multiply(value, byteOf(factors, row))} << (8 * row);
  return column;
}

template <Direction Way>
uint64_t mixColumns(uint64_t columns, uint64_t /*unused*/, uint64_t /*unused*/) {
  uint64_t result = 0;
  for (int index = 0; index < 8; ++index) {
    result ^= uint64_t{std::rotl(mixByte(Way, byteOf(columns, index)), 8 * index)} << (index / 4 * 32);
  }
  return result;
}

/// RV32 takes one byte through a round.
template <Direction Way, bool Mixes>
uint64_t aesByte(uint64_t sum, uint64_t column, uint64_t index) {
  const uint8_t value = substitute(Way, byteOf(column, index));
  return sum ^ std::rotl(Mixes ? mixByte(Way, value) : uint32_t{value}, static_cast<int>(8 * index));
}

/// RV64 gives the low half of the next state.
template <Direction Way, bool Mixes>
uint64_t aesHalf(uint64_t low, uint64_t high, uint64_t /*unused*/) {
  uint64_t result = 0;
  for (unsigned index = 0; index < 8; ++index) {
    // ShiftRows moves each row by its own number of columns.
    const unsigned source = index * (Way == Encrypt ? 5 : 13) % 16;
    result |= uint64_t{substitute(Way, byteOf(source < 8 ? low : high, source % 8))} << (8 * index);
  }
  return Mixes ? mixColumns<Way>(result, 0, 0) : result;
}

constexpr int64_t kLastKeyRound = 10;

uint64_t aesKeyWord(uint64_t key, uint64_t round, uint64_t /*unused*/) {
  const bool isLast = round == kLastKeyRound;
  const uint32_t word = std::rotr(static_cast<uint32_t>(key >> 32), isLast ? 0 : 8);
  uint64_t result = isLast ? 0 : multiply(1, 1U << round);
  for (unsigned index = 0; index < 4; ++index) result ^= uint64_t{kBoxes.aes[byteOf(word, index)]} << (8 * index);
  return result << 32 | result;
}

uint64_t aesKeySum(uint64_t a, uint64_t b, uint64_t /*unused*/) {
  const uint64_t low = zeroExtend(a >> 32 ^ b, 32);
  return (low ^ b >> 32) << 32 | low;
}

/// SM4's linear map is the sum of a word and these rotations of it. Registers hold its words with their bytes swapped.
template <int... Rotations>
uint64_t sm4Byte(uint64_t sum, uint64_t word, uint64_t index) {
  const uint32_t value = uint32_t{kBoxes.sm4[byteOf(word, index)]} << (24 - 8 * index);
  return sum ^ __builtin_bswap32((value ^ ... ^ std::rotl(value, Rotations)));
}

/// What a function takes after rs1 and rs2.
enum class Third : uint8_t { Xlen, ByteIndex };

struct FunctionForm {
  std::string_view name;
  ir::PureFunction function;
  uint8_t registers = 2;
  Third third = Third::Xlen;
  InstructionClass kind = InstructionClass::Alu;
};

constexpr FunctionForm kFunctionForms[] = {
    {"CLMUL", carrylessProduct<CarrylessPart::Low>, 2, Third::Xlen, InstructionClass::Multiply},
    {"CLMULH", carrylessProduct<CarrylessPart::High>, 2, Third::Xlen, InstructionClass::Multiply},
    {"CLMULR", carrylessProduct<CarrylessPart::Reversed>, 2, Third::Xlen, InstructionClass::Multiply},
    {"XPERM4", permute<4>},
    {"XPERM8", permute<8>},
    {"BREV8", reverseBitsOfBytes, 1},
    {"ZIP_RV32", zip, 1},
    {"UNZIP_RV32", unzip, 1},
    {"AES32ESI", aesByte<Encrypt, false>, 2, Third::ByteIndex},
    {"AES32ESMI", aesByte<Encrypt, true>, 2, Third::ByteIndex},
    {"AES32DSI", aesByte<Decrypt, false>, 2, Third::ByteIndex},
    {"AES32DSMI", aesByte<Decrypt, true>, 2, Third::ByteIndex},
    {"AES64ES", aesHalf<Encrypt, false>},
    {"AES64ESM", aesHalf<Encrypt, true>},
    {"AES64DS", aesHalf<Decrypt, false>},
    {"AES64DSM", aesHalf<Decrypt, true>},
    {"AES64IM", mixColumns<Decrypt>, 1},
    {"AES64KS2", aesKeySum},
    {"SM4ED", sm4Byte<2, 10, 18, 24>, 2, Third::ByteIndex},
    {"SM4KS", sm4Byte<13, 23>, 2, Third::ByteIndex},
};

void liftFunction(Lifter& lift, const FunctionForm& form, const Operands& operands) {
  lift.begin(form.kind, lift.profile.is64());
  const bool onWords = form.third == Third::ByteIndex;
  const Value a = lift.readX(operands[1]);
  const Value b = lift.readX(form.registers == 2 ? operands[2] : kZero);
  const Value result = lift.call(form.function, a, b, lift.constant(onWords ? operands[3] : lift.profile.xlen()));
  writeResult(lift, onWords ? Span::Word : Span::Full, operands[0], result);
}

void liftAesKeyWord(Lifter& lift, const Operands& operands) {
  lift.begin(InstructionClass::Alu, true);
  if (operands[2] > kLastKeyRound) return lift.illegal();
  const Value key = lift.readX(operands[1]);
  lift.writeX(operands[0], lift.call(aesKeyWord, key, lift.constant(operands[2])));
}

/// What a SHA or SM3 instruction computes. RV32 gives a 64-bit result one half at a time.
enum class Part : uint8_t { Word, Doubleword, LowHalf, HighHalf };

/// The sum of two rotations to the right, and of a third rotation or a shift.
struct HashForm {
  std::string_view name;
  Part part;
  std::array<uint8_t, 3> amounts;
  Opcode last = Opcode::RotateRight;
};

constexpr HashForm kHashForms[] = {
    {"SHA256SIG0", Part::Word, {7, 18, 3}, Opcode::ShiftRight},
    {"SHA256SIG1", Part::Word, {17, 19, 10}, Opcode::ShiftRight},
    {"SHA256SUM0", Part::Word, {2, 13, 22}},
    {"SHA256SUM1", Part::Word, {6, 11, 25}},
    {"SHA512SIG0", Part::Doubleword, {1, 8, 7}, Opcode::ShiftRight},
    {"SHA512SIG0L", Part::LowHalf, {1, 8, 7}, Opcode::ShiftRight},
    {"SHA512SIG0H", Part::HighHalf, {1, 8, 7}, Opcode::ShiftRight},
    {"SHA512SIG1", Part::Doubleword, {19, 61, 6}, Opcode::ShiftRight},
    {"SHA512SIG1L", Part::LowHalf, {19, 61, 6}, Opcode::ShiftRight},
    {"SHA512SIG1H", Part::HighHalf, {19, 61, 6}, Opcode::ShiftRight},
    {"SHA512SUM0", Part::Doubleword, {28, 34, 39}},
    {"SHA512SUM0R", Part::LowHalf, {28, 34, 39}},
    {"SHA512SUM1", Part::Doubleword, {14, 18, 41}},
    {"SHA512SUM1R", Part::LowHalf, {14, 18, 41}},
    {"SM3P0", Part::Word, {0, 23, 15}},
    {"SM3P1", Part::Word, {0, 17, 9}},
};

void liftHash(Lifter& lift, const HashForm& form, const Operands& operands) {
  lift.begin(InstructionClass::Alu, form.part == Part::Doubleword);
  const Width width = form.part == Part::Word ? Width::Bits32 : Width::Bits64;
  const Value value = form.part == Part::LowHalf    ? lift.readHalves(operands[2], operands[1])
                      : form.part == Part::HighHalf ? lift.readHalves(operands[1], operands[2])
                                                    : lift.readX(operands[1]);
  Value sum = lift.constant(0);
  for (size_t index = 0; index < form.amounts.size(); ++index) {
    const Opcode opcode = index == 2 ? form.last : Opcode::RotateRight;
    sum = lift.binary(Opcode::Xor, width, sum, lift.binary(opcode, width, value, lift.constant(form.amounts[index])));
  }
  if (form.part == Part::HighHalf) sum = lift.upperHalf(sum);
  writeResult(lift, form.part == Part::Doubleword ? Span::Full : Span::Word, operands[0], sum);
}

/// Joins the low `Bits` of each source; zero stands for half of XLEN.
template <unsigned Bits, Span Result = Span::Full>
void liftPack(Lifter& lift, const Operands& operands) {
  lift.begin(InstructionClass::Alu, lift.profile.is64());
  const unsigned bits = Bits != 0 ? Bits : lift.profile.xlen() / 2;
  const Value low = lift.apply(Opcode::And, lift.readX(operands[1]), lowMask(bits));
  const Value high = lift.apply(Opcode::And, lift.readX(operands[2]), lowMask(bits));
  writeResult(lift, Result, operands[0], lift.apply(Opcode::Or, low, lift.apply(Opcode::ShiftLeft, high, bits)));
}

constexpr SingleForm kCryptographyForms[] = {
    {"PACK", liftPack<0>}, {"PACKH", liftPack<8>}, {"PACKW", liftPack<16, Span::Word>}, {"AES64KS1I", liftAesKeyWord}};

}  // namespace

Semantics bindCryptography(std::string_view name) {
  return firstOf({bindForm(name, kFunctionForms, liftFunction), bindForm(name, kHashForms, liftHash),
                  bindForm(name, kCryptographyForms)});
}

}  // namespace stickler::isa::riscv
