// Each kind of operator that a stream takes.
#include "cpu/fixtures.hpp"
#include "streams/blocks.hpp"
#include "streams/recurrences.hpp"

namespace streams_test::operators_test {
namespace {

using namespace cpu_test;  // NOLINT(google-build-using-namespace)
using lt::axis;
using lt::lit;
using lt::padding;
using lt::pads;

constexpr auto x = lt::input<"x", float, dyn, 3, dyn>;
constexpr auto along_x = lt::streaming(x, axis<2>);

void check(auto y, lt::index_t multiple = 1, int result_axis = 2) {
  check_stream(x, y, cpu, along_x, {{2, 3, 120 * multiple}, 2, result_axis, multiple});
}

TEST_CASE("a delay by a pad and a slice gives the samples of the block before") {
  constexpr auto v = lt::input<"v", float, dyn>;
  constexpr auto delayed =
      v | lt::pad(pads<2, 0>, lt::border::constant<7>) | lt::slice(lt::range<0, -2>);
  auto live = lt::compile(delayed, cpu, lt::streaming(v, axis<0>));
  const auto next = [&](const std::vector<float>& block) {
    const auto found = live(v = block);
    return std::vector<float>(found.begin(), found.end());
  };
  CHECK(next({1}) == std::vector<float>{7});
  CHECK(next({}).empty());
  CHECK(next({2, 3, 4}) == std::vector<float>{7, 1, 2});
  CHECK(next({5}) == std::vector<float>{3});
}

TEST_CASE("the reference target streams too") {
  constexpr auto y = x | lt::conv1d(weights<4, 3, 3>, lt::dilation<4>, padding<8, 0>) |
                     lt::cumsum() | lt::max_pool1d(lt::window<3>, lt::stride<2>, padding<1, 0>);
  check_stream(x, y, lt::target::reference, along_x, {{2, 3, 200}, 2, 2, 2});
}

TEST_CASE("PyTorch's spellings: a pad before the convolution, or a crop after it") {
  constexpr auto padded = x | lt::pad(pads<4, 0>) | lt::conv1d(weights<3, 3, 3>, lt::dilation<2>);
  constexpr auto cropped = padded | lt::conv1d(lt::param<"v", float, 3, 3, 4>, padding<3>) |
                           lt::relu() | lt::slice(axis<2>, lt::range<0, -3>);
  check(cropped + (x | lt::pad(pads<1, -1>)));
}

TEST_CASE("pools start from their own padding") {
  constexpr auto negative = x - lit<2>;
  check(
      (negative | lt::max_pool1d(lt::window<5>, lt::stride<1>, padding<4, 0>)) +
      (negative | lt::avg_pool1d(lt::window<5>, lt::stride<1>, padding<4, 0>, lt::count_padding)));
}

TEST_CASE("a result and an input may have histories, of several lengths") {
  constexpr auto first = x | lt::conv1d(weights<3, 1, 5>, lt::groups<3>, padding<4, 0>);
  constexpr auto second = (first | lt::conv1d(lt::param<"u", float, 3, 3, 2>, padding<1, 0>)) *
                          (first | lt::conv1d(lt::param<"v", float, 3, 3, 3>, padding<2, 0>));
  auto signal = support::random_tensor({1, 3, 50}, 1);
  const auto [a, b] = lt::compile(lt::outputs(first, second), lt::target::reference,
                                  support::random_params{})(x = signal);
  auto live = lt::compile(lt::outputs(first, second), cpu, along_x, support::random_params{});
  lt::tensor<float> found_a(a.extents());
  lt::tensor<float> found_b(b.extents());
  for (lt::index_t at = 0; at < 50; at += 5) {
    live.run(x = part_of(signal, 2, at, 5), first = part_of(found_a, 2, at, 5),
             second = part_of(found_b, 2, at, 5));
  }
  support::check_close(found_a, a);
  support::check_close(found_b, b);
}

TEST_CASE("time may move to another axis, into frames, and back") {
  using layer = weights_of<3, 12, 6>;
  constexpr auto frames = x | lt::reshape(lt::shape<lt::keep, 3, lt::infer, 4>);
  check(frames | lt::softmax(axis<3>), 4);
  constexpr auto steps =
      x | lt::conv1d(lt::param<"f", float, 12, 3, 6>, lt::stride<3>, padding<3, 0>) |
      lt::transpose(lt::perm<0, 2, 1>) | lt::gru(layer::w, layer::r, layer::b, axis<1>);
  check(steps | lt::reshape(lt::shape<lt::keep, lt::infer>), 3, 1);
}

TEST_CASE("every third sample, each repeated twice") {
  check(x | lt::slice(axis<2>, lt::range<1, lt::to_end, 3>) | lt::resize(lt::scale_by<1, 2>), 3);
}

TEST_CASE("a formula over a padded signal") {
  using namespace lt::literals;  // NOLINT(google-build-using-namespace)
  constexpr auto n = lt::index_var<"n">;
  constexpr auto c = lt::index_var<"c">;
  constexpr auto t = lt::index_var<"t">;
  constexpr auto r = lt::index_var<"r", 4>;
  constexpr auto before = x | lt::pad(pads<6, 0>);
  check(lt::compute<n, c, t>(lt::max_over<r>(before(n, c, t + 2_c * r)) - x(n, c, t)));
}

TEST_CASE("a spectrogram, with time along its rows and padding across them") {
  constexpr auto bins = lt::input<"bins", float, 1, 2, dyn, 9>;
  constexpr auto y = bins | lt::conv2d(weights<16, 2, 2, 3>, padding<1, 1, 0, 1>) | lt::relu() |
                     lt::conv2d(lt::param<"v", float, 16, 16, 3, 3>, padding<2, 1, 0, 1>);
  check_stream(bins, y, cpu, lt::streaming(bins, axis<2>), {{1, 2, 90, 9}});
}

TEST_CASE("features that are dyn, and must turn out to be those of the weights") {
  constexpr auto any = lt::input<"any", float, 1, dyn, dyn>;
  constexpr auto halve = [](auto now, auto h) { return now + h * lit<0.5F>; };
  constexpr auto y = any | lt::scan(halve, lt::param<"h", float, 9>, axis<1>);
  check_stream(any, y + (any | lt::linear(weights<9, 9>)), cpu, lt::streaming(any, axis<1>),
               {{1, 60, 9}, 1, 1});
}

TEST_CASE("a history of channels whose pixels have gaps") {
  check(x | lt::conv1d(weights<128, 3, 1>) |
        lt::conv1d(lt::param<"v", float, 16, 128, 3>, padding<2, 0>));
}

TEST_CASE("bytes") {
  constexpr auto bytes = lt::input<"x", lt::u8, 1, 4, dyn>;
  constexpr auto y = bytes | lt::max_pool1d(lt::window<2>, lt::stride<1>, padding<1, 0>) |
                     lt::conv1d(lt::param<"w", lt::i8, 5, 4, 3>, padding<2, 0>);
  check_stream(bytes, y, cpu, lt::streaming(bytes, axis<-1>), {{1, 4, 90}});
}

TEST_CASE("a quantised layer starts from its zero point, and a pad from a param") {
  constexpr auto bytes = lt::input<"x", lt::u8, 1, 4, 1, dyn>;
  constexpr auto y =
      bytes | lt::conv2d_integer(lt::param<"w", lt::i8, 5, 4, 1, 3>, lt::param<"zero", lt::u8>,
                                 lt::param<"zeros", lt::i8, 5>, padding<0, 2, 0, 0>);
  check_stream(bytes, y, cpu, lt::streaming(bytes, axis<3>), {{1, 4, 1, 40}, 3, 3});
  check(x | lt::pad_with(lt::param<"rest", float> * lit<3>, pads<2, 0>) |
        lt::conv1d(weights<2, 3, 3>));
}

TEST_CASE("two inputs come in step, and a third is the same for a whole block") {
  constexpr auto control = lt::input<"control", float, dyn, 1, dyn>;
  constexpr auto gain = lt::input<"gain", float>;
  constexpr auto y = (x * (control | lt::resize(lt::scale_by<1, 4>)) * gain) |
                     lt::conv1d(weights<2, 3, 3>, padding<2, 0>);
  auto signal = support::random_tensor({1, 3, 48}, 1);
  auto controls = support::random_tensor({1, 1, 12}, 2);
  const auto expected = lt::compile(y, lt::target::reference, support::random_params{})(
      x = signal, control = controls, gain = 0.5F);
  auto live =
      lt::compile(y, cpu, along_x + lt::streaming(control, axis<2>), support::random_params{});
  lt::tensor<float> found(expected.extents());
  const auto run = [&](lt::index_t at, lt::index_t count) {
    live.run(x = part_of(signal, 2, 4 * at, 4 * count), control = part_of(controls, 2, at, count),
             gain = 0.5F, y = part_of(found, 2, 4 * at, 4 * count));
  };
  run(0, 0), run(0, 5), run(5, 0), run(5, 7);
  support::check_close(found, expected);
}

}  // namespace
}  // namespace streams_test::operators_test
