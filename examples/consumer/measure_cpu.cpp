#include <headroom/headroom.hpp>
#include <iostream>
#include <vector>

int main() {
  using namespace headroom;
  const int n = 2048;
  std::vector<float> in(n * n, 1), out(n * n);
  const auto by_rows = [&] {
    for (int r = 0; r < n; ++r)
      for (int c = 0; c < n; ++c) out[c * n + r] = in[r * n + c];
  };
  const auto by_strips = [&] {
    for (int strip = 0; strip < n; strip += 8)
      for (int r = 0; r < n; ++r)
        for (int c = strip; c < strip + 8; ++c) out[c * n + r] = in[r * n + c];
  };
  const Run run = measure({{"by rows", by_rows}, {"by strips", by_strips}},
                          {.op = Op::transpose, .shape = {n, n}}, {.rivals = true});
  std::cout << text_report(run);
}
