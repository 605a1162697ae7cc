// Eigen's Tensor module, channels-last: image patches, then a contraction or a reduction.
#include <limits>
#include <unsupported/Eigen/CXX11/Tensor>

#include "harness/side.hpp"

namespace bench {
namespace {

using Eigen::Index;

// Column-major, so an image's axes are C, W, H, N.
template <int Rank>
using tensor = Eigen::Tensor<float, Rank>;
template <int Rank>
using tensor_map = Eigen::TensorMap<tensor<Rank>>;
template <std::size_t Rank>
using axes = Eigen::array<Index, Rank>;

/// One layer with its packed weights and all the memory that it writes.
class eigen_layer {
 public:
  eigen_layer(const layer& geometry, const layer_parameters& parameters)
      : layer_(geometry),
        taps_(Index{geometry.window} * geometry.window),
        pixels_(Index{geometry.output.n} * geometry.output.h * geometry.output.w),
        output_(geometry.output.c, pixels_) {
    if (!geometry.is_pointwise()) patches_.resize(geometry.input.c / group_count(), taps_, pixels_);
    if (!geometry.is_conv()) return;
    // O, I, H, W becomes one matrix for each group, with columns in the order of a patch.
    const Index groups = group_count();
    const Eigen::TensorMap<const tensor<4>> given(
        parameters.weights.data(), taps_, geometry.weights().c, geometry.output.c / groups, groups);
    weights_ = given.shuffle(axes<4>{2, 1, 0, 3})
                   .reshape(axes<3>{geometry.output.c / groups, geometry.fan_in(), groups});
    bias_ = Eigen::TensorMap<const tensor<2>>(parameters.bias.data(), geometry.output.c, 1);
  }

  /// Returns the output, which stays valid until the next call.
  float* run(float* input) {
    const shape in = layer_.input;
    const tensor_map<4> source(input, in.c, in.w, in.h, in.n);
    if (layer_.is_conv()) {
      convolve(source);
      add_bias_and_activate();
    } else if (layer_.kind == operation::max_pool) {
      extract_patches(source, std::numeric_limits<float>::lowest());
      output_ = patches_.maximum(axes<1>{1});
    } else {
      extract_patches(source, 0);
      output_ = patches_.sum(axes<1>{1}) * (1 / static_cast<float>(taps_));
    }
    return output_.data();
  }

 private:
  /// A depthwise convolution is one element-wise product, not a contraction for each channel.
  Index group_count() const { return layer_.is_depthwise() ? 1 : layer_.groups; }

  // Stored, because a contraction or a reduction reads a lazy patch expression an element at a
  // time.
  void extract_patches(const tensor_map<4>& source, float padding_value) {
    const Index window = layer_.window;
    const Index stride = layer_.stride;
    const Index padding = layer_.padding;
    tensor_map<3>(patches_.data(), patches_.dimensions()) =
        source
            .extract_image_patches(window, window, stride, stride, 1, 1, 1, 1, padding, padding,
                                   padding, padding, padding_value)
            .reshape(patches_.dimensions());
  }

  void convolve(const tensor_map<4>& source) {
    if (layer_.is_pointwise()) {
      multiply(0, source.data(), output_);
    } else if (layer_.is_depthwise()) {
      convolve_each_channel(source);
    } else if (layer_.groups == 1) {
      extract_patches(source, 0);
      multiply(0, patches_.data(), output_);
    } else {
      convolve_each_group(source);
    }
  }

  // A tap at a time, because Eigen does not vectorise the sum of a broadcast product.
  void convolve_each_channel(const tensor_map<4>& source) {
    extract_patches(source, 0);
    output_.setZero();
    const Index channels = layer_.output.c;
    for (Index tap = 0; tap < taps_; ++tap) {
      const tensor_map<2> factors(weights_.data() + tap * channels, channels, 1);
      output_ += patches_.chip<1>(tap) * factors.broadcast(axes<2>{1, pixels_});
    }
  }

  void convolve_each_group(const tensor_map<4>& source) {
    const shape in = layer_.input;
    const Index inputs = in.c / layer_.groups;
    const Index outputs = layer_.output.c / layer_.groups;
    for (Index group = 0; group < layer_.groups; ++group) {
      group_input_ =
          source.slice(axes<4>{group * inputs, 0, 0, 0}, axes<4>{inputs, in.w, in.h, in.n});
      extract_patches(tensor_map<4>(group_input_.data(), group_input_.dimensions()), 0);
      multiply(group, patches_.data(), group_output_);
      output_.slice(axes<2>{group * outputs, 0}, axes<2>{outputs, pixels_}) = group_output_;
    }
  }

  void multiply(Index group, float* patches, tensor<2>& product) {
    const Index rows = weights_.dimension(0);
    const Index depth = weights_.dimension(1);
    const tensor_map<2> matrix(weights_.data() + group * rows * depth, rows, depth);
    const Eigen::array<Eigen::IndexPair<Index>, 1> inner{{{1, 0}}};
    product = matrix.contract(tensor_map<2>(patches, depth, pixels_), inner);
  }

  void add_bias_and_activate() {
    const auto biased = output_ + bias_.broadcast(axes<2>{1, pixels_});
    if (layer_.has_relu) {
      output_ = biased.cwiseMax(0.0f);
    } else {
      output_ = biased;
    }
  }

  layer layer_;
  Index taps_;
  Index pixels_;
  tensor<2> output_;   // channel, pixel
  tensor<3> patches_;  // channel, tap, pixel
  tensor<3> weights_;  // output channel, place in a patch, group
  tensor<2> bias_;
  tensor<4> group_input_;
  tensor<2> group_output_;
};

class eigen_runner final : public runner {
 public:
  eigen_runner(const workload& row, const operands& data)
      : input_(to_channels_last(data.input, row.input())), output_shape_(row.output()) {
    for (std::size_t i = 0; i < row.layers().size(); ++i) {
      layers_.emplace_back(row.layers()[i], data.layers[i]);
    }
  }

  void run() override {
    latest_ = input_.data();
    for (eigen_layer& each : layers_) latest_ = each.run(latest_);
  }

  std::vector<float> planar_output() override {
    return to_planar({latest_, output_shape_.size()}, output_shape_);
  }

 private:
  std::vector<float> input_;
  shape output_shape_;
  std::vector<eigen_layer> layers_;
  float* latest_ = nullptr;
};

std::vector<variant> prepare(const workload& row, const operands& data) {
  std::vector<variant> variants;
  if (row.is_in_bytes()) return variants;
  variants.push_back({"nhwc>nhwc", std::make_unique<eigen_runner>(row, data)});
  return variants;
}

const bool entered = enter_side(
    {"eigen", dotted_version(EIGEN_WORLD_VERSION, EIGEN_MAJOR_VERSION, EIGEN_MINOR_VERSION),
     prepare});

}  // namespace
}  // namespace bench
