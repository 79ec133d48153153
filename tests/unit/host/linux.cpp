#include <doctest/doctest.h>
#include <sys/stat.h>

#include "harness/guest.h"

namespace stickler::test {
namespace {

namespace fs = std::filesystem;

/// One program serves all these tests, as linking glibc is slow. Its first argument says what to do.
const std::string& guest() {
  static Workspace workspace;
  static const std::string program = workspace.build({"riscv64-linux-gnu-gcc", "-O1", "-g", "-static"}, "process.c",
                                                     readFile("tests/unit/host/process.c"));
  return program;
}

Result runGuest(std::vector<std::string> arguments, const Workspace& folder, std::vector<std::string> options = {}) {
  options.insert(options.begin(), "run");
  options.push_back(guest());
  options.insert(options.end(), arguments.begin(), arguments.end());
  return stickler(options, {}, folder.path() / "work");
}

/// A working folder with a file and two links out, beside a secret.
struct Folders : Workspace {
  Folders() {
    write("work/note.txt", "kept");
    write("outside/secret.txt", "secret");
    fs::create_directory_symlink("../outside", path() / "work/door");
    fs::create_symlink("../outside/new.txt", path() / "work/dangling");
  }
};

TEST_CASE("a process gets its arguments, its input and its status") {
  const Result result = stickler({"run", guest(), "echo", "--stats", "two words"}, "line 1\nline 2\n");
  CHECK(result.out == "--stats|two words|line 1\nline 2\n");
  CHECK(result.err.empty());
  CHECK(result.status == 4);
}

TEST_CASE("memory, files, signals and clocks behave as on Linux") {
  const Folders folders;
  for (const char* part : {"memory", "mappings", "files", "signals", "timer", "clocks", "self"}) {
    for (const char* engine : {"jit", "interpreter"}) {
      const Result result = runGuest({part}, folders, {"--engine", engine});
      CHECK_MESSAGE(result.status == 0, part, ": ", result.err);
    }
  }
}

TEST_CASE("a comparison gives the candidate its alarms where the reference got them") {
  Workspace workspace;
  const Result result = stickler({"check", "--cc", "riscv64-linux-gnu-gcc", workspace.write("ticks.c", R"(
      #include <signal.h>
      #include <sys/time.h>
      volatile int ticks, laps;
      static void tick(int signal) { ticks++; }
      int main(void) {
        signal(SIGALRM, tick);
        setitimer(ITIMER_REAL, &(struct itimerval){{0, 20}, {0, 20}}, 0);
        while (ticks < 5) laps++;
        setitimer(ITIMER_REAL, &(struct itimerval){0}, 0);
      })")});
  CHECK_MESSAGE(result.status == 0, result.out);
}

TEST_CASE("random bytes and times are the same on every run") {
  const Result first = stickler({"run", guest(), "entropy"});
  CHECK(first.out.size() > 20);
  CHECK(first.out == stickler({"run", "--engine", "interpreter", guest(), "entropy"}).out);
}

TEST_CASE("a process that dies says how") {
  const Result aborted = stickler({"run", guest(), "abort"});
  CHECK(aborted.status == 134);
  CHECK(contains(aborted.err, "signal 6"));

  const Result crashed = stickler({"run", guest(), "crash"});
  CHECK(crashed.status == 139);
  CHECK(contains(crashed.err, "store to unmapped address 0x10 in crash ("));
  CHECK(contains(crashed.err, "process.c:"));
  CHECK(crashed.err.ends_with("help: this looks like a null pointer\n"));
  CHECK(stickler({"run", guest(), "overflow"}).err.ends_with("help: the stack has overflowed\n"));

  const Result waiting = stickler({"run", guest(), "pause"});
  CHECK(waiting.status == 124);
  CHECK(contains(waiting.err, "endless wait"));
}

TEST_CASE("a guest reads only under the working folder") {
  const Folders folders;
  REQUIRE(mkfifo((folders.path() / "work/fifo").c_str(), 0600) == 0);
  CHECK(runGuest({"read", "note.txt"}, folders).out == "kept");
  const std::string absolute = folders.path() / "outside/secret.txt";
  for (const char* name : {"../outside/secret.txt", "door/secret.txt", "missing/../door/secret.txt", "fifo",
                           "door/../outside/secret.txt", absolute.c_str()}) {
    const Result result = runGuest({"read", name}, folders);
    CHECK_MESSAGE(result.status == 1, name);
    CHECK(result.out.empty());
  }
  CHECK(contains(runGuest({"read", "../outside/secret.txt"}, folders).err, "--allow-read"));
  CHECK(runGuest({"read", "door/secret.txt"}, folders, {"--allow-read", "../outside"}).out == "secret");
}

TEST_CASE("a guest changes no host file unless a folder is granted") {
  const Folders folders;
  const Result appended = runGuest({"append", "note.txt"}, folders);
  CHECK(appended.out == "kept+");
  CHECK(contains(appended.err, "--allow-write"));
  CHECK(runGuest({"remove", "note.txt"}, folders).status == 0);
  CHECK(readFile(folders.path() / "work/note.txt") == "kept");

  const std::vector<std::string> grant{"--allow-write", "."};
  CHECK(runGuest({"append", "note.txt"}, folders, grant).err.empty());
  CHECK(readFile(folders.path() / "work/note.txt") == "kept+");
  for (const char* name : {"door/secret.txt", "../outside/secret.txt", "door/new.txt", "dangling"}) {
    runGuest({"append", name}, folders, grant);
    runGuest({"remove", name}, folders, grant);
  }
  CHECK(readFile(folders.path() / "outside/secret.txt") == "secret");
  CHECK_FALSE(fs::exists(folders.path() / "outside/new.txt"));
}

TEST_CASE("renaming reaches nothing outside the granted folders") {
  const Folders folders;
  CHECK(runGuest({"replace", "door"}, folders, {"--allow-write", "."}).out == ".\n..\n");
  const std::vector<std::string> both{"--allow-write", ".", "--allow-write", "../outside"};
  CHECK(runGuest({"rename", "../outside", "moved"}, folders, both).status == 1);
  CHECK(fs::exists(folders.path() / "outside/secret.txt"));
}

TEST_CASE("a listing shows a link as the folder that it leads to, unless that is out of reach") {
  const Folders folders;
  folders.write("work/real/a.txt", "");
  fs::create_directory_symlink("real", folders.path() / "work/linked");
  CHECK(runGuest({"glob", "*/*.txt"}, folders).status == 2);
}

TEST_CASE("a file of the kernel's, or a mapping, that the guest cannot have is named") {
  const Folders folders;
  for (const std::string name : {"/proc/self/status", "/proc/self/cwd/note.txt", "/dev/fd/9", "/dev/full"}) {
    const Result result = runGuest({"read", name}, folders);
    CHECK(result.status == 1);
    CHECK_MESSAGE(contains(result.err, "'" + name + "' is not implemented"), result.err);
  }
  CHECK(contains(runGuest({"reserve"}, folders).err, "refused memory"));
}

TEST_CASE("non-blocking standard streams lose nothing") {
  // The input comes late, and the output is more than a pipe holds before anyone reads it.
  const Result result = runProgram({"python3", "-c", R"(
import os, subprocess, sys, time
(input, feed), (drain, output) = os.pipe(), os.pipe()
os.set_blocking(input, False)
os.set_blocking(output, False)
child = subprocess.Popen(sys.argv[1:], stdin=input, stdout=output)
os.close(output)
time.sleep(0.3)
os.write(feed, b"x" * 60000)
os.close(feed)
time.sleep(0.3)
print(len(os.fdopen(drain).read()), child.wait()))",
                                    sticklerPath(), "run", guest(), "echo", std::string(19999, 'y')});
  CHECK(result.out == "80000 3\n");
}

TEST_CASE("a guest gets no socket and no process") {
  const Result result = stickler({"run", guest(), "escape"});
  CHECK(result.status == 0);
  CHECK(contains(result.err, "socket"));
  CHECK(contains(result.err, "start a process"));
}

}  // namespace
}  // namespace stickler::test
