using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

[assembly: DisableRuntimeMarshalling]

namespace Lagwise.Interop;

/// <summary>The functions of lagwise.h.</summary>
internal static unsafe partial class Native
{
    private const string Library = "lagwise";

    public static void Check(int status)
    {
        if (status == 0) return;
        throw new LagwiseException((ErrorCode)status, Text(lagwise_last_error()))
        {
            Options = Text(lagwise_last_error_options()).Split(' ', StringSplitOptions.RemoveEmptyEntries),
        };
    }

    public static string Text(nint utf8) => Marshal.PtrToStringUTF8(utf8) ?? "";
    public static string[] Lines(nint utf8) => Text(utf8).Split('\n', StringSplitOptions.RemoveEmptyEntries);

    [LibraryImport(Library)] public static partial nint lagwise_last_error();
    [LibraryImport(Library)] public static partial nint lagwise_last_error_options();
    [LibraryImport(Library)] public static partial nint lagwise_version();
    [LibraryImport(Library)] public static partial void lagwise_device_destroy(nint handle);
    [LibraryImport(Library)] public static partial void lagwise_buffer_destroy(nint handle);
    [LibraryImport(Library)] public static partial void lagwise_ragged_destroy(nint handle);
    [LibraryImport(Library)] public static partial void lagwise_plan_destroy(nint handle);
    [LibraryImport(Library)] public static partial void lagwise_peaks_destroy(nint handle);
    [LibraryImport(Library)] public static partial void lagwise_detections_destroy(nint handle);

    [LibraryImport(Library)] public static partial int lagwise_device_cpu(int threads, out DeviceHandle device);
    [LibraryImport(Library)] public static partial int lagwise_device_cuda(
        int ordinal, nint stream, int threads, out DeviceHandle device);
    [LibraryImport(Library)] public static partial int lagwise_device_reference(out DeviceHandle device);
    [LibraryImport(Library)] public static partial int lagwise_device_fastest(
        int type, in Shape batch, in Shape filter, in NativeCorrelatorOptions options, out DeviceHandle device);
    [LibraryImport(Library)] public static partial int lagwise_cuda_count(out int count);
    [LibraryImport(Library)] public static partial int lagwise_device_name(DeviceHandle device, out nint name);
    [LibraryImport(Library)] public static partial int lagwise_device_threads(DeviceHandle device, out int threads);
    [LibraryImport(Library)] public static partial int lagwise_device_synchronize(DeviceHandle device);
    [LibraryImport(Library)] public static partial int lagwise_buffer_create(
        DeviceHandle device, int place, int type, in Shape shape, out BufferHandle buffer, out NativeArray array);
    [LibraryImport(Library)] public static partial int lagwise_copy(
        DeviceHandle device, in Operand source, in Operand target);
    [LibraryImport(Library)] public static partial int lagwise_pad(
        DeviceHandle device, in Operand source, in Operand target, ReadOnlySpan<Width> widths, nuint count, int fill,
        in Operand constant);
    [LibraryImport(Library)] public static partial int lagwise_crop(
        DeviceHandle device, in Operand source, in Operand target, ReadOnlySpan<Width> widths, nuint count);

    [LibraryImport(Library)] public static partial int lagwise_ragged_create(
        DeviceHandle device, in Operand outerOffsets, in Operand offsets, in Operand values, out RaggedHandle ragged);
    [LibraryImport(Library)] public static partial int lagwise_ragged_counts(RaggedHandle ragged, out Shape counts);
    [LibraryImport(Library)] public static partial int lagwise_ragged_offsets(
        RaggedHandle ragged, int level, in Operand offsets);
    [LibraryImport(Library)] public static partial int lagwise_ragged_read(RaggedHandle ragged, in Operand values);
    [LibraryImport(Library)] public static partial int lagwise_ragged_write(RaggedHandle ragged, in Operand values);

    [LibraryImport(Library)] public static partial int lagwise_plan_explain(PlanHandle plan, out nint text);
    [LibraryImport(Library)] public static partial int lagwise_plan_on(
        PlanHandle plan, DeviceHandle device, out PlanHandle moved);

    [LibraryImport(Library)] public static partial int lagwise_correlator_create(
        DeviceHandle device, in Operand filters, in Shape item, in NativeCorrelatorOptions options,
        out PlanHandle plan);
    [LibraryImport(Library)] public static partial int lagwise_bank_create(
        DeviceHandle device, in Operand filters, in Shape item, in NativeCorrelatorOptions options,
        out PlanHandle plan);
    [LibraryImport(Library)] public static partial int lagwise_layer_create(
        DeviceHandle device, in Operand filters, in NativeTable table, in Shape item,
        in NativeCorrelatorOptions options, out PlanHandle plan);
    [LibraryImport(Library)] public static partial int lagwise_autocorrelator_create(
        DeviceHandle device, int type, in Shape item, in NativeCorrelatorOptions options, out PlanHandle plan);
    [LibraryImport(Library)] public static partial int lagwise_row_correlator_create(
        DeviceHandle device, int type, in Shape item, in Shape filter, in NativeCorrelatorOptions options,
        out PlanHandle plan);
    [LibraryImport(Library)] public static partial int lagwise_correlate_rows(
        PlanHandle plan, in Operand items, in Operand filters, in Operand results);
    [LibraryImport(Library)] public static partial int lagwise_row_correlator_lags(
        PlanHandle plan, int axis, out IndexRange lags);
    [LibraryImport(Library)] public static partial int lagwise_delay_estimator_create(
        DeviceHandle device, int type, long samples, long taps, in NativeDelayOptions options, out PlanHandle plan);
    [LibraryImport(Library)] public static partial int lagwise_delay(
        PlanHandle plan, in Operand traces, in Operand filters, in Operand lags, in Operand scores);
    [LibraryImport(Library)] public static partial int lagwise_correlate(
        PlanHandle plan, in Operand items, in Operand results);
    [LibraryImport(Library)] public static partial int lagwise_correlator_shape(
        PlanHandle plan, long items, out Shape results);
    [LibraryImport(Library)] public static partial int lagwise_correlator_lags(
        PlanHandle plan, int axis, out IndexRange lags);
    [LibraryImport(Library)] public static partial int lagwise_correlate_ragged(
        PlanHandle plan, RaggedHandle traces, out RaggedHandle results);
    [LibraryImport(Library)] public static partial int lagwise_correlate_ragged_into(
        PlanHandle plan, RaggedHandle traces, RaggedHandle results);

    [LibraryImport(Library)] public static partial int lagwise_pair_correlator_create(
        DeviceHandle device, int type, long samples, in Operand pairs, in NativePairOptions options,
        out PlanHandle plan);
    [LibraryImport(Library)] public static partial int lagwise_correlate_pairs(
        PlanHandle plan, in Operand windows, in Operand results, in Operand counts);
    [LibraryImport(Library)] public static partial int lagwise_add_pairs(
        PlanHandle plan, in Operand windows, in Operand results, in Operand counts);
    [LibraryImport(Library)] public static partial int lagwise_pair_correlator_shape(
        PlanHandle plan, long channels, out Shape results);
    [LibraryImport(Library)] public static partial int lagwise_pair_correlator_lags(
        PlanHandle plan, out IndexRange lags, out long transformLength);

    [LibraryImport(Library)] public static partial int lagwise_matcher_create(
        DeviceHandle device, in Operand templates, long samples, out PlanHandle plan);
    [LibraryImport(Library)] public static partial int lagwise_match(
        PlanHandle plan, in Operand records, in Operand scores);
    [LibraryImport(Library)] public static partial int lagwise_matcher_shape(
        PlanHandle plan, long records, out Shape scores);
    [LibraryImport(Library)] public static partial int lagwise_find_peaks(
        PlanHandle plan, in Operand records, double threshold, in NativePeakOptions options, out PeaksHandle peaks,
        out nuint count);
    [LibraryImport(Library)] public static partial int lagwise_network_matcher_create(
        DeviceHandle device, in Operand templates, in Operand moveouts, long samples, in Operand weights,
        out PlanHandle plan);
    [LibraryImport(Library)] public static partial int lagwise_match_network(
        PlanHandle plan, in Operand record, in Operand scores);
    [LibraryImport(Library)] public static partial int lagwise_network_matcher_shape(PlanHandle plan, out Shape scores);
    [LibraryImport(Library)] public static partial int lagwise_find_network_peaks(
        PlanHandle plan, in Operand record, double threshold, in NativePeakOptions options,
        out DetectionsHandle detections, out nuint count);

    [LibraryImport(Library)] public static partial int lagwise_fft_create(
        DeviceHandle device, int type, in Shape size, Norm norm, out PlanHandle plan);
    [LibraryImport(Library)] public static partial int lagwise_fft_forward(
        PlanHandle plan, in Operand signals, in Operand spectra);
    [LibraryImport(Library)] public static partial int lagwise_fft_inverse(
        PlanHandle plan, in Operand spectra, in Operand signals);
    [LibraryImport(Library)] public static partial int lagwise_fft_shape(
        PlanHandle plan, long items, int realSignals, out Shape spectra);
    [LibraryImport(Library)] public static partial int lagwise_multiply(
        DeviceHandle device, in Operand a, in Operand b, in Operand result, MultiplyOptions flags);

    [LibraryImport(Library)] public static partial int lagwise_cholesky_create(
        DeviceHandle device, in Operand matrices, in NativeCholeskyOptions options, out PlanHandle plan);
    [LibraryImport(Library)] public static partial int lagwise_cholesky_refactor(PlanHandle plan, in Operand matrices);
    [LibraryImport(Library)] public static partial int lagwise_cholesky_solve(
        PlanHandle plan, in Operand b, in Operand x);
    [LibraryImport(Library)] public static partial int lagwise_cholesky_lower(PlanHandle plan, in Operand lower);
    [LibraryImport(Library)] public static partial int lagwise_cholesky_status(PlanHandle plan, in Operand statuses);
    [LibraryImport(Library)] public static partial int lagwise_cholesky_logdet(PlanHandle plan, in Operand logdets);
    [LibraryImport(Library)] public static partial int lagwise_cholesky_residual(
        PlanHandle plan, in Operand matrices, in Operand residuals);
    [LibraryImport(Library)] public static partial int lagwise_cholesky_create_ragged(
        DeviceHandle device, RaggedHandle matrices, in NativeCholeskyOptions options, out PlanHandle plan);
    [LibraryImport(Library)] public static partial int lagwise_cholesky_refactor_ragged(
        PlanHandle plan, RaggedHandle matrices);
    [LibraryImport(Library)] public static partial int lagwise_cholesky_solve_ragged(
        PlanHandle plan, RaggedHandle b, RaggedHandle x);
    [LibraryImport(Library)] public static partial int lagwise_cholesky_lower_ragged(PlanHandle plan, in Operand lower);
    [LibraryImport(Library)] public static partial int lagwise_cholesky_residual_ragged(
        PlanHandle plan, RaggedHandle matrices, in Operand residuals);

    [LibraryImport(Library)] public static partial int lagwise_deconvolver_create(
        DeviceHandle device, int type, long length, long gap, double prewhitening, IndexRange* window,
        out PlanHandle plan);
    [LibraryImport(Library)] public static partial int lagwise_deconvolve(
        PlanHandle plan, in Operand traces, in Operand results, in Operand statuses, in Operand operators);
    [LibraryImport(Library)] public static partial int lagwise_matching_create(
        DeviceHandle device, int type, long length, long lag, double prewhitening, IndexRange* window,
        NativeTable* table, out PlanHandle plan);
    [LibraryImport(Library)] public static partial int lagwise_matching_design(
        PlanHandle plan, in Operand inputs, in Operand desired, in Operand filters, in Operand statuses);
    [LibraryImport(Library)] public static partial int lagwise_matching_apply(
        PlanHandle plan, in Operand inputs, in Operand filters, in Operand matched);
    [LibraryImport(Library)] public static partial int lagwise_matching_subtract(
        PlanHandle plan, in Operand inputs, in Operand desired, in Operand residuals, in Operand statuses,
        in Operand filters);

    [LibraryImport(Library)] public static partial int lagwise_run_job(in NativeJob job, out NativeJobSummary summary);
    [LibraryImport(Library)] public static partial int lagwise_correlate_file(
        DeviceHandle device, in NativeFiles files, in NativeCorrelateJob job, out NativeFileSummary summary);
    [LibraryImport(Library)] public static partial int lagwise_deconvolve_file(
        DeviceHandle device, in NativeFiles files, double length, double gap, double prewhitening,
        ReadOnlySpan<double> window, out NativeFileSummary summary);
}
