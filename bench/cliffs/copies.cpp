// Re-indexings that must copy, because each is a result.
#include "race.hpp"

int main(int argc, char** argv) {
  namespace lt = loomtile;
  using cliffs::plain;
  constexpr auto x = lt::input<"x", float, 1, 64, 72, 72>;
  constexpr auto other = lt::input<"other", float, 1, 64, 72, 72>;
  constexpr auto interleaved = lt::input<"x", float, 1, 72, 72, 64>;
  constexpr auto rgb = lt::input<"x", lt::u8, 1, 540, 820, 3>;
  constexpr auto planes = lt::input<"x", lt::u8, 1, 3, 540, 820>;
  constexpr auto small = lt::input<"x", float, 1, 1657, 14, 14>;

  const std::vector<cliffs::contender> copies{
      plain("slice of channels", x | lt::slice(lt::axis<1>, lt::range<16, 48>), x),
      plain("slice of columns", x | lt::slice(lt::axis<3>, lt::range<3, -3>), x),
      plain("concat of channels", lt::concat(x, other, lt::axis<1>), x, other),
      plain("concat of columns", lt::concat(x, other, lt::axis<3>), x, other),
      plain("pad with zeros", x | lt::pad(lt::padding<1>), x),
      plain("pad by reflection", x | lt::pad(lt::padding<2>, lt::border::reflect), x),
      plain("pad of small planes", small | lt::pad(lt::padding<1>, lt::border::edge), small),
      plain("pad of RGB bytes to four channels", rgb | lt::pad(lt::pads<0, 0, 0, 1>), rgb),
      plain("mirror of RGB bytes", rgb | lt::slice(lt::axis<2>, lt::range<-1, -lt::to_end, -1>),
            rgb),
      plain("to_nhwc", x | lt::to_nhwc(), x),
      plain("from_nhwc", interleaved | lt::from_nhwc(), interleaved),
      plain("to_nhwc of RGB bytes", planes | lt::to_nhwc(), planes),
      plain("from_nhwc of RGB bytes", rgb | lt::from_nhwc(), rgb)};
  const cliffs::race race(argc, argv, static_cast<int>(copies.size()));
  for (const cliffs::contender& copy : copies)
    race.heat({cliffs::memcpy_of(copy.result_bytes), copy});
}
