// Rewrites a convolution into two and a concatenation, by hand and with a ready rule.
#include "../support.hpp"

namespace lt = loomtile;
using lt::axis;
using lt::range;

constexpr auto x = lt::input<"x", float, 1, 4, 10, 10>;
constexpr auto y = x | lt::conv2d(lt::param<"w", float, 6, 4, 3, 3>);

// A rule applies wherever it can be called, and declines through `requires`.
constexpr auto halve = [](lt::is<lt::op::conv2d> auto conv, auto image, auto w)
  requires(decltype(conv)::groups == 1 && lt::extent_v<0, decltype(w)> >= 2)
{
  constexpr auto n = lt::extent_v<0, decltype(w)>;
  return lt::concat(conv(image, lt::slice(w, axis<0>, range<0, n / 2>)),
                    conv(image, lt::slice(w, axis<0>, range<n / 2, n>)), axis<1>);
};
constexpr auto halves = lt::rewrite(y, halve);

// The slices are folded in compile, and each half is written straight into the result.
static_assert(lt::plan_of(halves, lt::target::cpu).kernels == 2);
static_assert(lt::plan_of(halves, lt::target::cpu).intermediates == 0);

// The ready rule works out the halo of each part.
constexpr auto bands = lt::rewrite(y, lt::split_along<lt::dim::h, 3>);

int main(int argc, char** argv) {
  example::draw_if_asked(argc, argv, lt::to_dot(halves, lt::target::cpu));
  example::show("before", lt::to_string(y));
  example::show("after halve", lt::to_string(halves));
  example::show("after split_along<dim::h, 3>", lt::to_string(bands));

  const lt::tensor<float> image = example::made_up("x", {1, 4, 10, 10});
  const auto result_of = [&](auto computation, auto target) {
    return lt::compile(computation, target, example::made_up_params{})(x = image);
  };
  example::require_close("halve", result_of(halves, lt::target::cpu),
                         result_of(y, lt::target::reference));
  example::require_close("split_along", result_of(bands, lt::target::cpu),
                         result_of(y, lt::target::reference));
}
