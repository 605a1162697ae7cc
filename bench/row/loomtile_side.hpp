// This row on loomtile's CPU target.
#pragma once

#include <algorithm>
#include <sstream>
#include <utility>
#include <xsimd/config/xsimd_config.hpp>

#include "harness/side.hpp"
#include "row/expression.hpp"

namespace bench {

template <form Form, class Pipeline, class Result = decltype(row_expression<Form>())>
class loomtile_runner : public runner {
 public:
  loomtile_runner(Pipeline net, const workload& row, const operands& data)
      : net_(std::move(net)),
        output_shape_(row.output()),
        input_(stored_extents(row.input(), Form.in)),
        output_(stored_extents(row.output(), Form.out)) {
    const auto values = converted<activation>(
        Form.in == layout::nchw ? data.input : to_channels_last(data.input, row.input()));
    std::copy(values.begin(), values.end(), input_.begin());
  }

  void run() override { run_on(); }

  void run_on(const auto&... executor) {
    constexpr auto x = input_leaf<Form>();
    constexpr Result y{};
    net_.run(executor..., x = input_, y = output_);
  }

  std::vector<float> planar_output() override {
    const std::vector<float> values(output_.begin(), output_.end());
    return Form.out == layout::nchw ? values : to_planar(values, output_shape_);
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
  Pipeline net_;
  shape output_shape_;
  lt::tensor<activation> input_;
  lt::tensor<activation> output_;
};

template <form Form>
auto make_runner(const workload& row, const operands& data, auto... schedule) {
  auto net = compile_with(data, row_expression<Form>(), lt::target::cpu, schedule...);
  return std::make_unique<loomtile_runner<Form, decltype(net)>>(std::move(net), row, data);
}

template <form... Forms>
std::vector<variant> variants_of(const workload& row, const operands& data, auto... schedule) {
  std::vector<variant> variants;
  (variants.push_back({name_of(Forms), make_runner<Forms>(row, data, schedule...)}), ...);
  return variants;
}

std::vector<variant> variants_of_each_layout(const workload& row, const operands& data,
                                             auto... schedule) {
  using enum layout;
  return variants_of<form{nchw, nchw}, form{nchw, nhwc}, form{nhwc, nhwc}>(row, data, schedule...);
}

inline std::string loomtile_version() {
  return "xsimd " + dotted_version(XSIMD_VERSION_MAJOR, XSIMD_VERSION_MINOR, XSIMD_VERSION_PATCH);
}

}  // namespace bench
