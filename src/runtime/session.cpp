#include "runtime/session.h"

#include <algorithm>

#include "runtime/vulkan/stream.h"

namespace tessera {
namespace {

/// The position of `blob` in an ascending list, or -1.
ptrdiff_t position_of(int blob, const std::vector<int>& blobs) {
    const auto found = std::ranges::lower_bound(blobs, blob);
    return found != blobs.end() && *found == blob ? found - blobs.begin() : -1;
}

}  // namespace

void Session::check_index(int blob) const {
    require(blob >= 0 && blob < model().blob_count(), "expected a blob index from 0 to ", model().blob_count() - 1,
            ", found ", blob);
}

void Session::feed(int blob, Tensor value) {
    check_index(blob);
    end_round();
    if (const auto old = position_of(blob, fed_); old >= 0) {
        fed_.erase(fed_.begin() + old);
        inputs_.erase(inputs_.begin() + old);
    }
    if (value.empty() && !model().is_source(blob)) return;
    const auto at = std::ranges::lower_bound(fed_, blob) - fed_.begin();
    fed_.insert(fed_.begin() + at, blob);
    try {
        inputs_.insert(inputs_.begin() + at, std::move(value));
    } catch (const std::bad_alloc&) {
        fed_.erase(fed_.begin() + at);
        throw;
    }
}

Tensor Session::fed(int blob) const {
    const auto at = position_of(blob, fed_);
    return at < 0 ? Tensor{} : inputs_[at];
}

void Session::clear() noexcept {
    end_round();
    fed_.clear();
    inputs_.clear();
}

void Session::run_foreseen(int first, const ResultAllocator& allocate, Stream* stream) {
    std::shared_ptr<const Schedule> schedule = engine_->habit(fed_, first);
    has_news_ = !schedule;
    if (!schedule) {
        std::vector<int> wanted = reachable_outputs(model(), fed_);
        if (position_of(first, wanted) < 0) wanted.insert(std::ranges::lower_bound(wanted, first), first);
        schedule = engine_->schedule(fed_, wanted);
    }
    try {
        slots_ = engine_->run(*schedule, inputs_, allocate, stream);
        // The other results may be taken after the stream has been dropped.
        if (stream && schedule->wanted.size() > 1) stream->finish();
    } catch (const Error& error) {
        // What failed may be a part of the network that this caller has no use for.
        if (schedule->wanted.size() == 1 || error.kind() == Error::Kind::DeviceLost) throw;
        return;
    }
    is_ready_.assign(schedule->wanted.size(), true);
    schedule_ = std::move(schedule);
}

Tensor Session::extract(int blob, const ResultAllocator& allocate, Stream* stream) {
    check_index(blob);
    if (const auto at = position_of(blob, fed_); at >= 0) return inputs_[at];
    if (asked_.empty() && !schedule_) run_foreseen(blob, allocate, stream);

    Tensor result;
    const auto at = schedule_ ? position_of(blob, schedule_->wanted) : -1;
    if (at >= 0 && is_ready_[at]) {
        is_ready_[at] = false;
        result = std::move(slots_[fed_.size() + at]);
    } else {
        result = std::move(engine_->run(*engine_->schedule(fed_, {&blob, 1}), inputs_, allocate, stream)[fed_.size()]);
        has_news_ |= at < 0;
    }
    asked_.push_back(blob);
    return result;
}

std::vector<SegmentReport> Session::report(std::vector<int> wanted, int repeats) const {
    if (wanted.empty()) wanted = reachable_outputs(model(), fed_);
    // With no output in reach, scheduling them all names the input that is missing.
    if (wanted.empty()) wanted = model().outputs();
    for (const int blob : wanted) check_index(blob);
    std::erase_if(wanted, [&](int blob) { return position_of(blob, fed_) >= 0; });
    std::ranges::sort(wanted);
    wanted.erase(std::unique(wanted.begin(), wanted.end()), wanted.end());
    return engine_->report(*engine_->schedule(fed_, wanted), inputs_, repeats);
}

void Session::end_round() noexcept {
    try {
        if (has_news_ && !asked_.empty()) engine_->remember(fed_, asked_);
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): a habit only saves time
    }
    asked_.clear();
    slots_.clear();
    schedule_ = nullptr;
    has_news_ = false;
}

}  // namespace tessera
