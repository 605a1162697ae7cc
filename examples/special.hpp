// A back end for an imaginary accelerator. It says when it runs, and has the reference target do
// the work.
#pragma once

#include <iostream>
#include <loomtile/loomtile.hpp>
#include <string_view>

namespace example {

namespace lt = loomtile;

struct special {
  static constexpr std::string_view name = "special";

  /// Whatever this cannot be called with is not supported.
  static constexpr bool supports(
      lt::is<lt::op::add, lt::op::multiply, lt::op::conv2d, lt::op::bias_add, lt::op::relu,
             lt::op::linear, lt::op::gather> auto /*op*/,
      auto... /*operands*/) {
    return true;
  }

  template <class Pipeline>
  struct program {
    void run(const auto&... bindings) {
      std::cout << "(special device " << device << " runs a function)\n";
      net.run(bindings...);
    }
    Pipeline net;
    int device;
  };

  auto prepare(auto function, const auto&... params) const {
    auto net = lt::compile(function, lt::target::reference, params...);
    return program<decltype(net)>{net, device};
  }

  int device = 0;
};

}  // namespace example
