// A side is one contender in a comparison, such as loomtile or oneDNN. It is one source file that
// calls `enter_side`.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "harness/operands.hpp"
#include "harness/timing.hpp"
#include "workload.hpp"

namespace bench {

/// A row, ready to run: its weights are packed and its input is in place.
class runner {
 public:
  virtual ~runner() = default;

  virtual void run() = 0;

  /// The seconds that the turn's timed calls take. Override it to keep other work off the clock.
  virtual double take_turn(turn calls) {
    return time_calls(calls, [this] { run(); });
  }

  /// The last run's result as N, C, H, W.
  virtual std::vector<float> planar_output() = 0;

  virtual std::optional<std::int64_t> workspace_bytes() const { return std::nullopt; }
  virtual std::string explanation() const { return {}; }
};

/// One way to run a row, such as a choice of layouts. A side is credited with its fastest.
struct variant {
  std::string name;
  std::unique_ptr<runner> ready;
  double relative_size = 1;       ///< its multiply-adds over the row's
  std::vector<float> expected{};  ///< its own expected output, if its size is not the row's
};

struct side {
  std::string name;
  std::string version;
  std::vector<variant> (*prepare)(const workload&, const operands&);
};

/// The sides that were linked into this program, or loaded by it.
const std::vector<side>& entered_sides();

/// Returns true, so that it can initialise a variable at namespace scope.
bool enter_side(const side& entrant);

/// Loads a shared module, whose sides enter themselves.
void load_sides(const std::string& module_path);

inline std::string dotted_version(int major, int minor, int patch) {
  return std::to_string(major) + '.' + std::to_string(minor) + '.' + std::to_string(patch);
}

}  // namespace bench
