// The direct and Winograd cores on parts of their output, and on shapes far from a square.
#include <cstdint>
#include <vector>

#include "cpu/fixtures.hpp"

namespace cpu_test::ranges_test {
namespace {

using lt::index_t;
using lt::detail::interval;
using support::guard;
using support::layout;
using support::placed_tensor;

constexpr auto w = weights<19, 5, 3, 3>;
constexpr auto y = images<5> | lt::conv2d(w, lt::padding<1>);
constexpr auto by_channels = along_channels<lanes, 3>(y);
constexpr auto by_width = along_width<2, lanes>(y);
constexpr auto by_patches =
    lt::at(y, lt::algorithm::winograd_4x4, lt::tile<dim::c, lanes>, lt::tile<dim::w, 12>);

template <class Schedule>
constexpr const lt::detail::kernel_entry& kernel_for(Schedule /*schedule*/) {
  using request = lt::detail::request_for<y, tiny_cache, Schedule{}>;
  return *lt::detail::entry_at<request, 0>;
}

/// Some columns of an image.
lt::tensor<double> columns_of(const lt::tensor<double>& whole, interval columns) {
  const lt::extents& shape = whole.extents();
  lt::tensor<double> part(lt::extents{shape[0], shape[1], shape[2], columns.size()});
  const auto width = static_cast<std::size_t>(columns.size());
  for (std::size_t i = 0; i < part.size(); ++i) {
    part[i] = whole[i / width * static_cast<std::size_t>(shape[3]) +
                    static_cast<std::size_t>(columns.begin) + i % width];
  }
  return part;
}

/// Runs `y` on tensors that hold only the wanted columns and their inputs, against a guard page.
lt::tensor<double> compute(const lt::detail::kernel_entry& kernel, const lt::tensor<double>& x,
                           interval columns, layout order, guard side) {
  using lt::detail::dtype;
  const lt::extents& in = x.extents();
  const interval needed{std::max<index_t>(columns.begin - 1, 0), std::min(columns.end + 1, in[3])};
  const placed_tensor input = placed_input(dtype::f32, columns_of(x, needed), order, side);
  const placed_tensor output(dtype::f32, {in[0], 19, in[2], columns.size()}, order, side,
                             support::output_poison);
  lt::tensor<float> filters = support::random_tensor({19, 5, 3, 3}, 1);
  const auto whole = [&](const placed_tensor& part, index_t channels, index_t first) {
    const lt::tensor_view<float> view = part.view<float>();
    return lt::detail::tensor_ref{
        view.data() - first * view.strides()[3], {in[0], channels, in[2], in[3]}, view.strides()};
  };
  const lt::detail::tensor_ref tensors[] = {
      whole(input, 5, needed.begin),
      {filters.data(), filters.extents(), lt::detail::row_major(filters.extents())},
      whole(output, 19, columns.begin)};
  const lt::detail::step_links links{
      .core = 2, .output = 2, .operands = {0, 1}, .operand_count = 2};
  lt::detail::step_call call{tensors, &links};
  const auto room = [](index_t bytes) {
    return support::guarded_buffer(static_cast<std::size_t>(lt::detail::round_up(bytes, 64)),
                                   guard::after);
  };
  const support::guarded_buffer packed = room(kernel.packed_bytes(call));
  const support::guarded_buffer scratch = room(kernel.scratch_bytes(call));
  kernel.pack(call, packed.data());
  call.packed = packed.data();
  call.scratch = scratch.data();
  call.wanted = {{0, in[0]}, {0, in[2]}, columns, {}};
  call.axes = {{0, 1, 2, 3}};
  kernel.run(call);
  CHECK(output.surroundings_are_untouched());
  return output.values();
}

void check_columns(const lt::detail::kernel_entry& kernel, const lt::extents& shape) {
  const lt::tensor<float> drawn = support::random_tensor(shape, 2);
  lt::tensor<double> x(shape);
  std::copy(drawn.begin(), drawn.end(), x.begin());
  const index_t width = shape[3];
  const auto whole = compute(kernel, x, {0, width}, layout::dense, guard::after);
  for (const interval columns :
       {interval{0, 4}, {4, 8}, {8, width / 4 * 4}, {4, width}, {(width - 1) / 4 * 4, width}}) {
    for (const layout order : {layout::dense, layout::channels_last}) {
      for (const guard side : {guard::before, guard::after}) {
        INFO("columns ", columns.begin, " to ", columns.end, " of ", width);
        CHECK(support::difference(compute(kernel, x, columns, order, side),
                                  columns_of(whole, columns), support::exact) == "");
      }
    }
  }
}

TEST_CASE("a range of columns touches only what it needs, and has the same bits as the whole") {
  for (const lt::extents& shape : {lt::extents{2, 5, 5, 13}, lt::extents{1, 5, 3, 211}}) {
    check_columns(kernel_for(by_channels), shape);
    check_columns(kernel_for(by_width), shape);
    check_columns(kernel_for(by_patches), shape);
  }
}

TEST_CASE("long rows go in strips, and narrow images run on over rows and items") {
  const oracle reference(y, {.runs = {{{1, 1, 1, 401}},
                                      {{2, 1, 3, 129}},
                                      {{37, 1, 1, 1}},
                                      {{1, 1, 150, 1}},
                                      {{11, 1, 4, 4}},
                                      {{7, 1, 2, 3}}},
                             .within = support::winograd_rounding});
  reference.check(tiny_cache, by_channels);
  reference.check(tiny_cache, by_width);
  reference.check(tiny_cache, by_patches);
}

TEST_CASE("the workspace does not grow with the length of a row") {
  const auto check = [](const lt::detail::kernel_entry& kernel) {
    const auto scratch_for = [&](index_t width) {
      const lt::detail::tensor_ref tensors[] = {{nullptr, {1, 5, 8, width}, {}},
                                                {nullptr, {19, 5, 3, 3}, {}},
                                                {nullptr, {1, 19, 8, width}, {}}};
      const lt::detail::step_links links{.core = 2, .output = 2, .operands = {0, 1}};
      return kernel.scratch_bytes({tensors, &links});
    };
    CHECK(scratch_for(10'000'000) == scratch_for(10'000));
  };
  check(kernel_for(by_channels));
  check(kernel_for(by_width));
  check(kernel_for(by_patches));
}

}  // namespace
}  // namespace cpu_test::ranges_test
