#include "record/repetitions.hpp"

#include "model/statistics.hpp"

namespace headroom {

void add_repetition(Result& row, const Result& again) {
  if (row.samples.empty() && row.has_time()) row.samples.push_back(row.seconds);
  if (again.samples.empty() && again.has_time()) row.samples.push_back(again.seconds);
  row.samples.insert(row.samples.end(), again.samples.begin(), again.samples.end());
  if (again.verified && row.verified != false) row.verified = again.verified;
}

void take_median_of_samples(Result& row) {
  if (!row.samples.empty()) row.seconds = median(row.samples);
}

}  // namespace headroom
