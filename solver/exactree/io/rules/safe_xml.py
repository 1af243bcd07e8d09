"""XML from strangers: no entities, no external files and no deep nesting."""

from dataclasses import dataclass
from unicodedata import normalize
from xml.parsers.expat import ErrorString, ExpatError, ParserCreate

from exactree_models import limits
from exactree_models.errors import InputError, LimitError

MAX_ELEMENTS = 2_000_000


@dataclass(slots=True)
class Element:
    """Tags are without their namespaces, which differ from one version of a format to the next."""

    tag: str
    #: A name with a namespace reads "NAMESPACE}NAME".
    attributes: dict[str, str]
    line: int
    children: list["Element"]
    #: The text after the last child.
    content: str = ""

    def all(self, tag: str) -> list["Element"]:
        return [child for child in self.children if child.tag == tag]

    def find(self, tag: str, *below: str) -> "Element | None":
        for child in self.children:
            if child.tag == tag:
                return child.find(*below) if below else child
        return None

    def text(self, *path: str) -> str:
        """The text at the end of a path of tags, or "" if there is none."""
        found = self.find(*path)
        return normalize("NFC", found.content) if found else ""

    def get(self, name: str) -> str:
        return self.attributes.get(name, "").strip()


def parse_xml(text: str) -> Element:
    limits.require_at_most(text.count("<") - text.count("</"), MAX_ELEMENTS, "XML elements")
    # XML allows nothing before its declaration, but people leave blank lines there.
    body = text.lstrip()
    skipped = text.count("\n", 0, len(text) - len(body))
    parser = ParserCreate(namespace_separator="}")
    opened, pieces = [Element("", {}, 0, [])], list[str]()

    def start(tag: str, attributes: dict[str, str]) -> None:
        line = skipped + parser.CurrentLineNumber
        if len(opened) > limits.MAX_NESTING:
            cause = f"the XML is nested past the limit of {limits.MAX_NESTING} levels"
            raise LimitError(cause, line=line)
        element = Element(tag.rpartition("}")[2], attributes, line, [])
        opened[-1].children.append(element)
        opened.append(element)
        pieces.clear()

    def end(_: str) -> None:
        opened.pop().content = "".join(pieces).strip()
        pieces.clear()

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler = pieces.append
    parser.EntityDeclHandler = parser.SkippedEntityHandler = _refuse_entity
    try:
        parser.Parse(body, True)
    except ExpatError as error:
        cause = f"the XML is not well-formed: {ErrorString(error.code)}"
        raise InputError(cause, line=skipped + error.lineno) from None
    return opened[0].children[0]


def _refuse_entity(*_: object) -> None:
    raise InputError("the XML has entities, which are refused as unsafe")
