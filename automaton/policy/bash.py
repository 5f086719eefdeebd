"""The programs that a command line would run, as far as can be told without running it."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

SHELLS = frozenset({"sh", "bash", "dash", "zsh"})
_WRAPPERS = frozenset(
    {
        "sudo",
        "doas",
        "env",
        "nohup",
        "nice",
        "time",
        "timeout",
        "setsid",
        "exec",
        "xargs",
        "busybox",
    }
)
_WRAPPERS_OWN = re.compile(r"-.*|\w+=.*|[\d.]+[smhd]?", re.S)
_SUBSHELLS = ("subshell", "command_substitution", "process_substitution", "pipeline")
_UNKNOWN = "\0"
"""Stands for a word whose value is known only when the command runs."""


@dataclass(frozen=True)
class Run:
    program: str
    """Empty for a redirection, whose one argument is its file."""
    arguments: Sequence[str]
    folder: Path | None
    """Where it runs, if that is known."""
    fed_by: frozenset[str] = frozenset()
    """The programs whose output it is given, through a pipe or as an argument."""
    inside: str = ""
    """The function whose body it is in."""

    @property
    def operands(self) -> list[str]:
        return [word for word in self.arguments if not word.startswith("-")]

    @property
    def paths(self) -> list[Path]:
        """Every operand that could be a path, as one."""
        return list(filter(None, map(self.path, self.operands)))

    def path(self, word: str) -> Path | None:
        if not word or _UNKNOWN in word or (self.folder is None and word[0] not in "/~"):
            return None
        whole = os.path.join(self.folder or "/", os.path.expanduser(word))
        return Path("/", os.path.normpath(whole).lstrip("/"))


@lru_cache(maxsize=1)
def runs_in(command: str, folder: Path) -> Sequence[Run]:
    return list(_Walk(folder).script(command))


@dataclass
class _Walk:
    folder: Path | None
    inside: str = ""

    def script(self, text: str) -> Iterator[Run]:
        yield from self.node(_parser().parse(text.encode(errors="replace")).root_node)

    def node(self, node: "Node") -> Iterator[Run]:
        if node.type == "command":
            yield from self._command(node)
        elif node.type == "pipeline":
            upstream: frozenset[str] = frozenset()
            for stage in node.named_children:
                runs = list(replace(self).node(stage))
                yield from (replace(run, fed_by=run.fed_by | upstream) for run in runs)
                upstream |= {run.program for run in runs}
        else:
            if node.type == "file_redirect":
                yield Run("", _words(node.children_by_field_name("destination")), self.folder)
            walk = replace(self) if node.type in _SUBSHELLS else self
            if node.type == "function_definition":
                walk = _Walk(None, _words(node.children_by_field_name("name"))[0])
            for child in _in_order(node):
                yield from walk.node(child)

    def _command(self, node: "Node") -> Iterator[Run]:
        nested = [run for child in node.named_children for run in self.node(child)]
        yield from nested
        words = _words(
            [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
        )
        while words and os.path.basename(words[0]) in _WRAPPERS:
            words.pop(0)
            while words and _WRAPPERS_OWN.fullmatch(words[0]):
                words.pop(0)
        if not words:
            return
        feeders = frozenset(run.program for run in nested)
        run = Run(os.path.basename(words[0]), words[1:], self.folder, feeders, self.inside)
        yield run
        if run.program in ("cd", "pushd"):
            self.folder = next(iter(run.paths), None) if "-" not in run.arguments else None
        elif run.program == "eval" or (run.program in SHELLS and _has_script(run.arguments)):
            for script in run.operands[:1]:
                yield from replace(self).script(script.replace(_UNKNOWN, "$_"))


def _in_order(node: "Node") -> list["Node"]:
    """`a && b && c` nests once for each link, which would otherwise exhaust the stack."""
    later: list[Node] = []
    while node.type == "list" and node.named_children[0].type == "list":
        node, *rest = node.named_children
        later += reversed(rest)
    return [*node.named_children, *reversed(later)]


def _has_script(arguments: Sequence[str]) -> bool:
    return any(re.fullmatch(r"-[a-z]*c[a-z]*", word) for word in arguments)


def _words(nodes: Sequence["Node"]) -> list[str]:
    return [_word(node.type, (node.text or b"").decode(errors="replace")) for node in nodes]


def _word(kind: str, text: str) -> str:
    if kind == "raw_string":
        return text[1:-1]
    text = re.sub(r"\$HOME\b|\$\{HOME\}", "~", text)
    try:
        (word,) = shlex.split(text)
    except ValueError:
        return _UNKNOWN
    return re.sub(r"\$\w*|`", _UNKNOWN, word)


@cache
def _parser() -> "Parser":
    import tree_sitter_bash
    from tree_sitter import Language, Parser

    return Parser(Language(tree_sitter_bash.language()))
