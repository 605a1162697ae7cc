// The benchmark's shapes between the rows, each in its usual layouts.
#include "snapshots/print_row.hpp"

int main() {
  snapshots::for_each_between_row(
      []<const bench::workload & Row>(const char* name) { snapshots::print_row<Row>(name); });
}
