#include "workflows/api/guest_device.hpp"

#include <fmt/core.h>

#include <limits>
#include <utility>

#include "headroom/error.hpp"
#include "model/format.hpp"
#include "model/work.hpp"
#include "record/races.hpp"

namespace headroom::api {
namespace {

class GuestDevice final : public Device {
 public:
  GuestDevice(std::unique_ptr<Device> host, Problem problem, std::vector<Contender> guests,
              bool with_rivals)
      : host_(std::move(host)),
        problem_(std::move(problem)),
        guests_(std::move(guests)),
        with_rivals_(with_rivals) {}

  /// The guests bring their own memory, so their problem always fits.
  Bytes free_memory() const override { return Bytes{std::numeric_limits<double>::infinity()}; }

  Race prepare(const Problem& problem, const RaceOptions& /*options*/) override {
    // An experiment may change the shape or the data, and a guest's are fixed.
    if (problem != problem_) return with_rivals_ ? hosts_race(problem) : Race{};
    const bool has_yardstick = problem.op == Op::gemv || problem.op == Op::transpose;
    Race race;
    try {
      if (with_rivals_ || has_yardstick) race = hosts_race(problem);
    } catch (const InputError& error) {
      race.notes.push_back(fmt::format(
          "No {} ran beside it: {}.", with_rivals_ ? "rival" : "plain read or copy", error.what()));
    }
    race.contenders.insert(race.contenders.begin(), guests_.begin(), guests_.end());
    return race;
  }

  DeviceRecord describe() const override { return host_->describe(); }
  std::vector<std::string> warnings() const override { return host_->warnings(); }
  std::vector<Probe> probes() override { return host_->probes(); }
  Sample time_cold(const Launch& launch) override { return host_->time_cold(launch); }
  Sample time_back_to_back(const Launch& launch, std::int64_t count) override {
    return host_->time_back_to_back(launch, count);
  }
  std::optional<TracedKernel> trace(const Launch& launch) override { return host_->trace(launch); }
  PowerState power_state() const override { return host_->power_state(); }
  void* stream() const override { return host_->stream(); }

 private:
  Race hosts_race(const Problem& problem) {
    const Bytes needed = work_of(problem).value().bytes();
    if (const Bytes free = host_->free_memory(); needed > free) {
      throw InputError(
          fmt::format("that needs {} of its own, and {} is free", to_text(needed), to_text(free)));
    }
    Race race = host_->prepare(problem, {.with_vendor = with_rivals_});
    if (with_rivals_) return race;
    std::erase_if(race.contenders, [&](const Contender& contender) {
      return role_of({.problem = problem, .impl = contender.impl}) != Role::yardstick;
    });
    return {.contenders = std::move(race.contenders)};
  }

  std::unique_ptr<Device> host_;
  Problem problem_;
  std::vector<Contender> guests_;
  bool with_rivals_;
};

}  // namespace

std::unique_ptr<Device> with_guests(std::unique_ptr<Device> host, const Problem& problem,
                                    std::vector<Contender> guests, bool with_rivals) {
  return std::make_unique<GuestDevice>(std::move(host), problem, std::move(guests), with_rivals);
}

}  // namespace headroom::api
