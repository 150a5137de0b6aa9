"""Checks that each folder includes only the layers below it, and only its own libraries."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# All that the layers above may see of the formats: no folder of one format is among these.
INTERFACES = (
    "byte_input",
    "byte_sink",
    "file_options",
    "finite_samples",
    "format",
    "source",
    "trace_info",
    "trace_writer",
)
FORMATS = (*(f"formats/{name}.hpp" for name in INTERFACES), "formats/system/", "formats/text/")
SURVEY = ("core/", "options/", *FORMATS, "survey/")
JOB = (*SURVEY, "steps/", "qc/", "job/")

# What each folder may include besides itself and the public API, by the start of the path.
LAYERS: dict[str, tuple[str, ...]] = {
    "include/lagwise": (),
    "src/core": (),
    "src/reference": ("core/",),
    "src/cpu": ("core/",),
    "src/cuda": ("core/",),
    "src/plan": ("core/", "reference/backend.hpp", "cpu/backend.hpp", "cuda/backend.hpp"),
    "src/options": ("core/",),
    "src/formats": (
        "core/",
        "options/",
        "cpu/sample_codec.hpp",
        "cpu/steim.hpp",
        "cpu/instruction_set.hpp",
    ),
    "src/survey": (*SURVEY, "cpu/short_filter.hpp"),
    "src/steps": (
        *SURVEY,
        "cpu/edit_kernels.hpp",
        "cpu/aligned_buffer.hpp",
        "cpu/flush_denormals.hpp",
    ),
    "src/qc": SURVEY,
    "src/job": JOB,
    "apps": (*JOB, "cpu/memory_traffic.hpp"),
}

# What the code of some layers may not say, and why.
ABOVE_FORMATS = ("src/survey", "src/steps", "src/qc", "src/job")
UNSAID: list[tuple[str, tuple[str, ...], str]] = [
    (r"\bbytes \d+-\d+", ABOVE_FORMATS, "a byte position"),
    (r"\bByteInput\b|\bread_at\(", ABOVE_FORMATS, "a file's byte offsets"),
    (
        r"[.>]layout\b|header\w*(\[\w+\])?\.bytes\b|[.>]original\b",
        ABOVE_FORMATS,
        "an original header",
    ),
    (r'"\.?(segy|sgy|su|npy|segd|seg2|mseed)"', ABOVE_FORMATS, "a file type"),
    (r'"[^"\n]*(?<![\w(-])--[a-z]{2}', ("src/formats", *ABOVE_FORMATS), "a flag, not an option"),
    (r"\bMPI_File", ("apps",), "MPI-IO, which may lock the whole file for each write"),
    (r"<fmt/core\.h>", (*LAYERS,), "a header that lacks fmt::format from fmt 12.2 on"),
]

# The only folders that may see each outside header.
OUTSIDE: dict[str, tuple[str, ...]] = {
    r"hwy/|[a-z]*mmintrin\.h": ("src/cpu",),
    r"cu[a-z_/]*\.(h|cuh)|cuda/|cub/|cusolver|cooperative_groups": ("src/cuda",),
    r"tbb/|oneapi/": ("src/core",),
    r"mpi\.h": ("apps/mpi",),
    r"png\.h": ("src/qc",),
    r"fmt/": ("src", "apps"),
}
OPERATING_SYSTEM = r"sys/|linux/|(unistd|fcntl|dlfcn|pthread|sched|signal|poll)\.h"


def faults_in(path: Path, layer: str) -> Iterator[str]:
    name = path.relative_to(ROOT).as_posix()
    allowed = (*LAYERS[layer], "lagwise/", Path(layer).name + "/")
    for pattern, layers, what in UNSAID:
        if layer in layers and (found := re.search(pattern, path.read_text())):
            yield f"{name} knows {what}: {found[0]}"
    for bracket, header in re.findall(r'^#include ([<"])(.+)[>"]', path.read_text(), re.MULTILINE):
        if bracket == '"':
            if not header.startswith(allowed) and not (ROOT / layer / header).exists():
                yield f"{name} includes {header}, which is not in a layer below it"
            continue
        if re.match(OPERATING_SYSTEM, header) and "system" not in path.parts:
            yield f"{name} includes {header}, which belongs in a system/ folder"
        for pattern, folders in OUTSIDE.items():
            if re.match(pattern, header) and not name.startswith(folders):
                yield f"{name} includes {header}, which only {' and '.join(folders)} may see"


def main() -> int:
    faults = [
        fault
        for layer in LAYERS
        for path in sorted((ROOT / layer).rglob("*"))
        if path.suffix in {".cpp", ".hpp", ".cu", ".cuh"}
        for fault in faults_in(path, layer)
    ]
    print("\n".join(faults) or "The layers are in order.")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
