// The same pixels in shapes whose rows are too short for a register tile.
#include "race.hpp"

int main(int argc, char** argv) {
  namespace lt = loomtile;
  constexpr auto x = lt::input<"x", float, lt::dyn, 32, lt::dyn, lt::dyn>;
  constexpr auto y = x | lt::conv2d(lt::param<"w", float, 32, 32, 1, 1>);
  const auto of = [&](const lt::extents& shape) {
    return cliffs::sized(lt::detail::join({shape}), {.shape = shape}, y, x);
  };
  cliffs::race(argc, argv, 1)
      .heat({of({1, 32, 64, 64}), of({4096, 32, 1, 1}), of({256, 32, 4, 4}), of({1, 32, 4096, 1}),
             of({1, 32, 1024, 4}), of({1, 32, 1, 4096})});
}
