"""MkDocs hooks for the manual: its navigation, its API pages, and the files that it links to.

The pages are written to be read in a checkout, so they link to examples and headers outside docs/.
Each of those becomes a page of the site. Nothing here needs a build.
"""

import ast
import posixpath
import re
from pathlib import Path
from typing import Any

import griffe
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import PluginError
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.pages import Page
from pygments.formatters import HtmlFormatter

ROOT = Path(__file__).resolve().parent.parent
HEADERS = ROOT / "include" / "lagwise"
LINK = re.compile(r"(?<=\]\()[\w./-]+(?=[#)])")
LANGUAGES = {".cu": "cpp", ".hpp": "cpp", ".h": "c", ".cs": "csharp", ".csproj": "xml"}
STYLE = """
.wy-nav-content { max-width: 60em; }
.rst-content table.docutils td, .rst-content table.docutils th { white-space: normal; }
.rst-content pre code { font-size: 13px; }
.rst-content p > code { display: inline-block; line-height: normal; overflow: visible; }
.wy-side-nav-search { position: sticky; top: 0; z-index: 300; }
.wy-menu-vertical a { scroll-margin-top: 8em; }
"""
# Lunr reads the dashes of a flag, or the colon of a range, as operators, and then never answers.
SEARCH_WORDS = r"""
const searchWithOperators = search;
search = (query) => searchWithOperators((query.match(/\w+(\.\w+)*/g) || []).join(" "));
"""


class FenceExamples(griffe.Extension):
    """Makes code blocks of the docstrings' examples and tables, which are not Markdown."""

    def on_instance(self, *, node: Any, obj: griffe.Object, **kwargs: Any) -> None:
        # lagwise.fft makes its functions with a call whose last argument is the docstring.
        is_fft = obj.path.startswith("lagwise.fft.")
        if is_fft and isinstance(obj, griffe.Attribute) and isinstance(node.value, ast.Call):
            last = node.value.args[-1] if node.value.args else None
            if isinstance(last, ast.Constant) and isinstance(last.value, str):
                obj.docstring, obj.value = griffe.Docstring(last.value, parent=obj), None
        if obj.docstring:
            example = re.compile(r"^(>>> |===).*(\n.+)*", re.M)
            obj.docstring.value = example.sub(r"```pycon\n\g<0>\n```", obj.docstring.value)


def section(title: str, language: str, code: str) -> str:
    code = re.sub(r"\n{3,}", "\n\n", code).strip("\n")
    return f"## {title}\n\n```{language}\n{code}\n```\n\n" if code else ""


def python_api() -> str:
    modules = ("lagwise", "lagwise.io", "lagwise.fft", "lagwise.torch")
    return "The file jobs' keywords are [the options](../options.md).\n\n" + "".join(
        f"::: {module}\n\n" for module in modules
    )


def cpp_api() -> str:
    hidden = (
        r"^namespace detail \{.*?^\}[^\n;]*$",
        r"^ private:.*?(?=^\};)",
        r"^(#|extern template|namespace lagwise|\}  // namespace)[^\n]*",
    )
    return "".join(
        section(path.name, "cpp", re.sub("|".join(hidden), "", path.read_text(), flags=re.S | re.M))
        for path in sorted(HEADERS.glob("*.hpp"))
    )


def c_api() -> str:
    header = (HEADERS / "lagwise.h").read_text().rpartition("#ifdef __cplusplus")[0]
    start, *parts = re.split(r"/\* ---- (.*) ---- \*/", header)
    parts = ["Rules", start.partition("#ifndef")[0], *parts]
    return "".join(section(parts[i], "c", parts[i + 1]) for i in range(0, len(parts), 2))


def dotnet_api() -> str:
    """Each public type's declarations with their comments, and without their bodies."""
    declaration = re.compile(
        r"^((?: *///.*\n)*)(?: *\[.*\n)*( *public (?:[^({;\n]|\([^)]*\))*)", re.M
    )
    page = ""
    for path in sorted((ROOT / "bindings" / "dotnet").glob("*.cs")):
        code = ""
        for item in re.split(r"\n\n(?=\S)", path.read_text()):
            if re.search(r"^public enum", item, re.M):
                code += item + "\n\n"
            elif re.search(r"^public ", item, re.M):
                for comment, signature in declaration.findall(item):
                    code += comment + re.split(r"\s*=>", signature)[0] + "\n\n"
        page += section(
            path.stem, "csharp", re.sub(r"(?m)^ */// </?summary>\n|</?summary>", "", code)
        )
    return page


API = {"Python": python_api, "C++": cpp_api, "C": c_api, ".NET": dotnet_api}


def api_uri(language: str) -> str:
    return f"api/{API[language].__name__.removesuffix('_api')}.md"


def site_uri(path: str) -> str:
    """Where a file of the checkout lies in the site."""
    if path.startswith("docs/"):
        return path.removeprefix("docs/")
    return f"source/{path.removesuffix('.md')}.md"


def checkout_path(uri: str) -> str:
    return uri.removeprefix("source/") if uri.startswith("source/") else f"docs/{uri}"


def linked_path(page: str, link: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(page), link))


def on_config(config: MkDocsConfig) -> None:
    contents = (ROOT / "docs" / "README.md").read_text()
    nav: list[Any] = [{"Contents": "README.md"}]
    for part, links in re.findall(r"^\| (.*?) \| (\[.*) \|$", contents, re.M):
        pages = [
            {title[0].upper() + title[1:]: site_uri(linked_path("docs/README.md", link))}
            for title, link in re.findall(r"\[(.*?)\]\((.*?)\)", links)
        ]
        nav.append({part: pages})
    nav.append({"API": [{language: api_uri(language)} for language in API]})
    config.nav = nav


def on_files(files: Files, config: MkDocsConfig) -> None:
    def add(uri: str, content: str) -> None:
        inclusion = InclusionLevel.NOT_IN_NAV
        files.append(File.generated(config, uri, content=content, inclusion=inclusion))

    unread = [checkout_path(file.src_uri) for file in files.documentation_pages()]
    while unread:
        page = unread.pop()
        for link in LINK.findall((ROOT / page).read_text()):
            path = ROOT / (name := linked_path(page, link))
            if site_uri(name) in files.src_uris or not path.is_file():
                continue
            if path.suffix == ".md":
                add(site_uri(name), path.read_text())
                unread.append(name)
            else:
                language = LANGUAGES.get(path.suffix, path.suffix[1:])
                add(site_uri(name), section(f"`{name}`", language, path.read_text())[1:])
    for language, write in API.items():
        add(api_uri(language), f"# {language} API\n\n{write()}")
    add("site.css", STYLE + HtmlFormatter().get_style_defs(".highlight"))


def on_page_markdown(markdown: str, page: Page, **kwargs: Any) -> str:
    uri = page.file.src_uri
    if uri.startswith("api/"):
        return markdown
    if uri == "api.md":
        for language in API:
            markdown = markdown.replace(f"| {language} |", f"| [{language}]({api_uri(language)}) |")
    source = checkout_path(uri)

    def relink(link: re.Match[str]) -> str:
        target = site_uri(linked_path(source, link[0]))
        return posixpath.relpath(target, posixpath.dirname(uri) or ".")

    def unescape(code: re.Match[str]) -> str:
        """GitHub needs a bar in a table's code to be escaped, and MkDocs would show the escape."""
        return code[0].replace(r"\|", "|")

    parts = re.split(r"(^```.*?^```)", markdown, flags=re.S | re.M)
    parts[::2] = [re.sub(r"`[^`\n]*`", unescape, LINK.sub(relink, prose)) for prose in parts[::2]]
    return "".join(parts)


def on_post_build(config: MkDocsConfig) -> None:
    worker = Path(config.site_dir, "search", "worker.js")
    script = worker.read_text()
    if not re.search(r"^function search\b", script, re.M):
        raise PluginError("MkDocs's search has changed, so SEARCH_WORDS no longer applies")
    worker.write_text(script + SEARCH_WORDS)
