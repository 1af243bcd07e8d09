"""Writes the reference pages that come from `--help` and from the docstrings.

python docs/generate.py
"""

import inspect
import re
import textwrap
from collections.abc import Iterator
from enum import Enum
from pathlib import Path
from typing import Any

import click

import exactree
from exactree.api.results import BaseResult
from exactree.cli.main import cli

REFERENCE = Path(__file__).parent / "reference"
NOTICE = "<!-- Written by docs/generate.py. Edit the source, then run that script. -->"
WIDTH = 96
SECTION = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.MULTILINE)
#: The sections of a NumPy-style docstring that hold `name : type` lines with indented meanings.
LISTS = {
    "Parameters",
    "Other Parameters",
    "Attributes",
    "Methods",
    "Returns",
    "Yields",
    "Raises",
    "Warns",
}


def fenced(text: str, language: str) -> str:
    return f"```{language}\n{text}\n```"


def page(title: str, introduction: str, names: list[str], blocks: list[str]) -> str:
    contents = ",\n".join(f"[`{name}`](#{name.lower()})" for name in names)
    return "\n\n".join([f"# {title}", NOTICE, introduction, contents, *blocks]) + "\n"


def help_blocks(context: click.Context, title: str, level: int) -> Iterator[str]:
    command = context.command
    yield f"{'#' * level} {title}"
    yield fenced(command.get_help(context), "text")
    if isinstance(command, click.Group):
        for inner in subcommands(command, context):
            yield from help_blocks(inner, f"{title} {inner.info_name}", level + 1)


def subcommands(group: click.Group, parent: click.Context) -> Iterator[click.Context]:
    for name in group.list_commands(parent):
        command = group.get_command(parent, name)
        yield click.Context(command, parent, name, **command.context_settings)


def commands_page() -> str:
    root = click.Context(cli, info_name="exactree", terminal_width=WIDTH, **cli.context_settings)
    commands = {each.info_name: each for each in subcommands(cli, root)}
    blocks = [block for name, each in commands.items() for block in help_blocks(each, name, 2)]
    introduction = (
        "This is what `exactree COMMAND --help` prints. "
        "See also [JSON output and exit codes](json.md)."
    )
    return page("Commands", introduction, list(commands), blocks)


def signature(name: str, member: Any) -> str:
    """Without the types, which the docstring gives in words."""
    parts = []
    for parameter in inspect.signature(member).parameters.values():
        if parameter.kind is parameter.KEYWORD_ONLY and not any(p[0] == "*" for p in parts):
            parts.append("*")
        if parameter.name != "self" and not parameter.name.startswith("_"):
            default = parameter.default
            default = default.value if isinstance(default, Enum) else default
            parts.append(str(parameter.replace(annotation=parameter.empty, default=default)))
    return textwrap.fill(f"{name}({', '.join(parts)})", WIDTH, subsequent_indent="    ")


def prose(text: str) -> str:
    """A docstring's paragraphs, with each run of examples in one code block."""
    examples = re.compile(r"^>>> .*(?:\n.+|\n(?=\n>>> ))*", re.MULTILINE)
    return examples.sub(lambda found: fenced(found[0] + "\n", "python"), text.strip())


def bullets(text: str) -> str:
    items = []
    for entry in re.split(r"\n(?=\S)", text.strip()):
        head, _, meaning = entry.partition("\n")
        name, _, kind = head.partition(" : ")
        label = f"`{name}` ({kind})" if kind else f"`{name}`"
        items.append(" ".join(f"- {label}: {meaning}".split()).removesuffix(":"))
    return "\n".join(items)


def docstring_blocks(member: Any) -> Iterator[str]:
    text = inspect.getdoc(member) or ""
    if text.startswith(f"{member.__name__}("):  # What a dataclass has in place of a docstring.
        return
    summary, *sections = SECTION.split(text)
    yield prose(summary)
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        yield f"**{title}**"
        yield bullets(body) if title in LISTS else prose(body)


def is_ours(member: Any) -> bool:
    return str(getattr(member, "__module__", "")).startswith("exactree")


def is_public(owner: type, name: str, function: Any) -> bool:
    """The models' classes also serve the engines, so only some of their members are for users."""
    if name.startswith("_") or not (inspect.isroutine(function) and is_ours(function)):
        return False
    if function.__module__.startswith("exactree_models"):
        is_named = re.search(rf"(`|^ *|>>> .*\.){name}(`|\(|$)", owner.__doc__ or "", re.MULTILINE)
        return bool(is_named or SECTION.search(inspect.getdoc(function) or ""))
    return True


def member_blocks(owner: type) -> Iterator[str]:
    for name, member in inspect.getmembers(owner):
        getter = getattr(member, "fget", None) or getattr(member, "func", None)
        function = getter or member
        is_inherited = owner is not BaseResult and member is getattr(BaseResult, name, None)
        if is_public(owner, name, function) and function.__doc__ and not is_inherited:
            yield f"### {owner.__name__}.{name}"
            if not getter:
                yield fenced(signature(name, function), "python")
            yield from docstring_blocks(function)


def result_classes(public: dict[str, Any]) -> dict[str, type]:
    """What the functions return, where it has no public name of its own."""
    found: dict[str, type] = {"BaseResult": BaseResult}
    for function in filter(inspect.isfunction, public.values()):
        returned = function.__annotations__.get("return")
        if isinstance(returned, str):
            returned = function.__globals__.get(returned)
        if inspect.isclass(returned) and is_ours(returned) and returned.__name__ not in public:
            found[returned.__name__] = returned
    return found


def python_page() -> str:
    public = {name: getattr(exactree, name) for name in exactree.__all__}
    members = public | result_classes(public)
    names = sorted(members, key=lambda name: (inspect.isclass(members[name]), name))
    blocks = []
    for name in names:
        member = members[name]
        is_class = inspect.isclass(member)
        blocks.append(f"## {name}")
        if is_class and issubclass(member, BaseResult) and member is not BaseResult:
            blocks.append("Derived from [`BaseResult`](#baseresult).")
        elif name in public and not (is_class and issubclass(member, Exception)):
            blocks.append(fenced(signature(f"exactree.{name}", member), "python"))
        blocks.extend(docstring_blocks(member))
        if is_class:
            blocks.extend(member_blocks(member))
    introduction = (
        "These are the functions and classes of `exactree`, and the results that they return.\n"
        "A module that the manual does not name is internal, and may change with any release."
    )
    return page("Python functions and classes", introduction, names, blocks)


PAGES = {"commands.md": commands_page, "python.md": python_page}

if __name__ == "__main__":
    for file, write in PAGES.items():
        (REFERENCE / file).write_text(write(), encoding="utf-8")
