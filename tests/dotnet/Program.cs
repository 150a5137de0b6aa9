// Runs every public method of the test classes.
using System.Reflection;

int failures = 0;
MethodInfo[] tests = [.. new[] { typeof(JobTests), typeof(ManualTests), typeof(OperationTests), typeof(SafetyTests) }
    .SelectMany(type => type.GetMethods(BindingFlags.Public | BindingFlags.Static))];
foreach (MethodInfo test in tests)
{
    try
    {
        test.Invoke(null, null);
    }
    catch (TargetInvocationException failure)
    {
        ++failures;
        Console.WriteLine($"FAILED {test.Name}: {failure.InnerException}");
    }
}
Console.WriteLine($"{tests.Length - failures} of {tests.Length} .NET tests passed.");
return failures == 0 ? 0 : 1;
