#pragma once

#include <exception>

#include "image/debug_info.h"
#include "run/simulator.h"
#include "stickler/stickler.h"
#include "support/error.h"

/// What the public interface needs to reach the layers beneath it.
namespace stickler::api {

/// Rethrows a UserError as the public stickler::Error.
template <typename Action>
auto withPublicErrors(Action action) {
  try {
    return action();
  } catch (const UserError& error) {
    throw Error(error.what(), error.help());
  }
}

/// Calls the user's functions from within a run, where no exception may pass through generated code.
class Callbacks {
 public:
  /// Stops the machine, if there is one, when the action throws.
  template <typename Action>
  auto call(Action action) noexcept -> decltype(action()) {
    try {
      return action();
    } catch (...) {
      if (!thrown_) thrown_ = std::current_exception();
      if (machine != nullptr) machine->requestStop();
      return decltype(action())();
    }
  }

  void rethrow() {
    if (thrown_) std::rethrow_exception(std::exchange(thrown_, nullptr));
  }

  machine::Machine* machine = nullptr;

 private:
  std::exception_ptr thrown_;
};

std::shared_ptr<const image::Program> load(const std::filesystem::path& path);
/// The callbacks must outlive the result.
run::Options settingsFor(const image::Program& program, const Options& options, Callbacks& callbacks);
Location locationOf(GuestAddress pc, const image::SourceFrame& frame);

}  // namespace stickler::api
