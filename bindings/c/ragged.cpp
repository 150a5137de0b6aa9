#include "core/fail.hpp"
#include "handles.hpp"

using namespace lagwise;
using namespace lagwise::c;

int lagwise::c::depth_of(const lagwise_ragged& ragged) {
  return std::visit([]<class T, int Depth>(const Ragged<T, Depth>&) { return Depth; }, ragged.rows);
}

lagwise_type lagwise::c::type_of(const lagwise_ragged& ragged) {
  return std::visit([]<class T, int Depth>(const Ragged<T, Depth>&) { return kType<T>; },
                    ragged.rows);
}

void lagwise::c::check_ragged(const lagwise_ragged* ragged, const char* name, lagwise_type type,
                              int depth) {
  if (type_of(required(ragged, name)) == type && depth_of(*ragged) == depth) return;
  const auto contents = [](int levels) { return levels == 2 ? "rows" : "matrices"; };
  fail(ErrorCode::invalid_argument, "{}: expected ragged {} of {}, but got {} of {}", name,
       contents(depth), element_type(type, name).name, contents(depth_of(*ragged)),
       element_type(type_of(*ragged), name).name);
}

namespace {

const Array<Index, 1>& offsets_of(const lagwise_ragged& ragged, int level) {
  return *std::visit([&](const auto& rows) { return &rows.offsets(level); }, ragged.rows);
}

detail::Operand values_of(const lagwise_ragged& ragged) {
  return std::visit([](const auto& rows) { return rows.values().operand(); }, ragged.rows);
}

detail::Operand to_values(const lagwise_ragged* ragged, const lagwise_array* values) {
  return Argument(values, "values").operand(type_of(required(ragged, "ragged")), 1, 1);
}

}  // namespace

lagwise_status lagwise_ragged_create(const lagwise_device* device,
                                     const lagwise_array* outer_offsets,
                                     const lagwise_array* offsets, const lagwise_array* values,
                                     lagwise_ragged** ragged) {
  return guarded([&] {
    auto& made = cleared(ragged, "ragged");
    const Device& owner = to_device(device);
    const auto inner = view<Index, 1>(offsets, "offsets");
    const Argument elements(values, "values");
    with_real_or_complex(elements.type(), "values", [&]<class T>(T) {
      const auto flat = elements.as<T, 1>();
      if (Argument::is_given(outer_offsets)) {
        const auto outer = view<Index, 1>(outer_offsets, "outer_offsets");
        made = new lagwise_ragged{owner, Ragged<T, 3>::from_offsets(owner, {outer, inner}, flat)};
      } else {
        made = new lagwise_ragged{owner, Ragged<T, 2>::from_offsets(owner, {inner}, flat)};
      }
    });
  });
}

void lagwise_ragged_destroy(lagwise_ragged* ragged) { delete ragged; }

lagwise_status lagwise_ragged_counts(const lagwise_ragged* ragged, lagwise_shape* counts) {
  return guarded([&] {
    lagwise_shape totals{.rank = depth_of(required(ragged, "ragged"))};
    for (int level = 0; level + 1 < totals.rank; ++level) {
      totals.extents[level] = offsets_of(*ragged, level).size() - 1;
    }
    totals.extents[totals.rank - 1] = values_of(*ragged).view.shape[0];
    required(counts, "counts") = totals;
  });
}

lagwise_status lagwise_ragged_offsets(const lagwise_ragged* ragged, int32_t level,
                                      const lagwise_array* offsets) {
  return guarded([&] {
    check_range(level, 0, depth_of(required(ragged, "ragged")) - 2, "a level");
    copy(ragged->device, offsets_of(*ragged, level), view<Index, 1>(offsets, "offsets"));
  });
}

lagwise_status lagwise_ragged_read(const lagwise_ragged* ragged, const lagwise_array* values) {
  return guarded([&] {
    const detail::Operand target = to_values(ragged, values);
    detail::copy(ragged->device, values_of(*ragged), target);
  });
}

lagwise_status lagwise_ragged_write(lagwise_ragged* ragged, const lagwise_array* values) {
  return guarded([&] {
    const detail::Operand source = to_values(ragged, values);
    detail::copy(ragged->device, source, values_of(*ragged));
  });
}
