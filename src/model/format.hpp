#pragma once

#include <cstdint>
#include <string>

#include "headroom/device.hpp"
#include "headroom/problem.hpp"

// Quantities as a person would say them: three or four digits and a unit.
namespace headroom {

std::string to_text(Seconds time);           ///< "83.1 us"
std::string to_text(Bytes size);             ///< "246.5 MB"; "96 MiB" where a binary unit is exact
std::string to_text(Flops count);            ///< "137.4 GFLOP"
std::string to_text(Bandwidth rate);         ///< "3352 GB/s"
std::string to_text(FlopRate rate);          ///< "1345 GFLOP/s", "66.9 TFLOP/s"
std::string to_text(Hertz clock);            ///< "1980 MHz"
std::string to_text(Watts power);            ///< "700 W"
std::string to_text(const Shape& shape);     ///< "5672x10864"
std::string to_text(Capability capability);  ///< "8.6"

/// A permute's order: "0,2,1,3".
std::string order_text(const std::vector<int>& order);

/// The types of the operands and, where they differ, of the weights and the output: "f16",
/// "f16 x i4", "e4m3 to bf16". Empty if they are unknown.
std::string types_text(const Problem& problem);

/// What a label says after the shape: ", order 0,2,1,3", ", batch 8", or nothing.
std::string batch_and_order_text(const Problem& problem);

/// 0.523 is "52.3%".
std::string percent(double fraction);

/// A bare number with the digits that `to_text` would give it: "1.25", "31.4", "327.2", "3352".
std::string rounded(double number);

/// A count in full: "246,548,576".
std::string with_commas(double count);

}  // namespace headroom
