"""Builds HTML as a tree. A string in the tree is always text, and so can never become markup."""

from xml.etree.ElementTree import Element, tostring

from ..launcher.terminal import printable

MAX_TEXT_LENGTH = 2000

Content = Element | str | None


def element(tag: str, *contents: Content, **attributes: str) -> Element:
    """Leaves out contents that are None. `class_` is class, and `aria_label` is aria-label."""
    parent = Element(tag, {n.rstrip("_").replace("_", "-"): v for n, v in attributes.items()})
    for content in contents:
        if isinstance(content, Element):
            parent.append(content)
        elif content is not None:
            text = printable(content[:MAX_TEXT_LENGTH]) + "…" * (len(content) > MAX_TEXT_LENGTH)
            if len(parent):
                parent[-1].tail = (parent[-1].tail or "") + text
            else:
                parent.text = (parent.text or "") + text
    return parent


def serialised(root: Element) -> str:
    return tostring(root, encoding="unicode", method="html") + "\n"
