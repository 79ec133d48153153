#include "toolchain/flags.h"

#include <algorithm>
#include <ranges>

std::vector<std::string> stickler::operator+(std::vector<std::string> first, const std::vector<std::string>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

namespace stickler::toolchain {
namespace {

constexpr std::string_view kTakeNextWord[] = {
    "-D",
    "-U",
    "-I",
    "-L",
    "-l",
    "-T",
    "-u",
    "-e",
    "-z",
    "-x",
    "-o",
    "-MF",
    "-MT",
    "-MQ",
    "-MJ",
    "-include",
    "-imacros",
    "-isystem",
    "-iquote",
    "-isysroot",
    "-idirafter",
    "-mllvm",
    "-Xclang",
    "-Xlinker",
    "-Xassembler",
    "-target",
    "--param",
    "--sysroot",
    "-Xpreprocessor",
    "-specs",
    "--specs",
    "-B",
    "-iprefix",
    "-iwithprefix",
    "-include-pch",
    "--include",
    "--config",
    "--serialize-diagnostics",
};

bool startsWithAny(std::string_view word, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return word.starts_with(prefix); });
}

template <typename Predicate>
Flags keep(const Flags& flags, Predicate wanted) {
  Flags kept;
  for (const Flags& option : groupOptions(flags)) {
    if (wanted(option.front())) kept = std::move(kept) + option;
  }
  return kept;
}

bool strips(std::string_view word) { return word == "-s" || word == "-S" || word.starts_with("--strip-"); }

bool writesListing(std::string_view word) { return word.starts_with("-a"); }

/// Less some of the options that go to another tool, either as a `list` such as -Wl,A,B or after the word `single`.
Flags withoutPassedOn(const Flags& flags, const std::string& list, std::string_view single,
                      bool (*isUnwanted)(std::string_view)) {
  Flags kept;
  for (const Flags& option : groupOptions(flags)) {
    if (!option.front().starts_with(list + ',')) {
      if (option.front() != single || !isUnwanted(option.back())) kept = std::move(kept) + option;
      continue;
    }
    std::string rest;
    for (const auto range : std::views::split(std::string_view(option.front()).substr(list.size() + 1), ',')) {
      const std::string_view word(range.begin(), range.end());
      if (!isUnwanted(word)) (rest += ',') += word;
    }
    if (!rest.empty()) kept.push_back(list + rest);
  }
  return kept;
}

Flags ltoFlags(const Flags& flags) {
  const std::string level = lastValue(flags, "-O").value_or("2");
  const char* number = level == "0"                                    ? "0"
                       : level.empty() || level == "1" || level == "g" ? "1"
                       : level == "3" || level == "fast"               ? "3"
                                                                       : "2";
  Flags passed{std::string("-plugin-opt=O") + number};
  for (const Flags& option : groupOptions(flags)) {
    if (option.front() == "-mllvm") passed = std::move(passed) + option;
  }
  return passed;
}

}  // namespace

std::vector<Flags> groupOptions(const Flags& flags) {
  std::vector<Flags> options;
  for (size_t at = 0; at < flags.size(); ++at) {
    options.push_back({flags[at]});
    if (at + 1 < flags.size() && std::ranges::count(kTakeNextWord, flags[at]) != 0) {
      options.back().push_back(flags[++at]);
    }
  }
  return options;
}

std::optional<std::string> lastValue(const Flags& flags, std::string_view prefix) {
  std::optional<std::string> value;
  for (const Flags& option : groupOptions(flags)) {
    if (option.front().starts_with(prefix)) value = option.size() > 1 ? option[1] : option[0].substr(prefix.size());
  }
  return value;
}

Flags without(const Flags& flags, std::initializer_list<std::string_view> prefixes) {
  return keep(flags, [&](const std::string& name) { return !startsWithAny(name, prefixes); });
}

Flags withoutOptions(const Flags& words, std::initializer_list<std::string_view> names) {
  Flags kept;
  auto word = words.begin();
  for (; word != words.end() && *word != "--"; ++word) {
    const std::string name = word->substr(0, word->find('='));
    if (std::ranges::count(names, name) == 0) {
      kept.push_back(*word);
    } else if (name == *word && word + 1 != words.end()) {
      ++word;
    }
  }
  return kept + Flags(word, words.end());
}

Flags withoutOutputFlags(const Flags& flags) {
  Flags kept = withoutPassedOn(withoutPassedOn(flags, "-Wl", "-Xlinker", strips), "-Wa", "-Xassembler", writesListing);
  // Reports need the sources' real paths. What the option does to __FILE__ stays.
  constexpr std::string_view kFileMap = "-ffile-prefix-map=";
  for (std::string& word : kept) {
    if (word.starts_with(kFileMap)) word.replace(0, kFileMap.size(), "-fmacro-prefix-map=");
  }
  return keep(kept, [](const std::string& name) {
    const bool choosesOutput = name == "-c" || name == "-S" || name == "-E" || name == "-s" || name == "-emit-llvm";
    return !choosesOutput &&
           !startsWithAny(name, {"-o", "-M", "-Wp,-M", "-save-temps", "--serialize-diagnostics", "-gsplit-dwarf", "-gz",
                                 "-fdebug-prefix-map=", "-fdebug-compilation-dir=", "-ffile-compilation-dir="});
  });
}

Flags machineFlags(const Flags& flags) {
  return keep(without(flags, {"-mllvm", "-mtune="}),
              [](const std::string& name) { return startsWithAny(name, {"-m", "--target=", "-target"}); });
}

bool usesLto(const Flags& flags) {
  const Flags choices = keep(flags, [](const std::string& name) {
    return name == "-flto" || name == "-fno-lto" || name.starts_with("-flto=");
  });
  return !choices.empty() && choices.back() != "-fno-lto";
}

Flags lldFlags(const Flags& flags) {
  Flags passed = usesLto(flags) ? ltoFlags(flags) : Flags{};
  for (const Flags& option : groupOptions(flags)) {
    const std::string& name = option.front();
    const bool isInput = !name.starts_with('-') && (name.ends_with(".a") || name.ends_with(".o"));
    if (name.starts_with("-Wl,")) {
      const std::string_view list = std::string_view(name).substr(4);
      for (const auto word : std::views::split(list, ',')) passed.emplace_back(word.begin(), word.end());
    } else if (name == "-Xlinker") {
      passed.push_back(option.back());
    } else if (name == "-mno-relax") {
      passed.emplace_back("--no-relax");
    } else if (isInput || name == "-u" || name == "-e" || name == "-z" || startsWithAny(name, {"-L", "-l", "-T"})) {
      passed = std::move(passed) + option;
    }
  }
  return passed;
}

}  // namespace stickler::toolchain
