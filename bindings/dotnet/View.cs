using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Lagwise;

/// <summary>
/// Elements that an operation may write, with their shape. Axis 0 is the batch. Each call checks that they lie inside
/// their span or buffer.
/// </summary>
public readonly ref struct View<T> where T : unmanaged
{
    internal readonly Operand Operand;

    internal View(Operand operand) => Operand = operand;

    /// <summary>Row-major elements, which must fill the shape exactly.</summary>
    public View(Span<T> elements, Shape shape) => Operand = Operand.Of<T>(elements, shape);

    public Shape Shape => Operand.Array.Shape;

    /// <summary>Any other layout of the whole span or buffer. Strides and the offset count elements.</summary>
    public View<T> Strided(Shape shape, Shape strides, long offset = 0) => new(Operand.Strided(shape, strides, offset));

    public static implicit operator View<T>(Span<T> elements) => new(elements, elements.Length);
    public static implicit operator View<T>(T[] elements) => elements.AsSpan();
    public static implicit operator View<T>(T[,] rows) => Whole(rows);
    public static implicit operator View<T>(T[,,] planes) => Whole(planes);
    public static implicit operator View<T>(T[,,,] channels) => Whole(channels);

    private static View<T> Whole(Array array)
    {
        ArgumentNullException.ThrowIfNull(array);
        Span<long> extents = stackalloc long[array.Rank];
        for (int axis = 0; axis < array.Rank; ++axis) extents[axis] = array.GetLength(axis);
        ref T first = ref Unsafe.As<byte, T>(ref MemoryMarshal.GetArrayDataReference(array));
        return new(MemoryMarshal.CreateSpan(ref first, array.Length), new Shape(extents));
    }
}

/// <summary>Elements that an operation reads. See <see cref="View{T}"/>.</summary>
public readonly ref struct ReadOnlyView<T> where T : unmanaged
{
    internal readonly Operand Operand;

    internal ReadOnlyView(Operand operand) => Operand = operand;

    /// <inheritdoc cref="View{T}(Span{T}, Shape)"/>
    public ReadOnlyView(ReadOnlySpan<T> elements, Shape shape) => Operand = Operand.Of(elements, shape);

    public Shape Shape => Operand.Array.Shape;

    /// <inheritdoc cref="View{T}.Strided"/>
    public ReadOnlyView<T> Strided(Shape shape, Shape strides, long offset = 0) =>
        new(Operand.Strided(shape, strides, offset));

    public static implicit operator ReadOnlyView<T>(View<T> view) => new(view.Operand);
    public static implicit operator ReadOnlyView<T>(ReadOnlySpan<T> elements) => new(elements, elements.Length);
    public static implicit operator ReadOnlyView<T>(Span<T> elements) => (View<T>)elements;
    public static implicit operator ReadOnlyView<T>(T[] elements) => (View<T>)elements;
    public static implicit operator ReadOnlyView<T>(T[,] rows) => (View<T>)rows;
    public static implicit operator ReadOnlyView<T>(T[,,] planes) => (View<T>)planes;
    public static implicit operator ReadOnlyView<T>(T[,,,] channels) => (View<T>)channels;
}

public static class ViewExtensions
{
    public static View<T> AsView<T>(this T[] elements, Shape shape) where T : unmanaged => new(elements, shape);

    public static View<T> AsView<T>(this Span<T> elements, Shape shape) where T : unmanaged => new(elements, shape);

    public static ReadOnlyView<T> AsView<T>(this ReadOnlySpan<T> elements, Shape shape) where T : unmanaged =>
        new(elements, shape);
}
