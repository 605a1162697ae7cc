// loomtile with the best schedule that `tune` finds. What it tried is in the explanation.
#include "row/loomtile_side.hpp"
// After the umbrella header, which that includes.
#include <loomtile/measure/tune.hpp>

namespace bench {
namespace {

constexpr form tuned_form = compared_form();
using tuned_row = lt::bench::tuned<row_expression<tuned_form>()>;
using winner_runner = loomtile_runner<tuned_form, decltype(tuned_row::best)>;

class tuned_runner : public winner_runner {
 public:
  tuned_runner(tuned_row found, const workload& row, const operands& data)
      : winner_runner(std::move(found.best), row, data) {
    std::ostringstream text;
    text << found.times << "The empty schedule's time over the best: " << found.speed << '\n';
    trials_ = text.str();
  }

  std::string explanation() const override { return trials_ + winner_runner::explanation(); }

 private:
  std::string trials_;
};

std::vector<variant> prepare(const workload& row, const operands& data) {
  tuned_row found = with_parameters(data, [](const auto&... bindings) {
    return lt::bench::tune(row_expression<tuned_form>(), lt::target::cpu,
                           {.seconds = 3, .progress = nullptr}, bindings...);
  });
  std::vector<variant> variants;
  variants.push_back(
      {name_of(tuned_form), std::make_unique<tuned_runner>(std::move(found), row, data)});
  return variants;
}

const bool entered = enter_side({"tuned", loomtile_version(), prepare});

}  // namespace
}  // namespace bench
