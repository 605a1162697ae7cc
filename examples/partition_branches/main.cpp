// Makes each branch of an if_else a named function, one of them on an outside back end.
#include "../special.hpp"
#include "../support.hpp"

namespace lt = loomtile;
using example::special;

constexpr auto c = lt::input<"c", bool>;
constexpr auto x = lt::input<"x", float, 10, 1>;
constexpr auto y = lt::input<"y", float, 10, 1>;
constexpr auto x2 = lt::input<"x2", float, 10, 1>;
constexpr auto y2 = lt::input<"y2", float, 10, 1>;

// Regions name instances, so both branches might as well be sums.
constexpr auto sum = x + y;
constexpr auto product = x2 * y2;
constexpr auto f = lt::if_else(c, sum, product);
constexpr auto m =
    lt::partition(f, lt::region<"then">(sum, lt::on<special>), lt::region<"else">(product));

int main(int argc, char** argv) {
  example::draw_if_asked(argc, argv, lt::to_dot(m, lt::target::cpu));
  example::show("before", lt::to_string(f));
  example::show("after", lt::to_string(m));

  const auto a = example::made_up("x", {10, 1});
  const auto b = example::made_up("y", {10, 1});
  const auto a2 = example::made_up("x2", {10, 1});
  const auto b2 = example::made_up("y2", {10, 1});
  auto original = lt::compile(f, lt::target::reference);
  auto whole = lt::compile(m, lt::target::cpu, special{.device = 1});
  const auto run = [&](auto& net, bool condition) {
    return net(c = condition, x = a, y = b, x2 = a2, y2 = b2);
  };
  example::require_close("With c = true, the whole", run(whole, true), run(original, true));
  example::require_close("With c = false, the whole", run(whole, false), run(original, false));

  auto then_alone = lt::compile(lt::function<"then">(m), lt::target::cpu);
  auto else_alone = lt::compile(lt::function<"else">(m), lt::target::cpu);
  example::require_close("`then` alone", then_alone(x = a, y = b), run(original, true));
  example::require_close("`else` alone", else_alone(x2 = a2, y2 = b2), run(original, false));
}
