// The twins of the structs in lagwise.h, field for field.
using System.Runtime.CompilerServices;

namespace Lagwise.Interop;

[InlineArray(Shape.MaxRank)]
internal struct Extents
{
    private long first;
}

internal struct NativeArray
{
    public nint Data;
    public nuint Bytes;
    public int Type;
    public int Memory;
    public Shape Shape;
    public int Strided;
    public Extents Strides;
    public long Offset;
}

internal readonly record struct NativeCorrelatorOptions(
    Lags FirstAxis, Lags SecondAxis, Operation Operation, int Circular, Scale Scale, Method Method,
    long ItemsPerFilter, long LongestTransform);

internal readonly record struct NativeDelayOptions(Lags Lags, int Circular, int Absolute);

internal readonly record struct NativePairOptions(
    Lags Lags, int Demean, int OneBit, double Taper, long Whiten, double WhitenFloor, double Band1, double Band2,
    double Band3, double Band4, double Interval, long ScratchBytes);

internal readonly record struct NativeTable(nint Links, nuint LinkCount, int Outputs);

internal readonly record struct NativePeakOptions(long Separation, long Most, int Absolute);

internal readonly record struct NativeCholeskyOptions(Triangle Triangle, OnFailure OnFailure);

internal readonly record struct NativeOption(nint Name, nint Value);

internal readonly record struct NativeJob(
    nint Command, nint Inputs, nuint InputCount, nint Output, nint Options, nuint OptionCount, nint Progress, nint Context);

internal readonly record struct NativeJobCount(nint Name, long Count, nint Message);

internal readonly record struct NativeJobSummary(
    long Traces, long Samples, long InputSamples, double IntervalUs, long CheckedOutputs, double WorstError,
    double Seconds, nint Device, nint Warnings, nint Counts, nuint CountKinds);

internal readonly record struct NativeFiles(
    nint Input, nint Output, double Interval, int DropAux, int Ibm, int Overwrite, nint MoreInputs,
    nuint MoreInputCount);

internal readonly record struct NativeFileSummary(
    long Traces, long Samples, long DeadTraces, long NotFiniteTraces, long SingularTraces, nint Warnings,
    long CheckedOutputs, double WorstError);

internal readonly record struct NativeCorrelateJob(
    nint Sweep, Lags Lags, double Listen, double SweepLength, long SweepDelay, Scale Scale, int Circular,
    int Recorrelate, int FlipPolarity, long SweepChannel, long ShotTraces, long Stack, int Diversity, int MinPhase,
    double SweepFirst, double SweepLast, double DiversityWindow, double MinPhaseFloor, double MinPhaseLength,
    double Decon, double Gap, double WindowFirst, double WindowLast, nint Prewhitening);
