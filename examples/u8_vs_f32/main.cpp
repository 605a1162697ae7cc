// What uint8 buys over float for a 7x7 convolution of a 224x224 image, with both tuned. Given a
// folder, it writes the two tuning records there.
#include <filesystem>
#include <iostream>
#include <loomtile/bench.hpp>

namespace lt = loomtile;
using lt::bench::subject;
using lt::target::cpu;

template <class T>
constexpr auto x = lt::input<"x", T, 1, 3, 224, 224>;

// Sums of u8 are i32, so both results are as large.
template <class T>
constexpr auto with_param = x<T> | lt::conv2d(lt::param<"w", T, 64, 3, 7, 7>, lt::padding<3>);
template <class T>
constexpr auto with_input = x<T> | lt::conv2d(lt::input<"w", T, 64, 3, 7, 7>, lt::padding<3>);

int main(int argc, char** argv) try {
  const auto how = [&](const char* file) {
    return lt::bench::tuning{.record = argc > 1 ? std::filesystem::path(argv[1]) / file : "",
                             .seconds = 1};
  };
  const auto floats = lt::bench::tune(with_param<float>, cpu, how("stem_f32.hpp"));
  const auto bytes = lt::bench::tune(with_param<lt::u8>, cpu, how("stem_u8.hpp"));
  std::cout << floats.record << '\n' << bytes.record << '\n';
  std::cout << lt::bench::compare(
      {floats.timed.named("f32, tuned"), bytes.timed.named("u8, tuned"),
       subject("f32, with the weights an input", with_input<float>, cpu),
       subject("u8, with the weights an input", with_input<lt::u8>, cpu)});
} catch (const lt::error& fault) {
  std::cerr << fault.what() << '\n';
  return 1;
}
