// A filter of a grey image, and a layer of a network, with each border.
#include "race.hpp"

namespace lt = loomtile;

static std::vector<cliffs::contender> each_border(const std::string& name, auto x, auto w) {
  constexpr auto reach = lt::padding<lt::extent_v<3, decltype(w)> / 2>;
  const auto bordered = [&](const char* kind, auto border) {
    return cliffs::plain(name + kind, x | lt::pad(reach, border) | lt::conv2d(w), x);
  };
  return {cliffs::plain(name + "zeros", x | lt::conv2d(w, reach), x),
          bordered("edge", lt::border::edge), bordered("reflect", lt::border::reflect),
          bordered("wrap", lt::border::wrap)};
}

int main(int argc, char** argv) {
  const cliffs::race race(argc, argv, 2);
  race.heat(each_border("5x5 of 1x540x620, ", lt::input<"x", float, 1, 1, 540, 620>,
                        lt::param<"w", float, 1, 1, 5, 5>));
  race.heat(each_border("3x3 of 32x56x56, ", lt::input<"x", float, 1, 32, 56, 56>,
                        lt::param<"w", float, 32, 32, 3, 3>));
}
