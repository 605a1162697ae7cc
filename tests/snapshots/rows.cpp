// The benchmark's main rows, each in its usual layouts.
#include "snapshots/print_row.hpp"

int main() {
  snapshots::for_each_main_row(
      []<const bench::workload & Row>(const char* name) { snapshots::print_row<Row>(name); });
}
