namespace Lagwise;

/// <summary>One number for each axis. Write it as <c>7501</c> or <c>(count, 7501)</c>.</summary>
public readonly struct Shape : IEquatable<Shape>
{
    public const int MaxRank = 8;

    // The layout of lagwise_shape.
    private readonly int rank;
    internal readonly Extents Extents;

    public Shape(scoped ReadOnlySpan<long> extents)
    {
        if (extents.Length > MaxRank)
        {
            throw new LagwiseException(ErrorCode.LimitExceeded,
                $"expected at most {MaxRank} axes, but got {extents.Length}");
        }
        rank = extents.Length;
        extents.CopyTo(Extents);
    }

    public int Rank => rank;

    public long this[int axis] => ((ReadOnlySpan<long>)Extents)[..rank][axis];

    /// <summary>The number of elements.</summary>
    public long Size
    {
        get
        {
            long size = 1;
            for (int axis = 0; axis < rank; ++axis) size = checked(size * Extents[axis]);
            return size;
        }
    }

    public static implicit operator Shape(long length) => new([length]);
    public static implicit operator Shape((long, long) s) => new([s.Item1, s.Item2]);
    public static implicit operator Shape((long, long, long) s) => new([s.Item1, s.Item2, s.Item3]);
    public static implicit operator Shape((long, long, long, long) s) => new([s.Item1, s.Item2, s.Item3, s.Item4]);

    public static bool operator ==(Shape left, Shape right) => left.Equals(right);
    public static bool operator !=(Shape left, Shape right) => !left.Equals(right);
    public bool Equals(Shape other) => rank == other.rank && ((ReadOnlySpan<long>)Extents).SequenceEqual(other.Extents);
    public override bool Equals(object? other) => other is Shape shape && Equals(shape);
    public override int GetHashCode() => HashCode.Combine(rank, Extents[0], Extents[1], Extents[2]);
    public override string ToString() => $"[{string.Join(" x ", ((ReadOnlySpan<long>)Extents)[..rank].ToArray())}]";

    /// <summary>The shape of one item of this batch.</summary>
    internal Shape OneItem => new(((ReadOnlySpan<long>)Extents)[1..rank]);

    /// <summary>The batch of as many items of this shape as fit in that many elements.</summary>
    internal Shape BatchIn(long elements)
    {
        Span<long> batch = stackalloc long[rank + 1];
        batch[0] = elements / Math.Max(Size, 1);
        ((ReadOnlySpan<long>)Extents)[..rank].CopyTo(batch[1..]);
        return new(batch);
    }
}

/// <summary>Both ends are included.</summary>
public readonly record struct IndexRange(long First, long Last)
{
    public long Count => Last - First + 1;
}
