namespace Lagwise;

public enum Operation
{
    /// <summary>y[k] = sum over j of h[j] x[k + j]</summary>
    Correlate,
    /// <summary>y[k] = sum over j of h[j] x[k - j]</summary>
    Convolve,
}

/// <summary>What results are divided by, where E is the sum of the filter's squares.</summary>
public enum Scale
{
    None,
    /// <summary>sqrt(E)</summary>
    Norm,
    /// <summary>E</summary>
    Energy,
    /// <summary>sqrt(E) and the trace's own L2 norm</summary>
    Coefficient,
}

public enum Method { Automatic, Direct, OneTransform, OverlapSave, Partitioned }

/// <summary>The values of k to compute.</summary>
public readonly record struct Lags
{
    private enum Window { Full, Same, Valid, Given }

    // The layout of lagwise_lags.
    private readonly Window window;
    private readonly long first;
    private readonly long last;

    /// <summary>Both ends are included.</summary>
    public Lags(long first, long last) => (window, this.first, this.last) = (Window.Given, first, last);

    private Lags(Window named) => window = named;

    /// <summary>Wherever trace and filter overlap: N + M - 1 lags.</summary>
    public static Lags Full => new(Window.Full);
    /// <summary>N lags, centred on the full window.</summary>
    public static Lags Same => new(Window.Same);
    /// <summary>Wherever the filter lies inside the trace: N - M + 1 lags.</summary>
    public static Lags Valid => new(Window.Valid);

    public override string ToString() => window == Window.Given ? $"{first}:{last}" : window.ToString();
}

public readonly record struct CorrelatorOptions
{
    /// <summary>For a trace, or for both axes of an image.</summary>
    public Lags Lags { get; init; }
    /// <summary>Other lags for the axis that runs down an image.</summary>
    public Lags? RowLags { get; init; }
    public Operation Operation { get; init; }
    /// <summary>Takes indices modulo the item's shape. Otherwise an item is zero outside its range.</summary>
    public bool Circular { get; init; }
    public Scale Scale { get; init; }
    /// <summary>With several filters: how many consecutive items share each one. 0 is 1.</summary>
    public long ItemsPerFilter { get; init; }
    /// <summary>Overrides the planner, for experiments.</summary>
    public Method Method { get; init; }
    /// <summary>Limits the transform length, and with it the scratch memory. 0 is no limit.</summary>
    public long LongestTransform { get; init; }

    internal NativeCorrelatorOptions For(Shape item)
    {
        if (item.Rank == 1 && RowLags is not null)
        {
            throw new LagwiseException(ErrorCode.InvalidArgument, "RowLags is for images; a trace takes Lags");
        }
        return new(RowLags ?? Lags, item.Rank == 1 ? default : Lags, Operation, Circular ? 1 : 0, Scale, Method,
            ItemsPerFilter, LongestTransform);
    }
}

/// <summary>Adds an input channel, through a filter, to an output channel.</summary>
public readonly record struct Link(int Output, int Input, int Filter);
