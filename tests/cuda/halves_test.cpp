// Tensors of 16 bits in memory: those that are declared so, and those that `stored_as` asks for.
#include <algorithm>
#include <vector>

#include "cuda/fixtures.hpp"
#include "support/workloads.hpp"

namespace cuda_test::halves_test {
namespace {

using lt::bf16;
using lt::f16;
using support::convolved;

TEST_CASE("a layer reads a declared tensor of 16 bits in place, and on tensor cores if it can") {
  constexpr auto x = lt::input<"x", f16, dyn, 72, dyn, dyn>;
  constexpr auto both = x | lt::conv2d(lt::param<"w", f16, 20, 72, 3, 3>, lt::padding<1>);
  static_assert(lt::plan_of(both, gpu).kernels == 1);
  CHECK(says(lt::explain(both, gpu), "on tensor cores in f16"));
  check(oracle(both, ragged()), lt::everywhere(lt::pipeline_depth<3>));

  constexpr auto mixed = lt::outputs(x | lt::conv2d(weights<4, 72, 1, 1>),
                                     x | lt::cast<float>() | lt::max_pool2d(lt::window<1>));
  static_assert(lt::plan_of(mixed, gpu).kernels == 2);
  CHECK(!says(lt::explain(mixed, gpu), "tensor cores"));
  check(oracle(mixed, ragged()));
}

TEST_CASE("a chunk of planar halves stops at the last channel") {
  // The next planes are another image's, and zero weights would not hide its infinities.
  constexpr auto x = lt::input<"x", f16, 2, 12, 1, 3>;
  constexpr auto w = lt::param<"w", f16, 1, 12, 1, 1>;
  std::vector<f16> pixels(72, f16(infinity));
  std::fill_n(pixels.begin(), 36, f16(2.F));
  constexpr auto y = x | lt::conv2d(w);
  CHECK(says(lt::explain(y, gpu), "on tensor cores in f16"));
  CHECK(lt::compile(y, gpu, w = std::vector<f16>(12, f16(1.F)))(x = pixels)[0] == 24);
}

TEST_CASE("stored_as rounds what it stores, and nothing else") {
  constexpr auto x = lt::input<"x", float, 3>;
  constexpr auto hidden = x + lt::lit<1>;
  constexpr auto y = hidden + x;
  const auto second_with = [&](auto storage) {
    return lt::compile(y, gpu, lt::at(hidden, storage))(x = {0, 0x1.8p-11F, 1e5F});
  };
  CHECK(second_with(lt::stored_as<float>)[1] == 1 + 0x3p-11F);
  CHECK(second_with(lt::stored_as<f16>)[1] == 1 + 0x1p-10F + 0x1.8p-11F);
  CHECK(second_with(lt::stored_as<f16>)[2] == infinity);
  CHECK(second_with(lt::stored_as<bf16>)[1] == 1 + 0x1.8p-11F);
  CHECK(second_with(lt::stored_as<bf16>)[2] == 1e5F + 99840);
  static_assert(!lt::is_legal(y, gpu, lt::at(y, lt::stored_as<f16>)));
  static_assert(!lt::is_legal(y, lt::target::reference, lt::at(hidden, lt::stored_as<f16>)));
  static_assert(lt::is_legal(y, lt::target::reference, lt::everywhere(lt::stored_as<f16>)));
}

TEST_CASE("a network with its tensors in 16 bits, through views, residuals and every class") {
  constexpr auto stem = convolved<"stem", 16, 3>(images<3>) | lt::relu();
  constexpr auto each = convolved<"each", 16, 3, 1, 16>(stem);
  constexpr auto joined = lt::concat(each + stem, stem | lt::softmax(lt::axis<1>),
                                     stem | lt::avg_pool2d(lt::window<1>), lt::axis<1>);
  constexpr auto y = convolved<"head", 6, 1>(joined | lt::slice(lt::axis<1>, lt::range<8, 44>));
  const std::string plan = lt::explain(y, gpu, lt::everywhere(lt::stored_as<f16>));
  CHECK(says(plan, ", as f16"));
  CHECK(says(plan, "on tensor cores in f16"));
  check(oracle(y, ragged({}, short_factors)), lt::everywhere(lt::stored_as<f16>));
  check(oracle(y, ragged({}, shortest_factors)), lt::everywhere(lt::stored_as<bf16>));
}

TEST_CASE("the workspace takes half the bytes") {
  constexpr auto x = lt::input<"x", float, 64, 16>;
  constexpr auto y = x | lt::linear(weights<32, 16>) | lt::linear(lt::param<"v", float, 4, 32>);
  const support::random_params params{1};
  CHECK(lt::compile(y, gpu, lt::everywhere(lt::stored_as<bf16>), params).workspace_bytes() ==
        64 * 32 * 2);
}

}  // namespace
}  // namespace cuda_test::halves_test
