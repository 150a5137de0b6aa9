using System.Runtime.InteropServices;

namespace Lagwise.Interop;

internal abstract class Handle() : SafeHandle(0, ownsHandle: true)
{
    public override bool IsInvalid => handle == 0;

    protected abstract void Destroy();

    protected sealed override bool ReleaseHandle()
    {
        Destroy();
        return true;
    }
}

internal sealed class DeviceHandle : Handle
{
    /// <summary>Passes as a null pointer.</summary>
    public static readonly DeviceHandle None = new();

    protected override void Destroy() => lagwise_device_destroy(handle);
}

internal sealed class PlanHandle : Handle
{
    protected override void Destroy() => lagwise_plan_destroy(handle);
}

internal sealed class BufferHandle : Handle
{
    protected override void Destroy() => lagwise_buffer_destroy(handle);
}

internal sealed class RaggedHandle : Handle
{
    protected override void Destroy() => lagwise_ragged_destroy(handle);
}

internal sealed class PeaksHandle : Handle
{
    protected override void Destroy() => lagwise_peaks_destroy(handle);
}

internal sealed class DetectionsHandle : Handle
{
    protected override void Destroy() => lagwise_detections_destroy(handle);
}
