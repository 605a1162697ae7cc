// A chain of layers as plain data. Peers read it at run time, and row/expression.hpp turns the
// same value into a loomtile expression, so the sides cannot differ in what they compute.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace bench {

struct shape {
  int n, c, h, w;

  constexpr std::size_t size() const {
    return static_cast<std::size_t>(std::int64_t{n} * c * h * w);
  }
};

enum class operation : std::uint8_t { conv, max_pool, avg_pool };

/// A convolution with a bias, or a pool. Windows are square.
struct layer {
  operation kind = operation::conv;
  int window = 1;
  int stride = 1;
  int padding = 0;
  int groups = 1;
  bool has_relu = false;
  shape input{};
  shape output{};

  constexpr bool is_conv() const { return kind == operation::conv; }
  constexpr bool is_pointwise() const {
    return is_conv() && window == 1 && stride == 1 && padding == 0 && groups == 1;
  }
  constexpr bool is_depthwise() const {
    return is_conv() && groups > 1 && groups == input.c && groups == output.c;
  }
  /// O, I, H, W.
  constexpr shape weights() const { return {output.c, input.c / groups, window, window}; }
  /// The products that one output element of a convolution sums.
  constexpr int fan_in() const { return input.c / groups * window * window; }
};

/// oneDNN's time over loomtile's that a row is meant to reach, for each instruction set. A row
/// in bytes has a target only with AVX-512 VNNI.
struct targets {
  double avx512, avx2;
};

struct conv_options {
  int stride = 1;
  int padding = 0;
  int groups = 1;
};

/// Built by chained calls: `image(1, 3, 32, 32).conv(64, 3).relu().max_pool(2, 2)`.
class workload {
 public:
  constexpr explicit workload(shape input) : input_(input) {}

  constexpr workload conv(int channels, int window, conv_options options = {}) const {
    return then({operation::conv, window, options.stride, options.padding, options.groups},
                channels);
  }
  /// Follows a convolution.
  constexpr workload relu() const {
    workload result = *this;
    result.layers_[count_ - 1].has_relu = true;
    return result;
  }
  constexpr workload max_pool(int window, int stride, int padding = 0) const {
    return then({operation::max_pool, window, stride, padding}, output().c);
  }
  constexpr workload avg_pool(int window, int stride) const {
    return then({operation::avg_pool, window, stride}, output().c);
  }
  constexpr workload aim(targets ratios) const {
    workload result = *this;
    result.targets_ = ratios;
    return result;
  }

  /// With u8 activations and i8 weights, requantised after each convolution.
  constexpr workload in_bytes() const {
    workload result = *this;
    result.is_in_bytes_ = true;
    return result;
  }

  /// The same layers on another batch or image size.
  constexpr workload with_input(shape other) const {
    workload result(other);
    result.is_in_bytes_ = is_in_bytes_;
    for (const layer& each : layers()) result = result.then(each, each.output.c);
    return result;
  }

  constexpr std::span<const layer> layers() const { return {layers_, count_}; }
  constexpr shape input() const { return input_; }
  constexpr shape output() const { return count_ == 0 ? input_ : layers_[count_ - 1].output; }
  constexpr targets target() const { return targets_; }
  constexpr bool is_in_bytes() const { return is_in_bytes_; }

  /// Those of direct convolutions, counting products with the padding.
  constexpr std::int64_t multiply_adds() const {
    std::int64_t total = 0;
    for (const layer& each : layers()) {
      if (each.is_conv()) total += static_cast<std::int64_t>(each.output.size()) * each.fan_in();
    }
    return total;
  }

 private:
  constexpr workload then(layer next, int channels) const {
    const auto slide = [&](int extent) {
      return (extent + 2 * next.padding - next.window) / next.stride + 1;
    };
    next.input = output();
    next.output = {next.input.n, channels, slide(next.input.h), slide(next.input.w)};
    workload result = *this;
    result.layers_[result.count_++] = next;
    return result;
  }

  static constexpr std::size_t max_layers = 4;

  shape input_;
  layer layers_[max_layers]{};
  std::size_t count_ = 0;
  targets targets_{1, 1};  // no shape may be slower than in oneDNN
  bool is_in_bytes_ = false;
};

constexpr workload image(int n, int c, int h, int w) { return workload({n, c, h, w}); }

}  // namespace bench
