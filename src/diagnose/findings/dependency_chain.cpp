#include "diagnose/issue_model.hpp"
#include "diagnose/rule.hpp"

namespace headroom::diagnosis {
namespace {

/// `supply` says what there is to do meanwhile; `waits` is a share of the time.
Words chain_words(const Evidence& row, const std::string& supply, double waits, int chains_needed) {
  return {fmt::format("Each step waits for the result of the one before, and {}. Those waits take "
                      "{} of the time.",
                      supply, percent(waits)),
          fmt::format("Give each thread {} independent chains, such as separate partial sums{}.",
                      chains_needed,
                      row.device.kind == DeviceKind::cuda ? ", or run more warps on each SM" : ""),
          {{"chain_seconds", waits * row.time.value}}};
}

std::optional<Found> counted_chain(const Evidence& row) {
  const Load& load = *row.load;
  const Seconds chain = std::min(load.chain_time(), row.time);
  const Seconds running = row.time - load.launch();
  if (chain < running / 2) return std::nullopt;
  const Seconds issuing = load.issue_floor();
  return if_costly(
      row, {(chain - issuing) / row.time, (running - issuing) / row.time}, notable_cost,
      {.line = hotspot_of(load.inspection, Count::chain_cycles).line, .words = [&row, chain] {
         const Grid& grid = *row.grid;
         const double at_once = std::min(
             grid.warps(), grid.occupancy.warps_per_sm * std::min(grid.blocks, grid.processors));
         const double each = at_once / row.load->busy_schedulers();
         return chain_words(row,
                            fmt::format("a scheduler has only {} warp{} to turn to", tenths(each),
                                        each > 1 ? "s" : ""),
                            chain / row.time, gpu_depth);
       }});
}

std::optional<Found> dependency_chain(const Evidence& row) {
  if (row.load) return counted_chain(row);
  const auto model = issue_model(row);
  if (!model) return std::nullopt;
  const double waits = 1 - model->chain_share;
  return if_costly(
      row, {waits, waits}, notable_cost, {.words = [&row, waits, depth = model->depth] {
        const auto chains = row.result.problem.shape[1];
        Words words = chain_words(
            row, fmt::format("a thread has only {} chain{}", chains, chains == 1 ? "" : "s"), waits,
            depth);
        words.evidence.insert({{"chains", static_cast<double>(chains)}, {"share", 1 - waits}});
        return words;
      }});
}

}  // namespace

template <>
Rule rule<FindingId::dependency_chain>() {
  return {.kind = Kind::cause, .means_waiting = true, .in_row = dependency_chain};
}

}  // namespace headroom::diagnosis
