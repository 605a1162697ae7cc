// This row on loomtile's CUDA target. The schedule sets the precision and nothing else.
#include <loomtile/cuda.hpp>

#include "gpu/side.hpp"
#include "row/expression.hpp"

namespace bench::gpu {
namespace {

struct variation {
  int batch;
  precision products;
  bool planar_too = false;  ///< beside the layouts of `compared_form`
};

#if defined(LOOMTILE_GPU_CASES)
constexpr variation variations[] = {LOOMTILE_GPU_CASES};
#else
constexpr variation variations[] = {{1, precision::f32},
                                    {1, precision::tf32},
                                    {32, precision::f32, true},
                                    {32, precision::tf32, true},
                                    {32, precision::f16}};
#endif

template <precision Products>
constexpr auto schedule_for() {
  if constexpr (Products == precision::f32) {
    return lt::empty_schedule;
  } else if constexpr (Products == precision::tf32) {
    return lt::everywhere(lt::precision::tf32);
  } else {
    return lt::everywhere(lt::precision::f16);
  }
}

template <form Form, precision Products>
contender prepare(const row_data& data) {
  auto net =
      compile_with(data.host, row_expression<Form>(), lt::target::cuda, schedule_for<Products>());
  const device_tensor input = data.values.front().as({.is_planar = Form.in == layout::nchw});
  const device_tensor output(data.row.output(), {.is_planar = Form.out == layout::nchw});
  const auto enqueue = [net, input, output]() mutable {
    net.run(lt::on_stream(stream()),
            input_leaf<Form>() =
                lt::device_view(input.floats(), stored_extents(input.extents, Form.in)),
            row_expression<Form>() =
                lt::device_view(output.floats(), stored_extents(output.extents, Form.out)));
  };
  return {name_of(Form), Form.in == layout::nchw && Form.out == layout::nchw, output, enqueue};
}

/// A row that has a batch of its own keeps it.
template <variation Case>
void enter_case() {
  constexpr shape given = this_row.input();
  if constexpr (given.n == 1 || Case.batch == 1) {
    constexpr shape input{given.n * Case.batch, given.c, given.h, given.w};
    constexpr form usual = compared_form(input);
    cases.push_back({LOOMTILE_BENCH_ROW_NAME,
                     this_row.with_input(input),
                     Case.products,
                     {prepare<usual, Case.products>}});
    if constexpr (Case.planar_too && usual.out != layout::nchw)
      cases.back().forms.push_back(prepare<form{layout::nchw, layout::nchw, input}, Case.products>);
  }
}

template <std::size_t... Place>
bool enter_cases(std::index_sequence<Place...> /*places*/) {
  (enter_case<variations[Place]>(), ...);
  return true;
}

[[maybe_unused]] const bool entered =
    enter_cases(std::make_index_sequence<std::size(variations)>{});

}  // namespace
}  // namespace bench::gpu
