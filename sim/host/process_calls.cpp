// System calls that tell of the process and of the machine that it runs on.

#include <algorithm>

#include "host/calls.h"

namespace stickler::host {
namespace {

CallResult systemName(Process& process, const CallArguments& arguments) {
  constexpr uint64_t kFieldBytes = 65;
  constexpr std::array kMachines{"riscv32", "riscv64", "hexagon"};
  uint64_t out = arguments[0];
  for (const char* field : {"Linux", "stickler", "6.1.0", "#1", kMachines.at(raw(process.program.architecture)), ""}) {
    process.guest.storeText(std::exchange(out, out + kFieldBytes), field);
  }
  return 0;
}

CallResult systemInformation(Process& process, const CallArguments& arguments) {
  constexpr uint64_t kMemoryBytes = uint64_t{1} << 31;
  process.guest.storeEach(arguments[0], process.guest.wordBytes,
                          {0, 0, 0, 0, kMemoryBytes, kMemoryBytes, 0, 0, 0, 0, 1, 0, 0, 1});
  return 0;
}

/// The pointers may be null. Of the limits that a guest sets, only that on open files is enforced.
CallResult exchangeLimit(Process& process, uint64_t resource, uint64_t wanted, uint64_t old, unsigned bytes) {
  constexpr uint64_t kStack = 3, kOpenFiles = 7, kResources = 16;
  if (resource >= kResources) return -EINVAL;
  const uint64_t initial = resource == kStack       ? Process::kStackBytes
                           : resource == kOpenFiles ? Descriptors::kLimit
                                                    : UINT64_MAX;
  Process::Limit& limit = process.limits.try_emplace(resource, Process::Limit{initial, initial}).first->second;
  const Process::Limit before = limit;
  if (wanted != 0) {
    const Process::Limit given{process.guest.load(wanted, bytes), process.guest.load(wanted + bytes, bytes)};
    if (given.soft > given.hard) return -EINVAL;
    if (given.hard > limit.hard) return -EPERM;
    limit = given;
    if (resource == kOpenFiles) process.descriptors.limit = given.soft;
  }
  if (old != 0) process.guest.storeEach(old, bytes, {before.soft, before.hard});
  return 0;
}

CallResult readLimit(Process& process, const CallArguments& arguments) {
  return exchangeLimit(process, arguments[0], 0, arguments[1], process.guest.wordBytes);
}

CallResult setLimit(Process& process, const CallArguments& arguments) {
  return exchangeLimit(process, arguments[0], arguments[1], 0, process.guest.wordBytes);
}

CallResult exchangeWideLimit(Process& process, const CallArguments& arguments) {
  return exchangeLimit(process, arguments[1], arguments[2], arguments[3], 8);
}

CallResult randomBytes(Process& process, const CallArguments& arguments) {
  return process.descriptors.random->read(0, process.guest.writable(arguments[0], arguments[1]));
}

/// RISCV_HWPROBE_KEY_IMA_EXT_0.
uint64_t probedExtensions(const machine::HartTraits& traits) {
  // In the order of their bits. "d" stands for F and D together.
  constexpr std::string_view kExtensions[] = {
      "d",      "c",       "v",       "zba",      "zbb",      "zbs",    "zicboz",      "zbc",    "zbkb",   "zbkc",
      "zbkx",   "zknd",    "zkne",    "zknh",     "zksed",    "zksh",   "zkt",         "zvbb",   "zvbc",   "zvkb",
      "zvkg",   "zvkned",  "zvknha",  "zvknhb",   "zvksed",   "zvksh",  "zvkt",        "zfh",    "zfhmin", "zihintntl",
      "zvfh",   "zvfhmin", "zfa",     "ztso",     "zacas",    "zicond", "zihintpause", "zve32x", "zve32f", "zve64x",
      "zve64f", "zve64d",  "zimop",   "zca",      "zcb",      "zcd",    "zcf",         "zcmop",  "zawrs",  "supm",
      "zicntr", "zihpm",   "zfbfmin", "zvfbfmin", "zvfbfwma", "zicbom", "zaamo",       "zalrsc", "zabha"};
  uint64_t bits = 0;
  for (size_t bit = 0; bit < std::size(kExtensions); ++bit) {
    if (std::ranges::count(traits.extensions, kExtensions[bit]) != 0) bits |= uint64_t{1} << bit;
  }
  return bits;
}

CallResult probeHardware(Process& process, const CallArguments& arguments) {
  enum : uint8_t { BaseBehaviour = 3, Extensions, MisalignedSpeed, ZeroedBlockBytes };
  constexpr uint64_t kPairBytes = 16, kMostPairs = 1U << 16, kHasIma = 1, kZicboz = 1U << 6, kZeroedBytes = 64;
  if (process.isHexagon()) return process.unimplemented("system call 258");
  if (arguments[4] != 0) return process.unimplemented("this form of riscv_hwprobe", -EINVAL);
  if (arguments[1] > kMostPairs) return -EINVAL;
  const uint64_t extensions = probedExtensions(process.guest.hart.traits());
  for (uint64_t index = 0; index < arguments[1]; ++index) {
    const uint64_t pair = arguments[0] + index * kPairBytes, key = process.guest.load(pair, 8);
    // Zero means that the vendor, the design and the speed of misaligned accesses are unknown.
    uint64_t value = 0;
    if (key == BaseBehaviour) value = kHasIma;
    if (key == Extensions) value = extensions;
    if (key == ZeroedBlockBytes && (extensions & kZicboz) != 0) value = kZeroedBytes;
    process.guest.storeEach(pair, 8, {key <= ZeroedBlockBytes ? key : UINT64_MAX, value});
  }
  return 0;
}

CallResult refuseSocket(Process& process, const CallArguments& /*arguments*/) {
  addNotice(process.notices, {"the guest asked for a socket, and was refused", "", Notice::Kind::RefusedSocket});
  return -EACCES;
}

constexpr SystemCall kProcessCalls[] = {
    {"getpid", returns<kProcessId>}, {"getpgid", returns<kProcessId>},
    {"getsid", returns<kProcessId>}, {"getppid", returns<1>},
    {"getuid", returns<kUserId>},    {"geteuid", returns<kUserId>},
    {"getgid", returns<kUserId>},    {"getegid", returns<kUserId>},
    {"getgroups", returns<0>},       {"uname", systemName},
    {"sysinfo", systemInformation},  {"getrlimit", readLimit},
    {"setrlimit", setLimit},         {"prlimit64", exchangeWideLimit},
    {"getrandom", randomBytes},      {"riscv_hwprobe", probeHardware},
    {"socket", refuseSocket},        {"socketpair", refuseSocket},
};

}  // namespace

std::span<const SystemCall> processCalls() { return kProcessCalls; }

}  // namespace stickler::host
