// Profiles, their traces and their charts. Nothing here depends on how long a kernel takes.
#include <doctest/doctest.h>

#include <algorithm>
#include <map>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

#include "io/fixtures.hpp"
#include "loomtile/bench.hpp"
#include "loomtile/thread_pool.hpp"

namespace profile_test {
namespace {

namespace lt = loomtile;
using doctest::Contains;
using lt::bench::stage_times;
using lt::bench::trace_slice;
using lt::target::cpu;

constexpr auto x = lt::input<"x", float, lt::dyn, 2, 4, 4>;
constexpr auto c = x | lt::conv2d(lt::param<"w", float, 3, 2, 1, 1>);
constexpr auto y = c | lt::relu();
const lt::extents six{6, 2, 4, 4};

/// Two kernels, of which threads must share the first.
lt::bench::subject two_kernels() {
  return {"two", y, cpu, x = six, lt::at(c, lt::materialize, lt::parallel<lt::dim::n>)};
}

/// Gives each task a thread of its own, and the caller none.
void on_new_threads(int count, lt::detail::task each) {
  std::vector<std::jthread> threads(static_cast<std::size_t>(count));
  for (std::size_t task = 0; task < threads.size(); ++task)
    threads[task] = std::jthread(each, task);
}

/// Leaves every task to the caller.
void in_turn(int count, lt::detail::task each) {
  while (count-- > 0) each(count);
}

std::vector<trace_slice> slices_of(const stage_times& times, const char* category, int kernel = 0) {
  std::vector<trace_slice> found = times.slices;
  std::erase_if(found, [&](const trace_slice& each) {
    return each.category != category || (kernel != 0 && each.kernel != kernel);
  });
  return found;
}

bool holds(const trace_slice& outer, const trace_slice& inner) {
  return outer.begin <= inner.begin && inner.begin <= inner.end && inner.end <= outer.end;
}

/// Every kernel has a slice, whose tasks lie inside it and do all its work.
void check_structure(const stage_times& times) {
  REQUIRE(slices_of(times, "run").size() == 1);
  for (auto first = times.slices.begin(); first != times.slices.end(); ++first) {
    CHECK(holds(times.slices[0], *first));
    for (auto later = first + 1; later != times.slices.end(); ++later) {
      CHECK((first->thread != later->thread || holds(*first, *later) ||
             first->end <= later->begin || later->end <= first->begin));
    }
  }
  int number = 0;
  for (const lt::bench::stage_time& row : times.rows) {
    const std::vector<trace_slice> kernel = slices_of(times, "kernel", ++number);
    REQUIRE(kernel.size() == 1);
    CHECK(kernel[0].name == row.operators);
    CHECK(kernel[0].bytes == row.bytes);
    double operations = 0;
    for (const trace_slice& task : slices_of(times, "task", number)) {
      CHECK(holds(kernel[0], task));
      operations += task.operations;
    }
    CHECK(operations == doctest::Approx(row.operations));
  }
}

TEST_CASE("a profile and its rows unpack into their first members") {
  stage_times times{{{"conv2d", 2, 3}}};
  auto& [rows] = times;
  auto& [operators, seconds, operations] = rows[0];
  seconds = 5;
  const auto [copied] = times;
  const auto& [name, time, work] = copied[0];
  CHECK(name == operators);
  CHECK(name == "conv2d");
  CHECK(time == 5);
  CHECK(work == 3);
  CHECK(&operations == &times.rows[0].operations);
}

TEST_CASE("a kernel's limit is the longer of its operations at the peak and its bytes in a copy") {
  const lt::bench::subject timed = two_kernels();
  for (const int threads : {1, 3}) {
    const stage_times times = lt::bench::profile(lt::threads(threads, on_new_threads), timed, 0);
    REQUIRE(times.rows.size() == 2);
    CHECK(times.rows[0].operations == 288 * 2 * 2);
    CHECK(times.rows[0].bytes == 4 * (192 + 6 + 288));
    CHECK(times.rows[1].bytes == 4 * (288 + 288));
    CHECK(times.rows[1].result == lt::extents{6, 3, 4, 4});
    CHECK(times.rows[0].compute_seconds * threads * lt::bench::peak_operations() ==
          doctest::Approx(288 * 2 * 2));
    CHECK(times.rows[1].memory_seconds * threads * lt::bench::copy_bandwidth(0) ==
          doctest::Approx(4 * (288 + 288)));
  }
  std::ostringstream table;
  table << stage_times{{{"sum", 4e-6, 8e3, 0, 1e-6, 3e-6, {2, 5}}, {"untaken", 0, 8, 0, 1e-6, 0}}};
  CHECK(table.str() ==
        "microseconds   share  G ops/s  of limit  bound by  kernel\n"
        "        4.00  100.0%      2.0     75.0%    memory  1: sum to [2, 5]\n"
        "        0.00    0.0%      0.0         -         -  2: untaken to []\n"
        "        4.00  in all\n");
}

TEST_CASE("a lookup counts only the bytes that it picks") {
  constexpr auto picked =
      lt::param<"table", lt::u8, 1000, 8> | lt::gather(lt::input<"ids", lt::i32, 3>, lt::axis<0>);
  CHECK(lt::bench::profile({"", picked, cpu}, 0).rows[0].bytes == 3 * 8 + 3 * 4 + 3 * 8);
}

TEST_CASE("each task is on the track of the thread that ran it") {
  const lt::bench::subject timed = two_kernels();
  const stage_times apart = lt::bench::profile(lt::threads(3, on_new_threads), timed, 0);
  check_structure(apart);
  std::map<std::string, int> thread_by_part;
  int threads = 0;
  for (const trace_slice& task : slices_of(apart, "task", 1)) {
    thread_by_part[task.part.substr(0, 12)] = task.thread;
    threads |= 1 << task.thread;
    CHECK(task.operations == doctest::Approx(96 * 2 * 2));
  }
  CHECK(threads == 0b1110);
  for (const char* part : {"items [0, 2)", "items [2, 4)", "items [4, 6)"})
    CHECK(thread_by_part.contains(part));
  CHECK(slices_of(apart, "task", 2).at(0).thread == 0);

  const stage_times alone = lt::bench::profile(lt::threads(4, in_turn), timed, 0);
  check_structure(alone);
  CHECK(slices_of(alone, "task", 1).size() == 4);
  CHECK(slices_of(alone, "idle").size() == 3);

  check_structure(lt::bench::profile(lt::thread_pool(2), timed, 0));
  check_structure(lt::bench::profile(timed, 0));
}

TEST_CASE("a profile that fails leaves its subject as it was") {
  const lt::bench::subject timed = two_kernels();
  const auto too_often = [](int /*count*/, auto each) {
    for (int repeat = 0; repeat < 100; ++repeat) each(0);
  };
  CHECK_THROWS_WITH_AS(lt::bench::profile(lt::threads(2, too_often), timed, 0),
                       Contains("once for each"), lt::error);
  CHECK(timed.seconds_for(1) > 0);
  check_structure(lt::bench::profile(timed, 0));
}

TEST_CASE("a kernel of several steps is one slice, and packing is a part of it") {
  constexpr auto first = x | lt::conv2d(lt::input<"varying", float, 3, 2, 1, 1>);
  const stage_times times =
      lt::bench::profile({"", first | lt::avg_pool2d(lt::window<3>, lt::stride<1>), cpu, x = six,
                          lt::at(first, lt::fuse)},
                         0);
  check_structure(times);
  REQUIRE(times.rows.size() == 1);
  CHECK(times.rows[0].bytes == 4 * (192 + 6 + 72));
  CHECK(slices_of(times, "task").size() == 1);
  CHECK(slices_of(times, "packing", 1).size() == 1);
}

TEST_CASE("where threads take a kernel's steps one at a time, each task names its step") {
  // There is one pixel, so threads can share only channels, and those only step by step.
  constexpr auto first =
      lt::input<"pixel", float, 1, 512, 1, 1> | lt::conv2d(lt::param<"a", float, 512, 512, 1, 1>);
  constexpr auto second = first | lt::conv2d(lt::param<"b", float, 256, 512, 1, 1>) | lt::relu();
  const stage_times times =
      lt::bench::profile(lt::threads(4, in_turn), {"", second, cpu, lt::at(first, lt::fuse)}, 0);
  check_structure(times);
  REQUIRE(times.rows.size() == 1);
  std::map<std::string, double> bytes;
  for (const trace_slice& task : slices_of(times, "task")) bytes[task.name] += task.bytes;
  CHECK(bytes["conv2d"] == doctest::Approx(4 * (512 + 512 * 512 + 512)));
  CHECK(bytes["conv2d + relu"] == doctest::Approx(4 * (512 + 256 * 512 + 256)));
}

TEST_CASE("a step that a reduction computes as it reads counts in the reduction's kernel") {
  constexpr auto rows = lt::input<"rows", float, 4, 32>;
  constexpr auto sums = (rows * rows) | lt::reduce_sum(lt::axis<1>);
  const stage_times times = lt::bench::profile({"", sums, cpu}, 0);
  REQUIRE(times.rows.size() == 1);
  CHECK(times.rows[0].operations == 128 + 128);
  CHECK(times.rows[0].bytes == 4 * (128 + 4));
}

TEST_CASE("a stream's kernels are recorded, though it keeps their calls from block to block") {
  constexpr auto signal = lt::input<"signal", float, lt::dyn>;
  const lt::bench::subject timed("", signal * signal, cpu, lt::streaming(signal, lt::axis<0>),
                                 signal = lt::extents{16});
  timed.seconds_for(2);
  const stage_times times = lt::bench::profile(timed, 0);
  CHECK(times.rows.size() == 1);
  check_structure(times);
  CHECK(timed.seconds_for(2) > 0);
}

TEST_CASE("a back end's call has a slice, and no row") {
  constexpr auto parted = lt::partition(y, lt::region<"c">(c, lt::on<lt::target::reference>));
  const stage_times times = lt::bench::profile({"", parted, cpu, x = six}, 0);
  check_structure(times);
  REQUIRE(times.rows.size() == 1);
  const std::vector<trace_slice> calls = slices_of(times, "call");
  REQUIRE(calls.size() == 1);
  CHECK(calls[0].name == "c on reference");
  CHECK(calls[0].end <= slices_of(times, "kernel")[0].begin);
}

/// Quotes and markup, control characters, characters of two and four bytes, and then what is not
/// UTF-8: a stray byte, a long form of "/", a surrogate, and a character that is cut short.
const std::string odd_name =
    "\"\\<a>&'\n\x01\xc3\xa9\xf0\x9f\x98\x80 \xff\xc0\xaf\xed\xa0\x80\xe2\x82";

std::string repeated(const std::string& text, int count) {
  std::string all;
  while (count-- > 0) all += text;
  return all;
}

int occurrences(const std::string& text, const std::string& part) {
  int count = 0;
  for (std::size_t at = 0; (at = text.find(part, at)) < text.size(); at += part.size()) ++count;
  return count;
}

TEST_CASE("a trace is Trace Event JSON, in which names stay text") {
  stage_times times{.rows = {}, .name = odd_name};
  times.slices = {{"kernel", "a + b", 0, 1e-6, 1234.567e-6, 2, 1e13, 64},
                  {"task", odd_name, 1, 2e-6, 3e-6, 2, 0, 0, "rows"}};
  const std::string name =
      "\"\\\"\\\\<a>&'\\u000a\\u0001\xc3\xa9\xf0\x9f\x98\x80 " + repeated("\xef\xbf\xbd", 8) + '"';
  CHECK(lt::bench::to_trace(times) ==
        R"({"displayTimeUnit": "ns", "traceEvents": [
{"ph": "M", "pid": 1, "tid": 1, "name": "process_name", "args": {"name": )" +
            name +
            R"(}},
{"ph": "M", "pid": 1, "tid": 1, "name": "thread_name", "args": {"name": "caller"}},
{"ph": "M", "pid": 1, "tid": 2, "name": "thread_name", "args": {"name": "worker"}},
{"ph": "X", "pid": 1, "tid": 1, "name": "a + b", "cat": "kernel", "ts": 1.0001, "dur": 1233.5671, )"
            R"("args": {"kernel": 2, "operations": 10000000000000, "bytes": 64}},
{"ph": "X", "pid": 1, "tid": 2, "name": )" +
            name +
            R"(, "cat": "task", "ts": 2.0001, "dur": 1.0001, )"
            R"("args": {"kernel": 2, "part": "rows"}}
]}
)");
}

TEST_CASE("a chart has a row for each kernel, with bars to scale, and names stay text") {
  const std::string chart = lt::bench::to_chart({{{odd_name, 4e-6, 0, 0, 1e-6, 0},
                                                  {repeated("\xc3\xa9", 99), 2e-6, 0, 0, 0, 1e-6},
                                                  {"untaken", 0, 0, 0, 1, 0}},
                                                 odd_name});
  const std::string name =
      "&#34;\\&#60;a&#62;&#38;&#39;&#9226;&#9217;&#233;&#128512; " + repeated("&#65533;", 8);
  CHECK(occurrences(chart, '>' + name + "</text>") == 2);
  CHECK(occurrences(chart, "<a>") == 0);
  CHECK(occurrences(chart, "<title>" + repeated("&#233;", 99)) == 1);
  CHECK(occurrences(chart, "&#233;&#8230;</text>") == 1);
  CHECK(occurrences(chart, "<g>") == 3);
  for (const char* part : {R"(width="280.0" height="14.0")", R"(width="140.0" height="14.0")",
                           R"(width="70.0" height="8.0" fill="#0072b2")",
                           R"(width="70.0" height="8.0" fill="#e69f00")", ">25%<", ">50%<",
                           ">compute<", ">memory<", ">did not run<"}) {
    CAPTURE(part);
    CHECK(occurrences(chart, part) == 1);
  }
  CHECK(occurrences(lt::bench::to_chart({{{"untaken", 0, 0}}}), "nan") == 0);
}

TEST_CASE("a trace or a chart is saved, or the error says why not") {
  const io_test::scratch_folder folder;
  const stage_times times{{{"relu", 1, 1}}};
  lt::bench::save_trace(folder.path() / "trace.json", times);
  lt::bench::save_chart(folder.path() / "chart.svg", times);
  CHECK(io_test::contents_of(folder.path() / "trace.json") == lt::bench::to_trace(times));
  CHECK(io_test::contents_of(folder.path() / "chart.svg") == lt::bench::to_chart(times));
  for (const auto save : {&lt::bench::save_trace, &lt::bench::save_chart}) {
    CHECK_THROWS_WITH_AS(save(folder.path() / "absent" / "file", times),
                         Contains("file: cannot be written"), lt::error);
  }
  CHECK(folder.entries() == 2);
}

}  // namespace
}  // namespace profile_test
