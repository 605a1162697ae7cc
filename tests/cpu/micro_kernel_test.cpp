// Which layers share a micro-kernel, and the epilogues that run apart from theirs.
#include <cstdint>

#include "cpu/fixtures.hpp"

namespace cpu_test::micro_kernel_test {
namespace {

template <class Kernel>
struct parts_of;
template <class Parts>
struct parts_of<lt::detail::driven_kernel<Parts>> : Parts {};

/// What the driver is told of a computation that is one step.
template <class Computation, class Schedule>
constexpr auto config_of(Computation /*y*/, Schedule /*schedule*/) {
  using request = lt::detail::request_for<Computation{}, cpu, Schedule{}>;
  return parts_of<lt::detail::kernel_at<request, 0>>::config;
}

/// The address of the micro-kernel for `y`, whose core is `conv`, in one fixed tile.
std::uintptr_t micro_kernel_of(auto conv, auto y) {
  return reinterpret_cast<std::uintptr_t>(config_of(y, along_channels<lanes, 3>(conv)).multiply);
}

std::uintptr_t micro_kernel_of(auto conv) { return micro_kernel_of(conv, conv); }

bool runs_apart(auto y, auto schedule) { return config_of(y, schedule).epilogue.apart != nullptr; }

constexpr auto deep = images<31> | lt::conv2d(weights<19, 31, 3, 3>, lt::padding<1>);
constexpr auto shallow = images<3> | lt::conv2d(weights<19, 3, 3, 3>, lt::padding<1>);

TEST_CASE("windows, padding, groups, a bias, bounds and literals are a micro-kernel's arguments") {
  const auto plain = micro_kernel_of(shallow);
  CHECK(micro_kernel_of(deep) == plain);
  CHECK(micro_kernel_of(images<6> | lt::conv2d(weights<15, 2, 2, 5>, lt::groups<3>, lt::stride<2>,
                                               lt::same_upper)) == plain);
  CHECK(micro_kernel_of(shallow, shallow | lt::bias_add(bias<19>) | lt::relu()) == plain);
  CHECK(micro_kernel_of(shallow, shallow | lt::clip(lt::lit<0.0F>, lt::lit<6.0F>)) == plain);
  CHECK(micro_kernel_of(shallow, shallow * lt::lit<2.0F>) ==
        micro_kernel_of(shallow, shallow * lt::lit<3.0F>));
}

TEST_CASE("only a short sum takes a micro-kernel of its own for its epilogue") {
  CHECK(micro_kernel_of(deep, deep | lt::sigmoid()) == micro_kernel_of(deep));
  CHECK(micro_kernel_of(shallow, shallow | lt::sigmoid()) != micro_kernel_of(shallow));
}

TEST_CASE("an epilogue apart reads whole, broadcast and strided operands, on any tile") {
  constexpr auto biased = deep | lt::bias_add(bias<19>) | lt::relu();
  constexpr auto y =
      (biased + lt::input<"r", float, dyn, 19, dyn, dyn>)*lt::input<"m", float, dyn> -
      lt::param<"c", float, 19, 1, 1>;
  const oracle reference(y, {.runs = awkward_images()});
  const auto check = [&](auto schedule) {
    CHECK(runs_apart(y, schedule));
    reference.check(cpu, schedule);
  };
  check(along_channels<2 * lanes, 3>(deep));
  check(along_width<3, 2 * lanes>(deep));
  reference.check(four_lanes, along_channels<8, 3>(deep));
}

TEST_CASE("Winograd takes any epilogue after many channels") {
  constexpr auto conv = images<70> | lt::conv2d(weights<5, 70, 3, 3>, lt::padding<1>);
  constexpr auto y = (conv | lt::bias_add(bias<5>)) + lt::input<"r", float, dyn, 5, dyn, dyn>;
  constexpr auto schedule = lt::at(conv, lt::algorithm::winograd_2x2);
  oracle(y, {.runs = awkward_images(), .within = support::winograd_rounding}).check(cpu, schedule);
}

TEST_CASE("an epilogue apart turns sums of bytes into bytes") {
  constexpr auto conv = lt::input<"x", lt::u8, dyn, 1030, dyn, dyn> |
                        lt::conv2d_integer(lt::param<"w", lt::i8, 19, 1030, 1, 1>,
                                           lt::param<"zx", lt::u8>, lt::param<"zw", lt::i8>);
  constexpr auto y = conv | lt::cast<float>() | lt::quantize<lt::i8>(lt::lit<4096.0F>, lt::lit<1>);
  constexpr auto schedule = along_channels<lanes, 3>(conv);
  CHECK(runs_apart(y, schedule));
  oracle(y, {.runs = {{{1, 1, 1, 1}}, {{2, 1, 3, 7}}}}).check(cpu, schedule);
}

}  // namespace
}  // namespace cpu_test::micro_kernel_test
