// Tunes a chain, writes its record, and runs the winner. It takes the record's path, or prints it.
#include <iostream>
#include <loomtile/bench.hpp>

namespace lt = loomtile;

constexpr auto x = lt::input<"x", float, 1, 32, 32, 32> | lt::from_nhwc();
constexpr auto w = lt::param<"w", float, 64, 32, 3, 3>;
constexpr auto y =
    x | lt::conv2d(w, lt::padding<1>) | lt::relu() | lt::max_pool2d(lt::window<2>) | lt::to_nhwc();

int main(int argc, char** argv) try {
  const auto found =
      lt::bench::tune(y, lt::target::cpu, {.record = argc > 1 ? argv[1] : "", .seconds = 2});
  std::cout << found.times << '\n' << found.record << '\n';
  std::cout << "Unfused, its kernels take:\n"
            << lt::bench::profile({"unfused", y, lt::target::cpu, lt::everywhere(lt::materialize)});
} catch (const lt::error& fault) {
  std::cerr << fault.what() << '\n';
  return 1;
}
