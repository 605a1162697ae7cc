// This row on loomtile's CUDA target. The schedule sets the precision and nothing else.
#include <loomtile/cuda.hpp>

#include "gpu/side.hpp"
#include "row/expression.hpp"

#if !defined(LOOMTILE_GPU_CASES)
#define LOOMTILE_GPU_CASES                                                              \
  {1, precision::f32}, {1, precision::tf32}, {1, precision::f16}, {32, precision::f32}, \
      {32, precision::tf32}, {                                                          \
    32, precision::f16                                                                  \
  }
#endif

namespace bench::gpu {
namespace {

struct variation {
  int batch;
  precision products;
};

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
contender prepare(const workload& row, const operands& data) {
  auto net = compile_with(data, row_expression<Form>(), lt::target::cuda, schedule_for<Products>());
  const auto enqueue = [net, row](const float* input, float* output) mutable {
    net.run(
        lt::on_stream(stream()),
        input_leaf<Form>() = lt::device_view(input, stored_extents(row.input(), Form.in)),
        row_expression<Form>() = lt::device_view(output, stored_extents(row.output(), Form.out)));
  };
  return {name_of(Form), Form.in == layout::nchw, Form.out == layout::nchw, enqueue};
}

/// A row that has a batch of its own keeps it.
template <variation Case>
void enter_case() {
  constexpr shape given = this_row.input();
  if constexpr (given.n == 1 || Case.batch == 1) {
    constexpr shape input{given.n * Case.batch, given.c, given.h, given.w};
    cases.push_back({LOOMTILE_BENCH_ROW_NAME, this_row.with_input(input), Case.products,
                     prepare<compared_form(input), Case.products>});
  }
}

constexpr variation variations[] = {LOOMTILE_GPU_CASES};

template <std::size_t... Place>
bool enter_cases(std::index_sequence<Place...> /*places*/) {
  (enter_case<variations[Place]>(), ...);
  return true;
}

[[maybe_unused]] const bool entered =
    enter_cases(std::make_index_sequence<std::size(variations)>{});

}  // namespace
}  // namespace bench::gpu
