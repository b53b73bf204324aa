#include "workflows/peak.hpp"

#include <memory>

#include "cli/commands.hpp"
#include "cli/gpu_flags.hpp"
#include "cli/outputs.hpp"
#include "headroom/error.hpp"
#include "model/text.hpp"

namespace headroom::cli {
namespace {

struct PeakFlags {
  std::vector<std::string> name_words;
  Argument device;
  bool list = false;
  GpuFlags gpu;
  Outputs outputs;
};

ExitStatus run_peak(const PeakFlags& flags) {
  Delivery delivery(flags.outputs, "peak", {flags.gpu.from.value_or("-")});
  GpuDescription gpu = description_of(flags.gpu);
  if (!flags.name_words.empty()) {
    if (gpu.name) throw InputError("give the GPU's name once, with --gpu or without");
    gpu.name = joined(flags.name_words, " ");
  }
  if (!flags.list) {
    delivery.deliver(find_peaks(gpu, flags.device));
  } else if (gpu.name || gpu.device_query || flags.device || !gpu.overrides.empty() ||
             !gpu.claims.empty()) {
    throw InputError("--list shows every card; leave it out to ask about one");
  } else {
    delivery.deliver(list_catalogue());
  }
  return ExitStatus::done;
}

}  // namespace

void add_peak_command(Command program) {
  Command command = program.add_command(
      "peak", "Work out a GPU's peaks from its specification, and show the working",
      {"headroom peak", "headroom peak \"RTX 3090\" --claimed 142TFLOPS",
       "headroom peak --cc 3.2 --sms 1 --clock-mhz 852", "headroom peak --from deviceQuery.txt"});
  const auto flags = std::make_shared<PeakFlags>();
  command.add_option("name", "TEXT", flags->name_words,
                     "A card of the catalogue (default: this machine's device)");
  command.add_flag("--list", flags->list, "List the catalogue");
  command.add_option("--device", "NAME", flags->device, "cpu, cuda or cuda:N of this machine");
  add_gpu_options(command, flags->gpu);
  add_output_options(command, flags->outputs);
  command.on_run([flags] { return run_peak(*flags); });
}

}  // namespace headroom::cli
