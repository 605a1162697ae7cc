"""Reads the public declarations and their `///` comments from the headers, with libclang.

A declaration with no such comment is left out, and tests/manual then names it unless an overload
has one. Enumerators, and the operators' tags in `op`, may go by their parent's comment.
"""

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from clang import cindex

from devtools.manual import LIBCLANG
from devtools.shell import DevError
from manual import synopsis, unit

cindex.Config.set_library_file(LIBCLANG.header)
is_inline_namespace = cindex.conf.lib.clang_Cursor_isInlineNamespace
is_inline_namespace.argtypes = [cindex.Cursor]

# libclang's CXCursorKind, since its bindings have no names for the newer ones.
UNEXPOSED, STRUCT, CLASS, ENUM, FIELD, ENUMERATOR, FUNCTION, VARIABLE = 1, 2, 4, 5, 6, 7, 8, 9
METHOD, NAMESPACE, CONSTRUCTOR, CONVERSION, FUNCTION_TEMPLATE, CLASS_TEMPLATE = (
    21,
    22,
    24,
    26,
    30,
    31,
)
USING, ALIAS, TYPE_REFERENCE, TEMPLATE_REFERENCE, ALIAS_TEMPLATE = 35, 36, 43, 45, 601
FRIEND, CONCEPT = 603, 604
KINDS = {
    **dict.fromkeys((STRUCT, CLASS, CLASS_TEMPLATE), "class"),
    **dict.fromkeys((FUNCTION, METHOD, CONSTRUCTOR, CONVERSION, FUNCTION_TEMPLATE), "function"),
    **dict.fromkeys((UNEXPOSED, VARIABLE, FIELD), "variable"),  # the first is a variable template
    **dict.fromkeys((ALIAS, ALIAS_TEMPLATE, USING), "alias"),
    ENUM: "enum",
    ENUMERATOR: "enumerator",
    CONCEPT: "concept",
    NAMESPACE: "namespace",
}
HIDDEN = ("detail", "diagnostic")
OPERATOR = r"operator\W"
# What may stand between a comment and its declaration.
BETWEEN = re.compile(r"#\s*if|// NOLINT|LOOMTILE_CALLS_EITHER$")


@dataclass
class Declaration:
    name: str  # from within `loomtile`, as in `bench::subject::bytes`
    kind: str
    file: Path
    text: str
    comment: str
    members: list["Declaration"] = field(default_factory=list)


@functools.cache
def lines_of(file: Path) -> list[str]:
    return [line.strip() for line in file.read_text().splitlines()]


def comment_at(file: Path, first_line: int) -> str:
    """The `///<` comment on that line, or else the `///` lines above it."""
    *above, own = lines_of(file)[:first_line]
    if "///<" in own:
        return own.partition("///<")[2].strip()
    if above[-1:] == ["#else"]:  # the comment stands before the `#if`
        above = above[: max(n for n, line in enumerate(above) if line.startswith("#if"))]
    while above and BETWEEN.match(above[-1]):
        above.pop()
    found: list[str] = []
    while above and above[-1].startswith("///"):
        found.insert(0, above.pop()[4:])
    return "\n".join(found)


def kind_of(cursor: cindex.Cursor) -> int:
    return int(cursor._kind_id)


def type_behind(alias: cindex.Cursor) -> cindex.Cursor | None:
    """The class, enum or function of `detail` that a public alias or `using` gives a name to."""
    if kind_of(alias) == USING:
        return cindex.conf.lib.clang_getOverloadedDecl(alias.referenced, 0)
    for child in alias.get_children():
        if kind_of(child) == ALIAS:
            return type_behind(child)
        if kind_of(child) in (TYPE_REFERENCE, TEMPLATE_REFERENCE):
            target = child.referenced
            is_class = KINDS.get(kind_of(target)) == "class"
            return target if is_class and "@N@detail@" in target.get_usr() else None
    return None


def is_public(cursor: cindex.Cursor) -> bool:
    kind = KINDS.get(kind_of(cursor))
    if not kind or not cursor.spelling or cursor.access_specifier.name in ("PRIVATE", "PROTECTED"):
        return False
    if kind == "class":  # A specialisation of another namespace's template is no name of this one.
        return bool(cursor.is_definition() and cursor.semantic_parent == cursor.lexical_parent)
    return kind != "namespace" or cursor.spelling not in HIDDEN


def children_of(parent: cindex.Cursor) -> Iterator[cindex.Cursor]:
    """The public ones, and the operators that a class defines as friends."""
    for cursor in parent.get_children():
        if kind_of(cursor) == FRIEND:
            yield from (each for each in cursor.get_children() if re.match(OPERATOR, each.spelling))
        elif is_public(cursor):
            yield cursor


def declaration_of(cursor: cindex.Cursor, parent: cindex.Cursor, scope: str) -> Declaration:
    kind, name = KINDS[kind_of(cursor)], cursor.spelling
    file, (line, _) = Path(cursor.location.file.name), synopsis.start_of(cursor)
    comment, written = comment_at(file, line), lines_of(file)[line - 1]
    if kind == "namespace":  # Of those that one line opens, the comment is the innermost's.
        comment = comment if f"{name} {{" in written else ""
        return Declaration(scope + name, kind, file, f"namespace {name}", comment)
    if kind == "enumerator" and not written.startswith(name):
        comment = ""  # It is the enum's.
    shown = owner = cursor
    if kind == "alias" and not scope and (target := type_behind(cursor)) is not None:
        shown, owner = target if kind_of(cursor) == USING else cursor, target
    text = synopsis.of(shown, KINDS[kind_of(shown)])
    if kind_of(parent) != NAMESPACE:  # A class behind an alias goes by the alias's name.
        own = scope.split("::")[-2]
        name = own if name.partition("<")[0] == parent.spelling else name
        text = re.sub(rf"\b{parent.spelling}\b", own, text)
    has_members = KINDS[kind_of(owner)] in ("class", "enum")
    members = list(declarations_in(owner, f"{scope}{name}::")) if has_members else []
    return Declaration(scope + name, kind, file, text, comment, members)


def declarations_in(parent: cindex.Cursor, scope: str) -> Iterator[Declaration]:
    for cursor in children_of(parent):
        found = declaration_of(cursor, parent, scope)
        is_tag = found.kind == "alias" and scope == "op::"
        if found.comment or found.kind == "enumerator" or is_tag:
            yield found
        if found.kind == "namespace":
            inner = scope if is_inline_namespace(cursor) else f"{found.name}::"
            yield from declarations_in(cursor, inner)


def macros_in(include: Path) -> Iterator[Declaration]:
    for file in sorted(include.rglob("*.hpp")):
        for number, line in enumerate(lines_of(file), 1):
            found = re.match(r"#define (\w+)(\(.*?\))?", line)
            if found and (comment := comment_at(file, number)):
                yield Declaration(found[1], "macro", file, found[0], comment)


def read(include: Path) -> list[Declaration]:
    """In the order in which the compiler meets them."""
    parsed = cindex.Index.create().parse(
        "unit.cpp",
        [*unit.flags(include), "-resource-dir=/usr/lib/llvm-16/lib/clang/16"],
        [("unit.cpp", unit.source(include))],
        cindex.TranslationUnit.PARSE_SKIP_FUNCTION_BODIES,
    )
    if errors := [str(each) for each in parsed.diagnostics if each.severity >= each.Error]:
        raise DevError("clang cannot read the headers:\n" + "\n".join(errors))
    found: list[Declaration] = []
    for cursor in parsed.cursor.get_children():
        if kind_of(cursor) == NAMESPACE and cursor.spelling == "loomtile":
            found += declarations_in(cursor, "")
    return [*found, *macros_in(include)]
