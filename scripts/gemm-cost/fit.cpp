// usage: fit_gemm_cost cost_constants.hpp TIMINGS...
//
// Fits the cost model to timings, and rewrites the numbers in the header. What counts is how much
// slower than the best the chosen plan is; the error of the estimates only keeps the fit sensible.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <fstream>
#include <iostream>
#include <iterator>
#include <map>
#include <regex>
#include <sstream>
#include <vector>

#include "kernels/gemm/cost.hpp"
#include "timings.hpp"

namespace headroom::kernels {
namespace {

using Constants = std::array<double, sizeof(GemmCosts) / sizeof(double)>;

struct TimedPlan {
  GemmPlan plan;
  double log_time;
};

struct TimedShape {
  GpuTraits gpu;
  GemmShape shape;
  std::vector<TimedPlan> plans;
};

/// Plans that are no longer listed are passed over.
void read_timings(const char* path, std::vector<TimedShape>& shapes) {
  std::ifstream file(path);
  const auto gpu = read_fields<GpuTraits>(file);
  if (!file) throw std::runtime_error(std::string(path) + " is not a file of time_gemm_plans");
  file >> std::ws;
  for (std::string line; std::getline(file, line);) {
    std::istringstream fields(line);
    TimedShape timed{gpu, read_fields<GemmShape>(fields), {}};
    std::map<std::string, double> times;
    for (std::string key; fields >> key;) fields >> times[key];
    for (const GemmPlan& plan : list_gemm_plans(timed.shape, gpu, best_gemm_engine(gpu))) {
      const auto time = times.find(key_of(plan));
      if (time != times.end()) timed.plans.push_back({plan, std::log(time->second)});
    }
    if (!timed.plans.empty()) shapes.push_back(std::move(timed));
  }
}

/// Means over the shapes, of logarithms.
struct Score {
  double loss = 0;       ///< Of the chosen plan against the best.
  double soft_loss = 0;  ///< The same if plans of nearly equal estimates are chosen at random.
  double squared_error = 0;

  Score(const std::vector<TimedShape>& shapes, const Constants& constants) {
    constexpr double nearly_equal = 0.01;
    const auto costs = std::bit_cast<GemmCosts>(constants);
    const double weight = 1.0 / static_cast<double>(shapes.size());
    std::vector<double> estimates;
    for (const auto& [gpu, shape, plans] : shapes) {
      estimates.clear();
      for (const TimedPlan& timed : plans) {
        estimates.push_back(std::log(estimated_nanoseconds(shape, gpu, timed.plan, costs)));
      }
      const double best = std::ranges::min(plans, {}, &TimedPlan::log_time).log_time;
      const auto chosen = std::ranges::min_element(estimates);
      loss += weight * (plans[chosen - estimates.begin()].log_time - best);
      double chances = 0;
      double expected = 0;
      for (std::size_t i = 0; i < plans.size(); ++i) {
        const double chance = std::exp((*chosen - estimates[i]) / nearly_equal);
        const double lost = plans[i].log_time - best;
        const double error = estimates[i] - plans[i].log_time;
        chances += chance;
        expected += chance * (lost + 3 * lost * lost);  // One large loss is worse than two small.
        squared_error += weight * error * error / static_cast<double>(plans.size());
      }
      soft_loss += weight * expected / chances;
    }
  }

  double total() const { return soft_loss + 2 * squared_error; }
};

std::ostream& operator<<(std::ostream& out, const Score& score) {
  return out << "the chosen plans lose " << 100 * score.loss << "%; the estimates err by "
             << 100 * std::sqrt(score.squared_error) << "%\n";
}

/// Scales one constant at a time, by a step that grows while it helps and else turns and shrinks.
Constants fit(const std::vector<TimedShape>& shapes, Constants constants) {
  constexpr int rounds = 40;
  Constants steps;
  steps.fill(0.2);
  double least = Score(shapes, constants).total();
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t i = 0; i < constants.size(); ++i) {
      Constants trial = constants;
      trial[i] *= std::exp(steps[i]);
      const double total = Score(shapes, trial).total();
      // A constant that hardly matters would otherwise drift to zero or without bound.
      const bool helps = total < least - 2e-5 * std::abs(steps[i]);
      steps[i] = helps ? std::clamp(1.6 * steps[i], -0.5, 0.5) : -0.7 * steps[i];
      if (!helps) continue;
      least = total;
      constants = trial;
    }
  }
  return constants;
}

void rewrite(const char* path, const Constants& constants) {
  std::ifstream file(path);
  std::string rest(std::istreambuf_iterator<char>(file), {});
  const std::regex constant(R"((double \w+ = )[^;]+)");
  std::ostringstream text;
  text.precision(4);
  for (const double value : constants) {
    std::smatch match;
    if (!std::regex_search(rest, match, constant)) {
      throw std::runtime_error(std::string(path) + " is not the header that was compiled");
    }
    text << match.prefix() << match[1] << value;
    rest = match.suffix().str();
  }
  std::ofstream(path) << text.str() << rest;
}

}  // namespace
}  // namespace headroom::kernels

int main(int count, char** words) try {
  using namespace headroom::kernels;
  if (count < 3) throw std::runtime_error("usage: fit_gemm_cost cost_constants.hpp TIMINGS...");
  std::vector<TimedShape> shapes;
  for (int i = 2; i < count; ++i) read_timings(words[i], shapes);
  const auto before = std::bit_cast<Constants>(GemmCosts{});
  const Constants after = fit(shapes, before);
  std::cout << shapes.size() << " shapes\nBefore, " << Score(shapes, before) << "After, "
            << Score(shapes, after);
  rewrite(words[1], after);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
