// Element types other than f32 in vectors.
#include "cpu/lanes.hpp"

namespace cpu_test::element_types_test {
namespace {

namespace detail = lt::detail;
using lt::cast;
using lt::i16, lt::i32, lt::i64, lt::i8, lt::u16, lt::u8;
using lt::lit;

template <class From, class... To>
void check_casts() {
  (check_lanes<detail::cast_op<To>, native_floats, To, From>(), ...);
}

TEST_CASE("casts in vectors saturate, wrap and round as single elements do") {
  check_casts<float, u8, i8, u16, i16, i32, bool, lt::bf16>();
  check_casts<i32, u16, i8>();
  check_casts<i8, u16>();
  check_casts<u16, i8, lt::f16>();
  check_casts<lt::bf16, i64>();
}

TEST_CASE("arithmetic in vectors of integers wraps around as that of single elements does") {
  check_lanes<detail::multiply_op, native_floats, u8, u8, u8>();
  check_lanes<detail::prelu_op<-1>, native_floats, i16, i16, i16>();
  check_lanes<detail::divide_op, native_floats, i32, i32, i32>();
  check_lanes<detail::divide_op, native_floats, i8, i8, i8>();
  check_lanes<detail::clip_op, native_floats, u16, u16, u16, u16>();
  check_lanes<detail::dequantize_op<i32, 0, true>, native_floats, float, i32, float, i32>();
  check_lanes<detail::quantize_op<i16, 0, true>, native_floats, i16, float, float, i16>();
}

/// It takes single elements, and would trap in a lane that holds none.
struct remainder {
  static constexpr std::string_view name = "remainder";
  i64 operator()(u8 a, i16 b) const { return a % b; }
};

TEST_CASE("a division sees no zero in the lanes past a row's end, and finds one in the row") {
  constexpr auto a = lt::input<"a", u8, dyn>;
  constexpr auto b = lt::input<"b", u8, dyn>;
  constexpr auto y = lt::map<remainder>(a / b, cast<i16>(b)) - lit<1>;
  auto net = lt::compile(y, cpu);
  const lt::tensor<i64> got = net(a = {200, 9, 255}, b = {7, 2, 255});
  CHECK(std::vector(got.begin(), got.end()) == std::vector<i64>{-1, -1, 0});
  CHECK_THROWS_AS(static_cast<void>(net(a = {1, 2, 3}, b = {1, 1, 0})), lt::error);
}

TEST_CASE("a step of narrow integers, which has more lanes") {
  constexpr auto wide = cast<i16>(lt::input<"a", u8, dyn, dyn>) * lt::input<"b", i16, dyn>;
  constexpr auto y = lt::where(lt::input<"c", bool, dyn, 1>, cast<u8>(wide / lit<5>), lit<200>);
  oracle(y, {.runs = awkward_images()}).check(cpu);
}

TEST_CASE("casts, integers and a choice fuse into a convolution, on both sides of its pool") {
  constexpr auto sums =
      lt::input<"x", u8, dyn, 3, dyn, dyn> | lt::conv2d(lt::param<"w", i8, 5, 3, 1, 1>);
  constexpr auto pooled = (cast<u8>(sums / lit<3>) + lit<9>) | lt::max_pool2d(lt::window<2>);
  constexpr auto y = lt::where(lt::param<"c", bool, 5, 1, 1>, cast<i32>(pooled), lit<-1>);
  static_assert(lt::plan_of(y, cpu).kernels == 1);
  const oracle reference(y, {.runs = awkward_images({2, 2, 2})});
  reference.check(cpu);
  reference.check(cpu, lt::everywhere(lt::algorithm::generic));
}

}  // namespace
}  // namespace cpu_test::element_types_test
