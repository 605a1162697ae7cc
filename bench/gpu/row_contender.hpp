// This row on loomtile's CUDA target, in any layouts and with any schedule.
#pragma once

#include <loomtile/cuda.hpp>
#include <type_traits>

#include "gpu/side.hpp"
#include "row/expression.hpp"

namespace bench::gpu {
// Each file that includes this has another `this_row`, and the linker would merge these.
namespace {

using cuda_target = std::decay_t<decltype(lt::target::cuda)>;

template <precision Products>
constexpr auto schedule_for() {
  if constexpr (Products == precision::f32) {
    return lt::empty_schedule;
  } else if constexpr (Products == precision::tf32) {
    return lt::everywhere(lt::precision::tf32);
  } else {
    return lt::everywhere(lt::precision::f16) + lt::everywhere(lt::stored_as<lt::f16>);
  }
}

template <form Form, precision Products>
struct gpu_row {
  static constexpr bool has_halves = Products == precision::f16;
  using element = std::conditional_t<has_halves, lt::f16, float>;

  static constexpr workload row = this_row.with_input(Form.declared);

  static constexpr auto input() { return this_graph::input<Form.in, Form.declared, element>(); }

  static constexpr auto result() {
    const auto x = only_if<has_halves>(input(), lt::cast<float>());
    const auto y = this_graph::layers_on(only_if<Form.in == layout::nhwc>(x, lt::from_nhwc()));
    return only_if<Form.out == layout::nhwc>(only_if<has_halves>(y, lt::cast<lt::f16>()),
                                             lt::to_nhwc());
  }

  template <class Schedule, class Target = cuda_target>
  static contender prepare(const row_data& data) {
    auto net = compile_with(data.host, result(), Target{}, Schedule{});
    const device_tensor x = data.values.front().as({Form.in == layout::nchw, has_halves});
    const device_tensor y(data.row.output(), {Form.out == layout::nchw, has_halves});
    const auto view_of = [](const device_tensor& tensor, layout order) {
      return lt::device_view(static_cast<element*>(tensor.data()),
                             stored_extents(tensor.extents, order));
    };
    constexpr int kernels = lt::plan_of(result(), Target{}, Schedule{}).kernels;
    return {"loomtile", name_of(Form) + ", " + lt::detail::counted(kernels, "kernel"), y,
            [net, x, y, view_of]() mutable {
              net.run(lt::on_stream(stream()), input() = view_of(x, Form.in),
                      result() = view_of(y, Form.out));
            }};
  }
};

constexpr shape input_times(int batch) {
  constexpr shape given = this_row.input();
  return {given.n * batch, given.c, given.h, given.w};
}

}  // namespace
}  // namespace bench::gpu
