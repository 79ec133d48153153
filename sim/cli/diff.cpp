#include "cli/commands.h"
#include "cli/comparison.h"
#include "report/saved_trace.h"

namespace stickler::cli {

int diffCommand(CommandLine& line) {
  ReportOptions reporting;
  MachineOptions machine;
  reporting.declare(line);
  machine.declare(line);
  const PositionalArguments operands = line.parse();
  if (operands.positional.size() != 2) line.reject("it needs two files: the reference and the candidate");
  const std::string &referencePath = operands.positional[0], &candidatePath = operands.positional[1];

  return reporting.deliver({referencePath, candidatePath}, machine, [&] {
    const auto candidate = std::make_shared<const image::Program>(image::loadProgram(candidatePath));
    check::Options options = comparisonOptions(machine, candidate->architecture);
    // Both get one name, because a program may print its own.
    options.run.arguments = {"program"};
    options.run.arguments.insert(options.run.arguments.end(), operands.afterDashes.begin(), operands.afterDashes.end());
    options.run.input = std::make_shared<host::SharedInput>();
    options.keepTimeline = reporting.html.has_value();
    options.referenceLabel = referencePath;
    options.candidateLabel = candidatePath;
    return compareWithReminder(machine, [&] {
      if (report::isSavedTrace(referencePath))
        return check::compare(report::openSavedTrace(referencePath, *candidate, options), candidate, options);
      return check::compare(std::make_shared<const image::Program>(image::loadProgram(referencePath)), candidate,
                            options);
    });
  });
}

}  // namespace stickler::cli
