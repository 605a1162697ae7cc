// Measuring, tuning and `any_pipeline`. Nothing here depends on how long a kernel takes, but that
// one product is quicker than an operator that sleeps.
#include <doctest/doctest.h>

#include <clocale>
#include <filesystem>
#include <fstream>
#include <locale>
#include <sstream>
#include <thread>

#include "emulator/machine.hpp"
#include "io/fixtures.hpp"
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
  const lt::bench::subject on_device("y", y, emulator::target, x = five);
  const lt::bench::stage_times stages = lt::bench::profile(on_device, 0);
  REQUIRE(stages.rows.size() == 1);
  CHECK(stages.rows[0].operators == "conv2d + relu");
  CHECK(stages.rows[0].seconds > 0);
  CHECK(stages.rows[0].operations == lt::bench::subject("y", y, cpu, x = five).operations());
  CHECK(stages.rows[0].bound_by().empty());
  REQUIRE(stages.slices.size() == 2);
  CHECK(stages.slices[1].name == "conv2d + relu");
  CHECK(stages.slices[1].end == stages.slices[0].end);
  CHECK_THROWS_WITH_AS(lt::bench::profile(lt::threads(1, [](int, auto) {}), on_device),
                       Contains("takes no threads"), lt::error);
}

TEST_CASE("a matmul counts two operations for each product") {
  constexpr auto a = lt::input<"a", float, 2, 3, 5>;
  constexpr auto product = a | lt::matmul(lt::input<"b", float, 2, 5, 7>);
  CHECK(lt::bench::profile({"y", product, cpu}, 0).rows[0].operations == 2 * 2 * 3 * 7 * 5);
}

TEST_CASE("compare and profile find the operator that sleeps") {
  const lt::bench::subject slow("slow", napping, cpu);
  const lt::bench::comparison table =
      lt::bench::compare({slow, {"fast", one * one, cpu, lt::bench::caches::cold}}, 0);
  CHECK(table.rows[0].seconds >= 2e-3);
  CHECK(table.rows[1].name == "fast");
  CHECK(table.rows[1].seconds < 1e-3);
  CHECK(table.rows[1].speed > 2);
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
  const io_test::scratch_folder folder;
  const fs::path file = folder.path() / "7 naps-2.hpp";
  const auto contents = [&] { return io_test::contents_of(file); };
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
}

constexpr auto generic = lt::function_for<nap_op<false>>{}(lt::param<"p", float, 1>)+one;

TEST_CASE("with no core to vary, the record holds the empty schedule") {
  const auto found = lt::bench::tune(generic, cpu, {.seconds = 0, .progress = nullptr});
  CHECK(found.winner == 0);
  CHECK(!found.best);  // `p` was made up
  CHECK(says(found.record, "loomtile::empty_schedule"));
}

/// Tunes what has only one schedule, and so always the same record. Gives the file's text.
std::string tuned_into(const fs::path& file) {
  lt::bench::tune(generic, cpu, {.record = file, .seconds = 0, .progress = nullptr});
  return io_test::contents_of(file);
}

std::string replaced(std::string text, std::string_view old, std::string_view with) {
  for (std::size_t at = 0; (at = text.find(old, at)) < text.size(); at += with.size())
    text.replace(at, old.size(), with);
  return text;
}

TEST_CASE("a record that an editor saved is tuned again, and the user's own text is never lost") {
  const io_test::scratch_folder folder;
  const auto again = [&](const std::string& saved) { return tuned_into(folder.write(saved)); };
  const std::string record = again("");
  const std::string mark = "\xEF\xBB\xBF";
  for (const std::string& saved :
       {mark + record, mark + replaced(record, "\n", "\r\n"), replaced(record, "\n", "\r"),
        replaced(record, "\n", " \t\n  "), "\r\n\t" + record + "\n\n", mark, mark + "\r\n",
        replaced(replaced(record, "::", "::\n    "), ", for ", ",\n// for "),
        replaced(record, "(\n", "( /* slow; */\n") + "// vim: sw=2; et"}) {
    CAPTURE(saved);
    CHECK(again(saved) == record);
  }

  const std::string licence = "/* Mine;\n * all mine. */\n// SPDX-License-Identifier: MIT\n\n";
  CHECK(again(licence + record) == licence + record);
  CHECK(again(mark + replaced(licence + record, "\n", "\r\n")) == licence + record);

  const auto check_refused = [&](const std::string& saved, const char* cause) {
    CHECK_THROWS_WITH_AS(again(saved), Contains(cause), lt::error);
    CHECK(io_test::contents_of(folder.path() / "sample") == saved);
  };
  for (const std::string& saved :
       {mark + "int i;\n", licence, "int i;\n" + record, "/*\n" + record, "// See: " + record})
    check_refused(saved, "is not a tuning record");
  check_refused(record + "int i;\n", "other code after");
  check_refused(replaced(record, "once", "once\n#define MINE 1"), "preprocessor lines of its own");
  using namespace std::string_literals;
  for (const std::string& saved : {"\xFF\xFE/\0/\0"s, "\xFE\xFF\0/\0/"s})
    check_refused(saved, "is saved as UTF-16");
}

/// All that we write with a number in it.
std::string texts_in(const std::locale& of_the_stream) {
  constexpr auto wide = lt::input<"wide", float, 12345> * lt::lit<1234.5F>;
  const io_test::scratch_folder folder;
  lt::save_npy(folder.path() / "wide.npy", lt::tensor<lt::u8>({12345}));
  lt::bench::stage_times times{{{"relu", 1.5, 1e13, 1e9, 1, 0.5}}};
  times.slices.push_back({"task", "relu", 1234, 0.5, 1.5, 1234, 1e13, 1e9});
  std::ostringstream text;
  text.imbue(of_the_stream);
  text << tuned_into(folder.path() / "record.hpp") << lt::to_string(wide) << lt::to_dot(wide)
       << lt::explain(lt::compile(wide, cpu)) << lt::bench::comparison{{{"y", 1.5, 1234.5, 1, 2}}}
       << times << lt::bench::to_chart(times) << lt::bench::to_trace(times)
       << io_test::contents_of(folder.path() / "wide.npy").substr(0, 128)
       << std::to_string(lt::load_npy(folder.path() / "wide.npy").size());
  try {
    lt::bench::tune(lt::function_for<nap_op<true>>{}(one), cpu, {.progress = nullptr});
  } catch (const lt::error& fault) {
    text << fault.what();
  }
  return text.str();
}

void check_texts_under(const std::locale& locale) {
  const std::string expected = texts_in(std::locale::classic());
  CHECK(says(expected, "  1500000.00 1234.50x"));
  std::locale::global(locale);  // One with a name becomes C's locale too.
  const std::string found = texts_in(locale);
  std::locale::global(std::locale::classic());
  CHECK(found == expected);
}

TEST_CASE("no text depends on how the program's locale writes numbers") {
  struct german_numbers : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
    char do_thousands_sep() const override { return '.'; }
    std::string do_grouping() const override { return "\3"; }
  };
  check_texts_under(std::locale(std::locale::classic(), new german_numbers));
}

bool is_installed(const char* locale) {
  const bool found = std::setlocale(LC_NUMERIC, locale) != nullptr;
  std::setlocale(LC_NUMERIC, "C");
  return found;
}

TEST_CASE("nor on C's locale" * doctest::skip(!is_installed("de_DE.UTF-8"))) {
  check_texts_under(std::locale("de_DE.UTF-8"));
}

}  // namespace
}  // namespace measure_test
