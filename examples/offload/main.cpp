// Offloads what a back end supports, up to argmax, and only where there is enough work.
#include "../classifier.hpp"
#include "../special.hpp"
#include "../support.hpp"

namespace lt = loomtile;
using example::classifier;
using example::special;

constexpr auto split = lt::partition(
    classifier,
    lt::offload<special>(lt::stop_at<lt::op::argmax, lt::op::gather>, lt::min_work<1'000'000>));

// The convolutions merge into one call. The first `linear` is too small, and fuses with its bias on
// the host. The second comes after argmax.
static_assert(lt::plan_of(split, lt::target::cpu).calls == 1);

int main(int argc, char** argv) {
  example::draw_if_asked(argc, argv, lt::to_dot(split, lt::target::cpu));
  example::show("before", lt::to_string(classifier));
  example::show("after", lt::to_string(split));

  const lt::tensor<float> pixels = example::made_up("image", {1, 3, 32, 32});
  auto original = lt::compile(classifier, lt::target::reference, example::made_up_params{});
  auto net = lt::compile(split, lt::target::cpu, example::made_up_params{}, special{.device = 1});
  example::require_close("The partition", net(example::image = pixels),
                         original(example::image = pixels));
}
