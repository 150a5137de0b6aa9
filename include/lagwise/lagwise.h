/* The C API, in C99. The C++ headers beside this one define each operation in full.
 *
 * - A function that can fail returns a status, and leaves the reason in lagwise_last_error().
 * - Axis 0 of every operand is the batch. Give each call a whole batch, not one trace.
 * - Options that are NULL or all zeros are the defaults. Other pointers must not be NULL, unless
 *   they are called optional. Nothing that a pointer leads to is used after the call, except by
 *   lagwise_cholesky_create_into and by work queued on GPU memory.
 * - Any number of threads may share a handle that they pass as const. Handles may be destroyed in
 *   any order, and destroying NULL does nothing. A function that fails to make one gives NULL.
 */
#ifndef LAGWISE_LAGWISE_H
#define LAGWISE_LAGWISE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Errors ---- */

typedef int32_t lagwise_status;
enum {
  LAGWISE_OK,
  LAGWISE_INVALID_ARGUMENT,
  LAGWISE_SHAPE_MISMATCH,
  LAGWISE_LIMIT_EXCEEDED,
  LAGWISE_ACCESS_CONFLICT,
  LAGWISE_OUT_OF_MEMORY,
  LAGWISE_DEVICE_UNAVAILABLE,
  LAGWISE_DEVICE_FAILURE,
  LAGWISE_BAD_DATA,
  LAGWISE_IO_FAILURE,
  LAGWISE_NOT_POSITIVE_DEFINITE,
  LAGWISE_INTERNAL_ERROR = 100,
  LAGWISE_CANCELLED
};

/* Why this thread's latest failed call failed, or "" if none has. */
const char* lagwise_last_error(void);
/* The options of a file job that this message names, with spaces between them. */
const char* lagwise_last_error_options(void);
const char* lagwise_version(void);

/* ---- Arrays ---- */

/* A complex element is its real part, then its imaginary part. */
typedef int32_t lagwise_type;
enum {
  LAGWISE_FLOAT32 = 1,
  LAGWISE_FLOAT64,
  LAGWISE_COMPLEX64,
  LAGWISE_COMPLEX128,
  LAGWISE_UINT8,
  LAGWISE_INT16,
  LAGWISE_INT32,
  LAGWISE_INT64
};

typedef int32_t lagwise_memory;
#define LAGWISE_HOST 0
#define LAGWISE_CUDA(ordinal) ((ordinal) + 1)

#define LAGWISE_MAX_RANK 8

typedef struct lagwise_shape {
  int32_t rank;
  int64_t extents[LAGWISE_MAX_RANK];
} lagwise_shape;

/* Borrowed elements. Every call checks that they lie inside their buffer:
 *   {.data = samples, .bytes = sizeof samples, .type = LAGWISE_FLOAT32, .shape = {2, {8, 7501}}}
 * An optional array is left out as NULL or as all zeros. */
typedef struct lagwise_array {
  void* data;   /* The start of the buffer. */
  size_t bytes; /* Its size. */
  lagwise_type type;
  lagwise_memory memory;
  lagwise_shape shape;
  /* If this is 0, the elements are row-major and must fill the buffer exactly. */
  int32_t strided;
  int64_t strides[LAGWISE_MAX_RANK]; /* In elements. They may be negative or zero. */
  int64_t offset;                    /* The elements before index (0, ..., 0). */
} lagwise_array;

/* Both ends are included. */
typedef struct lagwise_range {
  int64_t first;
  int64_t last;
} lagwise_range;

/* ---- Devices and their memory ---- */

typedef struct lagwise_device lagwise_device;

/* `threads` limits the cores that compute, or that stage host memory for a GPU. 0 takes all. */
lagwise_status lagwise_device_cpu(int32_t threads, lagwise_device** device);
/* `stream` is an optional cudaStream_t, which must outlive everything made with the device. */
lagwise_status lagwise_device_cuda(int32_t ordinal, void* stream, int32_t threads,
                                   lagwise_device** device);
/* The defining sums in float64: slow, and meant for checking results. */
lagwise_status lagwise_device_reference(lagwise_device** device);
void lagwise_device_destroy(lagwise_device* device);

lagwise_status lagwise_cuda_count(int32_t* count);
/* The name lasts as long as the device. */
lagwise_status lagwise_device_name(const lagwise_device* device, const char** name);
lagwise_status lagwise_device_threads(const lagwise_device* device, int32_t* threads);
lagwise_status lagwise_device_synchronize(const lagwise_device* device);

typedef struct lagwise_buffer lagwise_buffer;

enum {
  LAGWISE_ON_DEVICE,
  LAGWISE_PINNED /* Host memory that the device copies at the speed of its link. */
};

/* Allocates zeros, and describes them in `array`. */
lagwise_status lagwise_buffer_create(const lagwise_device* device, int32_t place, lagwise_type type,
                                     const lagwise_shape* shape, lagwise_buffer** buffer,
                                     lagwise_array* array);
void lagwise_buffer_destroy(lagwise_buffer* buffer);

/* Between arrays of one type and shape, in any memory. */
lagwise_status lagwise_copy(const lagwise_device* device, const lagwise_array* source,
                            const lagwise_array* target);

/* ---- Padding ---- */

enum {
  LAGWISE_FILL_ZERO,
  LAGWISE_FILL_CONSTANT,
  LAGWISE_FILL_WRAP,
  LAGWISE_FILL_EDGE,
  LAGWISE_FILL_REFLECT
};

typedef struct lagwise_width {
  int64_t before;
  int64_t after;
} lagwise_width;

/* There is a width for each axis after the batch. `constant` is one element in host memory for
 * LAGWISE_FILL_CONSTANT, and is left out otherwise. */
lagwise_status lagwise_pad(const lagwise_device* device, const lagwise_array* source,
                           const lagwise_array* target, const lagwise_width* widths,
                           size_t width_count, int32_t fill, const lagwise_array* constant);
lagwise_status lagwise_crop(const lagwise_device* device, const lagwise_array* source,
                            const lagwise_array* target, const lagwise_width* widths,
                            size_t width_count);

/* ---- Ragged batches ---- */

typedef struct lagwise_ragged lagwise_ragged;

/* Copies `values` into rows. Row i runs from offsets[i] to offsets[i + 1], which are int64.
 * With the optional `outer_offsets`, those rows are grouped in the same way, into matrices. */
lagwise_status lagwise_ragged_create(const lagwise_device* device,
                                     const lagwise_array* outer_offsets,
                                     const lagwise_array* offsets, const lagwise_array* values,
                                     lagwise_ragged** ragged);
void lagwise_ragged_destroy(lagwise_ragged* ragged);

/* The totals: {rows, values} or {matrices, rows, values}. */
lagwise_status lagwise_ragged_counts(const lagwise_ragged* ragged, lagwise_shape* counts);
/* Level 0 is the outermost. It has counts.extents[level] + 1 offsets. */
lagwise_status lagwise_ragged_offsets(const lagwise_ragged* ragged, int32_t level,
                                      const lagwise_array* offsets);
/* Every value, row after row. */
lagwise_status lagwise_ragged_read(const lagwise_ragged* ragged, const lagwise_array* values);
lagwise_status lagwise_ragged_write(lagwise_ragged* ragged, const lagwise_array* values);

/* ---- Plans ---- */

/* Any operation that is built once and run many times. A call checks that it is the right kind. */
typedef struct lagwise_plan lagwise_plan;
void lagwise_plan_destroy(lagwise_plan* plan);

/* For correlators, template matchers and FFTs: the method in one line, as long as the plan lasts,
 * and the same plan on another stream of the same GPU or with another number of threads. */
lagwise_status lagwise_plan_explain(const lagwise_plan* plan, const char** text);
lagwise_status lagwise_plan_on(const lagwise_plan* plan, const lagwise_device* device,
                               lagwise_plan** moved);

/* ---- Correlation ---- */

enum { LAGWISE_LAGS_FULL, LAGWISE_LAGS_SAME, LAGWISE_LAGS_VALID, LAGWISE_LAGS_GIVEN };
enum { LAGWISE_CORRELATE, LAGWISE_CONVOLVE };
enum { LAGWISE_SCALE_NONE, LAGWISE_SCALE_NORM, LAGWISE_SCALE_ENERGY, LAGWISE_SCALE_COEFFICIENT };
enum {
  LAGWISE_METHOD_AUTOMATIC,
  LAGWISE_METHOD_DIRECT,
  LAGWISE_METHOD_ONE_TRANSFORM,
  LAGWISE_METHOD_OVERLAP_SAVE,
  LAGWISE_METHOD_PARTITIONED
};

/* {LAGWISE_LAGS_GIVEN, first, last}, or a named window with zeros for those. */
typedef struct lagwise_lags {
  int32_t window;
  int64_t first;
  int64_t last;
} lagwise_lags;

typedef struct lagwise_correlator_options {
  lagwise_lags lags[2]; /* For each axis of an item. */
  int32_t operation;
  int32_t circular;
  int32_t scale;
  int32_t method;
  int64_t items_per_filter; /* With several filters, how many items share each. 0 is 1. */
  int64_t longest_transform;
} lagwise_correlator_options;

/* Adds input channel `input`, through filter `filter`, to output channel `output`. */
typedef struct lagwise_link {
  int32_t output;
  int32_t input;
  int32_t filter;
} lagwise_link;

typedef struct lagwise_table {
  const lagwise_link* links;
  size_t link_count;
  int32_t outputs; /* At most 2^24. */
} lagwise_table;

/* `item` is {samples} for traces or {rows, columns} for images. The filters are copied, and their
 * type is that of every operand: float32 or float64, or without a table also complex. */

/* One filter, or a batch of them that the items take in turn: [B, item] gives [B, lags]. */
lagwise_status lagwise_correlator_create(const lagwise_device* device, const lagwise_array* filters,
                                         const lagwise_shape* item,
                                         const lagwise_correlator_options* options,
                                         lagwise_plan** plan);
/* Every filter on every item: [B, item] gives [B, F, lags]. */
lagwise_status lagwise_bank_create(const lagwise_device* device, const lagwise_array* filters,
                                   const lagwise_shape* item,
                                   const lagwise_correlator_options* options, lagwise_plan** plan);
/* A connection table: [B, C, item] gives [B, O, lags]. */
lagwise_status lagwise_layer_create(const lagwise_device* device, const lagwise_array* filters,
                                    const lagwise_table* table, const lagwise_shape* item,
                                    const lagwise_correlator_options* options, lagwise_plan** plan);
/* Each item is its own filter: [B, item] gives [B, lags]. */
lagwise_status lagwise_autocorrelator_create(const lagwise_device* device, lagwise_type type,
                                             const lagwise_shape* item,
                                             const lagwise_correlator_options* options,
                                             lagwise_plan** plan);

/* These take any of the four. */
lagwise_status lagwise_correlate(const lagwise_plan* plan, const lagwise_array* items,
                                 const lagwise_array* results);
lagwise_status lagwise_correlator_shape(const lagwise_plan* plan, int64_t items,
                                        lagwise_shape* results);
lagwise_status lagwise_correlator_lags(const lagwise_plan* plan, int32_t axis, lagwise_range* lags);

/* Traces of any lengths up to the plan's, into new rows or into rows of the right lengths. */
lagwise_status lagwise_correlate_ragged(const lagwise_plan* plan, const lagwise_ragged* traces,
                                        lagwise_ragged** results);
lagwise_status lagwise_correlate_ragged_into(const lagwise_plan* plan, const lagwise_ragged* traces,
                                             lagwise_ragged* results);

/* Each trace or image with a filter of its own, where both are data, real or complex: [B, item] and
 * [B, filter] give [B, lags]. A single item or a single filter goes with them all. */
lagwise_status lagwise_row_correlator_create(const lagwise_device* device, lagwise_type type,
                                             const lagwise_shape* item, const lagwise_shape* filter,
                                             const lagwise_correlator_options* options,
                                             lagwise_plan** plan);
lagwise_status lagwise_correlate_rows(const lagwise_plan* plan, const lagwise_array* items,
                                      const lagwise_array* filters, const lagwise_array* results);
lagwise_status lagwise_row_correlator_lags(const lagwise_plan* plan, int32_t axis,
                                           lagwise_range* lags);

typedef struct lagwise_delay_options {
  lagwise_lags lags; /* Those to search. */
  int32_t circular;
  int32_t absolute;
} lagwise_delay_options;

/* By how much each real trace lags behind its filter: [B] float64 lags, and [B] coefficients. */
lagwise_status lagwise_delay_estimator_create(const lagwise_device* device, lagwise_type type,
                                              int64_t samples, int64_t taps,
                                              const lagwise_delay_options* options,
                                              lagwise_plan** plan);
lagwise_status lagwise_delay(const lagwise_plan* plan, const lagwise_array* traces,
                             const lagwise_array* filters, const lagwise_array* lags,
                             const lagwise_array* scores);

/* The CPU or a GPU, whichever should first finish correlating a batch in host memory. */
lagwise_status lagwise_device_fastest(lagwise_type type, const lagwise_shape* batch,
                                      const lagwise_shape* filter,
                                      const lagwise_correlator_options* options,
                                      lagwise_device** device);

/* ---- Pairs of channels, stacked over windows ---- */

typedef struct lagwise_pair_options {
  lagwise_lags lags;
  int32_t demean;
  int32_t one_bit;
  double taper;          /* The share of the window at each end, up to 0.5. */
  int64_t whiten;        /* The bins of the running mean of the amplitude. 0 is no whitening. */
  double whiten_floor;   /* 0 is 1e-4. */
  double band[4];        /* Corners in hertz. Zeros keep every frequency. */
  double interval;       /* In seconds. Only a band needs it. */
  int64_t scratch_bytes; /* 0 is 5 GiB. */
} lagwise_pair_options;

/* `pairs` is optional: int64 [P, 2]. Without it, they are every a <= b: (0, 0), (0, 1), ... */
lagwise_status lagwise_pair_correlator_create(const lagwise_device* device, lagwise_type type,
                                              int64_t samples, const lagwise_array* pairs,
                                              const lagwise_pair_options* options,
                                              lagwise_plan** plan);
/* [W, C, samples] gives [P, lags]. `counts` is optional: int64 [P], the windows in each pair. */
lagwise_status lagwise_correlate_pairs(const lagwise_plan* plan, const lagwise_array* windows,
                                       const lagwise_array* results, const lagwise_array* counts);
/* The same, added to what `results` and `counts` hold. */
lagwise_status lagwise_add_pairs(const lagwise_plan* plan, const lagwise_array* windows,
                                 const lagwise_array* results, const lagwise_array* counts);
lagwise_status lagwise_pair_correlator_shape(const lagwise_plan* plan, int64_t channels,
                                             lagwise_shape* results);
/* `transform_length`, on which whitening and the band are defined, is optional. */
lagwise_status lagwise_pair_correlator_lags(const lagwise_plan* plan, lagwise_range* lags,
                                            int64_t* transform_length);

/* ---- Template matching ---- */

typedef struct lagwise_peak_options {
  int64_t separation; /* 0 is 1. */
  int64_t most;       /* 0 is 2^24. */
  int32_t absolute;
} lagwise_peak_options;

typedef struct lagwise_peak {
  int64_t record;
  int64_t filter;
  int64_t lag;
  double score;
} lagwise_peak;

/* `templates` is [M] or [F, M]. */
lagwise_status lagwise_matcher_create(const lagwise_device* device, const lagwise_array* templates,
                                      int64_t record_samples, lagwise_plan** plan);
/* Pearson coefficients: [B, N] gives [B, F, N - M + 1]. */
lagwise_status lagwise_match(const lagwise_plan* plan, const lagwise_array* records,
                             const lagwise_array* scores);
lagwise_status lagwise_matcher_shape(const lagwise_plan* plan, int64_t records,
                                     lagwise_shape* scores);
/* The local maxima above `threshold`, in a list for lagwise_peaks_destroy. */
lagwise_status lagwise_find_peaks(const lagwise_plan* plan, const lagwise_array* records,
                                  double threshold, const lagwise_peak_options* options,
                                  lagwise_peak** peaks, size_t* count);
void lagwise_peaks_destroy(lagwise_peak* peaks);

typedef struct lagwise_detection {
  int64_t filter;
  int64_t lag;
  double score;
  double deviations; /* Above the median of its template's scores. */
} lagwise_detection;

/* `templates` is [F, C, M]. `moveouts`, as int64 samples, and the optional `weights` are [F, C]. */
lagwise_status lagwise_network_matcher_create(const lagwise_device* device,
                                              const lagwise_array* templates,
                                              const lagwise_array* moveouts, int64_t record_samples,
                                              const lagwise_array* weights, lagwise_plan** plan);
/* Weighted sums of Pearson coefficients: [C, N] gives [F, N - M + 1]. */
lagwise_status lagwise_match_network(const lagwise_plan* plan, const lagwise_array* record,
                                     const lagwise_array* scores);
lagwise_status lagwise_network_matcher_shape(const lagwise_plan* plan, lagwise_shape* scores);
/* `threshold` is in median absolute deviations. The list is for lagwise_detections_destroy. */
lagwise_status lagwise_find_network_peaks(const lagwise_plan* plan, const lagwise_array* record,
                                          double threshold, const lagwise_peak_options* options,
                                          lagwise_detection** detections, size_t* count);
void lagwise_detections_destroy(lagwise_detection* detections);

/* ---- Fourier transforms ---- */

enum { LAGWISE_NORM_BACKWARD, LAGWISE_NORM_ORTHO, LAGWISE_NORM_FORWARD };

/* `type` is float32 or float64, and `size` is {length} or {rows, columns}. */
lagwise_status lagwise_fft_create(const lagwise_device* device, lagwise_type type,
                                  const lagwise_shape* size, int32_t norm, lagwise_plan** plan);
/* Signals are real or complex. Shorter ones are padded with zeros, or cropped by the inverse. */
lagwise_status lagwise_fft_forward(const lagwise_plan* plan, const lagwise_array* signals,
                                   const lagwise_array* spectra);
lagwise_status lagwise_fft_inverse(const lagwise_plan* plan, const lagwise_array* spectra,
                                   const lagwise_array* signals);
/* With `real_signals`, the last axis has n / 2 + 1 bins. */
lagwise_status lagwise_fft_shape(const lagwise_plan* plan, int64_t items, int32_t real_signals,
                                 lagwise_shape* spectra);

enum { LAGWISE_CONJUGATE = 1, LAGWISE_ACCUMULATE = 2 };

/* result = a b, for complex arrays of rank 1 to 3 that broadcast. `flags` may conjugate b, and add
 * to what `result` holds. `result` may be a factor. */
lagwise_status lagwise_multiply(const lagwise_device* device, const lagwise_array* a,
                                const lagwise_array* b, const lagwise_array* result, int32_t flags);

/* ---- Cholesky ---- */

enum { LAGWISE_TRIANGLE_BOTH, LAGWISE_TRIANGLE_LOWER, LAGWISE_TRIANGLE_UPPER };
enum { LAGWISE_FAIL, LAGWISE_REPORT };

typedef struct lagwise_cholesky_options {
  int32_t triangle;   /* The half to read. Lower is row >= column, whatever the strides. */
  int32_t on_failure; /* With LAGWISE_REPORT, look at lagwise_cholesky_status. */
} lagwise_cholesky_options;

/* Factors [n, n] or [B, n, n] as L L^T, or complex Hermitian matrices as L L^H. The plan owns the
 * factors. */
lagwise_status lagwise_cholesky_create(const lagwise_device* device, const lagwise_array* matrices,
                                       const lagwise_cholesky_options* options,
                                       lagwise_plan** plan);
/* The factors go to `lower`, which may be `matrices`. It must last, unchanged, with the plan. */
lagwise_status lagwise_cholesky_create_into(const lagwise_device* device,
                                            const lagwise_array* matrices,
                                            const lagwise_array* lower,
                                            const lagwise_cholesky_options* options,
                                            lagwise_plan** plan);
/* Other matrices of the same shape, into the same memory. */
lagwise_status lagwise_cholesky_refactor(lagwise_plan* plan, const lagwise_array* matrices);
/* `b` has a vector or a matrix for each matrix. `x` has its shape, and may be `b`. */
lagwise_status lagwise_cholesky_solve(const lagwise_plan* plan, const lagwise_array* b,
                                      const lagwise_array* x);
/* Copies the factors that the plan owns to [B, n, n], or to [n, n] if there is one. */
lagwise_status lagwise_cholesky_lower(const lagwise_plan* plan, const lagwise_array* lower);

/* These write one value for each matrix. A status is an int32: 0, the order of the first leading
 * minor that is not positive definite, or -1 if the matrix is not symmetric. A right factor has a
 * residual below 30. Log-determinants and residuals are real, in the matrices' precision. */
lagwise_status lagwise_cholesky_status(const lagwise_plan* plan, const lagwise_array* statuses);
lagwise_status lagwise_cholesky_logdet(const lagwise_plan* plan, const lagwise_array* logdets);
lagwise_status lagwise_cholesky_residual(const lagwise_plan* plan, const lagwise_array* matrices,
                                         const lagwise_array* residuals);

/* The same for matrices of different sizes. `lower` receives every value, row after row. */
lagwise_status lagwise_cholesky_create_ragged(const lagwise_device* device,
                                              const lagwise_ragged* matrices,
                                              const lagwise_cholesky_options* options,
                                              lagwise_plan** plan);
lagwise_status lagwise_cholesky_refactor_ragged(lagwise_plan* plan, const lagwise_ragged* matrices);
lagwise_status lagwise_cholesky_solve_ragged(const lagwise_plan* plan, const lagwise_ragged* b,
                                             lagwise_ragged* x);
lagwise_status lagwise_cholesky_lower_ragged(const lagwise_plan* plan, const lagwise_array* lower);
lagwise_status lagwise_cholesky_residual_ragged(const lagwise_plan* plan,
                                                const lagwise_ragged* matrices,
                                                const lagwise_array* residuals);

/* ---- Least-squares filters ----
 * `window` is the optional range of samples to design from. `statuses` is optional int32, one for
 * each trace. Without it, a singular or non-finite trace makes the call fail, once the others are
 * done. Filters and operators are float64. */

enum { LAGWISE_TRACE_FINE, LAGWISE_TRACE_DEAD, LAGWISE_TRACE_SINGULAR, LAGWISE_TRACE_NOT_FINITE };

/* Predicts from the lags `gap` to `length`. A gap of 1 and a prewhitening of 1e-3 are usual. */
lagwise_status lagwise_deconvolver_create(const lagwise_device* device, lagwise_type type,
                                          int64_t length, int64_t gap, double prewhitening,
                                          const lagwise_range* window, lagwise_plan** plan);
/* [B, N] gives [B, N], also in place. `operators` is optional: [B, length + 1]. */
lagwise_status lagwise_deconvolve(const lagwise_plan* plan, const lagwise_array* traces,
                                  const lagwise_array* results, const lagwise_array* statuses,
                                  const lagwise_array* operators);

/* Tap `lag` stands for no delay. A prewhitening of 1e-12 is usual. Without the optional `table`,
 * every input channel feeds the one desired trace. */
lagwise_status lagwise_matching_create(const lagwise_device* device, lagwise_type type,
                                       int64_t length, int64_t lag, double prewhitening,
                                       const lagwise_range* window, const lagwise_table* table,
                                       lagwise_plan** plan);
/* Traces are [B, channels, N], filters [B, links, length] and statuses [B, desired traces]. Axis 1
 * may be left out where it is 1. */
lagwise_status lagwise_matching_design(const lagwise_plan* plan, const lagwise_array* inputs,
                                       const lagwise_array* desired, const lagwise_array* filters,
                                       const lagwise_array* statuses);
lagwise_status lagwise_matching_apply(const lagwise_plan* plan, const lagwise_array* inputs,
                                      const lagwise_array* filters, const lagwise_array* matched);
/* Designs filters and writes desired - matched. `filters` is optional. */
lagwise_status lagwise_matching_subtract(const lagwise_plan* plan, const lagwise_array* inputs,
                                         const lagwise_array* desired,
                                         const lagwise_array* residuals,
                                         const lagwise_array* statuses,
                                         const lagwise_array* filters);

/* ---- Seismic files ---- */

/* The name is a flag of the command with underscores, and the value is as the command takes it:
 * {"sweep_window", "1:9"}, or {"drop_aux", "true"}. A NULL value leaves the option out. */
typedef struct lagwise_option {
  const char* name;
  const char* value;
} lagwise_option;

typedef struct lagwise_job {
  const char* command;       /* "correlate", "decon" or "convert" */
  const char* const* inputs; /* They are read in order, as one. */
  size_t input_count;
  const char* output;
  const lagwise_option* options;
  size_t option_count;
  /* Optional. The job's threads call it after each chunk, one at a time, with the traces read and
   * their share of the input, or -1 if that is unknown. A result other than 0 cancels the job. */
  int32_t (*progress)(void* context, int64_t traces, double fraction);
  void* context;
} lagwise_job;

/* Traces or shots of one kind, such as "dead", with a sentence that names the first few. */
typedef struct lagwise_job_count {
  const char* name;
  int64_t count;
  const char* message;
} lagwise_job_count;

/* What its pointers lead to lasts until this thread's next job. */
typedef struct lagwise_job_summary {
  int64_t traces;  /* Written. */
  int64_t samples; /* Of the first trace, after and before. */
  int64_t input_samples;
  double interval_us;      /* 0 if it is unknown. */
  int64_t checked_outputs; /* Recomputed in float64. */
  double worst_error;      /* Among those, as a fraction of its bound. */
  double seconds;
  const char* device;
  const char* warnings;            /* One on each line. */
  const lagwise_job_count* counts; /* Those that are not 0. */
  size_t count_kinds;
} lagwise_job_summary;

/* A job that fails or is cancelled leaves no output. */
lagwise_status lagwise_run_job(const lagwise_job* job, lagwise_job_summary* summary);
/* 0 for a kind that the job did not meet. */
int64_t lagwise_count_of(const lagwise_job_summary* summary, const char* name);

/* The same for two commands, with their usual options as fields, where zero leaves one out. Without
 * the optional `device`, a job takes the one that should finish first. */

typedef struct lagwise_files {
  const char* input; /* SEG-Y, SU or npy */
  const char* output;
  double interval; /* In milliseconds, for an input whose headers lack it. */
  int32_t drop_aux;
  int32_t ibm;
  int32_t overwrite;
  const char* const* more_inputs; /* They are read after `input`. */
  size_t more_input_count;
} lagwise_files;

typedef struct lagwise_file_summary {
  int64_t traces;
  int64_t samples;           /* Of the first result. */
  int64_t dead_traces;       /* By their headers, or with only zeros. */
  int64_t not_finite_traces; /* Their input or their result holds a NaN or an infinity. */
  int64_t singular_traces;   /* Deconvolution passed them through. */
  const char* warnings;      /* One on each line. They last until this thread's next job. */
  int64_t checked_outputs;   /* Recomputed in float64. */
  double worst_error;        /* Among those, as a fraction of its bound. */
} lagwise_file_summary;

typedef struct lagwise_correlate_job {
  const char* sweep;   /* SEG-Y, SU, npy or text. Null for each shot's own pilot. */
  lagwise_lags lags;   /* Zeros, or LAGWISE_LAGS_GIVEN. */
  double listen;       /* In seconds. */
  double sweep_length; /* In seconds. */
  int64_t sweep_delay; /* In samples. */
  int32_t scale;
  int32_t circular;
  int32_t recorrelate;
  int32_t flip_polarity;
  int64_t sweep_channel;
  int64_t shot_traces;
  int64_t stack;
  int32_t diversity;
  int32_t min_phase;
  /* Times are in seconds, and windows are {first, last}. */
  double sweep_window[2];
  double diversity_window;
  double min_phase_floor;
  double min_phase_length;
  double decon;
  double gap;
  double window[2];
  const double* prewhitening; /* Null for 1e-3. */
} lagwise_correlate_job;

lagwise_status lagwise_correlate_file(const lagwise_device* device, const lagwise_files* files,
                                      const lagwise_correlate_job* job,
                                      lagwise_file_summary* summary);

/* Times are in seconds. A prewhitening of 1e-3 is usual. `window` is optional: {first, last}. */
lagwise_status lagwise_deconvolve_file(const lagwise_device* device, const lagwise_files* files,
                                       double length, double gap, double prewhitening,
                                       const double window[2], lagwise_file_summary* summary);

#ifdef __cplusplus
}
#endif

#endif
