// Correlations of traces and images in every pairing, ragged traces and template matching.
#include <numeric>

#include "lagwise/correlator.hpp"
#include "lagwise/error.hpp"
#include "lagwise/image_correlator.hpp"
#include "lagwise/row_correlator.hpp"
#include "lagwise/template_matcher.hpp"
#include "promises/problem.hpp"

namespace lagwise::test {
namespace {

enum class Pairing { shared, by_group, bank, table, self };
using Table = std::vector<std::vector<Link>>;

template <int Rank>
using OptionsFor = std::conditional_t<Rank == 1, CorrelatorOptions, ImageOptions>;

Lags draw_lags(Draw& draw, Index samples, Index taps) {
  const int kind = draw.choice(4);
  if (kind == 0) return Lags::same();
  if (kind == 1) return Lags::full();
  if (kind == 2 && taps <= samples) return Lags::valid();
  const Index first = draw.random.between(-taps - 5, samples + 5);
  return {first, first + draw.size(0, samples + taps, 0)};
}

template <int Rank>
OptionsFor<Rank> draw_options(Draw& draw, Shape<Rank> item, Shape<Rank> taps) {
  OptionsFor<Rank> options{.lags = draw_lags(draw, item[0], taps[0]),
                           .operation = static_cast<Operation>(draw.choice(2)),
                           .circular = draw.rarely(),
                           .scale = static_cast<Scale>(draw.choice(4)),
                           .method = static_cast<Method>(draw.choice(2) * draw.choice(6 - Rank))};
  if constexpr (Rank == 2) options.lags.columns = draw_lags(draw, item[1], taps[1]);
  return options;
}

/// A method that was asked for need not suit the shapes.
template <class Options, class Make>
auto with_any_method(Options options, const Make& make) {
  try {
    return make(options);
  } catch (const Error& error) {
    if (!std::string_view(error.what()).ends_with("leave the method automatic")) throw;
  }
  options.method = Method::automatic;
  return make(options);
}

struct Norms {
  /// Of each run of `length` numbers.
  Norms(const Values& values, Index length) {
    for (Index first = 0; first < values.numbers(); first += length) {
      double squares = 0;
      for (Index i = first; i < first + length; ++i) squares += values.number(i) * values.number(i);
      least = std::min(least, std::sqrt(squares));
      most = std::max(most, std::sqrt(squares));
    }
  }

  double least = INFINITY;
  double most = 0;
};

/// The promised bound, for the loudest item and filter.
template <class T>
double bound_for(Scale scale, Norms items, Norms filters) {
  const double by_scale[] = {items.most * filters.most, items.most, items.most / filters.least, 1};
  return 8 * std::numeric_limits<T>::epsilon() * by_scale[static_cast<int>(scale)];
}

/// Of the bound, for a circular filter that is larger than the item.
template <int Rank>
double widening(const Shape<Rank>& item, const Shape<Rank>& taps) {
  double wraps = 1;
  for (int axis = 0; axis < Rank; ++axis) {
    wraps *= std::max(1.0, static_cast<double>(taps[axis]) / item[axis]);
  }
  return std::sqrt(wraps);
}

template <int Rank>
Extents stacked(Extents leading, const Shape<Rank>& item) {
  leading.insert(leading.end(), item.extents, item.extents + Rank);
  return leading;
}

template <class T, int Rank>
struct Correlation {
  using Plan = Correlator<T, Rank>;

  Correlation(Draw& draw, Pairing how) : pairing(how) {
    const Index longest = pairing == Pairing::self ? (Rank == 1 ? 2500 : 40)
                          : Rank == 1              ? 6000
                                                   : 90;
    for (int axis = 0; axis < Rank; ++axis) {
      item[axis] = draw.rarely() ? Index{Rank == 1 ? 256 : 8} << draw.choice(3)  // may be cyclic
                                 : draw.size(1, longest, Rank == 1 ? 4096 : 64);
      taps[axis] = draw.size(1, Rank == 1 ? 600 : 16, Rank == 1 ? 101 : 9);
    }
    if (pairing == Pairing::self) taps = item;
    options = draw_options(draw, item, taps);
    if (pairing == Pairing::self && Rank == 2) options.operation = Operation::correlate;
    if (pairing != Pairing::shared) filters = draw.size(1, 3, 2);
    if (pairing != Pairing::table) return;

    if (options.scale == Scale::coefficient) options.scale = Scale::none;
    channels = draw.size(1, 3, 2);
    links.resize(draw.size(1, 3, 2));
    for (std::vector<Link>& row : links) {
      row.resize(draw.size(0, kMostLinks, 2));
      for (Link& link : row) link = {draw.choice(channels), draw.choice(filters)};
    }
  }

  Plan build(const Device& device, const AnyView& values) const {
    const auto all = values.as<const T, Rank + 1>();
    return with_any_method(options, [&](const OptionsFor<Rank>& chosen) {
      if (pairing == Pairing::bank) return Plan::bank(device, all, item, chosen);
      if (pairing == Pairing::self) return Plan::autocorrelation(device, item, chosen);
      if (pairing == Pairing::table) return Plan(device, all, Ragged<Link, 2>(links), item, chosen);
      return Plan(device, all, item, chosen);
    });
  }

  static void run(const Plan& plan, const AnyView& in, const AnyView& out) {
    if (out.rank == Rank + 1) return plan(in.as<const T, Rank + 1>(), out.as<T, Rank + 1>());
    if (in.rank == Rank + 1) return plan(in.as<const T, Rank + 1>(), out.as<T, Rank + 2>());
    plan(in.as<const T, Rank + 2>(), out.as<T, Rank + 2>());
  }

  double tolerance(const Problem& problem) const {
    const Norms items(problem.inputs[0], item.size());
    if (pairing == Pairing::self) {
      const Scale scale = options.scale == Scale::energy ? Scale::coefficient : options.scale;
      return bound_for<T>(scale, items, items);
    }
    return bound_for<T>(options.scale, items, {problem.filters, taps.size()}) *
           (options.circular ? widening(item, taps) : 1) *
           (pairing == Pairing::table ? kMostLinks : 1);
  }

  static constexpr Index kMostLinks = 3;
  Pairing pairing;
  Shape<Rank> item, taps;
  OptionsFor<Rank> options;
  Index filters = 1, channels = 1;
  Table links;
};

template <class T, int Rank>
Problem correlation(Draw& draw, Pairing pairing) {
  Correlation<T, Rank> job(draw, pairing);
  Index items = draw.items((job.item.size() + job.taps.size()) * job.filters * job.channels);
  if (pairing == Pairing::by_group) {
    // The reference computes the whole of such a batch.
    const Index group = draw.size(1, 3, 2);
    items = group * job.filters;
    if constexpr (Rank == 1) {
      job.options.traces_per_filter = group;
    } else {
      job.options.images_per_filter = group;
    }
  }

  Problem problem{.any_batch = pairing != Pairing::by_group};
  problem.filters = draw.noise<T>(stacked({job.filters}, job.taps), Rank + 1);
  const Extents leading = pairing == Pairing::table ? Extents{items, job.channels} : Extents{items};
  problem.inputs = {draw.noise<T>(stacked(leading, job.item), Rank + 1)};
  const auto exact = job.build(Device::reference(), problem.filters.view());
  problem.outputs = {Values::within<T>(job.tolerance(problem),
                                       pairing == Pairing::bank || pairing == Pairing::table
                                           ? stacked({}, exact.channels_shape(items))
                                           : stacked({}, exact.result_shape(items)))};
  problem.build = [job](const Device& home, const AnyView& filters) -> Problem::Plan {
    return [plan = job.build(home, filters)](const Device& device, Views in, Views out) {
      Correlation<T, Rank>::run(plan.on(device), in[0], out[0]);
    };
  };
  return problem;
}

template <int Rank, Pairing How>
Kind kind_of(const char* name) {
  return {name, [](Draw& draw) { return correlation<float, Rank>(draw, How); },
          [](Draw& draw) { return correlation<double, Rank>(draw, How); },
          Rank == 1 && How <= Pairing::by_group};
}

template <class T>
Problem ragged_traces(Draw& draw) {
  const Index longest = draw.size(1, 3000, 200);
  const Index taps = draw.size(1, 300, 31);
  Extents lengths{longest};
  for (Index i = draw.size(0, 5, 3); i > 0; --i) lengths.push_back(draw.size(0, longest, 30 * i));
  CorrelatorOptions options = draw_options<1>(draw, {longest}, {taps});
  options.method = Method::automatic;  // each class of lengths would have to suit any other

  const auto run = [=](const Correlator<T>& correlate, const AnyView& items) {
    const Array<Index, 1> offsets = offsets_for(lengths, items.shape[0]);
    return correlate(ragged_of<T, 2>(correlate.device(), items, {offsets}));
  };
  const auto build = [=](const Device& device, const AnyView& filter) {
    return Correlator<T>(device, filter.as<const T, 1>(), {longest}, options);
  };
  const Index samples = std::accumulate(lengths.begin(), lengths.end(), Index{0});
  Problem problem{.filters = draw.noise<T>({taps})};
  problem.inputs = {draw.noise<T>({draw.items(samples + 6 * taps), samples})};
  const Values one = problem.inputs[0].items(0, 1);
  const Index lags =
      run(build(Device::reference(), problem.filters.view()), one.view()).values().size();
  const double bound =
      bound_for<T>(options.scale, {problem.inputs[0], samples}, {problem.filters, taps});
  problem.outputs = {Values::within<T>(bound * (options.circular ? std::sqrt(taps) : 1),
                                       {problem.inputs[0].shape[0], lags})};
  problem.build = [=](const Device& home, const AnyView& filter) -> Problem::Plan {
    return [run, plan = build(home, filter)](const Device& device, Views in, Views out) {
      copy_values(device, run(plan.on(device), in[0]).values(), out[0]);
    };
  };
  return problem;
}

template <class T, class Sample, int Rank>
Problem row_with_row(Draw& draw) {
  constexpr Index kParts = std::is_same_v<T, Sample> ? 1 : 2;
  Shape<Rank> item, taps;
  for (int axis = 0; axis < Rank; ++axis) {
    item[axis] = Rank == 1 ? draw.size(1, 4000, 4096) : draw.size(1, 60, 64);
    taps[axis] = Rank == 1 ? draw.size(1, 1500, 101) : draw.size(1, 24, 9);
  }
  const OptionsFor<Rank> options = draw_options(draw, item, taps);
  const auto build = [=](const Device& device) {
    return with_any_method(options, [&](const OptionsFor<Rank>& chosen) {
      return RowCorrelator<Sample, Rank>(device, item, taps, chosen);
    });
  };
  const Index items = draw.items(kParts * (item.size() + taps.size()));
  Problem problem{.filters = draw.noise<T>({1})};
  problem.inputs = {draw.noise<Sample>(stacked({items}, item), Rank + 1),
                    draw.noise<Sample>(stacked({items}, taps), Rank + 1)};
  const double bound = bound_for<T>(options.scale, {problem.inputs[0], kParts * item.size()},
                                    {problem.inputs[1], kParts * taps.size()});
  problem.outputs = {
      Values::within<Sample>(bound * (options.circular ? widening(item, taps) : 1),
                             stacked({}, build(Device::reference()).result_shape(items)))};
  problem.build = [=](const Device& home, const AnyView&) -> Problem::Plan {
    return [plan = build(home)](const Device& device, Views in, Views out) {
      plan.on(device)(in[0].as<const Sample, Rank + 1>(), in[1].as<const Sample, Rank + 1>(),
                      out[0].as<Sample, Rank + 1>());
    };
  };
  return problem;
}

template <template <class> class Sample, int Rank>
Kind rows_of(const char* name) {
  return {name, row_with_row<float, Sample<float>, Rank>,
          row_with_row<double, Sample<double>, Rank>, true};
}

template <class T>
Problem templates(Draw& draw) {
  const Index taps = draw.size(1, 300, 50);
  const Index lags = draw.size(1, 3000, 4047);
  const Index samples = lags + taps - 1;
  const Index count = draw.size(1, 3, 1);
  const Index items = draw.items(samples * count);
  const MatcherOptions options{static_cast<Method>(draw.choice(2) * draw.choice(5))};
  const auto build = [=](const Device& home, const AnyView& filters) -> Problem::Plan {
    const auto plan = with_any_method(options, [&](const MatcherOptions& chosen) {
      return TemplateMatcher<T>(home, filters.as<const T, 2>(), {samples}, chosen);
    });
    return [plan](const Device& device, Views in, Views out) {
      plan.on(device)(in[0].as<const T, 2>(), out[0].as<T, 3>());
    };
  };
  return {build,
          draw.noise<T>({count, taps}, 2),
          {draw.noise<T>({items, samples}, 2)},
          {Values::within<T>(sizeof(T) == 4 ? 1e-4 : 1e-9, {items, count, lags})}};
}

}  // namespace

std::vector<Kind> correlation_kinds() {
  return {kind_of<1, Pairing::shared>("traces"),
          kind_of<1, Pairing::by_group>("groups of traces"),
          kind_of<1, Pairing::bank>("bank"),
          kind_of<1, Pairing::table>("table"),
          kind_of<1, Pairing::self>("autocorrelation"),
          kind_of<2, Pairing::shared>("images"),
          kind_of<2, Pairing::by_group>("groups of images"),
          kind_of<2, Pairing::bank>("bank of images"),
          kind_of<2, Pairing::table>("table of images"),
          kind_of<2, Pairing::self>("autocorrelation of images"),
          {"ragged traces", ragged_traces<float>, ragged_traces<double>, true},
          rows_of<std::type_identity_t, 1>("row with row"),
          rows_of<std::complex, 1>("complex row with row"),
          rows_of<std::type_identity_t, 2>("images row with row"),
          rows_of<std::complex, 2>("complex images row with row"),
          {"templates", templates<float>, templates<double>}};
}

}  // namespace lagwise::test
