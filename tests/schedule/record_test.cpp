// Tuning records that users have stored must go on working, on every compiler and processor.
#include <doctest/doctest.h>

#include "schedule/records/recorded.hpp"
#include "schedule/records/version_1.hpp"
#include "support/every_operator.hpp"
#include "support/oracle.hpp"

namespace schedule_test::record_test {
namespace {

namespace lt = loomtile;
using lt::target::cpu;
using records::recorded;

TEST_CASE("a record of version 1 is obeyed on its processor, and idle on others") {
  constexpr int added =
      lt::plan_of(recorded, cpu, version_1_schedule).kernels - lt::plan_of(recorded, cpu).kernels;
  static_assert(added == (decltype(cpu)::processor_name == "sse2" ? 1 : 0));
  CHECK((lt::explain(recorded, cpu, version_1_schedule).find("another processor") ==
         std::string::npos) == (added == 1));
  support::oracle(recorded, {.runs = {{{2, 9, 9, 3}}}}).check(cpu, version_1_schedule);
}

TEST_CASE("its ids name the same instances here") {
  constexpr auto here = lt::tuning_record<1, 0x98bf7893e8977b50U, LOOMTILE_QUOTE(LOOMTILE_ISA)>(
      lt::at_id<0xe3a0a7270831f565U>(lt::materialize));
  CHECK(lt::plan_of(recorded, cpu, here).kernels ==
        lt::plan_of(recorded, cpu, lt::at(records::sums, lt::materialize)).kernels);
  CHECK(lt::plan_of(recorded, cpu, here).kernels > lt::plan_of(recorded, cpu).kernels);
}

TEST_CASE(
    "the ids of the other operators, and of what they are lowered to, are as they were stored") {
  CHECK(lt::id_of(support::network_operators(lt::input<"x", float, 1, 4, 5, 5>)) ==
        0xccda002e833b1b93U);
  CHECK(lt::id_of(support::byte_operators(lt::input<"x", lt::u8, 1, 4, 5, 5>)) ==
        0x35e5823338e7e36cU);
}

}  // namespace
}  // namespace schedule_test::record_test
