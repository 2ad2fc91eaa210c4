#include "work.hpp"

extern "C" void plugin_work(double seconds) {
  subject::u64 x = 3;
  for (const subject::Deadline deadline{seconds}; deadline.is_ahead();) {
    for (int i = 0; i < 500'000; ++i) subject::keep(x *= x + 1);  // [plugin]
  }
}
