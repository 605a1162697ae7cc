#include "kernels.hpp"

#include <loomtile/loomtile.hpp>

namespace {

namespace lt = loomtile;

constexpr auto x = lt::input<"x", float, 1, 1, SIDE, SIDE>;
constexpr auto w = lt::param<"w", float, 2, 1, 3, 3>;
constexpr auto y = x | lt::conv2d(w) | lt::relu() | lt::avg_pool2d(lt::window<2>);

auto net = lt::compile(y, lt::target::cpu, w = std::vector<float>(18, 0.5F));

}  // namespace

float computed_at_start = sum_of(std::vector<float>(100, 0.25F));

const char* const greeting = "hello";
std::string empty_at_start;

std::unique_ptr<teller> make_teller() { return std::make_unique<teller>(); }

float pooled_sum(const std::vector<float>& image) {
  ++calls;
  ++calls_on_this_thread;
  const lt::tensor<float> pooled = net(x = image);
  return sum_of(std::vector<float>(pooled.begin(), pooled.end()));
}

std::string explanation() { return lt::explain(net); }
