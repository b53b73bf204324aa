#include <array>
#include <cmath>
#include <filesystem>
#include <random>
#include <set>
#include <sstream>

#include "model/text.hpp"
#include "record/files.hpp"
#include "record/run_csv.hpp"
#include "record/run_json.hpp"
#include "report/build.hpp"
#include "workflows/explaining.hpp"

namespace headroom {
namespace {

std::string mutated(std::string text, std::mt19937& random) {
  constexpr std::array splices{
      "0", "-1", "1e308", "1e-320", "99999999999999", "nan", ",", ";",    "\"", "\n", "(", ")", "|",
      " ", "x",  ".",     "%",      "\xFF",           "[",   "{", "null", ":",  "/"};
  for (auto edits = 1 + random() % 3; edits > 0; --edits) {
    const std::size_t at = random() % (text.size() + 1);
    const std::size_t digit = std::min(text.find_first_of("0123456789", at), text.size());
    const char* splice = splices.at(random() % splices.size());
    switch (random() % 4) {
      case 0:
        text.erase(at, random() % 40);
        break;
      case 1:
        text.insert(at, text.substr(random() % (text.size() + 1), random() % 120));
        break;
      case 2:
        text.replace(digit, text.find_first_not_of("0123456789.", digit) - digit, splice);
        break;
      default:
        text.insert(at, splice);
    }
  }
  return text;
}

// HEADROOM_FUZZ_ROUNDS makes it longer.
TEST(Fuzz, ADamagedFileGivesASoundRunOrOneLineOfComplaint) {
  const char* asked = std::getenv("HEADROOM_FUZZ_ROUNDS");
  const int rounds = asked == nullptr ? 150 : std::stoi(asked);
  std::ostringstream own_csv;
  write_csv(own_csv, explain_sample("transpose_sample.txt"));
  std::ostringstream own_json;
  write_json(own_json, explain_sample("ncu_details.csv"));
  std::set<std::string> seeds{own_csv.str(), own_json.str(),
                              "n  time ms  GB/s\n64  1,5  2\n128  2,5  3\n"};
  for (const auto& entry : std::filesystem::directory_iterator(samples)) {
    seeds.insert(read_file(entry.path()));
  }
  std::mt19937 random(1);
  for (const std::string& seed : seeds) {
    for (int round = 0; round < rounds; ++round) {
      const std::string text = mutated(seed, random);
      SCOPED_TRACE(text);
      headroom::Run run;
      try {
        run = explain_text(text, round % 3 == 0 ? f32_gemm : ImportHints{},
                           round % 2 == 0 ? rtx_3090 : GpuDescription{});
      } catch (const InputError& error) {
        ASSERT_FALSE(contains(error.what(), "\n"));
        continue;
      }
      for (const Result& row : run.results) {
        ASSERT_TRUE(row.has_time() || row.is_rate_only() || row.verified == false);
        ASSERT_TRUE(std::isfinite(row.seconds.value));
        ASSERT_TRUE(std::isfinite(row.fraction_of_limit.value_or(0)));
      }
      std::ostringstream json;
      write_json(json, run);
      ASSERT_EQ(run_from_json(json.str()).results.size(), run.results.size());
      ASSERT_FALSE(brief_report(run, {}).empty());
    }
  }
}

}  // namespace
}  // namespace headroom
