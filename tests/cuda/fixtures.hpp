// What the CUDA target's tests share. The files of this folder are compiled twice: by the host's
// compiler for the emulator, and by nvcc for a GPU.
#pragma once

#include <doctest/doctest.h>

#include <limits>
#include <memory>
#include <string>
#include <vector>

#if defined(__CUDACC__)
#include "gpu/device.hpp"
#else
#include "emulator/device.hpp"
#endif
#include "support/oracle.hpp"

namespace cuda_test {

namespace lt = loomtile;

using lt::dim;
using lt::dyn;
using support::oracle;
using test_device::gpu;

inline constexpr double nan = std::numeric_limits<double>::quiet_NaN();
inline constexpr double infinity = std::numeric_limits<double>::infinity();

template <int Channels>
inline constexpr auto images = lt::input<"x", float, dyn, Channels, dyn, dyn>;

template <int... Extents>
inline constexpr auto weights = lt::param<"w", float, Extents...>;

template <int Channels>
inline constexpr auto bias = lt::param<"b", float, Channels>;

/// Both factors have 11 significant bits, so each product is off by up to 2^-10 of itself.
inline constexpr support::tolerance short_factors{.absolute = 1e-6, .of_largest = 1e-3};

/// The same for bf16, which has 8.
inline constexpr support::tolerance shortest_factors{.absolute = 1e-6, .of_largest = 8e-3};

/// Outputs of one pixel, of less than a small tile, and of several with ragged ends; an empty
/// batch; and layouts with whole quads, with none, and with negative strides.
inline support::sweep ragged(support::footprint least = {},
                             support::tolerance within = support::rounding) {
  using enum support::layout;
  using support::guard;
  support::sweep plan{.runs = {},
                      .within = within,
                      .placements = {{dense, channels_last, guard::after},
                                     {channels_last, dense, guard::after},
                                     {channels_last, channels_last, guard::before},
                                     {reversed, region, guard::before}}};
  for (const lt::extents& outputs : {lt::extents{1, 7, 17}, {3, 1, 1}, {0, 2, 2}, {2, 5, 3}}) {
    plan.runs.push_back(
        {{outputs[0], 1, least.height + (outputs[1] - 1) * least.stride + outputs[0] % least.stride,
          least.width + (outputs[2] - 1) * least.stride}});
  }
  return plan;
}

template <int Images, int Rows, int Columns, int Channels>
constexpr auto block_tile(auto node) {
  return lt::at(node, lt::tile<dim::n, Images>, lt::tile<dim::h, Rows>, lt::tile<dim::w, Columns>,
                lt::tile<dim::c, Channels>);
}

/// On device views, the results must agree with the reference, and nothing else may be written. The
/// emulator tries both orders of threads with both timings of copies.
template <class Computation, class Schedule = lt::detail::schedule_list<>>
void check(const oracle<Computation>& reference, Schedule schedule = {},
           int line = __builtin_LINE()) {
  const auto net = support::compile_any<lt::memory_space::device>(Computation{}, gpu, schedule,
                                                                  reference.recorded().params());
  test_device::check(reference.recorded(), *net, line);
}

inline bool says(const std::string& text, const char* words) {
  return text.find(words) != std::string::npos;
}

}  // namespace cuda_test
