// What the opaque types of the C API hold.
#pragma once

#include <string>
#include <typeinfo>
#include <utility>
#include <variant>

#include "arguments.hpp"
#include "status.hpp"

struct lagwise_device {
  lagwise::Device device;
  std::string name = device.name();
};

struct lagwise_ragged {
  lagwise::Device device;
  std::variant<lagwise::Ragged<float, 2>, lagwise::Ragged<double, 2>, lagwise::Ragged<float, 3>,
               lagwise::Ragged<double, 3>, lagwise::Ragged<std::complex<float>, 2>,
               lagwise::Ragged<std::complex<double>, 2>, lagwise::Ragged<std::complex<float>, 3>,
               lagwise::Ragged<std::complex<double>, 3>>
      rows;
};

struct lagwise_plan {
  explicit lagwise_plan(const char* kind_name) : kind(kind_name) {}
  virtual ~lagwise_plan() = default;

  /// Null for the kinds that cannot move, which also have no explanation.
  virtual lagwise_plan* on(const lagwise::Device& device) const = 0;

  /// For messages: "a correlator".
  const char* kind;
  std::string explanation;
};

namespace lagwise::c {

inline const Device& to_device(const lagwise_device* device) {
  return required(device, "device").device;
}

template <class Plan>
struct Held final : lagwise_plan {
  static constexpr bool kMoves = requires(const Plan& any) { any.explain(); };

  Held(const char* kind_name, Plan made) : lagwise_plan(kind_name), plan(std::move(made)) {
    if constexpr (kMoves) explanation = plan.explain();
  }

  lagwise_plan* on([[maybe_unused]] const Device& device) const override {
    if constexpr (kMoves) return new Held(kind, plan.on(device));
    return nullptr;
  }

  Plan plan;
};

[[noreturn]] void refuse_plan(const lagwise_plan& plan, const char* expected);

/// Calls `work` with what the handle holds, which must be one of `Plans`.
template <class... Plans, class Handle, class Work>
void with_plan(Handle* handle, const char* expected, const Work& work) {
  const std::type_info& type = typeid(required(handle, "plan"));
  const auto attempt = [&]<class Plan>(std::type_identity<Plan>) {
    using Holder = std::conditional_t<std::is_const_v<Handle>, const Held<Plan>, Held<Plan>>;
    if (type != typeid(Holder)) return false;
    work(static_cast<Holder*>(handle)->plan);
    return true;
  };
  if (!(attempt(std::type_identity<Plans>{}) || ...)) refuse_plan(*handle, expected);
}

/// Throws unless the batch has that type and depth.
void check_ragged(const lagwise_ragged* ragged, const char* name, lagwise_type type, int depth);
int depth_of(const lagwise_ragged& ragged);
lagwise_type type_of(const lagwise_ragged& ragged);

template <class T, int Depth, class Handle>
auto& rows_of(Handle* ragged, const char* name) {
  check_ragged(ragged, name, kType<T>, Depth);
  return std::get<Ragged<T, Depth>>(ragged->rows);
}

}  // namespace lagwise::c
