// The forms that bound data can take, and the errors for data that does not fit.
#include <doctest/doctest.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <loomtile/loomtile.hpp>
#include <span>
#include <utility>
#include <vector>

namespace exec_test::binding_test {
namespace {

namespace lt = loomtile;
using doctest::Contains;
using floats = std::vector<float>;

constexpr auto x = lt::input<"x", float, lt::dyn, 2>;
constexpr auto w = lt::param<"w", float, 2>;
constexpr auto h = x * w;
constexpr auto y = h | lt::relu();

auto scaler(const auto& weights) {
  return lt::compile(y, lt::target::cpu, lt::at(h, lt::materialize), w = weights);
}

struct scaling {
  decltype(scaler(floats{})) net = scaler(floats{10, 100});
  floats in{1, 2, 3, 4};
  floats out = floats(4, -1);
  const floats expected{10, 200, 30, 400};

  floats result_for(const auto& binding) {
    const lt::tensor<float> result = net(binding);
    return {result.begin(), result.end()};
  }

  void check_refused(const auto& input, const auto& output, const char* reason) {
    CHECK_THROWS_WITH_AS(net.run(input, output), Contains(reason), lt::error);
    CHECK(out == floats(4, -1));
    CHECK(result_for(x = in) == expected);
  }
};

TEST_CASE_FIXTURE(scaling, "an input may be any contiguous range, a tensor or a view") {
  const float plain[] = {1, 2, 3, 4};
  lt::tensor<float> owned({2, 2});
  for (int i = 0; i < 4; ++i) owned[i] = plain[i];
  CHECK(result_for(x = plain) == expected);
  CHECK(result_for(x = std::to_array(plain)) == expected);
  CHECK(result_for(x = std::span(plain)) == expected);
  CHECK(result_for(x = {1, 2, 3, 4}) == expected);
  CHECK(result_for(x = owned) == expected);
  CHECK(result_for(x = lt::view(plain, {in.size() / 2, short{2}})) == expected);
}

TEST_CASE_FIXTURE(scaling, "an input's strides may skip, swap, reverse or repeat") {
  const floats pitched{1, 2, 0, 3, 4};
  CHECK(result_for(x = lt::view(pitched.data(), {2, 2}, lt::strides{3, 1})) == expected);
  CHECK(result_for(x = lt::view(in.data(), {2, 2}, {1, 2})) == floats{10, 300, 20, 400});
  CHECK(result_for(x = lt::view(&in[3], {2, 2}, {-2, -1})) == floats{40, 300, 20, 100});
  CHECK(result_for(x = lt::view(in.data(), {2, 2}, {0, 1})) == floats{10, 200, 10, 200});
}

TEST_CASE_FIXTURE(scaling, "a result may be a span, a tensor or a region") {
  net.run(x = in, y = std::span(out));
  CHECK(out == expected);
  lt::tensor<float> owned({2, 2});
  net.run(x = in, y = owned);
  CHECK(owned(1, 1) == 400);
  floats canvas(7, -1);
  net.run(x = in, y = lt::view(&canvas[1], {2, 2}, {3, 1}));
  CHECK(canvas == floats{-1, 10, 200, -1, 30, 400, -1});
}

TEST_CASE_FIXTURE(scaling, "a param may be strided") {
  const floats spaced{100, 0, 10};
  net = scaler(lt::view(&spaced[2], {2}, {-2}));
  CHECK(result_for(x = in) == expected);
}

TEST_CASE("a param of the wrong size, or with no memory, is refused") {
  CHECK_THROWS_WITH_AS(scaler(floats(3)),
                       "param `w` is [2] and needs 2 elements, but the data bound to it has 3",
                       lt::error);
  CHECK_THROWS_WITH_AS(scaler(lt::view(static_cast<float*>(nullptr), {2})),
                       Contains("param `w` is [2] and needs 2 elements, but is bound to a null"),
                       lt::error);
}

TEST_CASE_FIXTURE(scaling, "a wrong size is refused") {
  check_refused(x = floats(5), y = out,
                "input `x` is [dyn, 2] and needs a multiple of 2 elements, but the data bound to "
                "it has 5");
  check_refused(x = floats(6), y = out,
                "the result (relu) is [3, 2] and needs 6 elements, but the data bound to it has 4");
  check_refused(x = lt::view(in.data(), {1, 4}), y = out,
                "input `x` is [dyn, 2], but the data bound to it is [1, 4]");
  check_refused(x = lt::view(in.data(), {4}), y = out, "but the data bound to it is [4]");
  check_refused(x = in, y = lt::view(out.data(), {1, 2}),
                "the result (relu) is [2, 2], but the data bound to it is [1, 2]");
}

TEST_CASE_FIXTURE(scaling, "a null pointer is refused, unless there are no elements") {
  float* const null = nullptr;
  check_refused(x = lt::view(null, {2, 2}), y = out,
                "input `x` is [2, 2] and needs 4 elements, but is bound to a null pointer");
  check_refused(x = in, y = lt::view(null, {2, 2}), "the result (relu) is [2, 2] and needs 4");
  CHECK_NOTHROW(net.run(x = lt::view(null, {0, 2}), y = lt::view(null, {0, 2})));
}

TEST_CASE_FIXTURE(scaling, "bad strides and extents are refused") {
  constexpr lt::index_t most = std::numeric_limits<lt::index_t>::max();
  check_refused(x = lt::view(in.data(), {2, 2}, {1}), y = out,
                "input `x` has the extents [2, 2], but the strides [1]");
  check_refused(x = lt::view(in.data(), {2, 2}, {most, 1}), y = out, "span over 2^48");
  check_refused(x = lt::view(in.data(), {2, 2}, {-most - 1, 1}), y = out, "span over 2^48");
  check_refused(x = in, y = lt::view(out.data(), {2, 2}, {0, 1}), "may overlap one another");
  check_refused(x = in, y = lt::view(out.data(), {2, 2}, {1, 1}), "may overlap one another");
  check_refused(x = lt::view(in.data(), {most, 2}), y = out, "input `x`: the extents");
  check_refused(x = lt::view(in.data(), {std::size_t{0} - 2, 2}), y = out, "[-2, 2]");
}

TEST_CASE_FIXTURE(scaling, "a run that is refused does not grow the workspace") {
  const std::size_t before = net.workspace_bytes();
  const floats many(2000);
  CHECK_THROWS_AS(net.run(x = many, y = out), lt::error);
  CHECK(net.workspace_bytes() == before);
  // No machine has room for this, and asking for it would hide the mistake behind bad_alloc.
  check_refused(x = lt::view(in.data(), {1LL << 46, 2}), y = out, "the result (relu) is [70368");
}

TEST_CASE_FIXTURE(scaling, "a result must not share memory with an input") {
  check_refused(
      x = out, y = out,
      "the result (relu) [2, 2], of 4 elements, overlaps input `x` [2, 2], of 4 elements");
  check_refused(x = std::span(out).first(2), y = std::span(out).subspan(1, 2), "overlaps input");

  floats halves{1, 2, 0, 0, 3, 4, 0, 0};
  net.run(x = lt::view(halves.data(), {2, 2}, {4, 1}), y = lt::view(&halves[2], {2, 2}, {4, 1}));
  CHECK(halves == floats{1, 2, 10, 200, 3, 4, 30, 400});
}

TEST_CASE("results must not share memory with each other") {
  auto net = lt::compile(lt::outputs(h, y), lt::target::reference, w = {1, 1});
  floats out(2, -1);
  CHECK_THROWS_WITH_AS(net.run(x = {1, 2}, h = out, y = out),
                       Contains("result 0 (multiply) [1, 2], of 2 elements, overlaps result 1"),
                       lt::error);
  CHECK(out == floats(2, -1));
}

TEST_CASE("a dyn extent never broadcasts") {
  constexpr auto z = lt::input<"z", float, lt::dyn, 2>;
  auto net = lt::compile(x * z, lt::target::reference);
  CHECK_THROWS_WITH_AS(static_cast<void>(net(x = floats(2), z = floats(6))),
                       Contains("multiply: the shapes [1, 2] and [3, 2] do not broadcast"),
                       lt::error);
  CHECK(net(x = floats(6), z = floats(6)).extent(0) == 3);
}

TEST_CASE("nor does a dyn vector of scales or of statistics") {
  constexpr auto bytes = lt::input<"bytes", lt::u8, 1, 3>;
  constexpr auto s = lt::input<"s", float, lt::dyn>;
  constexpr auto t = lt::input<"t", float, lt::dyn>;
  const std::vector<lt::u8> levels{1, 2, 3};
  const std::vector<float> one{4};
  const std::vector<float> three{4, 4, 4};
  auto scales = lt::compile(bytes | lt::dequantize(s, lt::lit<0>), lt::target::reference);
  CHECK(scales(bytes = levels, s = three)[2] == 12);
  CHECK_THROWS_WITH(static_cast<void>(scales(bytes = levels, s = one)),
                    doctest::Contains("make it [3]"));

  constexpr auto reals = bytes | lt::cast<float>();
  const auto check = [&](auto normalised) {
    auto net = lt::compile(normalised, lt::target::reference);
    CHECK(net(bytes = levels, s = three, t = three)[2] == doctest::Approx(2));
    CHECK_THROWS_WITH(static_cast<void>(net(bytes = levels, s = three, t = one)),
                      doctest::Contains("equally long"));
  };
  check(reals | lt::batch_norm(s, s, t, s));
  check(reals | lt::batch_norm(s, s, s, t));
}

struct own_multiply {
  static constexpr std::string_view name = "multiply";
  auto operator()(auto a, auto b) const { return a + b; }
};

TEST_CASE("the operands of a user's `multiply` are not taken for scales") {
  constexpr auto bytes = lt::input<"bytes", lt::u8, 1>;
  constexpr auto a = lt::input<"a", float>;
  auto net =
      lt::compile(bytes | lt::dequantize(lt::map<own_multiply>(a, lt::lit<2.0F>), lt::lit<0>),
                  lt::target::reference);
  CHECK(net(bytes = {3}, a = 0.0F)[0] == 6);
}

TEST_CASE("a tensor that was moved from is empty") {
  lt::tensor<float> large({5, 5});
  lt::tensor<float> small({2});
  small = std::move(large);
  CHECK(small.size() == 25);
  CHECK(large.extents() == lt::extents{0});  // NOLINT(bugprone-use-after-move)
}

TEST_CASE("a number is bound by value, if its type can hold it") {
  constexpr auto level = lt::input<"level", lt::u8>;
  constexpr auto next = level + lt::lit<1>;
  auto net = lt::compile(next, lt::target::reference);
  lt::u8 result = 0;
  net.run(level = 254, next = result);
  CHECK(result == 255);
  CHECK_THROWS_WITH_AS(net.run(level = 256, next = result), Contains("input `level` holds u8"),
                       lt::error);
  CHECK_THROWS_AS(net.run(level = -1, next = result), lt::error);
  CHECK(net(level = 'a')[0] == 98);
}

TEST_CASE("extents_of follows dyn extents, and says where they do not fit") {
  constexpr auto frame = lt::input<"frame", lt::u8, 1, lt::dyn, lt::dyn, 3>;
  constexpr auto planes = frame | lt::from_nhwc();
  constexpr auto small = planes | lt::max_pool2d(lt::window<4>);
  const auto net = lt::compile(small, lt::target::reference);
  CHECK(net.extents_of(small, frame = lt::extents{1, 720, 1280, 3}) == lt::extents{1, 3, 180, 320});
  CHECK(net.extents_of(planes, frame = lt::extents{1, 4, 5, 3}) == lt::extents{1, 3, 4, 5});
  CHECK_THROWS_WITH_AS(net.extents_of(small, frame = lt::extents(1, 3, 9, 3)),
                       Contains("(input `frame` is [1, 3, 9, 3])"), lt::error);
}

TEST_CASE_FIXTURE(scaling, "copies and moves outlive their source") {
  CHECK(result_for(x = in) == expected);
  auto copy = net;
  net = scaler(floats{0, 0});
  copy.run(x = in, y = out);
  CHECK(out == expected);

  net = copy;
  auto moved = std::move(copy);
  CHECK(moved(x = in)[3] == 400);
  CHECK(result_for(x = in) == expected);
  // NOLINTNEXTLINE(bugprone-use-after-move)
  CHECK_THROWS_WITH_AS(copy.run(x = in, y = out), Contains("moved from"), lt::error);
}

TEST_CASE_FIXTURE(scaling, "a pipeline that is assigned to itself still runs") {
  auto& itself = net;
  net = itself;
  net = std::move(itself);
  CHECK(result_for(x = in) == expected);
}

}  // namespace
}  // namespace exec_test::binding_test
