// A large code footprint: a log goes through libstdc++'s streams, regular expressions, containers and exceptions.
#include <algorithm>
#include <deque>
#include <iomanip>
#include <iostream>
#include <map>
#include <numeric>
#include <random>
#include <regex>
#include <set>
#include <sstream>
#include <stdexcept>
#include <unordered_map>

namespace {

constexpr int kRounds = 40, kLines = 400;

std::string writeLog(std::mt19937& random) {
  const char* const levels[] = {"info", "warning", "error", "debug"};
  std::ostringstream log;
  for (int line = 0; line < kLines; ++line) {
    log << levels[random() % 4] << " unit" << random() % 50;
    log << " 0x" << std::hex << std::setw(8) << std::setfill('0') << random() << std::dec;
    log << ' ' << std::fixed << std::setprecision(3) << static_cast<double>(random() % 100000) / 64 << '\n';
  }
  return log.str();
}

double parseDuration(const std::string& text) {
  const double duration = std::stod(text);
  if (duration > 1530) throw std::range_error("too slow: " + text);
  return duration;
}

size_t summarise(const std::string& text) {
  const std::regex entry(R"((info|warning|error) (\w+) 0x([0-9a-f]+) (\d+\.\d+))");
  std::map<std::string, std::deque<double>> durations;
  std::unordered_map<std::string, int> levels;
  std::set<unsigned long> addresses;
  std::istringstream log(text);
  for (std::string line; std::getline(log, line);) {
    std::smatch fields;
    if (!std::regex_match(line, fields, entry)) continue;
    try {
      durations[fields[2]].push_back(parseDuration(fields[4]));
      addresses.insert(std::stoul(fields[3], nullptr, 16));
      ++levels[fields[1]];
    } catch (const std::range_error& error) {
      ++levels[error.what()];
    }
  }
  std::ostringstream summary;
  for (auto& [unit, times] : durations) {
    std::sort(times.begin(), times.end());
    summary << std::left << std::setw(10) << unit << std::accumulate(times.begin(), times.end(), 0.0) << '\n';
  }
  return std::hash<std::string>{}(summary.str()) + addresses.size() + levels.size();
}

}  // namespace

int main() {
  std::mt19937 random(1);
  size_t digest = 0;
  for (int round = 0; round < kRounds; ++round) digest = digest * 31 + summarise(writeLog(random));
  std::cout << digest << '\n';
}
