// One long signal, whose width is all that there is to cut into bands or to share out.
#include "race.hpp"

int main(int argc, char** argv) {
  namespace lt = loomtile;
  constexpr auto x = lt::input<"x", float, 1, 1, lt::dyn>;
  constexpr auto y = x | lt::conv1d(lt::param<"a", float, 32, 1, 9>, lt::padding<4>) | lt::relu() |
                     lt::conv1d(lt::param<"b", float, 32, 32, 3>, lt::padding<1>) | lt::relu() |
                     lt::conv1d(lt::param<"c", float, 1, 32, 9>, lt::padding<4>);
  const auto on = [&](const char* name, int threads) {
    return cliffs::sized(name, {{1, 1, 1'600'000}, {1, 1, 40'000}, threads}, y, x);
  };
  cliffs::race(argc, argv, 1).heat({on("one thread", 1), on("two threads", 2)});
}
