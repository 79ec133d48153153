#include <doctest/doctest.h>
#include <unistd.h>

#include "harness/guest.h"

namespace stickler::test {
namespace {

constexpr std::string_view kSource = R"source(volatile long work;
static long cycles(void) { long now; __asm__("csrr %0, mcycle" : "=r"(now)); return now; }
int main(void) {
  long start = cycles();
  work = 1;  // </td></table><script>document.title = "ran"</script><img src="gone.png"> & café
  work = cycles() - start;
  return 0;
}
)source";

/// The page as Chromium has parsed it.
std::string documentOf(const Workspace& workspace, const std::string& page) {
  std::vector<std::string> command{"chromium",
                                   "--headless",
                                   "--disable-gpu",
                                   "--disable-quic",
                                   "--no-first-run",
                                   "--disable-background-networking",
                                   "--disable-component-update",
                                   "--disable-sync",
                                   "--user-data-dir=" + (workspace.path() / "profile").string(),
                                   "--dump-dom",
                                   page};
  // It will not start as root otherwise.
  if (geteuid() == 0) command.emplace_back("--no-sandbox");
  const Result result = runProgram(command);
  REQUIRE_MESSAGE(result.status == 0, result.err);
  return result.out;
}

TEST_CASE("--html shows a finding with its source and both builds, and the user's text stays text") {
  const Workspace workspace;
  const std::string source = workspace.write("<b>é&.c", kSource), page = workspace.path() / "report.html";
  const Result result = stickler({"check", source, "--html", page});
  CHECK(result.status == 1);
  CHECK(contains(result.out, "[elided]"));

  const std::string document = documentOf(workspace, page);
  for (const char* part : {"<title>Stickler: findings</title>", "[elided]", "work = cycles() - start;",
                           "&lt;script&gt;document.title", "&amp; café", "&lt;b&gt;é&amp;.c:6", "(missing)",
                           "<caption>reference (-O0) at", "<caption>candidate (-O2) near", "csrr", "id=\"effects\""}) {
    CHECK_MESSAGE(contains(document, part), std::string(part));
  }
  for (const char* part : {"<script", "<img", "<link", "href=", "<b>é"}) {
    CHECK_MESSAGE(!contains(document, part), std::string(part));
  }
}

TEST_CASE("--html reports a clean comparison too, and replaces no input") {
  const Workspace workspace;
  const std::string source = workspace.write("timer.c", kSource), page = workspace.path() / "report.html";
  const std::string elf = workspace.path() / "timer.elf";
  REQUIRE(stickler({"build", source, "-o", elf}).status == 0);
  CHECK(stickler({"diff", elf, elf, "--html", page}).status == 0);
  CHECK(contains(readFile(page), "<title>Stickler: clean</title>"));
  CHECK(contains(readFile(page), "write work = 1"));

  CHECK(stickler({"check", source, "--html", source}).status == 2);
  CHECK(readFile(source) == kSource);
}

}  // namespace
}  // namespace stickler::test
