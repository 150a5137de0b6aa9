// What only C can get wrong. tests/dotnet checks each operation's results through this API.
#include <gmock/gmock.h>

#include <thread>
#include <tuple>

#include "handles.hpp"
#include "support/devices.hpp"
#include "support/signals.hpp"

namespace lagwise::c {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// Elements with their descriptor.
template <class T>
struct Data {
  Data(std::vector<T> elements, const lagwise_shape& shape)
      : values(std::move(elements)),
        array{.data = values.data(),
              .bytes = values.size() * sizeof(T),
              .type = kType<T>,
              .shape = shape} {}

  std::vector<T> values;
  lagwise_array array;
};

testing::AssertionResult fails(lagwise_status status, lagwise_status expected, const char* phrase) {
  const std::string message = lagwise_last_error();
  if (status == expected && message.find(phrase) != std::string::npos) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "status " << status << ": " << message;
}

#define ASSERT_OK(call) ASSERT_EQ(call, LAGWISE_OK) << lagwise_last_error()

/// Makes each pointer null in turn, which must be refused, and then makes the call as it is.
template <class... Parameters>
void needs_pointers(lagwise_status (*function)(Parameters...),
                    std::type_identity_t<Parameters>... given) {
  const auto call = [&] { return function(given...); };
  const auto without = [&]<class P>(P& argument) {
    if constexpr (std::is_pointer_v<P>) {
      const P kept = std::exchange(argument, nullptr);
      if (kept != nullptr) {
        EXPECT_TRUE(fails(call(), LAGWISE_INVALID_ARGUMENT, "must not be null"));
      }
      argument = kept;
    }
  };
  (without(given), ...);
  ASSERT_OK(call());
}

class CApi : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_OK(lagwise_correlator_create(&cpu, &filter.array, &three, nullptr, &correlator));
  }
  void TearDown() override {
    lagwise_plan_destroy(correlator);
    lagwise_plan_destroy(plan);
  }
  lagwise_status correlate() {
    return lagwise_correlate(correlator, &traces.array, &results.array);
  }
  lagwise_status create(const lagwise_correlator_options& options) {
    return lagwise_correlator_create(&cpu, &filter.array, &three, &options, &plan);
  }

  const lagwise_device cpu{Device::cpu()};
  const lagwise_shape three{1, {3}};
  Data<float> filter{{1, 10}, {1, {2}}};
  Data<float> traces{{1, 2, 3, 4, 5, 6}, {2, {2, 3}}};
  Data<float> results{std::vector<float>(8), {2, {2, 4}}};
  lagwise_plan* correlator = nullptr;
  lagwise_plan* plan = nullptr;
};

TEST_F(CApi, FollowsStridesAndOffset) {
  traces.array.strided = 1;
  traces.array.strides[0] = 3;
  traces.array.strides[1] = -1;
  traces.array.offset = 2;
  ASSERT_OK(correlate());
  EXPECT_THAT(results.values, ElementsAre(30, 23, 12, 1, 60, 56, 45, 4));
}

TEST_F(CApi, RefusesInconsistentArraysAndWritesNothing) {
  const lagwise_array good = results.array;
  const auto refuses = [&](void (*spoil)(lagwise_array&), lagwise_status status, const char* why) {
    results.array = good;
    spoil(results.array);
    EXPECT_TRUE(fails(correlate(), status, why));
    EXPECT_THAT(lagwise_last_error(), HasSubstr("results"));
    EXPECT_THAT(results.values, testing::Each(0));
  };
  constexpr lagwise_status kInvalid = LAGWISE_INVALID_ARGUMENT;
  constexpr lagwise_status kMismatch = LAGWISE_SHAPE_MISMATCH;
  refuses([](auto& a) { a.bytes -= 4; }, kMismatch, "holds 7");
  refuses([](auto& a) { a.bytes -= 1; }, kMismatch, "31 bytes");
  refuses([](auto& a) { a.data = nullptr; }, kInvalid, "null");
  refuses([](auto& a) { a.data = static_cast<char*>(a.data) + 1; }, kInvalid, "multiple of 4");
  refuses([](auto& a) { a.type = 0; }, kInvalid, "got 0");
  refuses([](auto& a) { a.type = 99; }, kInvalid, "got 99");
  refuses([](auto& a) { a.type = LAGWISE_INT32; }, kInvalid, "float32 elements, but got int32");
  refuses([](auto& a) { a.memory = -1; }, kInvalid, "LAGWISE_HOST");
  refuses([](auto& a) { a.shape = {1, {8}}; }, kMismatch, "rank of 2");
  refuses([](auto& a) { a.shape.rank = 9; }, kMismatch, "got 9");
  refuses([](auto& a) { a.strides[0] = 4; }, kInvalid, "set strided");
  refuses([](auto& a) { a.strided = 1, a.strides[0] = 5, a.strides[1] = 1; }, kMismatch, "0 to 8");
  refuses([](auto& a) { a.strided = 1, a.strides[0] = 4, a.strides[1] = -1; }, kMismatch, "-3");
  refuses([](auto& a) { a.strided = 1, a.strides[0] = INT64_MAX; }, kMismatch, "holds 8");
}

TEST_F(CApi, RefusesInconsistentOptionsAndGivesNoPlan) {
  plan = correlator;
  EXPECT_TRUE(fails(create({.scale = 4}), LAGWISE_INVALID_ARGUMENT, "a scale from 0 to 3"));
  ASSERT_EQ(plan, nullptr);
  EXPECT_TRUE(fails(create({.operation = -1}), LAGWISE_INVALID_ARGUMENT, "an operation"));
  EXPECT_TRUE(fails(create({.method = 5}), LAGWISE_INVALID_ARGUMENT, "a method"));
  EXPECT_TRUE(fails(create({.lags = {{4}}}), LAGWISE_INVALID_ARGUMENT, "a window"));
  EXPECT_TRUE(fails(create({.lags = {{.last = 2}}}), LAGWISE_INVALID_ARGUMENT, "LAGS_GIVEN"));
  EXPECT_TRUE(fails(create({.lags = {{}, {LAGWISE_LAGS_SAME}}}), LAGWISE_INVALID_ARGUMENT, "axis"));
}

TEST_F(CApi, RefusesTheWrongKindOfPlan) {
  EXPECT_TRUE(fails(lagwise_fft_forward(correlator, &traces.array, &results.array),
                    LAGWISE_INVALID_ARGUMENT, "an FFT, but got that of a correlator"));
  ASSERT_OK(lagwise_deconvolver_create(&cpu, LAGWISE_FLOAT32, 2, 1, 1e-3, nullptr, &plan));
  lagwise_plan* moved = nullptr;
  EXPECT_TRUE(fails(lagwise_plan_on(plan, &cpu, &moved), LAGWISE_INVALID_ARGUMENT, "deconvolver"));
}

TEST_F(CApi, RowWithRowNeedsEveryOperandInThePlansType) {
  const lagwise_shape samples{1, {3}}, taps{1, {2}}, image{2, {3, 3}};
  EXPECT_TRUE(
      fails(lagwise_row_correlator_create(&cpu, LAGWISE_FLOAT32, &image, &taps, nullptr, &plan),
            LAGWISE_SHAPE_MISMATCH, "filter"));
  needs_pointers(lagwise_row_correlator_create, &cpu, LAGWISE_FLOAT32, &samples, &taps, nullptr,
                 &plan);
  Data<float> filters{{1, 10, 1, 0}, {2, {2, 2}}};
  needs_pointers(lagwise_correlate_rows, plan, &traces.array, &filters.array, &results.array);
  EXPECT_THAT(results.values, ElementsAre(10, 21, 32, 3, 0, 4, 5, 6));
  lagwise_range lags{};
  needs_pointers(lagwise_row_correlator_lags, plan, 0, &lags);
  EXPECT_TRUE(fails(lagwise_row_correlator_lags(plan, 1, &lags), LAGWISE_INVALID_ARGUMENT, "axis"));
  EXPECT_EQ(lags.first, -1);

  Data<std::complex<float>> complex{{1, 10}, {2, {1, 2}}};
  EXPECT_TRUE(fails(lagwise_correlate_rows(plan, &traces.array, &complex.array, &results.array),
                    LAGWISE_INVALID_ARGUMENT, "float32 elements, but got complex64"));
  EXPECT_TRUE(fails(lagwise_correlate(plan, &traces.array, &results.array),
                    LAGWISE_INVALID_ARGUMENT, "that of a row correlator"));
}

TEST_F(CApi, DelaysNeedEveryOperand) {
  needs_pointers(lagwise_delay_estimator_create, &cpu, LAGWISE_FLOAT32, 3, 3, nullptr, &plan);
  Data<double> lags{{9, 9}, {1, {2}}};
  Data<float> scores{{9, 9}, {1, {2}}};
  needs_pointers(lagwise_delay, plan, &traces.array, &traces.array, &lags.array, &scores.array);
  EXPECT_THAT(lags.values, testing::Each(testing::DoubleNear(0, 1e-5)));
  EXPECT_THAT(scores.values, testing::Each(testing::FloatNear(1, 1e-5F)));
}

TEST_F(CApi, PairsNeedOnlyWindowsAndResults) {
  needs_pointers(lagwise_pair_correlator_create, &cpu, LAGWISE_FLOAT32, 2, nullptr, nullptr, &plan);
  Data<float> windows{{1, 2}, {3, {1, 1, 2}}};
  Data<float> sums{{9, 9, 9}, {2, {1, 3}}};
  needs_pointers(lagwise_correlate_pairs, plan, &windows.array, &sums.array, nullptr);
  needs_pointers(lagwise_add_pairs, plan, &windows.array, &sums.array, nullptr);
  EXPECT_THAT(sums.values, testing::Pointwise(testing::FloatNear(1e-5F), {4, 10, 4}));
  Data<Index> triple{{0, 1, 2}, {2, {1, 3}}};
  lagwise_plan* other = nullptr;
  EXPECT_TRUE(fails(
      lagwise_pair_correlator_create(&cpu, LAGWISE_FLOAT32, 2, &triple.array, nullptr, &other),
      LAGWISE_SHAPE_MISMATCH, "[P x 2]"));
}

TEST_F(CApi, EachThreadHasItsOwnMessage) {
  EXPECT_TRUE(fails(lagwise_cuda_count(nullptr), LAGWISE_INVALID_ARGUMENT, "count"));
  std::thread([] {
    EXPECT_STREQ(lagwise_last_error(), "");
    EXPECT_TRUE(fails(lagwise_device_synchronize(nullptr), LAGWISE_INVALID_ARGUMENT, "device"));
  }).join();
  EXPECT_THAT(lagwise_last_error(), HasSubstr("count"));
}

TEST_F(CApi, EveryExceptionBecomesAStatus) {
  EXPECT_TRUE(fails(guarded([] { throw std::bad_alloc(); }), LAGWISE_OUT_OF_MEMORY, "memory"));
  EXPECT_TRUE(fails(guarded([] { throw std::logic_error("odd"); }), LAGWISE_INTERNAL_ERROR, "odd"));
}

TEST_F(CApi, CorrelationNeedsItsPointers) {
  lagwise_shape shape;
  lagwise_range lags;
  const char* text = nullptr;
  needs_pointers(lagwise_correlate, correlator, &traces.array, &results.array);
  needs_pointers(lagwise_correlator_shape, correlator, 2, &shape);
  needs_pointers(lagwise_correlator_lags, correlator, 0, &lags);
  needs_pointers(lagwise_plan_explain, correlator, &text);
  const lagwise_link link{};
  const lagwise_table table{&link, 1, 1};
  needs_pointers(lagwise_layer_create, &cpu, &traces.array, &table, &three, nullptr, &plan);

  Data<Index> offsets{{0, 2}, {1, {2}}};
  lagwise_ragged* rows = nullptr;
  lagwise_ragged* correlated = nullptr;
  needs_pointers(lagwise_ragged_create, &cpu, nullptr, &offsets.array, &filter.array, &rows);
  needs_pointers(lagwise_ragged_counts, rows, &shape);
  needs_pointers(lagwise_ragged_offsets, rows, 0, &offsets.array);
  needs_pointers(lagwise_ragged_read, rows, &filter.array);
  needs_pointers(lagwise_ragged_write, rows, &filter.array);
  needs_pointers(lagwise_correlate_ragged, correlator, rows, &correlated);
  needs_pointers(lagwise_correlate_ragged_into, correlator, rows, correlated);
  lagwise_ragged_destroy(rows);
  lagwise_ragged_destroy(correlated);
}

TEST_F(CApi, TransformsAndCopiesNeedTheirPointers) {
  Data<std::complex<float>> spectra{std::vector<std::complex<float>>(4), {2, {2, 2}}};
  const lagwise_width width{1, 0};
  needs_pointers(lagwise_fft_create, &cpu, LAGWISE_FLOAT32, &three, 0, &plan);
  needs_pointers(lagwise_fft_forward, plan, &traces.array, &spectra.array);
  needs_pointers(lagwise_fft_inverse, plan, &spectra.array, &traces.array);
  needs_pointers(lagwise_multiply, &cpu, &spectra.array, &spectra.array, &spectra.array, 0);
  needs_pointers(lagwise_pad, &cpu, &traces.array, &results.array, &width, 1, 0, nullptr);
  needs_pointers(lagwise_crop, &cpu, &results.array, &traces.array, &width, 1);
}

TEST_F(CApi, FactorsInPlace) {
  Data<double> matrix{{4, 2, 2, 10}, {2, {2, 2}}};
  Data<double> b{{8, 22}, {1, {2}}};
  needs_pointers(lagwise_cholesky_create_into, &cpu, &matrix.array, &matrix.array, nullptr, &plan);
  EXPECT_THAT(matrix.values, testing::Pointwise(testing::DoubleEq(), {2, 0, 1, 3}));
  needs_pointers(lagwise_cholesky_solve, plan, &b.array, &b.array);
  EXPECT_THAT(b.values, testing::Pointwise(testing::DoubleEq(), {1, 2}));
}

TEST_F(CApi, FactorsComplexMatricesWithARealLogDeterminant) {
  using Complex = std::complex<float>;
  Data<Complex> matrix{{4, {2, -2}, {2, 2}, 6}, {2, {2, 2}}};
  Data<Complex> b{{{6, 2}, {2, 8}}, {1, {2}}};
  Data<float> logdet{{0}, {1, {1}}};
  ASSERT_OK(lagwise_cholesky_create(&cpu, &matrix.array, nullptr, &plan));
  ASSERT_OK(lagwise_cholesky_solve(plan, &b.array, &b.array));
  EXPECT_THAT(b.values, ElementsAre(Complex(1), Complex(0, 1)));
  ASSERT_OK(lagwise_cholesky_logdet(plan, &logdet.array));
  EXPECT_FLOAT_EQ(logdet.values[0], std::log(16.0F));
}

class CBuffers : public test::DeviceTest {};
LAGWISE_TEST_ON(CBuffers, test::kinds_of_device());

TEST_P(CBuffers, StartAsZerosAndGiveTheResultsOfHostMemory) {
  const lagwise_device handle{device()};
  Data<float> filter{test::noise<float>(100, 1), {1, {100}}};
  Data<float> traces{test::noise<float>(3 * 500, 2), {2, {3, 500}}};
  Data<float> expected{std::vector<float>(3 * 599), {2, {3, 599}}};
  Data<float> fetched{std::vector<float>(3 * 599, 1), expected.array.shape};
  const lagwise_shape trace{1, {500}};
  lagwise_plan* plan = nullptr;
  ASSERT_OK(lagwise_correlator_create(&handle, &filter.array, &trace, nullptr, &plan));
  ASSERT_OK(lagwise_correlate(plan, &traces.array, &expected.array));

  lagwise_buffer* buffers[2] = {};
  lagwise_array pinned;
  lagwise_array resident;
  needs_pointers(lagwise_buffer_create, &handle, LAGWISE_PINNED, LAGWISE_FLOAT32,
                 &traces.array.shape, &buffers[0], &pinned);
  ASSERT_OK(lagwise_buffer_create(&handle, LAGWISE_ON_DEVICE, LAGWISE_FLOAT32,
                                  &expected.array.shape, &buffers[1], &resident));
  EXPECT_EQ(pinned.memory, LAGWISE_HOST);
  EXPECT_EQ(resident.memory == LAGWISE_HOST, device().memory().is_host());
  ASSERT_OK(lagwise_copy(&handle, &resident, &fetched.array));
  EXPECT_THAT(fetched.values, testing::Each(0));

  needs_pointers(lagwise_copy, &handle, &traces.array, &pinned);
  ASSERT_OK(lagwise_correlate(plan, &pinned, &resident));
  ASSERT_OK(lagwise_copy(&handle, &resident, &fetched.array));
  EXPECT_EQ(fetched.values, expected.values);
  for (lagwise_buffer* buffer : buffers) lagwise_buffer_destroy(buffer);
  lagwise_plan_destroy(plan);
}

}  // namespace
}  // namespace lagwise::c
