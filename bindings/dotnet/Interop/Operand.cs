using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Runtime.InteropServices.Marshalling;

namespace Lagwise.Interop;

/// <summary>A view without its element type. The default stands for an array that is left out.</summary>
[NativeMarshalling(typeof(OperandMarshaller))]
internal readonly ref struct Operand
{
    /// <summary>The start of a span, or a null reference for a buffer.</summary>
    public readonly ref byte Start;
    public readonly BufferHandle? Buffer;
    public readonly NativeArray Array;

    public Operand(BufferHandle buffer, scoped in NativeArray array)
    {
        Buffer = buffer;
        Array = array;
    }

    private Operand(ref byte start, BufferHandle? buffer, scoped in NativeArray array)
    {
        Start = ref start;
        Buffer = buffer;
        Array = array;
    }

    public static Operand Of<T>(ReadOnlySpan<T> elements, Shape shape) where T : unmanaged => new(
        ref Unsafe.As<T, byte>(ref MemoryMarshal.GetReference(elements)), null,
        new NativeArray
        {
            Bytes = (nuint)elements.Length * (nuint)Unsafe.SizeOf<T>(),
            Type = ElementType.Of<T>(),
            Shape = shape,
        });

    /// <summary>The same buffer in another layout, whose bounds the native library checks.</summary>
    public Operand Strided(Shape shape, Shape strides, long offset)
    {
        if (strides.Rank != shape.Rank)
        {
            throw new LagwiseException(ErrorCode.ShapeMismatch,
                $"expected a stride for each axis of the shape {shape}, but got {strides.Rank}");
        }
        return new(ref Start, Buffer,
            Array with { Shape = shape, Strided = 1, Strides = strides.Extents, Offset = offset });
    }
}

/// <summary>Pins a span, or keeps a buffer alive, for the length of one native call.</summary>
[CustomMarshaller(typeof(Operand), MarshalMode.ManagedToUnmanagedIn, typeof(OperandMarshaller))]
internal unsafe ref struct OperandMarshaller
{
    private Operand operand;
    private bool holdsBuffer;

    public void FromManaged(Operand managed)
    {
        operand = managed;
        operand.Buffer?.DangerousAddRef(ref holdsBuffer);
    }

    public readonly ref byte GetPinnableReference() => ref operand.Start;

    public readonly NativeArray ToUnmanaged() =>
        holdsBuffer ? operand.Array : operand.Array with { Data = (nint)Unsafe.AsPointer(ref operand.Start) };

    public readonly void Free()
    {
        if (holdsBuffer) operand.Buffer!.DangerousRelease();
    }
}

internal static class ElementType
{
    /// <summary>The lagwise_type of T.</summary>
    public static int Of<T>() =>
        typeof(T) == typeof(float) ? 1
        : typeof(T) == typeof(double) ? 2
        : typeof(T) == typeof(Complex<float>) ? 3
        : typeof(T) == typeof(Complex<double>) || typeof(T) == typeof(System.Numerics.Complex) ? 4
        : typeof(T) == typeof(byte) ? 5
        : typeof(T) == typeof(short) ? 6
        : typeof(T) == typeof(int) || typeof(T) == typeof(TraceStatus) ? 7
        : typeof(T) == typeof(long) ? 8
        : throw new LagwiseException(ErrorCode.InvalidArgument,
            $"expected elements of float, double, Complex, byte, short, int or long, but got {typeof(T)}");
}
