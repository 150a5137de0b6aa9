#include "lagwise/cholesky.hpp"

#include "handles.hpp"

using namespace lagwise;
using namespace lagwise::c;

namespace {

constexpr const char* kKind = "a Cholesky factorisation";

template <class T>
using Real = typename Cholesky<T>::Real;

template <class T>
struct Factors {
  template <class Source, class Target>
  void copy_out(const Source& source, const Target& target) const {
    copy(device, source, target);
  }

  Device device;
  Cholesky<T> cholesky;
};

template <class T>
lagwise_plan* hold(const Device& device, Cholesky<T> cholesky) {
  return new Held<Factors<T>>(kKind, {device, std::move(cholesky)});
}

template <class Handle, class Work>
lagwise_status with_factors(Handle* plan, const Work& work) {
  return guarded([&] {
    with_plan<Factors<float>, Factors<double>, Factors<std::complex<float>>,
              Factors<std::complex<double>>>(plan, kKind, work);
  });
}

/// Calls `work` with a view of one matrix or of a batch.
template <class T, class Work>
void with_matrices(const lagwise_array* matrices, const Work& work) {
  const Argument given(matrices, "matrices");
  given.rank() <= 2 ? work(given.as<T, 2>()) : work(given.as<T, 3>());
}

CholeskyOptions to_options(const lagwise_cholesky_options* given) {
  const lagwise_cholesky_options options = or_defaults(given);
  return {to_enum(options.triangle, Triangle::upper, "a triangle"),
          to_enum(options.on_failure, OnFailure::report, "on_failure")};
}

}  // namespace

lagwise_status lagwise_cholesky_create(const lagwise_device* device, const lagwise_array* matrices,
                                       const lagwise_cholesky_options* options,
                                       lagwise_plan** plan) {
  return guarded([&] {
    auto& made = cleared(plan, "plan");
    const Device& owner = to_device(device);
    with_real_or_complex(required(matrices, "matrices").type, "matrices", [&]<class T>(T) {
      with_matrices<T>(matrices, [&](const auto& input) {
        made = hold(owner, Cholesky<T>(owner, input, to_options(options)));
      });
    });
  });
}

lagwise_status lagwise_cholesky_create_into(const lagwise_device* device,
                                            const lagwise_array* matrices,
                                            const lagwise_array* lower,
                                            const lagwise_cholesky_options* options,
                                            lagwise_plan** plan) {
  return guarded([&] {
    auto& made = cleared(plan, "plan");
    const Device& owner = to_device(device);
    with_real_or_complex(required(matrices, "matrices").type, "matrices", [&]<class T>(T) {
      with_matrices<T>(matrices, [&]<int Rank>(const View<T, Rank>& input) {
        const auto output = view<T, Rank>(lower, "lower");
        made = hold(owner, Cholesky<T>::into(owner, input, output, to_options(options)));
      });
    });
  });
}

lagwise_status lagwise_cholesky_refactor(lagwise_plan* plan, const lagwise_array* matrices) {
  return with_factors(plan, [&]<class T>(Factors<T>& factors) {
    with_matrices<T>(matrices, [&](const auto& input) { factors.cholesky.refactor(input); });
  });
}

lagwise_status lagwise_cholesky_solve(const lagwise_plan* plan, const lagwise_array* b,
                                      const lagwise_array* x) {
  return with_factors(plan, [&]<class T>(const Factors<T>& factors) {
    const Argument known(b, "b");
    const Argument unknown(x, "x");
    if (known.rank() == 1) {
      factors.cholesky.solve(known.as<T, 1>(), unknown.as<T, 1>());
    } else if (known.rank() == 2) {
      factors.cholesky.solve(known.as<T, 2>(), unknown.as<T, 2>());
    } else {
      factors.cholesky.solve(known.as<T, 3>(), unknown.as<T, 3>());
    }
  });
}

lagwise_status lagwise_cholesky_lower(const lagwise_plan* plan, const lagwise_array* lower) {
  return with_factors(plan, [&]<class T>(const Factors<T>& factors) {
    factors.copy_out(factors.cholesky.lower(), Argument(lower, "lower").with_axis<T, 3>(0));
  });
}

lagwise_status lagwise_cholesky_status(const lagwise_plan* plan, const lagwise_array* statuses) {
  return with_factors(plan, [&](const auto& factors) {
    factors.copy_out(factors.cholesky.status(), view<CholeskyStatus, 1>(statuses, "statuses"));
  });
}

lagwise_status lagwise_cholesky_logdet(const lagwise_plan* plan, const lagwise_array* logdets) {
  return with_factors(plan, [&]<class T>(const Factors<T>& factors) {
    factors.copy_out(factors.cholesky.logdet(), view<Real<T>, 1>(logdets, "logdets"));
  });
}

lagwise_status lagwise_cholesky_residual(const lagwise_plan* plan, const lagwise_array* matrices,
                                         const lagwise_array* residuals) {
  return with_factors(plan, [&]<class T>(const Factors<T>& factors) {
    with_matrices<T>(matrices, [&](const auto& input) {
      factors.copy_out(factors.cholesky.residual(input), view<Real<T>, 1>(residuals, "residuals"));
    });
  });
}

lagwise_status lagwise_cholesky_create_ragged(const lagwise_device* device,
                                              const lagwise_ragged* matrices,
                                              const lagwise_cholesky_options* options,
                                              lagwise_plan** plan) {
  return guarded([&] {
    auto& made = cleared(plan, "plan");
    const Device& owner = to_device(device);
    with_real_or_complex(type_of(required(matrices, "matrices")), "matrices", [&]<class T>(T) {
      made =
          hold(owner, Cholesky<T>(owner, rows_of<T, 3>(matrices, "matrices"), to_options(options)));
    });
  });
}

lagwise_status lagwise_cholesky_refactor_ragged(lagwise_plan* plan,
                                                const lagwise_ragged* matrices) {
  return with_factors(plan, [&]<class T>(Factors<T>& factors) {
    factors.cholesky.refactor(rows_of<T, 3>(matrices, "matrices"));
  });
}

lagwise_status lagwise_cholesky_solve_ragged(const lagwise_plan* plan, const lagwise_ragged* b,
                                             lagwise_ragged* x) {
  return with_factors(plan, [&]<class T>(const Factors<T>& factors) {
    if (depth_of(required(b, "b")) == 2) {
      factors.cholesky.solve(rows_of<T, 2>(b, "b"), rows_of<T, 2>(x, "x"));
    } else {
      factors.cholesky.solve(rows_of<T, 3>(b, "b"), rows_of<T, 3>(x, "x"));
    }
  });
}

lagwise_status lagwise_cholesky_lower_ragged(const lagwise_plan* plan, const lagwise_array* lower) {
  return with_factors(plan, [&]<class T>(const Factors<T>& factors) {
    factors.copy_out(factors.cholesky.ragged_lower().values(), view<T, 1>(lower, "lower"));
  });
}

lagwise_status lagwise_cholesky_residual_ragged(const lagwise_plan* plan,
                                                const lagwise_ragged* matrices,
                                                const lagwise_array* residuals) {
  return with_factors(plan, [&]<class T>(const Factors<T>& factors) {
    factors.copy_out(factors.cholesky.residual(rows_of<T, 3>(matrices, "matrices")),
                     view<Real<T>, 1>(residuals, "residuals"));
  });
}
