"""The public names, from the syntax tree that clang prints. The generator has no part in it."""

import re
import subprocess
from dataclasses import dataclass, field

from devtools.packages import CLANG
from manual import unit

DECLARATION = re.compile(r"^([|` -]{0,16})(\w+)Decl 0x\w+ (.*)", re.MULTILINE)
# After the range and the place come some flags, and then the name.
NAME = re.compile(
    r"> (?:<[a-z ]+>|[^ <]+):\d+(?::\d+)? (?:(?:used|referenced|constexpr|consteval) )*"
    r"(?:(class|struct|union) )?(operator[^']*?(?= '|$)|[^ ]+)"
)
ALIASES = {"TypeAlias", "TypeAliasTemplate", "Typedef", "Using"}
CLASSES = {"CXXRecord", "ClassTemplate", "Enum"}
# All other kinds of declaration bring in a name, so one that is new here is missed by no one.
NAMELESS = re.compile(
    "Parm|Specialization|StaticAssert|UsingShadow|UsingDirective|Empty|Destructor|DeductionGuide"
)


@dataclass
class Node:
    kind: str
    text: str
    children: list = field(default_factory=list)

    @property
    def name(self):
        found = NAME.search(self.text)
        return found[2] if found and found[2] != "implicit" else None


def syntax_tree(include):
    dump = ["-fsyntax-only", "-Xclang", "-ast-dump", "-Xclang", "-ast-dump-filter=loomtile"]
    command = [CLANG.command, *unit.flags(include), *dump, "-"]
    text = subprocess.check_output(command, input=unit.source(include), text=True)
    path = [(-1, Node("Unit", ""))]
    for indent, kind, rest in DECLARATION.findall(text):
        while path[-1][0] >= len(indent):
            path.pop()
        node = Node(kind, rest)
        path[-1][1].children.append(node)
        path.append((len(indent), node))
    return [node for node in path[0][1].children if node.kind == "Namespace"]


def public_part(node):
    """The declarations in a class, an enum or a namespace that a user can name."""
    if node.kind == "ClassTemplate":
        node = next(child for child in node.children if child.kind == "CXXRecord")
    is_public = node.kind != "CXXRecord" or NAME.search(node.text)[1] != "class"
    for child in node.children:
        if child.kind == "AccessSpec":
            is_public = child.text.endswith(" public")
        elif child.kind == "Friend":
            yield from (each for each in child.children if (each.name or "").startswith("operator"))
        elif child.text.startswith("parent "):  # defined here, but a member of another scope
            continue
        elif is_public and not NAMELESS.search(child.kind) and child.name:
            yield child


def hidden_classes(node):
    for child in node.children:
        if child.kind == "Namespace":
            yield from hidden_classes(child)
        elif child.kind in CLASSES and child.children:
            yield child.name, child


def names_in(node, scope, classes):
    for child in public_part(node):
        name = child.name.rpartition("::")[2]
        if child.kind == "Namespace":
            is_inline = " inline" in child.text
            if name not in ("detail", "diagnostic"):
                yield from [] if is_inline else [scope + name]
                yield from names_in(child, scope if is_inline else f"{scope}{name}::", classes)
            continue
        is_constructor = node.kind in CLASSES and name.partition("<")[0] == node.name
        yield scope + (scope.split("::")[-2] if is_constructor else name)
        owner = child if child.kind in CLASSES else None
        if child.kind in ALIASES and not scope:  # whose class in `detail` is as good as public
            text = (child.children[-1] if child.kind == "TypeAliasTemplate" else child).text
            target = re.search(r"[ ']detail::(?:\w+::)*(\w+)", text)
            owner = target and classes.get(target[1])
        if owner:
            yield from names_in(owner, f"{scope}{name}::", classes)


def public_macros(include, programs):
    """Those that a public header defines itself, and the library's others that the programs use."""

    def found(pattern, files):
        return {name for file in files for name in re.findall(pattern, file.read_text())}

    defined = found(r"#define (\w+)", include.rglob("*.hpp"))
    own = found(r"#define (\w+)", unit.public_headers(include))
    return (own | defined & found(r"\w+", programs)) - found(
        r"#undef (\w+)", include.rglob("*.hpp")
    )


def public_names(include, programs=()):
    spaces = [node for node in syntax_tree(include) if node.name == "loomtile"]
    classes = dict(pair for node in spaces for pair in hidden_classes(node))
    names = {name for node in spaces for name in names_in(node, "", classes)}
    return names | public_macros(include, programs)
