// expr_test.cpp has another operator of this name, in the same expression.
#include <doctest/doctest.h>

#include <loomtile/loomtile.hpp>

namespace expr_test::private_operator_test {
namespace {

namespace lt = loomtile;

struct private_function {
  static constexpr std::string_view name = "private_function";
  template <class V>
  V operator()(V x) const {
    return x * x;
  }
};

TEST_CASE("a pipeline runs its own file's operator: the square") {
  constexpr auto v = lt::input<"v", float, 1>;
  constexpr auto y = v | lt::map<private_function>() | lt::relu();
  CHECK(lt::compile(y, lt::target::reference)(v = {3.0F})[0] == 9);
}

}  // namespace
}  // namespace expr_test::private_operator_test
