/* Correlates a batch of vibroseis traces with their sweep, and finds the echo in each.
 *   cc correlate_traces.c $(pkg-config --cflags --libs lagwise) -lm */
#include <lagwise/lagwise.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { TRACES = 64, SAMPLES = 7501, TAPS = 5001, LAGS = 2501 };

static float sweep[TAPS];
static float traces[TRACES][SAMPLES];
static float results[TRACES][LAGS];

static void check(lagwise_status status) {
  if (status == LAGWISE_OK) return;
  fprintf(stderr, "%s\n", lagwise_last_error());
  exit(1);
}

static int echo_lag(int trace) { return 100 + 30 * trace; }

int main(void) {
  for (int i = 0; i < TAPS; ++i) { /* 10 to 80 Hz in 10 s */
    const double time = i * 0.002;
    sweep[i] = (float)cos(2 * acos(-1.0) * (10 + 3.5 * time) * time);
    for (int trace = 0; trace < TRACES; ++trace) traces[trace][echo_lag(trace) + i] = sweep[i] / 2;
  }

  const lagwise_array filter = {
      .data = sweep, .bytes = sizeof sweep, .type = LAGWISE_FLOAT32, .shape = {1, {TAPS}}};
  const lagwise_array input = {.data = traces,
                               .bytes = sizeof traces,
                               .type = LAGWISE_FLOAT32,
                               .shape = {2, {TRACES, SAMPLES}}};
  lagwise_array output = {.data = results, .bytes = sizeof results, .type = LAGWISE_FLOAT32};
  const lagwise_shape one_trace = {1, {SAMPLES}};
  const lagwise_correlator_options options = {.lags = {{LAGWISE_LAGS_GIVEN, 0, LAGS - 1}},
                                              .scale = LAGWISE_SCALE_ENERGY};

  lagwise_device* device;
  lagwise_plan* plan;
  check(lagwise_device_cpu(0, &device));
  check(lagwise_correlator_create(device, &filter, &one_trace, &options, &plan));
  check(lagwise_correlator_shape(plan, TRACES, &output.shape));
  check(lagwise_correlate(plan, &input, &output));
  lagwise_plan_destroy(plan);
  lagwise_device_destroy(device);

  int found = 0;
  for (int trace = 0; trace < TRACES; ++trace) {
    found += fabs(results[trace][echo_lag(trace)] - 0.5) < 1e-4;
  }
  printf("Lagwise %s found %d of %d echoes.\n", lagwise_version(), found, TRACES);
  return found == TRACES ? 0 : 1;
}
