// The first layer of a classifier, with planar tensors at both ends.
#include "race.hpp"

namespace lt = loomtile;

template <class T>
constexpr auto x = lt::input<"x", T, 1, 3, 224, 224>;
template <class T>
constexpr auto y = x<T> | lt::conv2d(lt::param<"w", T, 64, 3, 7, 7>, lt::padding<3>);

int main(int argc, char** argv) {
  cliffs::race(argc, argv, 1)
      .heat(
          {cliffs::scheduled("f32", {}, lt::everywhere(lt::algorithm::direct), y<float>, x<float>),
           cliffs::plain("u8", y<lt::u8>, x<lt::u8>)});
}
