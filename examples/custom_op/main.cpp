// Uses the operators of operators.hpp, and puts one in the place of a built-in one.
#include "../support.hpp"
#include "operators.hpp"

namespace lt = loomtile;

constexpr auto x = lt::input<"x", float, 1, 3, 24, 24>;
constexpr auto slope = lt::input<"slope", float>;
constexpr auto first =
    x | lt::conv2d(lt::param<"w1", float, 8, 3, 3, 3>) | lt::bias_add(lt::param<"b1", float, 8>);
constexpr auto smooth =
    first | lt::map<mine::leaky>(slope) | lt::stencil<mine::median>(lt::window<3>, lt::padding<1>);
constexpr auto second = smooth | lt::conv2d(lt::param<"w2", float, 4, 8, 1, 1>) |
                        lt::bias_add(lt::param<"b2", float, 4>);
constexpr auto y = mine::swish(second);

// The activation and the median filter fuse with the convolution before them.
static_assert(lt::plan_of(smooth, lt::target::cpu).kernels == 1);

constexpr auto use_mine = [](lt::is<lt::op::bias_add> auto /*add*/, auto image, auto bias) {
  return mine::bias_add(image, bias);
};
constexpr auto in_one_place = lt::rewrite(y, use_mine, lt::only(second));
constexpr auto everywhere = lt::rewrite(y, use_mine);

int main(int argc, char** argv) {
  example::draw_if_asked(argc, argv, lt::to_dot(in_one_place, lt::target::cpu));
  example::show("before", lt::to_string(y));
  example::show("with my_bias_add in one place", lt::to_string(in_one_place));
  example::show("with my_bias_add everywhere", lt::to_string(everywhere));
  example::show("the plan with it in one place", lt::explain(in_one_place, lt::target::cpu));

  const lt::tensor<float> image = example::made_up("x", {1, 3, 24, 24});
  const auto result_of = [&](auto computation, auto target) {
    return lt::compile(computation, target, example::made_up_params{})(x = image, slope = 0.1F);
  };
  const lt::tensor<float> expected = result_of(y, lt::target::reference);
  example::require_close("One place", result_of(in_one_place, lt::target::cpu), expected);
  example::require_close("Everywhere", result_of(everywhere, lt::target::cpu), expected);
}
