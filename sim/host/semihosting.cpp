#include "host/semihosting.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "support/text.h"

namespace stickler::host {
namespace {

enum Operation : uint8_t {
  kOpen = 0x01,
  kClose = 0x02,
  kWriteCharacter = 0x03,
  kWriteText = 0x04,
  kWrite = 0x05,
  kRead = 0x06,
  kReadCharacter = 0x07,
  kIsError = 0x08,
  kIsTerminal = 0x09,
  kSeek = 0x0a,
  kLength = 0x0c,
  kTemporaryName = 0x0d,
  kRemove = 0x0e,
  kRename = 0x0f,
  kClock = 0x10,
  kTime = 0x11,
  kSystem = 0x12,
  kErrno = 0x13,
  kCommandLine = 0x15,
  kHeapInfo = 0x16,
  kExit = 0x18,
  kExitWithStatus = 0x20,
  kElapsed = 0x30,
  kTickFrequency = 0x31,
};

/// The rate that C libraries assume for clock().
constexpr uint64_t kTicksPerSecond = 1'000'000;

/// Our runtime puts this in a third field of its request for the command line. It then gets each word with a zero after
/// it, so that words can be empty or hold spaces, and the field is cleared.
constexpr uint64_t kWantsExactWords = 0x5374'6b20;

/// By the argv[0] that its start-up code makes up, which stripping leaves.
bool hasPicolibcStart(const image::Program& program) {
  static constexpr char kName[] = "program-name";
  return std::ranges::any_of(program.segments, [](const image::Segment& segment) {
    return !std::ranges::search(segment.bytes, kName).empty();
  });
}

}  // namespace

CallResult Semihosting::serve(uint64_t operation, uint64_t parameter) {
  CallResult result = perform(operation, parameter);
  if (guest_.takeFault()) result = -EFAULT;
  if (result < 0) lastError_ = -result;
  return std::max<CallResult>(result, -1);
}

CallResult Semihosting::perform(uint64_t operation, uint64_t parameter) {
  Descriptors& descriptors = process_.descriptors;
  const auto field = [&](uint64_t index) { return guest_.word(parameter, index); };
  switch (operation) {
    case kOpen: return open(nameAt(field(0), field(2)), field(1));
    case kClose: return descriptors.close(field(0));
    case kWriteCharacter: console_.write(Console::kOutput, guest_.readable(parameter, 1)); return 0;
    case kWriteText:
      console_.write(Console::kOutput, guest_.readable(parameter, guest_.text(parameter).size()));
      return 0;
    case kWrite: return transfer(parameter, true);
    case kRead: return transfer(parameter, false);
    case kReadCharacter: return readCharacter();
    case kIsError: return guest_.asSigned(field(0)) < 0 ? 1 : 0;
    case kSeek: return std::min<CallResult>(descriptors.seek(field(0), guest_.asSigned(field(1)), SEEK_SET), 0);
    case kIsTerminal:
    case kLength:
      if (const auto opened = descriptors.find(field(0))) {
        return static_cast<CallResult>(operation == kLength ? opened->file->size()
                                                            : opened->file->kind <= FileKind::Device);
      }
      return -EBADF;
    case kTemporaryName: {
      const std::string name = fmt::format("/tmp/guest-{:02x}", field(1) & 0xff);
      if (name.size() >= field(2)) return -ERANGE;
      guest_.storeText(field(0), name);
      return 0;
    }
    case kRemove: return process_.sandbox.remove(pathAt(parameter, 0), false);
    case kRename: return process_.sandbox.rename(pathAt(parameter, 0), pathAt(parameter, 2));
    case kClock: return static_cast<CallResult>(guest_.readUptime() / (kSecond / 100));
    case kTime: return static_cast<CallResult>(guest_.readDate() / kSecond);
    case kElapsed: guest_.store(parameter, 8, guest_.readUptime(parameter) / (kSecond / kTicksPerSecond)); return 0;
    case kTickFrequency: return kTicksPerSecond;
    case kSystem:
      addNotice(process_.notices,
                {"the guest tried to run a command, and was refused", "", Notice::Kind::RefusedProcess});
      return -EPERM;
    case kErrno: return lastError_;
    case kCommandLine: return commandLine(parameter);
    // Zeros leave the program to use the heap and stack of its linker script.
    case kHeapInfo: guest_.storeEach(field(0), guest_.wordBytes, {0, 0, 0, 0}); return 0;
    case kExit:
    case kExitWithStatus:
      return operation == kExit && guest_.wordBytes == 4 ? exit(parameter, 0) : exit(field(0), field(1));
    default:
      addNotice(process_.notices,
                {fmt::format("semihosting call {:#x} is not implemented", operation), "", Notice::Kind::UnknownCall});
      return -ENOSYS;
  }
}

std::string Semihosting::nameAt(uint64_t address, uint64_t length) {
  const std::span<uint8_t> bytes = guest_.readable(address, length);
  return {bytes.begin(), std::ranges::find(bytes, 0)};
}

Path Semihosting::pathAt(uint64_t block, uint64_t index) {
  return process_.descriptors.resolve(nameAt(guest_.word(block, index), guest_.word(block, index + 1)));
}

/// The modes are fopen's in the order r, rb, r+, r+b, and then likewise for w and a.
CallResult Semihosting::open(const std::string& name, uint64_t mode) {
  constexpr std::array kConsoles{"/dev/stdin", "/dev/stdout", "/dev/stderr"};
  constexpr std::array<uint32_t, 3> kFlags{0, kOpenCreate | kOpenTruncate, kOpenCreate | kOpenAppend};
  const uint64_t family = mode / 4;
  if (family >= kFlags.size()) return -EINVAL;
  const uint32_t access = (mode & 2) != 0 ? kOpenReadWrite : family != 0 ? kOpenWriteOnly : uint32_t{0};

  // A handle is never zero.
  constexpr uint64_t kLowest = 1;
  const uint32_t flags = kFlags.at(family) | access;
  if (name == ":semihosting-features") {
    // An exit status can be given, and standard error is a stream of its own.
    std::array<uint8_t, 5> features{'S', 'H', 'F', 'B', 3};
    const std::shared_ptr<File> file = process_.sandbox.makeNamelessFile(Sandbox::kDefaultMode);
    file->write(0, features);
    return process_.descriptors.add(Opened{file}, flags, kLowest);
  }
  const Path path = name == ":tt" ? kConsoles.at(family) : process_.descriptors.resolve(name);
  return process_.descriptors.open(path, flags, Sandbox::kDefaultMode, kLowest);
}

/// Gives how many bytes were left over.
CallResult Semihosting::transfer(uint64_t block, bool writes) {
  const uint64_t handle = guest_.word(block, 0), address = guest_.word(block, 1), size = guest_.word(block, 2);
  const CallResult count = writes ? process_.descriptors.write(handle, guest_.readable(address, size))
                                  : process_.descriptors.read(handle, guest_.writable(address, size));
  if (count < 0) lastError_ = -count;
  return static_cast<CallResult>((size - std::max<CallResult>(count, 0)) & INT64_MAX);
}

/// The call has no value for the end of input, and picolibc turns our -1 into the byte 255.
CallResult Semihosting::readCharacter() {
  constexpr uint64_t kMostReadsPastEnd = 100'000;
  constexpr const char* kCure = "use `stickler build`, or read \":tt\" through SYS_READ, which can tell of the end";
  uint8_t character = 0;
  if (console_.read({&character, 1}) == 1) return character;
  if (++readsPastEnd_ == 2) {
    addNotice(
        process_.notices,
        {"the guest read on past the end of its input: through SYS_READC, picolibc's getchar gives 255 in place of EOF",
         kCure});
  }
  if (readsPastEnd_ > kMostReadsPastEnd) process_.endlessWait = {"for input that has ended"};
  return -EIO;
}

CallResult Semihosting::commandLine(uint64_t block) {
  const bool isExact = guest_.word(block, 2) == kWantsExactWords;
  // Other programs' requests have only two fields.
  guest_.takeFault();
  // picolibc and our runtime make up an argv[0] of their own.
  const bool skipsName = !arguments_.empty() && (isExact || hasPicolibcStart(process_.program));
  const std::vector<std::string> words(arguments_.begin() + (skipsName ? 1 : 0), arguments_.end());

  std::string line = join(words, isExact ? std::string_view("\0", 1) : " ");
  if (isExact && !words.empty()) line += '\0';
  const uint64_t room = guest_.word(block, 1);
  if (line.size() >= room) {
    addNotice(process_.notices,
              {fmt::format("the guest got no arguments: it has room for only {} bytes of them", room)});
    return -E2BIG;
  }
  const auto isSplit = [](const std::string& word) { return word.empty() || word.find(' ') != std::string::npos; };
  if (!isExact && std::ranges::any_of(arguments_ | std::views::drop(1), isSplit)) {
    addNotice(process_.notices, {"the guest's start-up code takes its arguments as one line, and so loses empty ones "
                                 "and splits those with spaces",
                                 "programs from `stickler build` get them exactly"});
  }
  guest_.storeText(guest_.word(block, 0), line);
  guest_.store(block + guest_.wordBytes, guest_.wordBytes, line.size());
  if (isExact) guest_.store(block + uint64_t{2} * guest_.wordBytes, guest_.wordBytes, 0);
  return 0;
}

CallResult Semihosting::exit(uint64_t reason, uint64_t status) {
  constexpr uint64_t kApplicationExit = 0x20026;
  guest_.machine.exit(reason == kApplicationExit ? static_cast<int>(status) : 1);
  return 0;
}

}  // namespace stickler::host
