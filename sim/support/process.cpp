#include "support/process.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

// Boost.Process compiles its vfork launcher only if told that the host has one.
#define BOOST_POSIX_HAS_VFORK 1

#include <algorithm>
#include <boost/process/args.hpp>
#include <boost/process/child.hpp>
#include <boost/process/env.hpp>
#include <boost/process/exe.hpp>
#include <boost/process/extend.hpp>
#include <boost/process/posix.hpp>
#include <boost/process/search_path.hpp>
#include <boost/process/start_dir.hpp>
#include <csignal>
#include <fstream>
#include <future>
#include <map>
#include <sstream>
#include <thread>

#include "support/error.h"
#include "support/files.h"
#include "support/interruption.h"

namespace stickler {
namespace {

namespace bp = boost::process;
namespace fs = std::filesystem;

/// A child's stream. Unlike a pipe it never fills, so nobody has to drain it while the child runs.
class MemoryFile {
 public:
  explicit MemoryFile(std::string_view text = {}) : file_(memfd_create("stickler", MFD_CLOEXEC)) {
    if (!file_ || pwrite(descriptor(), text.data(), text.size(), 0) != std::ssize(text)) {
      throw UserError(fmt::format("cannot start a program: {}", std::generic_category().message(errno)));
    }
  }

  int descriptor() const { return file_.number(); }

  std::string text() const {
    std::string text(lseek(descriptor(), 0, SEEK_END), '\0');
    text.resize(std::max<ssize_t>(pread(descriptor(), text.data(), text.size(), 0), 0));
    return text;
  }

 private:
  Descriptor file_;
};

std::multimap<pid_t, pid_t> childrenByParent() {
  std::multimap<pid_t, pid_t> children;
  std::error_code ignored;
  for (fs::directory_iterator entry("/proc", ignored), end; entry != end; entry.increment(ignored)) {
    std::ifstream stat(entry->path() / "stat");
    pid_t pid = 0;
    std::string rest;
    if (!(stat >> pid) || !std::getline(stat, rest)) continue;
    std::istringstream afterName(rest.substr(rest.rfind(')') + 1));
    char state = 0;
    pid_t parent = 0;
    if (afterName >> state >> parent) children.emplace(parent, pid);
  }
  return children;
}

/// Children stay in our process group, so that Ctrl-C reaches them all. A time limit must find them one by one.
void killTree(pid_t root) {
  kill(root, SIGSTOP);
  const auto children = childrenByParent();
  for (auto [child, end] = children.equal_range(root); child != end; ++child) killTree(child->second);
  kill(root, SIGKILL);
}

/// Leaves the child unreaped, so its id cannot be reused while we signal it.
bool endsWithin(pid_t pid, std::chrono::milliseconds limit) {
  auto ended = std::async(std::launch::async, [pid] {
    siginfo_t info{};
    while (waitid(P_PID, pid, &info, WEXITED | WNOWAIT) != 0 && errno == EINTR) {
    }
  });
  if (ended.wait_for(limit) == std::future_status::ready) return true;
  killTree(pid);
  return false;
}

/// If we are killed, the child dies with us, and a spinning grandchild runs out of CPU time.
struct TiedToParent : bp::extend::handler {
  rlim_t cpuSeconds = 0;

  template <typename Executor>
  void on_exec_setup(Executor&) const {  // NOLINT(readability-identifier-naming): Boost.Process calls it.
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    const rlimit limit{cpuSeconds, cpuSeconds};
    if (cpuSeconds != 0) setrlimit(RLIMIT_CPU, &limit);
  }
};

/// Boost.Process takes front() of each argument, which an empty one does not have.
struct WithArguments : bp::extend::handler {
  explicit WithArguments(Command& words) {
    for (std::string& word : words) pointers.push_back(word.data());
    pointers.push_back(nullptr);
  }

  template <typename Executor>
  void on_exec_setup(Executor& executor) const {  // NOLINT(readability-identifier-naming): Boost.Process calls it.
    executor.cmd_line = pointers.data();
  }

  std::vector<char*> pointers;
};

bp::child start(const Command& command, const ProcessOptions& options, int input, int out, int err) {
  const auto program = findProgram(command.at(0));
  if (!program) throw UserError(fmt::format("cannot run '{}': no such program", command[0]));
  const fs::path directory = options.directory.empty() ? "." : options.directory;
  if (!fs::is_directory(directory)) {
    throw UserError(fmt::format("cannot run '{}' in '{}': no such folder", command[0], directory.string()));
  }
  bp::environment environment = boost::this_process::environment();
  for (const auto& [name, value] : options.environment) environment[name] = value;
  TiedToParent tie;
  if (options.timeLimit) {
    tie.cpuSeconds = (options.timeLimit->count() / 1000 + 2) * std::max(std::thread::hardware_concurrency(), 1U);
  }
  Command words = command;
  words.front() = program->string();
  WithArguments arguments(words);
  std::error_code error;
  // vfork, because fork would copy the page tables of every running guest.
  bp::child child(bp::exe = program->string(), arguments, environment, bp::start_dir = directory.string(),
                  bp::posix::fd.bind(STDIN_FILENO, input), bp::posix::fd.bind(STDOUT_FILENO, out),
                  bp::posix::fd.bind(STDERR_FILENO, err), tie, bp::posix::use_vfork, error);
  if (error) throw UserError(fmt::format("cannot run '{}': {}", command[0], error.message()));
  return child;
}

std::string quoteWord(const std::string& word) {
  const auto plain = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) ||
           std::string_view("_-+=/.,:@%").find(c) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, plain)) return word;
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? "'\\''" : std::string(1, c);
  return quoted + "'";
}

}  // namespace

ProcessResult runProcess(const Command& command, const ProcessOptions& options) {
  const MemoryFile input(options.input);
  const MemoryFile out;
  const MemoryFile err;
  bp::child child = start(command, options, input.descriptor(), options.capture ? out.descriptor() : STDOUT_FILENO,
                          options.capture ? err.descriptor() : STDERR_FILENO);
  ProcessResult result;
  {
    std::optional<OnInterruption> ending;
    if (options.interruptible) ending.emplace([pid = child.id()] { killTree(pid); });
    result.timedOut = options.timeLimit && !endsWithin(child.id(), *options.timeLimit);
    child.wait();
  }
  const int status = child.native_exit_code();
  result.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  result.status = result.signal != 0 ? 128 + result.signal : WEXITSTATUS(status);
  result.out = out.text();
  result.err = err.text();
  return result;
}

std::optional<fs::path> findProgram(const std::string& name) {
  const fs::path path = name.find('/') == std::string::npos ? bp::search_path(name).string() : name;
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored) || access(path.c_str(), X_OK) != 0) return std::nullopt;
  return fs::absolute(path);
}

std::string quoteCommand(const Command& command) {
  std::string text;
  for (const std::string& word : command) text += (text.empty() ? "" : " ") + quoteWord(word);
  return text;
}

Command splitCommand(const std::string& text) {
  Command words;
  bool inWord = false;
  char quote = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (quote == 0 && std::isspace(static_cast<unsigned char>(c))) {
      inWord = false;
      continue;
    }
    if (!std::exchange(inWord, true)) words.emplace_back();
    const bool escapes = c == '\\' && at + 1 < text.size() && quote != '\'' &&
                         (quote == 0 || std::string_view("\"\\$`").find(text[at + 1]) != std::string_view::npos);
    if (escapes) {
      words.back() += text[++at];
    } else if (quote == 0 ? c == '\'' || c == '"' : c == quote) {
      quote = quote == 0 ? c : '\0';
    } else {
      words.back() += c;
    }
  }
  if (quote != 0) throw UserError(fmt::format("a quote is never closed in: {}", text));
  return words;
}

}  // namespace stickler
