// Counts the sectors of global memory and the passes of shared memory that a warp's accesses need.
// It is a model with no caches, to catch regressions.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "emulator/instructions.hpp"

namespace emulator {

/// A place in a kernel's source. The default is that of the call.
struct site {
  // NOLINTNEXTLINE(google-explicit-constructor): so that `= {}` takes the caller's place
  site(const char* in_file = __builtin_FILE(), int on_line = __builtin_LINE())
      : file(in_file), line(on_line) {}
  friend bool operator==(const site&, const site&) = default;

  const char* file;
  int line;
};

struct traffic {
  /// The share of the sectors' bytes that were asked for.
  double sector_efficiency() const {
    return static_cast<double>(useful_bytes) / static_cast<double>(32 * sectors);
  }
  double passes_over_ideal() const {
    return passes == 0 ? 1 : static_cast<double>(passes) / static_cast<double>(ideal_passes);
  }

  std::int64_t useful_bytes = 0;
  std::int64_t sectors = 0;
  std::int64_t passes = 0;
  std::int64_t ideal_passes = 0;
};

enum class space : std::uint8_t { global, shared };

/// Takes each lane's n-th access at a site for one request.
class warp_counter {
 public:
  /// An access of no `bytes` keeps the lane in step.
  void record(site where, space memory, int width, int lane, std::uintptr_t address, int bytes) {
    auto found = std::find_if(streams_.begin(), streams_.end(), [&](const stream& known) {
      return known.where == where && known.memory == memory && known.width == width;
    });
    if (found == streams_.end()) found = streams_.insert(found, {where, memory, width, {}, {}});
    const auto own = static_cast<std::size_t>(lane);
    if (found->made[own] == found->requests.size()) found->requests.emplace_back();
    found->requests[found->made[own]++][own] = {address, bytes};
  }

  /// Call it when every lane is at a barrier or has finished.
  void add_to(traffic& total) {
    for (stream& each : streams_) {
      for (request& one : each.requests) {
        each.memory == space::global ? count_sectors(one, total)
                                     : count_passes(one, each.width, total);
      }
      each.requests.clear();
      each.made = {};
    }
  }

 private:
  struct access {
    std::uintptr_t address = 0;
    int bytes = 0;
  };
  using request = for_each_lane<access>;

  struct stream {
    site where;
    space memory;
    int width;
    for_each_lane<std::size_t> made;
    std::vector<request> requests;
  };

  static void count_sectors(request& one, traffic& total) {
    std::sort(one.begin(), one.end(), [](access a, access b) { return a.address < b.address; });
    std::uintptr_t last = 0;
    for (const access& each : one) {
      if (each.bytes == 0 || each.address == last) continue;
      total.useful_bytes += each.bytes;
      total.sectors += each.address / 32 == last / 32 ? 0 : 1;
      last = each.address;
    }
  }

  /// The 32 banks serve a warp's words together, and its quads eight lanes at a time. Each further
  /// address in one bank takes another pass.
  static void count_passes(const request& one, int width, traffic& total) {
    const auto together = static_cast<std::size_t>(128 / std::max(width, 4));
    for (std::size_t first = 0; first < lanes; first += together) {
      for_each_lane<int> in_bank{};
      for (std::size_t lane = first; lane < first + together; ++lane) {
        const auto same = [&](access other) {
          return other.bytes > 0 && other.address / 4 == one[lane].address / 4;
        };
        if (one[lane].bytes > 0 && std::none_of(&one[first], &one[lane], same))
          ++in_bank[one[lane].address / 4 % lanes];
      }
      const int passes = *std::max_element(in_bank.begin(), in_bank.end());
      total.passes += passes;
      total.ideal_passes += passes > 0 ? 1 : 0;
    }
  }

  std::vector<stream> streams_;
};

}  // namespace emulator
