"""XML from strangers: no entities, no external files and no deep nesting."""

from dataclasses import dataclass, field
from unicodedata import normalize
from xml.etree.ElementTree import ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import XMLParser

from exactree_models import limits
from exactree_models.errors import InputError, LimitError

MAX_ELEMENTS = 2_000_000


@dataclass(slots=True)
class Element:
    """Names are without their namespaces, which differ from one version of a format to the next."""

    tag: str
    attributes: dict[str, str]
    line: int
    children: list["Element"] = field(default_factory=list)
    pieces: list[str] = field(default_factory=list)

    def all(self, tag: str) -> list["Element"]:
        return [child for child in self.children if child.tag == tag]

    def find(self, *path: str) -> "Element | None":
        first = next((child for child in self.children if child.tag == path[0]), None)
        return first.find(*path[1:]) if first and path[1:] else first

    def text(self, *path: str) -> str:
        """The text at the end of a path of tags, or "" if there is none."""
        found = self.find(*path) if path else self
        return normalize("NFC", "".join(found.pieces)).strip() if found else ""

    def get(self, name: str) -> str:
        return self.attributes.get(name, "").strip()


class _Builder:
    def __init__(self) -> None:
        self.parser = XMLParser(target=self)
        self.open = [Element("", {}, 0)]

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        element = Element(tag.rpartition("}")[2], attributes, self.parser.parser.CurrentLineNumber)
        self.open[-1].children.append(element)
        self.open.append(element)
        if len(self.open) > limits.MAX_NESTING + 1:
            cause = f"the XML is nested past the limit of {limits.MAX_NESTING} levels"
            raise LimitError(cause, line=element.line)

    def end(self, _: str) -> None:
        self.open.pop()

    def data(self, text: str) -> None:
        self.open[-1].pieces.append(text)


def parse_xml(text: str) -> Element:
    limits.require_at_most(text.count("<") - text.count("</"), MAX_ELEMENTS, "XML elements")
    builder = _Builder()
    try:
        builder.parser.feed(text.lstrip())
        builder.parser.close()
    except DefusedXmlException:
        raise InputError("the XML declares entities, which are refused as unsafe") from None
    except ParseError as error:
        cause = str(error).rpartition(": line")[0]
        raise InputError(f"the XML is not well-formed: {cause}", line=error.position[0]) from None
    return builder.open[0].children[0]
