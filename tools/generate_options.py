"""Writes the manual's tables of options and Python's types for them: generate_options.py BUILD.

BUILD has LAGWISE_PYTHON on. Its module is brought up to date first, and is asked for the options.
"""

import importlib
import subprocess
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
COMMANDS = ("correlate", "decon", "convert")
ORIGIN = "tools/generate_options.py writes this file from the options' declarations."

PAGE_START = f"""\
<!-- {ORIGIN} -->
# Options of the file job

`correlate`, `decon` and `convert` take the same options in every language.

| In | `--sweep-window 1:9 --drop-aux` is |
|---|---|
| [Python](python.md#whole-files) | `sweep_window=(1, 9), drop_aux=True` |
| [C++](../examples/correlate_files.cpp) | `{{{{"sweep_window", "1:9"}}, {{"drop_aux", true}}}}` |
| [C](c.md#whole-files) | `{{{{"sweep_window", "1:9"}}, {{"drop_aux", "true"}}}}` |
| [.NET](dotnet.md#whole-files) | `new() {{ ["sweep_window"] = (1, 9), ["drop_aux"] = true }}` |

A time may carry its unit, as `4s` or `500ms`. A part in brackets may be left out. An option
is for all three commands, unless some are named.
"""

STUB_START = f"""\
# {ORIGIN}
# fmt: off
# ruff: noqa: E501
from os import PathLike
from typing import Literal, TypedDict

from typing_extensions import Required
"""


def table_row(option: Any, commands: str) -> str:
    """`commands` is empty where the group's own line names them."""
    flag = f"--{option.name.replace('_', '-')} {option.value or option.words}".strip()
    default = option.default_value and f"Default: {option.default_value}"
    notes = [option.help, "Required" if option.is_required else default, commands]
    cells = [f"`{flag}`", ". ".join(filter(None, notes))]
    return "| " + " | ".join(cell.replace("|", r"\|").replace("<", "&lt;") for cell in cells) + " |"


def only_for(commands: list[str]) -> str:
    names = " and ".join(f"`{command}`" for command in commands)
    return f"For {names}" if len(commands) < len(COMMANDS) else ""


def page(options: dict[str, list[Any]]) -> str:
    """An option that is the same in several commands has one row."""
    groups: dict[str, dict[tuple[str, str], tuple[Any, list[str]]]] = {}
    for command in COMMANDS:
        for option in options[command]:
            rows = groups.setdefault(option.group, {})
            rows.setdefault((option.name, option.help), (option, []))[1].append(command)
    lines = [PAGE_START]
    for title, rows in groups.items():
        scopes = {only_for(commands) for _, commands in rows.values()}
        shared = scopes.pop() if len(scopes) == 1 else ""
        lines += [f"## {title}", "", *([f"{shared}.", ""] if shared else [])]
        lines += ["| Option | Meaning |", "|---|---|"]
        for option, commands in rows.values():
            lines.append(table_row(option, "" if shared else only_for(commands)))
        lines.append("")
    return "\n".join(lines)


def python_type(option: Any) -> str:
    words = ", ".join(f'"{word}"' for word in option.words.split("|"))
    if option.type in ("integer", "real"):
        number = "int" if option.type == "integer" else "float"
        most = option.value.count(":") + 1
        counts = range(most - option.value.count("["), most + 1)
        forms = [number if n == 1 else f"tuple[{', '.join([number] * n)}]" for n in counts]
        return " | ".join([*forms, "str"])
    if option.value == "RANGES":
        return "str | int | list[int] | range"
    return {
        "toggle": "bool",
        "word": f"Literal[{words}]",
        "text": "str",
        "path": "str | PathLike[str]",
    }[option.type]


def stub(options: dict[str, list[Any]]) -> str:
    lines = [STUB_START]
    for command in COMMANDS:
        lines.append(f"class {command.title()}Options(TypedDict, total=False):")
        for option in options[command]:
            kind = python_type(option)
            kind = f"Required[{kind}]" if option.is_required else f"{kind} | None"
            lines.append(f"    {option.name}: {kind}")
        lines.append("")
    return "\n".join(lines)


def generated() -> dict[Path, str]:
    """Each file with the text that it should have."""
    native = importlib.import_module("lagwise._native")
    options = {command: native.job_options(command) for command in COMMANDS}
    return {
        ROOT / "docs" / "options.md": page(options),
        ROOT / "bindings" / "python" / "lagwise" / "_job_options.pyi": stub(options),
    }


def main() -> int:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    build = Path(sys.argv[1]).resolve()
    subprocess.run(["cmake", "--build", build, "--target", "lagwise_python"], check=True)
    sys.path.insert(0, str(build / "python"))
    for path, text in generated().items():
        path.write_text(text, encoding="utf-8")
    return 0


if __name__ == "__main__":
    sys.exit(main())
