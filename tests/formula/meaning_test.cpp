// What formulas mean: their extents, values, text, and the faults that only a run can find.
#include "formula/fixtures.hpp"

namespace formula_test::meaning_test {
namespace {

using floats = std::vector<float>;

template <class E>
constexpr bool has_shape(E /*e*/, const lt::extents& shape) {
  return lt::detail::type_of<E>.shape == shape;
}

constexpr auto image = lt::input<"image", float, 9, 10>;
constexpr auto row = lt::input<"row", float, dyn>;
constexpr auto taps = lt::input<"taps", float, 3>;

TEST_CASE("a variable gets the largest extent for which every read is in bounds") {
  CHECK(has_shape(compute<i, j>(lt::max_over<r>(image(2_c * i + r, 2_c * j))), {4, 5}));
  CHECK(has_shape(compute<i, j>(image(i / 2_c, j / 3_c)), {18, 30}));
  CHECK(has_shape(compute<i, j>(image(i, j + 2_c) - image(i, j)), {9, 8}));
  CHECK(has_shape(compute<i, j>(image(7_c - i, 8_c - 3_c * j)), {8, 3}));
  CHECK(has_shape(compute<i>(image(i / 10_c, i % 10_c)), {90}));
  CHECK(has_shape(compute<i>(image(0_c, i % 12_c) + image(i / 4_c, lit<9>)), {10}));
  // Intervals alone would find these out of bounds.
  CHECK(has_shape(compute<j>(image(0_c, j + 1_c - 2_c * (j % 2_c))), {10}));
  CHECK(has_shape(compute<j>(taps(2_c * j % 4_c) * image(0_c, j)), {10}));
  // A window takes its size from its weights, and the result shrinks to fit.
  CHECK(has_shape(compute<j>(sum_over<k>(image(0_c, j + k) * taps(k)) - image(1_c, j)), {8}));
  CHECK(has_shape(compute<i>(row(i) * taps(i)), {3}));
  CHECK(has_shape(compute<i>(row(i + 1_c) * taps(i)), {dyn}));
}

TEST_CASE("siblings give one variable extents of their own, and quotients round down") {
  constexpr auto sums = compute<>(sum_over<k>(row(k)) * sum_over<k>(taps(k)));
  CHECK(listed(lt::compile(sums, cpu)(row = floats{1, 2}, taps = floats{1, 10, 100})) ==
        floats{333});
  constexpr auto m = lt::index_var<"m", 5>;
  constexpr auto steps =
      compute<m>(lt::cast<float>((m - 3_c) / 2_c) * lit<10> + lt::cast<float>((m - 3_c) % 2_c));
  for (const auto& found : {lt::compile(steps, cpu)(), lt::compile(steps, reference)()})
    CHECK(listed(found) == floats{-19, -10, -9, 0, 1});
}

TEST_CASE("products of bytes are summed in i32") {
  constexpr auto a = lt::input<"a", lt::u8, 2>;
  constexpr auto b = lt::input<"b", lt::i8, 2>;
  constexpr auto sums =
      compute<>(sum_over<k>(a(k) * a(k)) + sum_over<k>(a(k) * b(k)) + sum_over<k>(a(k)));
  const auto found =
      lt::compile(sums, cpu)(a = std::vector<lt::u8>{255, 200}, b = std::vector<lt::i8>{-128, 3});
  CHECK(listed(found) == std::vector<lt::i32>{255 * 255 + 200 * 200 - 128 * 255 + 600 + 455});
}

TEST_CASE("the first extreme wins, and so does the first NaN") {
  constexpr float nan = std::numeric_limits<float>::quiet_NaN();
  constexpr auto rows = lt::input<"rows", float, 3, 4>;
  constexpr auto y = compute<i>(lt::argmin_over<r>(rows(i, r + 1_c)) * lit<10> +
                                lt::argmax_over<r>(rows(i, r + 1_c)));
  const floats data{0, 2, 1, 1, 0, 5, 5, 4, 0, 1, nan, nan};
  for (const auto& found :
       {lt::compile(y, cpu)(rows = data), lt::compile(y, reference)(rows = data)})
    CHECK(listed(found) == std::vector<lt::i64>{10, 20, 11});
}

TEST_CASE("a long sum of floats does not drift") {
  constexpr auto lags = lt::index_var<"lags", 9>;
  constexpr auto y = compute<lags>(sum_over<k>(row(k + lags)));
  for (const float sum : lt::compile(y, cpu)(row = floats(1'000'008, 0.1F)))
    CHECK(sum == doctest::Approx(1e5).epsilon(4e-6));
}

TEST_CASE("an index from data counts from the end, and one outside its axis throws") {
  constexpr auto picks = lt::input<"picks", lt::i32, dyn>;
  constexpr auto y = compute<i>(taps(picks(i)) + row(picks(i) * picks(i)));
  const auto check = [&](auto net) {
    const auto run = [&](const std::vector<lt::i32>& given) {
      return listed(net(taps = floats{1, 2, 3}, row = floats{10, 20, 30, 40, 50}, picks = given));
    };
    CHECK(run({-1, 0, 2}) == floats{23, 11, 53});
    CHECK_THROWS_WITH_AS(run({0, 3}), Contains("an index from data is outside its axis"),
                         lt::error);
    CHECK_THROWS_AS(run({0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, -3}), lt::error);
  };
  check(lt::compile(y, cpu));
  check(lt::compile(y, reference));
}

TEST_CASE("an index from data that picks a whole row is checked too") {
  constexpr auto picks = lt::input<"picks", lt::i64, dyn>;
  constexpr auto table = lt::input<"table", float, 2, 9>;
  auto net = lt::compile(compute<i, j>(table(picks(i), j)), cpu);
  lt::tensor<float> rows({2, 9});
  for (int place = 0; float& value : rows) value = static_cast<float>(place++);
  const auto run = [&](lt::i64 pick) {
    return listed(net(table = rows, picks = std::vector<lt::i64>{pick}));
  };
  CHECK(run(-1) == floats{9, 10, 11, 12, 13, 14, 15, 16, 17});
  for (const lt::i64 pick : {lt::i64{2}, lt::i64{-3}, lt::i64{1} << 32})
    CHECK_THROWS_AS(run(pick), lt::error);
}

TEST_CASE("spare lanes cause no fault") {
  constexpr auto counts = lt::input<"counts", lt::i32, dyn>;
  constexpr auto y = compute<i>(lit<12> / (counts(i + 1_c) - counts(i)));
  CHECK(listed(lt::compile(y, cpu)(counts = std::vector<lt::i32>{1, 2, 4, 8})) ==
        std::vector<lt::i32>{12, 6, 3});
}

TEST_CASE("extents that only a run knows are checked then") {
  constexpr auto other = lt::input<"other", float, dyn>;
  const auto run = [&](auto y, std::size_t length, std::size_t other_length) {
    return lt::compile(y, cpu)(row = floats(length), other = floats(other_length));
  };
  CHECK_THROWS_WITH_AS(run(compute<i>(row(i) * other(i) * lt::cast<float>(i)), 4, 5),
                       Contains("`i` stands alone on axes of the extents 4 and 5"), lt::error);
  CHECK_THROWS_AS(run(compute<i>(row(i) * other(i)), 4, 5), lt::error);
  CHECK_THROWS_WITH_AS(run(compute<i>(row(i) * other(4_c)), 4, 4),
                       Contains("the index `4` reaches 4"), lt::error);
  CHECK_THROWS_AS(run(compute<i>(sum_over<r>(row(i + r) * other(r))), 2, 3), lt::error);
}

TEST_CASE("to_string prints the formula, and names what is long and used twice") {
  CHECK(
      says(lt::to_string(compute<i, j>(lt::max_over<r>(image(2_c * (i + 1_c) - r, j) / lit<2>))),
           "compute<i, j>(max_over<r>(image(2 * (i + 1) - r, j) / 2)), where r < 3 : f32[4, 10]"));
  constexpr auto gap = lt::abs(row(i) - row(i + 1_c)) + lt::cast<float>(i);
  CHECK(says(lt::to_string(compute<i>(gap * gap)),
             "compute<i>(t1 * t1), where t1 = abs(row(i) - row(i + 1)) + cast<f32>(i)"));
}

TEST_CASE("a formula reads sixteen tensors") {
  const auto y = []<int... Place>(std::integer_sequence<int, Place...> /*places*/) {
    return compute<i>((lt::input<"x" + lt::digits<Place>, float, dyn>(i + lit<Place % 3>) + ...));
  }(std::make_integer_sequence<int, 16>{});
  oracle(y, matrices(1, 3)).check(cpu);
}

struct halve {
  static constexpr std::string_view name = "scale";
  template <class V>
  V operator()(V x) const {
    return x / 2;
  }
};
struct triple {
  static constexpr std::string_view name = "scale";
  template <class V>
  V operator()(V x) const {
    return x * 3;
  }
};

TEST_CASE("users' functions of one name stay apart, and ids stay as records have them") {
  constexpr auto y =
      compute<i>(lt::map<halve>(row(i + 1_c))) + compute<i>(lt::map<triple>(row(i + 1_c)));
  CHECK(listed(lt::compile(y, cpu)(row = floats{0, 2, 4})) == floats{7, 14});
  constexpr auto swapped =
      compute<i>(lt::map<halve>(row(i + 1_c)) - lt::map<triple>(row(i + 1_c))) *
      compute<i>(lt::map<triple>(row(i + 1_c)) - lt::map<halve>(row(i + 1_c)));
  CHECK(listed(lt::compile(swapped, cpu)(row = floats{0, 2, 4})) == floats{-25, -100});
  CHECK(lt::id_of(compute<i, j>(
            lt::where(j % 2_c == 0_c, sum_over<r>(image(i / 2_c, j + r) * taps(r)), lit<0.5F>))) ==
        13827999198562106120U);
  constexpr auto bytes = lt::input<"bytes", lt::u8, 4, 5>;
  CHECK(lt::id_of(compute<i>(sum_over<k>(bytes(i, k) * bytes(i, k)) - sum_over<k>(bytes(i, k)) +
                             lt::cast<lt::i32>(lt::argmin_over<r>(taps(bytes(i, r)))))) ==
        12058482723996734103U);
}

}  // namespace
}  // namespace formula_test::meaning_test
