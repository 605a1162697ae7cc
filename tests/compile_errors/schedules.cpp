// Schedules that cannot be obeyed.
#include <loomtile/loomtile.hpp>
#include <vector>

namespace lt = loomtile;

constexpr auto x = lt::input<"x", float, 1, 3, 8, 8>;
constexpr auto w = lt::param<"w", float, 6, 3, 3, 3>;
constexpr auto c = x | lt::conv2d(w);
constexpr auto r = c | lt::relu() | lt::tag<"r1">;
constexpr auto y = r | lt::avg_pool2d(lt::window<2>);

#if defined(CASE_conflict)
// expect: tile<dim::c, 3> on conv2d [1, 6, 6, 6]: it conflicts with tile<dim::c, 6>. Keep one
constexpr auto schedule = lt::at(c, lt::tile<lt::dim::c, 6>) + lt::at(c, lt::tile<lt::dim::c, 3>);
#elif defined(CASE_conflict_in_one_kernel)
// expect: vectorize<dim::c> on avg_pool2d [1, 6, 3, 3]: it conflicts
// expect: put materialize between
constexpr auto schedule =
    lt::at(c, lt::vectorize<lt::dim::w>) + lt::at(y, lt::vectorize<lt::dim::c>);
#elif defined(CASE_illegal_directive)
// expect: vectorize<dim::h> on conv2d [1, 6, 6, 6]:
// expect: only dim::c or dim::w
constexpr auto schedule = lt::at(c, lt::vectorize<lt::dim::h>);
#elif defined(CASE_tile_splits_a_window)
// expect: tile<dim::h, 3> on conv2d [1, 6, 6, 6]:
// expect: Use a multiple of 2
constexpr auto schedule = lt::at(c, lt::tile<lt::dim::h, 3>);
#elif defined(CASE_empty_tile)
// expect: tile<dim::h, 0> everywhere: a tile's size must be at least 1
constexpr auto schedule = lt::everywhere(lt::tile<lt::dim::h, 0>);
#elif defined(CASE_fusing_a_result)
// expect: fuse on avg_pool2d [1, 6, 3, 3]: it must be stored, because it is a result. Drop
constexpr auto schedule = lt::at(y, lt::fuse);
#elif defined(CASE_directive_on_a_leaf)
// expect: materialize on param `w` [6, 3, 3, 3]: a leaf is not computed. Put the directive
constexpr auto schedule = lt::at(w, lt::materialize);
#elif defined(CASE_foreign_instance)
// expect: the schedule names a relu that is not part of the expression
// expect: with its tag
constexpr auto schedule = lt::at(c | lt::relu(), lt::materialize);
#elif defined(CASE_unknown_tag)
// expect: the schedule names the tag `relu1`, which no instance has
// expect: correct the name
constexpr auto schedule = lt::at<"relu1">(lt::materialize);
#elif defined(CASE_option_as_directive)
// expect: at takes one or more directives: tile<dim::c, 6>
constexpr auto schedule = lt::at(c, lt::stride<2>);
#elif defined(CASE_tag_as_argument)
// expect: at takes a tag as a template argument
constexpr auto schedule = lt::at("r1", lt::materialize);
#elif defined(CASE_adding_a_directive)
// expect: + merges schedules, and fuse is only a directive. Put it in at(
constexpr auto schedule = lt::at(c, lt::fuse) + lt::fuse;
#elif defined(CASE_bare_directive)
// expect: compile: a directive needs a place. Write at(instance, directive) or everywhere(
constexpr auto schedule = lt::materialize;
#else
static_assert(lt::is_legal(y, lt::target::cpu,
                           lt::at(c, lt::tile<lt::dim::c, 6>) +
                               lt::at(c, lt::tile<lt::dim::c, 6>)));
static_assert(lt::is_legal(y, lt::target::cpu,
                           lt::at(c, lt::vectorize<lt::dim::w>, lt::materialize) +
                               lt::at(y, lt::vectorize<lt::dim::c>)));
static_assert(lt::is_legal(y, lt::target::cpu, lt::at(c, lt::vectorize<lt::dim::w>)));
static_assert(lt::is_legal(y, lt::target::cpu, lt::at(c, lt::tile<lt::dim::h, 4>)));
static_assert(lt::is_legal(y, lt::target::cpu, lt::everywhere(lt::tile<lt::dim::h, 1>)));
static_assert(lt::is_legal(y, lt::target::cpu, lt::at(r, lt::fuse)));
static_assert(lt::is_legal(y, lt::target::cpu, lt::at(c, lt::materialize)));
static_assert(lt::is_legal(y, lt::target::cpu, lt::at(r, lt::materialize)));
static_assert(lt::is_legal(y, lt::target::cpu, lt::at<"r1">(lt::materialize)));
static_assert(lt::is_legal(y, lt::target::cpu, lt::at(c, lt::fuse) + lt::at(r, lt::fuse)));
static_assert(lt::is_legal(y, lt::target::cpu, lt::everywhere(lt::materialize)));
constexpr auto schedule = lt::empty_schedule;
#endif

std::string use(const std::vector<float>& in, std::vector<float>& out) {
  auto net = lt::compile(y, lt::target::cpu, schedule, w = in);
  net.run(x = in, y = out);
  return lt::explain(net);
}
