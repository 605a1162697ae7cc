// Measuring, tuning and `any_pipeline`. Nothing here depends on how long a kernel takes, but for
// operators that sleep.
#include <doctest/doctest.h>

#include <filesystem>
#include <fstream>
#include <random>
#include <sstream>
#include <thread>

#include "emulator/machine.hpp"
#include "loomtile/bench.hpp"

namespace measure_test {
namespace {

namespace fs = std::filesystem;
namespace lt = loomtile;
using doctest::Contains;
using lt::target::cpu;

constexpr auto x = lt::input<"x", float, lt::dyn, 2, 4, 4>;
constexpr auto w = lt::param<"w", float, 3, 2, 1, 1>;
constexpr auto c = x | lt::conv2d(w);
constexpr auto y = c | lt::relu();
const lt::extents five{5, 2, 4, 4};

bool says(const std::string& text, const char* words) {
  return text.find(words) != std::string::npos;
}

/// Its own kernel is slow, and with `Wrong` wrong too. `algorithm::generic` avoids it.
template <bool Wrong>
struct nap_op : lt::custom_op {
  static constexpr std::string_view name = "nap\\";
  static constexpr int arity = 1;
  static constexpr lt::tensor_type shape(lt::message& /*why*/, const lt::tensor_type& in) {
    return in;
  }
  static float at(const lt::position& index, const auto& in) { return in[index]; }
  static void run_on_cpu(lt::tensor_view<float> out, lt::tensor_view<const float> in) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    out(0) = Wrong ? 99 : in(0);
  }
};
constexpr auto one = lt::input<"one", float, 1>;
constexpr auto napping = lt::function_for<nap_op<false>>{}(one * one);

TEST_CASE("any_pipeline holds any target, schedule or partition, and is copied whole") {
  lt::any_pipeline<y> net;
  CHECK(!net);
  CHECK_THROWS_WITH_AS(static_cast<void>(net(x = lt::tensor<float>(five))), Contains("is empty"),
                       lt::error);
  const std::vector<float> weights(6, 1);
  const std::vector<float> in(32, 2);
  std::vector<lt::any_pipeline<y>> all;
  all.emplace_back(lt::compile(y, cpu, lt::at(c, lt::materialize), w = weights));
  all.emplace_back(lt::compile(y, emulator::target, w = weights));
  all.emplace_back(lt::compile(lt::partition(y, lt::region<"c">(c, lt::on<lt::target::reference>)),
                               cpu, w = weights));
  for (const lt::any_pipeline<y>& each : all) {
    net = each;
    CHECK(net(x = in)[47] == 4);
    CHECK(net.extents_of(c, x = five) == lt::extents{5, 3, 4, 4});
  }
  CHECK(says(lt::explain(all[0]), "2 kernels on the CPU"));
  CHECK_THROWS_WITH_AS(static_cast<void>(net(x = lt::device_view(in.data(), {1, 2, 4, 4}))),
                       Contains("runs on the CPU"), lt::error);
  CHECK_THROWS_WITH_AS(static_cast<void>(all[1](lt::threads(1, [](int, auto) {}), x = in)),
                       Contains("another target"), lt::error);
}

TEST_CASE("a subject counts its work, and needs the size of a dyn input") {
  const lt::bench::subject timed("y", y, cpu, x = five, lt::at(c, lt::materialize));
  CHECK(timed.operations() == 240 * (2 * 2 + 1));
  CHECK(timed.bytes() >= 4 * (160 + 240 + 6));
  CHECK_THROWS_WITH_AS(lt::bench::subject("y", y, cpu), Contains("x = extents{...}"), lt::error);
  const lt::bench::stage_times stages = lt::bench::profile({"y", y, emulator::target, x = five}, 0);
  REQUIRE(stages.rows.size() == 1);
  CHECK(stages.rows[0].operators == "conv2d + relu");
  CHECK(stages.rows[0].seconds > 0);
  CHECK(stages.rows[0].operations == lt::bench::subject("y", y, cpu, x = five).operations());
}

TEST_CASE("compare and profile find the operator that sleeps") {
  const lt::bench::subject slow("slow", napping, cpu);
  const lt::bench::comparison table =
      lt::bench::compare({slow, {"fast", one * one, cpu, lt::bench::caches::cold}}, 0);
  CHECK(table.rows[0].seconds >= 2e-3);
  CHECK(table.rows[0].speed == 1);
  CHECK(table.rows[1].lowest_speed <= table.rows[1].speed);
  CHECK(lt::bench::profile(slow, 0).rows[1].seconds >= 2e-3);
}

TEST_CASE("add registers with Google Benchmark") {
  lt::bench::add("registered", y, cpu, x = lt::tensor<float>(five))->Iterations(3);
  std::ostringstream text;
  benchmark::ConsoleReporter reporter;
  reporter.SetOutputStream(&text);
  reporter.SetErrorStream(&text);
  CHECK(benchmark::RunSpecifiedBenchmarks(&reporter) == 1);
  CHECK(says(text.str(), "of peak"));
}

TEST_CASE("tune writes the winner, and leaves an old record whole if it fails") {
  const fs::path file =
      fs::temp_directory_path() / lt::detail::join({"7 naps-", std::random_device{}(), ".hpp"});
  const auto contents = [&] { return (std::ostringstream{} << std::ifstream(file).rdbuf()).str(); };
  const lt::bench::tuning how{.record = file, .seconds = 0, .progress = nullptr};
  constexpr auto choices =
      lt::bench::product(lt::bench::space(lt::at(napping, lt::algorithm::winograd),
                                          lt::at(napping, lt::algorithm::generic)),
                         lt::bench::space(lt::at(one * one, lt::vectorize<lt::dim::n>)));
  auto found = lt::bench::tune(napping, cpu, how, choices);
  CHECK(found.times.rows.size() == 2);
  CHECK(found.winner == 1);
  CHECK(found.best(one = {3})[0] == 9);
  CHECK(contents() == found.record);
  CHECK(says(found.record, "inline constexpr auto tuned_7_naps_"));
  CHECK(says(found.record, ">(loomtile::algorithm::generic) +\n    loomtile::at_id<0x"));
  CHECK(says(found.record, "loomtile::vectorize<loomtile::dim::n>"));
  CHECK(!says(found.record, "\\"));

  CHECK_THROWS_WITH_AS(lt::bench::tune(lt::function_for<nap_op<true>>{}(one), cpu, how),
                       Contains("differs from the reference"), lt::error);
  CHECK(contents() == found.record);

  std::ofstream(file) << "int main() {}";
  CHECK_THROWS_WITH_AS(lt::bench::tune(napping, cpu, how, choices),
                       Contains("is not a tuning record"), lt::error);
  fs::remove(file);
}

TEST_CASE("with no core to vary, the record holds the empty schedule") {
  constexpr auto generic = lt::function_for<nap_op<false>>{}(lt::param<"p", float, 1>)+one;
  const auto found = lt::bench::tune(generic, cpu, {.seconds = 0, .progress = nullptr});
  CHECK(found.winner == 0);
  CHECK(!found.best);  // `p` was made up
  CHECK(says(found.record, "loomtile::empty_schedule"));
}

}  // namespace
}  // namespace measure_test
