#pragma once

#include <string_view>

#include "record/import/importer.hpp"

// Each returns false, and leaves the importer alone,
// if the text is not in its format.
namespace headroom::importing {

bool read_run_csv(std::string_view text, Importer& importer);
bool read_ncu_csv(std::string_view text, Importer& importer);
bool read_ncu_text(std::string_view text, Importer& importer);
bool read_magma_table(std::string_view text, Importer& importer);
/// Any other table or log, by the rules of data/formats.txt.
bool read_text(std::string text, Importer& importer);

// These are given the JSON alone.
bool read_nvbench_json(std::string_view json, Importer& importer);
bool read_google_benchmark_json(std::string_view json, Importer& importer);

}  // namespace headroom::importing
