// What the tests of users' operators, rewrites and partitions share.
#pragma once

#include <doctest/doctest.h>

#include <limits>
#include <string>
#include <vector>

#include "../../examples/custom_op/operators.hpp"
#include "loomtile/loomtile.hpp"
#include "support/oracle.hpp"
#include "support/processors.hpp"
#include "support/workloads.hpp"

namespace extend_test {

namespace lt = loomtile;

using doctest::Contains;
using lt::axis;
using lt::dim;
using lt::dyn;
using lt::range;
using lt::target::cpu;
using lt::target::reference;
using support::oracle;
using floats = std::vector<float>;

template <class T>
std::vector<T> listed(const lt::tensor<T>& values) {
  return {values.begin(), values.end()};
}

inline bool says(const std::string& text, const char* words) {
  return text.find(words) != std::string::npos;
}

/// Enough runs of a static computation for each of a few conditions to go both ways.
inline support::sweep several_runs() {
  support::sweep plan{.runs = std::vector<support::sizes>(8)};
  plan.placements = {plan.placements[0], plan.placements[3], plan.placements[7]};
  return plan;
}

/// How often the functions of `counting` have run, and whether the next will throw.
struct call_log {
  int runs = 0;
  bool fails = false;
};

/// Supports all but the operators of `Lacks`, on the reference target.
template <class... Lacks>
struct counting {
  static constexpr std::string_view name = "special";
  static constexpr bool supports(auto op, auto... /*operands*/) {
    return !lt::is<decltype(op), Lacks...>;
  }

  template <class Pipeline>
  struct program {
    void run(const auto&... bindings) {
      if (log != nullptr && std::exchange(log->fails, false))
        throw std::domain_error("the device is unplugged");
      if (log != nullptr) ++log->runs;
      net.run(bindings...);
    }
    void reserve(const auto&... sizes) { net.reserve(sizes...); }
    Pipeline net;
    call_log* log;
  };

  auto prepare(auto function, const auto&... params) const {
    auto net = lt::compile(function, reference, params...);
    return program<decltype(net)>{net, log};
  }

  call_log* log = nullptr;
};

}  // namespace extend_test
