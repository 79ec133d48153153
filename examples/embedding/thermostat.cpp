// Runs firmware against a device that is written in C++, and then compares two builds of it.
#include <stickler/stickler.h>

#include <iostream>

/// A thermometer at offset 0, and a heater's switch at offset 4.
class Room : public stickler::Device {
 public:
  std::optional<std::uint64_t> read(std::uint64_t offset, unsigned /*size*/) override {
    return offset == 0 ? temperature_ += heater_ : heater_;
  }

  bool write(std::uint64_t offset, unsigned /*size*/, std::uint64_t value) override {
    heater_ = value;
    return offset == 4;
  }

 private:
  std::uint64_t temperature_ = 17;
  std::uint64_t heater_ = 0;
};

int main(int argc, char** argv) try {
  if (argc != 3) throw stickler::Error("usage: thermostat REFERENCE.elf CANDIDATE.elf", "");

  stickler::Simulator simulator(argv[1]);
  simulator.attach("room", 0x10010000, 8, std::make_shared<Room>());
  while (simulator.pc() != simulator.findSymbol("main")) {
    if (simulator.step().kind != stickler::Outcome::Kind::LimitReached)
      throw stickler::Error("main was not reached", "");
  }
  std::cout << "main starts with sp = " << std::hex << simulator.readRegister("sp") << std::dec << '\n';

  simulator.onEffect([](const stickler::Effect& effect) {
    std::cout << "line " << effect.location.line << ": " << effect.text << '\n';
  });
  const stickler::Outcome outcome = simulator.run();
  std::cout << "status " << outcome.status << " after " << simulator.cycles() << " cycles\n";

  for (const stickler::Finding& finding : stickler::compare(argv[1], argv[2]).findings) {
    std::cout << finding.kind << ": " << finding.message << '\n';
  }
} catch (const stickler::Error& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
