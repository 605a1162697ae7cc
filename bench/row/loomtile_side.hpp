// This row on loomtile's CPU target, with each layout at its two ends.
#pragma once

#include <algorithm>
#include <sstream>
#include <utility>
#include <xsimd/config/xsimd_config.hpp>

#include "harness/side.hpp"
#include "row/expression.hpp"

namespace bench {

template <layout In, layout Out, class Pipeline>
class loomtile_runner final : public runner {
 public:
  loomtile_runner(Pipeline net, const operands& data) : net_(std::move(net)) {
    const std::vector<float> values =
        In == layout::nchw ? data.input : to_channels_last(data.input, this_row.input());
    std::copy(values.begin(), values.end(), input_.begin());
  }

  void run() override {
    constexpr auto x = input_leaf<In>();
    constexpr auto y = row_expression<In, Out>();
    net_.run(x = input_, y = output_);
  }

  std::vector<float> planar_output() override {
    const std::vector<float> values(output_.begin(), output_.end());
    return Out == layout::nchw ? values : to_planar(values, this_row.output());
  }

  std::optional<std::int64_t> workspace_bytes() const override {
    return static_cast<std::int64_t>(net_.workspace_bytes());
  }

  std::string explanation() const override {
    std::ostringstream text;
    text << lt::explain(net_);
    return text.str();
  }

 private:
  static lt::extents stored_extents(shape of, layout order) {
    if (order == layout::nchw) return {of.n, of.c, of.h, of.w};
    return {of.n, of.h, of.w, of.c};
  }

  Pipeline net_;
  lt::tensor<float> input_{stored_extents(this_row.input(), In)};
  lt::tensor<float> output_{stored_extents(this_row.output(), Out)};
};

template <layout In, layout Out>
std::unique_ptr<runner> make_runner(const operands& data, auto... schedule) {
  auto net = compile_with(data, row_expression<In, Out>(), lt::target::cpu, schedule...);
  return std::make_unique<loomtile_runner<In, Out, decltype(net)>>(std::move(net), data);
}

/// The variants under a schedule, or under the empty one if none is given.
std::vector<variant> loomtile_variants(const operands& data, auto... schedule) {
  std::vector<variant> variants;
  variants.push_back({"nchw>nchw", make_runner<layout::nchw, layout::nchw>(data, schedule...)});
  variants.push_back({"nchw>nhwc", make_runner<layout::nchw, layout::nhwc>(data, schedule...)});
  variants.push_back({"nhwc>nhwc", make_runner<layout::nhwc, layout::nhwc>(data, schedule...)});
  return variants;
}

inline std::string loomtile_version() {
  return "xsimd " + dotted_version(XSIMD_VERSION_MAJOR, XSIMD_VERSION_MINOR, XSIMD_VERSION_PATCH);
}

}  // namespace bench
