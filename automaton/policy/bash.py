"""The programs that a command line would run, as far as can be told without running it."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from itertools import dropwhile, pairwise
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

SHELLS = frozenset({"sh", "bash", "dash", "zsh"})
_WRAPPERS = (
    "sudo",
    "env",
    "nohup",
    "nice",
    "time",
    "timeout",
    "setsid",
    "exec",
    "xargs",
    "command",
)
_WRAPPERS_OWN = re.compile(r"-[^vV].*|\w+=.*|[\d.]+[smhd]?|root", re.S)
_HERE = re.compile(r"\$PWD\b|\$\{PWD\}|\$\(pwd\)")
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
    text: str = ""
    """What it is given to read, by a here-document or through a pipe from `echo`."""
    is_local: bool = False
    """Whether it was named by a relative path, and so is not the system's program of that name."""

    @property
    def operands(self) -> list[str]:
        return [word for word in self.arguments if not word.startswith("-")]

    @property
    def paths(self) -> list[Path]:
        """Every operand that could be a path, as one."""
        return list(filter(None, map(self.path, self.operands)))

    @property
    def script(self) -> str:
        """The commands that it is given to run, if it is a shell."""
        if self.program == "eval":
            return " ".join(self.arguments)
        if self.program not in SHELLS:
            return ""
        for option, value in pairwise(self.arguments):
            if re.fullmatch(r"-[a-z]*c[a-z]*", option):
                return value
        return "" if self.operands else self.text

    @property
    def runs_its_input(self) -> bool:
        """Whether it is an interpreter whose program is made by another command."""
        if self.program == "eval" or _UNKNOWN in self.script[:1]:
            return True
        has_own = any(not word.startswith(_UNKNOWN) for word in self.operands[:1])
        return self.program in (*SHELLS, "python", "python3") and (
            "-s" in self.arguments or not has_own
        )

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
            yield from self._command(node, node.children_by_field_name("redirect"))
        elif node.type == "redirected_statement" and node.named_children[0].type == "command":
            command, *redirections = node.named_children
            yield from (run for one in redirections for run in replace(self).node(one))
            yield from self._command(command, redirections)
        elif node.type == "pipeline":
            yield from self._pipeline(node)
        else:
            if node.type == "file_redirect":
                yield Run("", _words(node.children_by_field_name("destination"))[:1], self.folder)
            walk = replace(self) if node.type in _SUBSHELLS else self
            if node.type == "function_definition":
                walk = _Walk(None, _words(node.children_by_field_name("name"))[0])
            for child in _in_order(node):
                yield from walk.node(child)

    def _pipeline(self, node: "Node") -> Iterator[Run]:
        upstream: list[Run] = []
        for stage in node.named_children:
            feeders = {run.program for run in upstream}
            echoed = " ".join(w for run in upstream if run.program == "echo" for w in run.operands)
            runs = list(replace(self).node(stage))
            yield from (replace(r, fed_by=r.fed_by | feeders, text=r.text or echoed) for r in runs)
            upstream += runs

    def _command(self, node: "Node", redirections: Sequence["Node"]) -> Iterator[Run]:
        nested = [run for child in node.named_children for run in self.node(child)]
        yield from nested
        # The grammar gives a redirection every word after it, though only the first is its file.
        after = [n for one in redirections for n in one.children_by_field_name("destination")[1:]]
        own = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
        if not (words := _unwrapped(_words([*own, *after]))):
            return
        run = Run(
            os.path.basename(words[0]),
            words[1:],
            self.folder,
            frozenset(run.program for run in nested),
            self.inside,
            _here_text(redirections),
            is_local="/" in words[0] and not words[0].startswith("/"),
        )
        yield run
        if run.program in ("cd", "pushd", "popd"):
            self.folder = next(iter(run.paths), None)
        elif script := run.script:
            yield from replace(self).script(script.replace(_UNKNOWN, "$_"))


def _unwrapped(words: list[str]) -> list[str]:
    while words and os.path.basename(words[0]) in _WRAPPERS:
        words = list(dropwhile(_WRAPPERS_OWN.fullmatch, words[1:]))
    return words


def _here_text(redirections: Sequence["Node"]) -> str:
    parts = [part for one in redirections if one.type != "file_redirect" for part in one.children]
    bodies = [_source(part) for part in parts if part.type == "heredoc_body"]
    return "".join(bodies or _words([part for part in parts if part.type.endswith("string")]))


def _in_order(node: "Node") -> list["Node"]:
    """`a && b && c` nests once for each link, which would otherwise exhaust the stack."""
    later: list[Node] = []
    while node.type == "list" and node.named_children[0].type == "list":
        node, *rest = node.named_children
        later += reversed(rest)
    return [*node.named_children, *reversed(later)]


def _words(nodes: Sequence["Node"]) -> list[str]:
    return [_word(node.type, _source(node)) for node in nodes]


def _source(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")


def _word(kind: str, text: str) -> str:
    if kind == "process_substitution":
        return _UNKNOWN
    if kind == "raw_string":
        return text[1:-1]
    text = re.sub(r"\$HOME\b|\$\{HOME\}", "~", _HERE.sub(".", text))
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
