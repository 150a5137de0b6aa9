#include "core/memory/run_batch.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "core/backend.hpp"
#include "core/fail.hpp"
#include "core/memory/host_allocation.hpp"
#include "core/memory/staging.hpp"
#include "core/memory/storage.hpp"
#include "core/memory/tiles.hpp"
#include "core/memory/transfer.hpp"
#include "core/views/layout.hpp"
#include "core/views/overlap.hpp"

namespace lagwise::detail {
namespace {

void check_overlaps(std::span<const Operand> inputs, std::span<const Operand> outputs,
                    BatchRules rules) {
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const Operand& output = outputs[i];
    if (may_overlap_itself(output.view)) {
      fail(ErrorCode::access_conflict,
           "the output of shape {} has strides that make its elements overlap; give each element "
           "a place of its own",
           describe(output.view));
    }
    for (const Operand& input : inputs) {
      if (!may_share_elements(input, output)) continue;
      if (rules.in_place && same_elements(input.view, output.view)) continue;
      fail(ErrorCode::access_conflict,
           "the output of shape {} overlaps the input of shape {}; write to separate memory{}",
           describe(output.view), describe(input.view),
           rules.in_place ? ", or to exactly the elements of the input" : "");
    }
    for (const Operand& other : outputs.first(i)) {
      if (!may_share_elements(other, output)) continue;
      fail(ErrorCode::access_conflict,
           "the outputs of shapes {} and {} overlap; give each its own memory",
           describe(other.view), describe(output.view));
    }
  }
}

// A borrowed view in the memory of another GPU comes without a stream, so all work there must end.
void prepare_borrowed(const Device& device, const AnyView& view) {
  if (view.memory.is_host() || byte_count(view) == 0) return;
  if (view.memory == device.memory()) {
    return device.backend().accelerator()->check_resident(view.data);
  }
  const std::shared_ptr<Accelerator> gpu = accelerator_of(view.memory);
  gpu->check_resident(view.data);
  gpu->synchronize_all_streams();
}

AnyView placed(AnyView layout, const Lease& lease) {
  layout.data = lease.data();
  layout.memory = lease.memory();
  return layout;
}

// Every operand as a view, inputs first. Arrays stay accessed on the device while this lives.
class Resolved {
 public:
  Resolved(const Device& device, std::span<const Operand> inputs, std::span<const Operand> outputs,
           BatchRules rules)
      : device_(device) {
    for (const Operand& input : inputs) {
      add(input, holds(outputs, input) ? Mode::update : Mode::read);
    }
    for (const Operand& output : outputs) {
      add(output, rules.reads_outputs ? Mode::update : Mode::overwrite);
    }
  }

  std::span<const AnyView> views() const { return std::span(views_).first(count_); }

 private:
  static bool holds(std::span<const Operand> operands, const Operand& wanted) {
    return std::ranges::count(operands, wanted.storage, &Operand::storage) > 0;
  }

  void add(const Operand& operand, Mode mode) {
    if (operand.storage) {
      views_.at(count_) = placed(operand.view, lease_of(*operand.storage, mode));
    } else {
      prepare_borrowed(device_, operand.view);
      views_.at(count_) = operand.view;
    }
    ++count_;
  }

  const Lease& lease_of(Storage& storage, Mode mode) {
    for (const std::optional<Lease>& lease : leases_) {
      if (lease && &lease->storage() == &storage) return *lease;
    }
    return leases_.at(count_).emplace(storage, &device_, mode);
  }

  const Device& device_;
  std::array<AnyView, kMostOperands> views_;
  std::array<std::optional<Lease>, kMostOperands> leases_;
  std::size_t count_ = 0;
};

}  // namespace

void run_batch(const Device& device, std::span<const Operand> inputs,
               std::span<const Operand> outputs, FunctionRef<void(const Chunk&)> work,
               BatchRules rules) {
  if ((outputs.empty() ? inputs : outputs).front().view.shape[0] == 0) return;
  check_overlaps(inputs, outputs, rules);
  const Resolved operands(device, inputs, outputs, rules);
  const std::span<const AnyView> views = operands.views();
  const Memory memory = device.memory();
  allocating_for("the working memory of a call", [&] {
    if (std::ranges::all_of(views, [&](const AnyView& view) { return view.memory == memory; })) {
      if (rules.in_tiles && run_in_tiles(device, views, inputs.size(), work)) return;
      return work({device, views.first(inputs.size()), views.last(outputs.size()), 0});
    }
    run_staged(device, views, inputs.size(), rules.reads_outputs, work);
  });
}

void run_unstaged(const Device& device, std::span<const Operand> inputs,
                  std::span<const Operand> outputs, FunctionRef<void(const Chunk&)> work,
                  BatchRules rules) {
  check_overlaps(inputs, outputs, rules);
  const Resolved operands(device, inputs, outputs, rules);
  const std::span<const AnyView> views = operands.views();
  allocating_for("the working memory of a call", [&] {
    work({device, views.first(inputs.size()), views.last(outputs.size()), 0});
  });
}

void copy_operand(const Device& device, const Operand& source, const Operand& target) {
  if (byte_count(source.view) == 0) return;
  check_overlaps({&source, 1}, {&target, 1}, {});
  // An array is read where it is current, so that its elements cross the link at most once.
  std::optional<Lease> reading;
  if (source.storage) {
    const Memory wanted = target.storage ? device.memory() : target.view.memory;
    const bool on_host = wanted.is_host() || device.memory().is_host()
                             ? source.storage->is_current_in(Memory::host())
                             : !source.storage->is_current_in(device.memory());
    reading.emplace(*source.storage, on_host ? nullptr : &device, Mode::read);
  } else {
    prepare_borrowed(device, source.view);
  }
  std::optional<Lease> writing;
  if (target.storage) {
    writing.emplace(*target.storage, &device, Mode::overwrite);
  } else {
    prepare_borrowed(device, target.view);
  }

  const AnyView from = reading ? placed(source.view, *reading) : source.view;
  const AnyView to = writing ? placed(target.view, *writing) : target.view;
  Accelerator* gpu = device.backend().accelerator();
  if (gpu && from.memory == gpu->memory() && to.memory == gpu->memory()) {
    return gpu->rearrange(from, to, device.stream());
  }
  device.synchronize();
  transfer(from, to, device.threads());
}

void borrow_or_copy(const Device& device, const Operand& source, const Operand& array) {
  const AnyView& view = source.view;
  if (byte_count(view) == 0 || view.memory != device.memory() || !is_packed(view)) {
    return copy_operand(device, source, array);
  }
  prepare_borrowed(device, view);
  array.storage->borrow(device.backend().accelerator(), bytes_of(view), device.stream());
}

void read_to_host(const Device& device, const Operand& source, const AnyView& target) {
  copy_operand(device, source, {target});
}

}  // namespace lagwise::detail
