// `dyn` where a number must be known while compiling. With no case, what must not be taken for it.
#include <algorithm>
#include <array>
#include <loomtile/loomtile.hpp>
#include <type_traits>

namespace lt = loomtile;
using lt::dyn;

constexpr auto x = lt::input<"x", float, dyn, 3, 8, 8>;
inline constexpr auto w = lt::param<"w", float, 6, 3, 3, 3>;

#if defined(CASE_dyn_range)
// expect: slice: range cannot take dyn: it needs a number that is known while compiling
// expect: For the rest of an axis, write to_end
constexpr auto y = x | lt::slice(lt::range<0, dyn>, lt::axis<1>) | lt::conv2d(w);
#elif defined(CASE_dyn_range_to_a_dyn_extent)
// expect: slice: range cannot take dyn
constexpr auto y = lt::slice(x, lt::range<1, lt::extent_v<0, decltype(x)>>);
#elif defined(CASE_dyn_axis)
// expect: concat: axis cannot take dyn
constexpr auto y = lt::concat(x, x, lt::axis<dyn>);
#elif defined(CASE_dyn_pads)
// expect: pad: pads cannot take dyn
constexpr auto y = x | lt::pad(lt::pads<0, dyn>);
#elif defined(CASE_dyn_scale_by)
// expect: resize: scale_by cannot take dyn
constexpr auto y = x | lt::resize(lt::scale_by<dyn>);
#elif defined(CASE_dyn_lit)
// expect: lit cannot take dyn
constexpr auto y = x / lt::lit<lt::extent_v<0, decltype(x)>>;
#elif defined(CASE_dyn_axis_of_a_split)
// expect: split: axis cannot take dyn
constexpr auto y = lt::split_evenly<2>(x, lt::axis<dyn>);
#elif defined(CASE_dyn_part_of_a_split)
// expect: split_into cannot take dyn
constexpr auto y = lt::split_into<1, dyn>(x, lt::axis<1>);
#elif defined(CASE_dyn_tile)
// expect: tile cannot take dyn
constexpr auto y = lt::everywhere(lt::tile<lt::dim::h, dyn>);
#elif defined(CASE_dyn_axis_of_an_extent)
// expect: extent_v cannot take dyn
constexpr auto y = lt::extent_v<dyn, decltype(x)>;
#elif defined(CASE_dyn_axis_of_a_measured_extent)
// expect: extent_of cannot take dyn
constexpr auto y = x | lt::reshape_to(lt::extent_of<dyn>(x), lt::lit<lt::infer>);
#else
template <auto A, auto B>
constexpr bool same = std::is_same_v<decltype(A), decltype(B)>;

// Every other -1 counts from the end, and an option takes any kind of integer.
enum { last = -1 };
constexpr lt::index_t named = -1;
static_assert(same<lt::range<0, -1L>, lt::range<0, -1>> && same<lt::axis<-1LL>, lt::axis<-1>>);
static_assert(same<lt::axis<last>, lt::axis<-1>> && same<lt::axis<named>, lt::axis<-1>>);
static_assert(same<lt::window<sizeof(short)>, lt::window<2, 2>>);
static_assert(same<lt::window<lt::extent_v<1, decltype(x)>>, lt::window<3>>);
static_assert(same<lt::lit<named>, lt::lit<-1>>);
static_assert(same<lt::axis<lt::extents{3, -1}[1]>, lt::axis<-1>>);
static_assert(same<lt::lit<std::array<lt::index_t, 1>{2}[0]>, lt::lit<2>>);
static_assert([] {
  constexpr lt::index_t local = -1;
  return [](auto given) {
    return same<lt::axis<given>, lt::axis<local>>;
  }(std::integral_constant<int, -1>{});
}());

// `dyn` is an `index_t` like any other.
constexpr auto batch = dyn;
constexpr std::array sizes{dyn, lt::index_t{3}};
static_assert(same<lt::input<"x", float, batch, sizes[1], 8, 8>, x>);
static_assert(std::max(dyn, sizes[1]) == 3 && lt::extents{dyn, 3}[0] == -1);
static_assert(lt::extent_v<0, decltype(x)> == dyn);
static_assert(same<lt::shape<dyn, 64>, lt::shape<lt::infer, 64>>);
#endif
