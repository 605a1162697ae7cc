// Percentiles of any number of times, in bounded memory.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>

namespace amplifier {

class block_times {
 public:
  void add(double microseconds) {
    ++bins_[std::lround(std::log(std::max(microseconds, 1e-3)) / bin_width)];
    ++count_;
    worst_ = std::max(worst_, microseconds);
  }

  std::int64_t count() const { return count_; }
  double worst() const { return worst_; }

  /// The time that this share of the blocks stayed within.
  double percentile(int percent) const {
    std::int64_t within = 0;
    for (const auto& [bin, blocks] : bins_) {
      within += blocks;
      if (100 * within >= percent * count_)
        return std::min(worst_, std::exp(static_cast<double>(bin) * bin_width));
    }
    return 0;
  }

 private:
  static constexpr double bin_width = 0.002;  // in the logarithm, so times are right to 0.1%

  std::map<long, std::int64_t> bins_;
  std::int64_t count_ = 0;
  double worst_ = 0;
};

}  // namespace amplifier
