// What surrounds cuFFT. All but the last suite run without a GPU.
#include <cstdlib>

#include "core/system/shared_library.hpp"
#include "cuda/fft/elements.hpp"
#include "cuda/fft/recent_cache.hpp"
#include "fft/samples.hpp"
#include "support/errors.hpp"

namespace lagwise::test {
namespace {

using Twice = std::complex<double>;

TEST(CufftSupport, TheCompletedSpectrumHasTheRealInverseAsItsComplexOne) {
  for (const Shape<2>& size : {Shape<2>(1, 5), {1, 6}, {4, 6}, {5, 7}, {4, 1}}) {
    const Fft<double, 2> fft(Device::reference(), size);
    Batch<Twice, 3> half(fft.half_spectrum_shape(2), 1);
    const View<Twice, 3> given = half.view().slice(1, 0, std::min<Index>(size[0], 3)).reversed(2);
    Batch<Twice, 3> whole(fft.spectrum_shape(2));
    const cuda::Symmetric<double> formula{cuda::Planes<double>(given), 1, size};
    for (Index i = 0; i < whole.shape.size(); ++i) {
      const Shape<3> at(i / size.size(), i / size[1] % size[0], i % size[1]);
      cuda::Planes<double>(whole.view()).set(at, formula(at, formula.source.get(at)));
    }
    Batch<double, 3> reals(whole.shape);
    fft.inverse(given, reals.view());
    EXPECT_LE(error_in_eps(signals_of<Twice>(fft, whole, whole.shape).values,
                           {reals.values.begin(), reals.values.end()}),
              2);
  }
}

TEST(CufftSupport, AThousandPlansStayUnderTheCachesLimit) {
  cuda::RecentCache<Index, Index> cache(5000);
  const std::weak_ptr<Index> favourite = cache.find(0, 1);
  std::vector<std::weak_ptr<Index>> plans;
  for (Index bytes = 1; bytes <= 1000; ++bytes) {
    plans.push_back(cache.find(bytes, bytes));
    ASSERT_EQ(cache.find(0, 1), favourite.lock());
    Index held = 1;
    for (const std::weak_ptr<Index>& plan : plans) held += plan.expired() ? 0 : *plan.lock();
    ASSERT_LE(held, 5000);
  }
  EXPECT_FALSE(plans[995].expired());
  EXPECT_TRUE(plans[994].expired());
}

TEST(CufftSupport, AMissingLibraryIsAClearError) {
  EXPECT_TRUE(throws([] { detail::SharedLibrary("cuFFT", "cufft", 999, "LAGWISE_UNSET"); },
                     ErrorCode::device_unavailable,
                     {"needs cuFFT", "libcufft.so.999", "LD_LIBRARY_PATH", "LAGWISE_UNSET"}));
  const detail::SharedLibrary other("cuFFT", "m", 6, "LAGWISE_UNSET");
  void (*function)() = nullptr;
  EXPECT_TRUE(throws([&] { other.bind(function, "cufftCreate"); }, ErrorCode::device_unavailable,
                     {"libm.so.6", "cufftCreate"}));
}

class CufftDeathTest : public DeviceTest {};

TEST_P(CufftDeathTest, AnFftWithoutCufftIsRefusedWhenItIsBuilt) {
  testing::FLAGS_gtest_death_test_style =
      "threadsafe";  // a new process, which has not opened cuFFT
  const auto refused = [&] {
    setenv("LAGWISE_CUFFT", "./absent-cufft.so", 1);
    return throws([&] { Fft<float>(device(), {8}); }, ErrorCode::device_unavailable,
                  {"needs cuFFT", "absent-cufft.so"});
  };
  EXPECT_EXIT(std::_Exit(refused() ? 0 : 1), testing::ExitedWithCode(0), "");
}

LAGWISE_TEST_ON(CufftDeathTest, std::vector<std::string>{"cuda"});

}  // namespace
}  // namespace lagwise::test
