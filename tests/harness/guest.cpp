#include "harness/guest.h"

#include <doctest/doctest.h>

#include <cstdlib>
#include <fstream>
#include <thread>

#include "support/process.h"

namespace stickler::test {
namespace {

Command clangFor(Target target, const std::vector<std::string>& flags) {
  constexpr const char* kTargets[] = {
      "--target=riscv64-unknown-elf -march=rv64gc -mabi=lp64d",
      "--target=riscv32-unknown-elf -march=rv32gc -mabi=ilp32d",
      "--target=hexagon-unknown-linux-musl -mcpu=hexagonv67 -G0",
  };
  Command command = splitCommand(std::string("clang-22 -g -fno-pic -ffreestanding -nostdlib -static -fuse-ld=lld ") +
                                 kTargets[raw(target)]);
  if (target != Target::Hexagon) {
    command.insert(command.end(),
                   {"-mcmodel=medany", "-mno-relax", "-Wl,-N,--image-base=0x80000000,-Ttext=0x80000000"});
  }
  command.insert(command.end(), flags.begin(), flags.end());
  return command;
}

}  // namespace

Result runProgram(const std::vector<std::string>& command, std::string_view input,
                  const std::filesystem::path& folder) {
  const ProcessResult result =
      runProcess(command, {.directory = folder, .input = std::string(input), .timeLimit = std::chrono::minutes(5)});
  REQUIRE_MESSAGE(!result.timedOut, quoteCommand(command));
  return {result.status, result.out, result.err};
}

std::string sticklerPath() {
  const char* binary = std::getenv("STICKLER");
  return std::filesystem::absolute(binary != nullptr ? binary : "build/stickler");
}

Result stickler(std::vector<std::string> arguments, std::string_view input, const std::filesystem::path& folder) {
  arguments.insert(arguments.begin(), sticklerPath());
  return runProgram(arguments, input, folder);
}

bool comesToEnd(const std::string& processId) {
  for (int tries = 0; tries < 6000; ++tries) {
    std::string status;
    std::getline(std::ifstream("/proc/" + processId + "/stat"), status);
    if (status.empty() || contains(status, ") Z ")) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return false;
}

std::string Workspace::write(const std::string& name, std::string_view contents) const {
  const std::filesystem::path file = path() / name;
  std::filesystem::create_directories(file.parent_path());
  writeFile(file, contents);
  return file;
}

std::string Workspace::assemble(std::string_view source, Target target, const std::vector<std::string>& flags) {
  return build(clangFor(target, flags), "guest.S", ".text; .globl _start; _start: " + std::string(source) + "\n");
}

std::string Workspace::compile(std::string_view source, Target target, const std::vector<std::string>& flags) {
  return build(clangFor(target, flags), "guest.c", source);
}

std::string Workspace::build(std::vector<std::string> compiler, const std::string& name, std::string_view source) {
  const std::string folder = std::to_string(++builds_);
  const std::string output = path() / folder / "guest.elf";
  compiler.insert(compiler.end(), {write(folder + "/" + name, source), "-o", output});
  const Result result = runProgram(compiler);
  REQUIRE_MESSAGE(result.status == 0, quoteCommand(compiler), "\n", result.err);
  return output;
}

}  // namespace stickler::test
