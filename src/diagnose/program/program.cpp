#include "diagnose/program/program.hpp"

namespace headroom::diagnosis {

void diagnose_program(Run& /*run*/) {}

}  // namespace headroom::diagnosis
