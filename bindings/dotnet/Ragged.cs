namespace Lagwise;

/// <summary>Rows of different lengths, or matrices of different sizes, in native memory. T is float, double or a Complex.</summary>
public sealed class Ragged<T> : IDisposable where T : unmanaged
{
    private readonly RaggedHandle handle;

    internal Ragged(int status, RaggedHandle made)
    {
        Check(status);
        handle = made;
        Check(lagwise_ragged_counts(handle, out Shape counts));
        Counts = counts;
    }

    /// <summary>Copies the values. Row i runs from offsets[i] to offsets[i + 1].</summary>
    public static Ragged<T> FromOffsets(Device device, ReadOnlyView<long> offsets, ReadOnlyView<T> values) =>
        FromOffsets(device, default, offsets, values);

    /// <summary>The same, with the rows grouped into matrices by the outer offsets.</summary>
    public static Ragged<T> FromOffsets(
        Device device, ReadOnlyView<long> outerOffsets, ReadOnlyView<long> offsets, ReadOnlyView<T> values) =>
        new(lagwise_ragged_create(Device.HandleOf(device), outerOffsets.Operand, offsets.Operand, values.Operand,
            out var made), made);

    public static Ragged<T> FromRows(Device device, T[][] rows) => FromOffsets(device, OffsetsOf(rows), Flatten(rows));

    public static Ragged<T> FromMatrices(Device device, T[][][] matrices)
    {
        T[][] rows = Flatten(matrices);
        return FromOffsets(device, OffsetsOf(matrices), OffsetsOf(rows), Flatten(rows));
    }

    /// <summary>The totals: (rows, values) or (matrices, rows, values).</summary>
    public Shape Counts { get; }

    /// <summary>Level 0 is the outermost.</summary>
    public long[] Offsets(int level = 0)
    {
        var offsets = new long[Counts[level] + 1];
        Check(lagwise_ragged_offsets(handle, level, Operand.Of<long>(offsets, offsets.Length)));
        return offsets;
    }

    /// <summary>Copies out every value, row after row.</summary>
    public void Read(View<T> values) => Check(lagwise_ragged_read(handle, values.Operand));

    public void Write(ReadOnlyView<T> values) => Check(lagwise_ragged_write(handle, values.Operand));

    /// <summary>A copy of the innermost rows.</summary>
    public T[][] ToRows()
    {
        long[] offsets = Offsets(Counts.Rank - 2);
        var values = new T[offsets[^1]];
        Read(values);
        return [.. offsets.Zip(offsets.Skip(1), (start, end) => values[(int)start..(int)end])];
    }

    public void Dispose() => handle.Dispose();

    internal static RaggedHandle HandleOf(Ragged<T> ragged) =>
        (ragged ?? throw new ArgumentNullException(nameof(ragged))).handle;

    private static TEntry[] Flatten<TEntry>(TEntry[][] rows)
    {
        long[] offsets = OffsetsOf(rows);
        var entries = new TEntry[offsets[^1]];
        for (int row = 0; row < rows.Length; ++row) rows[row].CopyTo(entries, offsets[row]);
        return entries;
    }

    private static long[] OffsetsOf<TEntry>(TEntry[][] rows)
    {
        var offsets = new long[rows.Length + 1];
        for (int row = 0; row < rows.Length; ++row) offsets[row + 1] = offsets[row] + rows[row].Length;
        return offsets;
    }
}
