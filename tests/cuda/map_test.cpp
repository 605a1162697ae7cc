// Element-wise steps and copies, in packs of 16 bytes and in transposed tiles.
#include "cuda/fixtures.hpp"

namespace cuda_test::map_test {
namespace {

/// Rows of whole packs and of ragged ones, over more than one block and tile.
support::sweep in_every_layout() {
  return {.runs = {{{2, 1, 37, 16}}, {{1, 1, 3, 67}}, {{3, 1, 2, 2}}, {{0, 1, 2, 2}}}};
}

TEST_CASE("an activation, with operands that are whole, broadcast and single numbers") {
  constexpr auto x = images<8>;
  constexpr auto other = lt::input<"other", float, dyn, 8, dyn, dyn>;
  constexpr auto y = (x | lt::bias_add(bias<8>) | lt::relu()) * lt::input<"gain", float> +
                     other * other - lt::input<"row", float, dyn>;
  static_assert(lt::plan_of(y, gpu).kernels == 1 && lt::plan_of(y, gpu).scalar_kernels == 0);
  check(oracle(lt::outputs(y, x | lt::relu()), in_every_layout()));
}

TEST_CASE("elements of every size") {
  constexpr auto bytes = lt::input<"x", lt::u8, dyn, 16, dyn, dyn>;
  check(oracle(lt::outputs(bytes * bytes + lt::lit<7>, bytes > lt::lit<9>,
                           bytes | lt::cast<lt::f16>(), bytes | lt::cast<lt::i64>() | lt::to_nhwc(),
                           lt::input<"wide", lt::i64, dyn, dyn> | lt::transpose()),
               in_every_layout()));
}

TEST_CASE("copies follow their access maps") {
  constexpr auto x = images<12>;
  constexpr auto y =
      lt::outputs(x | lt::flatten(), x | lt::slice(lt::axis<1>, lt::range<10, 1, -3>),
                  (x | lt::depth_to_space(lt::block_size<2>)) * lt::lit<3>,
                  lt::input<"rows", float, dyn, 6, 8> | lt::reshape(lt::shape<lt::keep, 2, 12, 2>));
  static_assert(lt::plan_of(y, gpu).scalar_kernels == 0);
  check(oracle(y, in_every_layout()));
  check(oracle(
      lt::outputs(lt::input<"x", float, 2, 3, 6, 4> | lt::space_to_depth(lt::block_size<2>),
                  lt::input<"many", float, 700, 3, 3> | lt::transpose(lt::perm<0, 2, 1>),
                  lt::input<"one", float, 3, 1> | lt::expand(lt::lit<2>, lt::lit<3>, lt::lit<8>))));
}

TEST_CASE("a resize without f64 picks the same inputs") {
  constexpr auto x = lt::input<"x", float, 1, 1, 2, dyn>;
  constexpr auto to_width = [=](auto... how) {
    return x | lt::resize_to(lt::lit<lt::keep>, lt::lit<lt::keep>, lt::lit<3>,
                             lt::extent_of<0>(lt::input<"like", float, dyn>), how...);
  };
  support::sweep plan{.runs = {}, .placements = {support::varied_placements().front()}};
  for (const lt::index_t from : {1, 3, 7, 30, 333, 1920}) {
    for (const lt::index_t to : {1, 9, 10, 224, 999})
      plan.runs.push_back({{from}, {{"like", {to}}}});
  }
  check(oracle(
      lt::outputs(to_width(), to_width(lt::coordinates::asymmetric, lt::rounding::floor),
                  to_width(lt::coordinates::align_corners, lt::rounding::ceil),
                  to_width(lt::interpolation::linear), x | lt::resize(lt::scale_by<1, 1.7F>)),
      plan));
}

}  // namespace
}  // namespace cuda_test::map_test
