#include "support/files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "support/error.h"

namespace stickler {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void failTo(std::string_view action, const fs::path& path) {
  throw UserError(fmt::format("cannot {} '{}': {}", action, path.string(), strerror(errno)));
}

fs::path makeTemporaryFolder() {
  std::error_code error;
  const fs::path parent = fs::temp_directory_path(error);
  if (error) throw UserError("there is no folder for temporary files: " + error.message(), "set TMPDIR to a folder");
  std::string name = (fs::absolute(parent) / "stickler-XXXXXX").string();
  if (mkdtemp(name.data()) == nullptr) failTo("make a temporary folder in", parent);
  return name;
}

/// After a failed read or write: waits until it is worth trying again, if it ever will be.
bool awaitRetry(int descriptor, int16_t event) {
  pollfd request{descriptor, event, 0};
  return errno == EINTR || (errno == EAGAIN && (poll(&request, 1, -1) >= 0 || errno == EINTR));
}

}  // namespace

bool writeAll(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor, bytes.data(), bytes.size());
    if (count < 0 && !awaitRetry(descriptor, POLLOUT)) return false;
    if (count > 0) bytes.remove_prefix(count);
  }
  return true;
}

int64_t readSome(int descriptor, std::span<char> buffer) {
  for (;;) {
    const ssize_t count = read(descriptor, buffer.data(), buffer.size());
    if (count >= 0 || !awaitRetry(descriptor, POLLIN)) return count;
  }
}

void occupyClosedStreams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

std::string readFile(const fs::path& path, uint64_t maximumBytes) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  if (!file || fstat(file.number(), &status) != 0) failTo("read", path);
  std::string contents;
  size_t used = 0;
  // A pipe has no size, and a file may grow.
  for (size_t expected = status.st_size; expected <= maximumBytes; expected = used) {
    if (used == contents.size()) contents.resize(std::max(expected + 1, 2 * used));
    const ssize_t count = read(file.number(), contents.data() + used, contents.size() - used);
    if (count < 0) failTo("read", path);
    if (count == 0) {
      contents.resize(used);
      return contents;
    }
    used += count;
  }
  throw UserError(fmt::format("'{}' is larger than the limit of {} MiB", path.string(), maximumBytes >> 20));
}

void writeFile(const fs::path& path, std::string_view contents) {
  OutputFile file(path);
  file.write(contents);
  file.commit();
}

OutputFile::OutputFile(fs::path path) : path_(std::move(path)) {
  struct stat status{};
  const bool exists = stat(path_.c_str(), &status) == 0;
  if (path_ == "-" || path_ == "/dev/stdout" || path_ == "/dev/stderr") {
    file_ = Descriptor(fcntl(path_ == "/dev/stderr" ? STDERR_FILENO : STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
  } else if (exists && !S_ISREG(status.st_mode)) {
    file_ = Descriptor(open(path_.c_str(), O_WRONLY | O_CLOEXEC));
  } else {
    if (exists && fs::is_symlink(path_)) path_ = fs::canonical(path_);
    draft_ = path_.parent_path() / fmt::format(".stickler-{}-{}.draft", gettid(), static_cast<void*>(this));
    removal_.emplace([this] { unlink(draft_.c_str()); });
    file_ = Descriptor(open(draft_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    if (file_ && exists) fchmod(file_.number(), status.st_mode);
  }
  if (!file_) fail();
}

OutputFile::~OutputFile() {
  if (!draft_.empty()) unlink(draft_.c_str());
}

void OutputFile::fail() const { failTo("write", path_ == "-" ? "standard output" : path_); }

void OutputFile::flush() {
  if (!writeAll(file_.number(), buffer_)) fail();
  buffer_.clear();
}

void OutputFile::commit() {
  flush();
  if (!draft_.empty() && rename(draft_.c_str(), path_.c_str()) != 0) fail();
}

TemporaryFolder::TemporaryFolder() : path_(makeTemporaryFolder()), removal_([this] { remove(); }) {}

TemporaryFolder::~TemporaryFolder() { remove(); }

void TemporaryFolder::remove() const {
  // On Ctrl-C, other threads may still be adding files.
  constexpr int kAttempts = 10;
  std::error_code error;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    fs::remove_all(path_, error);
    if (!error) return;
  }
}

}  // namespace stickler
