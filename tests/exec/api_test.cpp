// The documented spellings, as a program that uses the whole namespace beside <cmath> has them.
#include <doctest/doctest.h>

#include <cmath>
#include <cstddef>
#include <loomtile/loomtile.hpp>
#include <type_traits>
#include <utility>
#include <vector>

#include "io/fixtures.hpp"

using namespace loomtile;  // NOLINT(google-build-using-namespace)

namespace exec_test::api_test {

using doctest::Contains;
using floats = std::vector<float>;
using io_test::values_of;

constexpr auto x = input<"x", float, dyn, 1, 28, 28>;
constexpr auto w = param<"w", float, 6, 1, 3, 3>;
constexpr auto b = param<"b", float, 6>;
constexpr auto c = x | conv2d(w);
constexpr auto r = c | bias_add(b) | relu();
constexpr auto y = r | avg_pool2d(window<2>);

static_assert(plan_of(y, target::cpu).kernels == 1);

// Small integers, so that every order of summing gives the same floats.
floats integers(std::size_t count) {
  floats values(count);
  for (std::size_t i = 0; i < count; ++i) values[i] = static_cast<float>(i * i % 11) - 4;
  return values;
}

struct flagship {
  floats weights = integers(54);
  floats bias = integers(6);
  floats images = integers(2 * 28 * 28);
  floats expected = values_of(compile(y, target::reference, w = weights, b = bias)(x = images));
  floats pooled = floats(2 * 6 * 13 * 13, -1);
};

TEST_CASE_FIXTURE(flagship, "a pipeline runs into the caller's memory, or into a new tensor") {
  auto net = compile(y, target::cpu, w = weights, b = bias);
  weights.assign(54, 0);  // `compile` has made its own copies
  bias.assign(6, 0);
  net.run(x = images, y = pooled);
  CHECK(pooled == expected);

  auto fresh = net(x = images);
  CHECK(fresh.extents() == extents{2, 6, 13, 13});
  CHECK(floats(fresh.data(), fresh.data() + fresh.size()) == expected);
  CHECK(explain(net).c_str() == Contains("kernel 1: conv2d + bias_add + relu + avg_pool2d"));
  CHECK(explain(net).c_str() == Contains("\nworkspace "));
}

TEST_CASE_FIXTURE(flagship, "schedules change the kernels and not the result") {
  constexpr auto conv_part = at(c, tile<dim::c, 6>, vectorize<dim::w>, algorithm::direct);
  constexpr auto pool_part = at(y, tile<dim::h, 4>, parallel<dim::n>);
  auto one_kernel = compile(y, target::cpu, conv_part + pool_part, w = weights, b = bias);
  auto two_kernels = compile(y, target::cpu, at(r, materialize), w = weights, b = bias);
  CHECK(explain(one_kernel).starts_with("1 kernel on"));
  CHECK(explain(two_kernels).starts_with("2 kernels on"));
  CHECK(values_of(one_kernel(x = images)) == expected);
  CHECK(values_of(two_kernels(x = images)) == expected);
}

class detector {
 public:
  detector(const floats& weights, const floats& bias) : net_(w = weights, b = bias) {}
  explicit detector(pipeline<y, target::cpu> net) : net_(std::move(net)) {}
  floats detect(const floats& images) { return values_of(net_(x = images)); }

 private:
  pipeline<y, target::cpu> net_;
};
static_assert(std::is_nothrow_move_constructible_v<detector>);

TEST_CASE_FIXTURE(flagship, "a pipeline can be a member") {
  std::vector<detector> detectors;
  detectors.emplace_back(weights, bias);
  detectors.emplace_back(compile(y, target::cpu, w = weights, b = bias));
  for (detector& each : detectors) CHECK(each.detect(images) == expected);
}

TEST_CASE_FIXTURE(flagship, "a batch of zero is fine") {
  auto net = compile(y, target::cpu, at(r, materialize), w = weights, b = bias);
  floats none;
  net.run(x = none, y = none);
  CHECK(net(x = none).extents() == extents{0, 6, 13, 13});
  CHECK(values_of(net(x = images)) == expected);
}

TEST_CASE("constants, run-time numbers and several results") {
  constexpr auto v = input<"v", float, 2>;
  constexpr auto alpha = input<"alpha", float>;
  constexpr auto boxes = v * lit<0.5f> | tag<"boxes">;
  constexpr auto scores = boxes * alpha;
  auto net = compile(outputs(boxes, scores), target::reference);
  floats first(2);
  floats second(2);
  net.run(scores = second, v = {2, 4}, boxes = first, alpha = 0.25f);
  CHECK(first == floats{1, 2});
  CHECK(second == floats{0.25f, 0.5f});

  const auto [halves, scaled] = net(v = {2, 4}, alpha = 3);
  CHECK(values_of(halves) == floats{1, 2});
  CHECK(values_of(scaled) == floats{3, 6});
}

template <name P, int Out>
constexpr auto dense(auto in) {
  return in | linear(param<P + ".weight", float, Out, extent_v<1, decltype(in)>>) |
         bias_add(param<P + ".bias", float, Out>);
}

TEST_CASE("a weights file binds params by name, and the last binding decides") {
  using io_test::bytes_of;
  constexpr auto v = input<"v", float, 1, 2>;
  constexpr auto z = dense<"fc" + digits<1>, 1>(v);
  constexpr auto bias = param<"fc1.bias", float, 1>;
  const io_test::scratch_folder folder;
  const auto file = [&](const char* file_name, const std::vector<io_test::named_tensor>& tensors) {
    return load_weights(folder.write(io_test::safetensors_of(tensors), file_name));
  };
  const auto whole = file("whole", {{"fc1.weight", "F32", "[1,2]", bytes_of<float>({1, 2})},
                                    {"fc1.bias", "F32", "[1]", bytes_of<float>({10})},
                                    {"unused", "F32", "[1]", bytes_of<float>({0})}});
  const auto patch = file("patch", {{"fc1.bias", "F32", "[1]", bytes_of<float>({20})}});
  const auto wrong = file("wrong", {{"fc1.bias", "F32", "[2]", bytes_of<float>({0, 0})}});
  const floats mine{30};
  const auto result_with = [&](const auto&... params) {
    return compile(z, target::reference, params...)(v = {1, 1})[0];
  };

  CHECK(result_with(whole) == 13);
  CHECK(result_with(whole, bias = mine) == 33);
  CHECK(result_with(bias = mine, whole) == 13);
  CHECK(result_with(whole, patch) == 23);
  CHECK(result_with(patch, whole) == 13);
  CHECK(result_with(whole, wrong, bias = mine) == 33);
  CHECK_THROWS_WITH_AS(result_with(patch), Contains("fc1.weight"), error);
  CHECK_THROWS_WITH_AS(result_with(whole, wrong), Contains("fc1.bias"), error);
}

}  // namespace exec_test::api_test
