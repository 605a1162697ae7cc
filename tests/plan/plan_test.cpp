// What the planner fuses, stores, folds and copies.
#include <doctest/doctest.h>

#include <algorithm>
#include <loomtile/loomtile.hpp>
#include <tuple>

namespace plan_test::plan_test {
namespace {

using namespace loomtile;  // NOLINT(google-build-using-namespace)
using doctest::Contains;

template <class Schedule = decltype(empty_schedule)>
constexpr bool takes(int kernels, int intermediates, auto result, Schedule orders = {}) {
  const plan_summary plan = plan_of(result, target::cpu, orders);
  return plan.kernels == kernels && plan.intermediates == intermediates;
}

template <class Schedule = decltype(empty_schedule)>
doctest::String explained(auto result, Schedule orders = {}) {
  return explain(result, target::cpu, orders).c_str();
}

constexpr auto x = input<"x", float, dyn, 4, 8, 8>;
constexpr auto w = param<"w", float, 4, 4, 3, 3>;
constexpr auto b = param<"b", float, 4>;
constexpr auto c = x | conv2d(w, padding<1>);
constexpr auto pool = max_pool2d(window<2>);

static_assert(takes(1, 0, c | bias_add(b) | relu() | pool));
static_assert(takes(1, 0, (c | pool | bias_add(b) | relu()) * lit<2>));
static_assert(takes(1, 0, relu(c + x)));
static_assert(plan_of(c | bias_add(b) | relu() | pool, target::reference).kernels == 4);

// A value that is used twice is stored only if two kernels use it.
static_assert(takes(1, 0, c* relu(c)));
static_assert(takes(1, 0, outputs(c, relu(c))));
static_assert(takes(2, 0, outputs(c, c | pool)));
static_assert(takes(1, 0, outputs(relu(c), c* c)));
static_assert(takes(2, 1, outputs(relu(c), c | pool)));

// Re-indexings become strides of what is read or written.
constexpr auto pixels = input<"pixels", float, dyn, 8, 8, 4>;
constexpr auto dense = param<"dense", float, 3, 256>;
static_assert(takes(1, 0, pixels | from_nhwc() | conv2d(w) | relu() | to_nhwc()));
static_assert(takes(1, 0, c | to_nhwc() | flatten()));
static_assert(takes(2, 1, c | flatten() | linear(dense)));
static_assert(takes(2, 1, c | to_nhwc(), at(c | to_nhwc(), materialize)));
static_assert(takes(1, 0, x | to_nhwc()));

TEST_CASE("explain says why each value is stored") {
  CHECK(explained(outputs(c, relu(c))) ==
        Contains("in the caller's memory), because it is a result"));
  CHECK(explained(outputs(relu(c), c | pool)) == Contains("more than one kernel needs it"));
  CHECK(explained(x + relu(input<"row", float, 8>)) == Contains("its consumer broadcasts it"));
  CHECK(explained(c | to_nhwc()) == Contains("folded into strides, with no copy"));
  CHECK(explained(x | to_nhwc()) == Contains("as a copy"));
}

TEST_CASE("weights are packed once, unless they are inputs") {
  CHECK(explained(c) == Contains("packed in compile"));
  CHECK(explained(x | conv2d(input<"v", float, 4, 4, 3, 3>)) ==
        Contains("packed before each launch"));
}

TEST_CASE("`fuse` decides which of two cores a sum joins, and the other passes bands to it") {
  constexpr auto other = x | conv2d(param<"u", float, 4, 4, 1, 1>);
  constexpr auto sum = c + other;
  static_assert(takes(1, 0, sum, at(c, fuse) + at(other, fuse)));
  CHECK(explained(sum, at(c, fuse)) == Contains("passes %4 on in bands"));
  CHECK(explained(sum, at(other, fuse)) == Contains("passes %2 on in bands"));
}

constexpr auto n = input<"n", i32, 2>;

TEST_CASE("what depends on params alone is worked out in compile") {
  static_assert(takes(1, 0, x | conv2d(w * lit<2>) | bias_add(relu(b))));

  constexpr auto k = param<"k", i32, 2>;
  constexpr auto y = n + k * k;
  static_assert(takes(1, 0, y) && takes(1, 0, y, everywhere(materialize)));
  auto net = compile(y, target::cpu, k = {3, 4});
  CHECK(explain(net).c_str() == Contains("once, in compile: multiply"));
  const tensor<i32> result = net(n = {1, 2});
  CHECK(result[0] == 10);
  CHECK(result[1] == 18);
}

template <auto Result, auto Target>
using first_step =
    typename detail::step_at<detail::request_for<Result, Target, empty_schedule>, 0>::type;
template <auto One, auto Other, auto Target = target::cpu>
constexpr bool share_a_step = std::is_same_v<first_step<One, Target>, first_step<Other, Target>>;

static_assert(share_a_step<c | clip(lit<0>, lit<6>), c | clip(lit<0>, lit<1>)>);
static_assert(!share_a_step<x / lit<2>, x / lit<4>>);
static_assert(!share_a_step<x * lit<2>, x * lit<4>, target::reference>);

TEST_CASE("an epilogue reads a literal that a core reads too, in compile or in each run") {
  constexpr auto three = lit<3.0F>;
  constexpr auto v = input<"v", float, 2>;
  constexpr auto k = param<"k", float, 1>;
  auto once = compile(v * three + (three | reshape(shape<1>)) * k, target::cpu, k = {10.0F});
  CHECK(once(v = {1.0F, 2.0F})[1] == 36);
  auto each_run = compile(v * three + (three | reshape(shape<1>)), target::cpu);
  CHECK(each_run(v = {1.0F, 2.0F})[1] == 9);
  CHECK(compile(v * three, target::cpu).weight_bytes() == 0);
}

TEST_CASE("steps that differ only in their wiring, a broadcast or a divisor stay apart") {
  constexpr auto a = input<"a", i32, 2>;
  constexpr auto one = input<"one", i32, 1>;
  constexpr auto square = n * n;
  constexpr auto other = a * a;
  constexpr auto all = outputs(square - relu(square - a), relu(other - n) - other, a + n, a + one,
                               a / lit<2>, a / lit<3>);
  const auto [first, second, sum, broadcast, half, third] =
      compile(all, target::cpu)(n = {1, 3}, a = {5, 6}, one = {100});
  CHECK(first[1] == 6);
  CHECK(second[1] == -3);
  CHECK(sum[1] == 9);
  CHECK(broadcast[1] == 106);
  CHECK(half[1] == 3);
  CHECK(third[1] == 2);
}

template <int Times>
constexpr auto incremented(auto value) {
  if constexpr (Times == 1) {
    return value + lit<1>;
  } else {
    return incremented<Times / 2>(incremented<Times - Times / 2>(value));
  }
}

TEST_CASE("a long element-wise chain is cut into kernels that share two buffers") {
  constexpr auto y = incremented<200>(input<"one", i32, 1>);
  static_assert(takes(13, 12, y));
  CHECK(explained(y) == Contains("its consumer's epilogue is full"));
  auto net = compile(y, target::cpu);
  CHECK(net(input<"one", i32, 1> = {5})[0] == 205);
  CHECK(net.workspace_bytes() == 2 * detail::buffer_alignment);

  // Where there is an axis to cut, those are steps of one stage.
  static_assert(takes(1, 0, incremented<200>(n)));
  CHECK(compile(incremented<200>(n), target::cpu)(n = {0, 5})[1] == 205);
}

// The first value is needed again after the epilogue has filled up.
TEST_CASE("a value lives until its last use") {
  constexpr auto first = n * n;
  auto net = compile(incremented<50>(first) - first, target::cpu);
  CHECK(net(n = {3, 7})[1] == 50);
}

TEST_CASE("re-indexings that are folded give the same elements as copies do") {
  constexpr auto cube = input<"cube", i32, 2, 3, 4, 5>;
  constexpr auto shared = relu(cube | from_nhwc());
  constexpr auto all = outputs(shared | to_nhwc() | flatten(axis<2>), shared | flatten(),
                               relu(shared | to_nhwc() | to_nhwc()), shared | tag<"again">);
  tensor<i32> cells({2, 3, 4, 5});
  for (int i = 0; i < 120; ++i) cells[i] = i;
  const auto folded = compile(all, target::cpu)(cube = cells);
  const auto copied = compile(all, target::reference)(cube = cells);
  const auto equal = [](const tensor<i32>& one, const tensor<i32>& other) {
    return one.extents() == other.extents() && std::equal(one.begin(), one.end(), other.begin());
  };
  CHECK(equal(std::get<0>(folded), std::get<0>(copied)));
  CHECK(equal(std::get<1>(folded), std::get<1>(copied)));
  CHECK(equal(std::get<2>(folded), std::get<2>(copied)));
  CHECK(equal(std::get<3>(folded), std::get<3>(copied)));
}

}  // namespace
}  // namespace plan_test::plan_test
