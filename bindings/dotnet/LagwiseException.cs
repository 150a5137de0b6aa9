namespace Lagwise;

public enum ErrorCode
{
    InvalidArgument = 1,
    ShapeMismatch,
    LimitExceeded,
    AccessConflict,
    OutOfMemory,
    DeviceUnavailable,
    DeviceFailure,
    BadData,
    IOFailure,
    NotPositiveDefinite,
    InternalError = 100,
}

/// <summary>Its message says what was expected, what came and what to do.</summary>
public sealed class LagwiseException(ErrorCode code, string message) : Exception(message)
{
    public ErrorCode Code { get; } = code;

    /// <summary>The options of a file job that the message names. Mostly, one of them would mend it.</summary>
    public IReadOnlyList<string> Options { get; init; } = [];
}
