// This row's cases beside cuDNN. The schedule sets the precision and nothing else.
#include "gpu/row_contender.hpp"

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
// The most useful first, in case time runs out.
constexpr variation variations[] = {{32, precision::tf32, true},
                                    {32, precision::f16},
                                    {32, precision::f32, true},
                                    {1, precision::f32},
                                    {1, precision::tf32}};
#endif

template <form Form, precision Products>
row_form form_of() {
  return {Form.in == layout::nchw && Form.out == layout::nchw,
          gpu_row<Form, Products>::template prepare<decltype(schedule_for<Products>())>};
}

/// A row that has a batch of its own keeps it.
template <variation Case>
void enter_case() {
  constexpr bool has_batch = this_row.input().n > 1;
  if constexpr (!has_batch || Case.batch > 1) {
    constexpr shape input = input_times(has_batch ? 1 : Case.batch);
    constexpr form usual = compared_form(input);
    std::vector<row_form> forms{form_of<usual, Case.products>()};
    if constexpr (Case.planar_too && usual.out != layout::nchw)
      forms.push_back(form_of<form{layout::nchw, layout::nchw, input}, Case.products>());
    enter_row(LOOMTILE_BENCH_ROW_NAME, gpu_row<usual, Case.products>::row, Case.products, forms);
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
