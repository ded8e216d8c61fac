"""Removes what a reader of a web page does not see, or does not come for."""

import re

from retriever.ingest.readers.package import Element

_UNSEEN_TAGS = {"title", "script", "style", "template", "noscript", "svg", "iframe", "select", "annotation", "rp", "rt"}
_HIDDEN_STYLE = re.compile(r"display\s*:\s*none", re.IGNORECASE)
_NAVIGATION_ROLES = {"navigation", "menu", "menubar", "search", "contentinfo", "dialog", "alertdialog"}
_MENU_NAME = re.compile(r"nav|menu|sidebar|breadcrumb|footer|header|\btoc\b|skip|share|social|editsection|links", re.I)
_CONSENT_NAME = re.compile(r"cookie[-_]?(?:banner|bar|consent|notice)", re.IGNORECASE)


def drop_unseen(page: Element) -> None:
    for element in list(page.iterdescendants()):
        if element.tag in _UNSEEN_TAGS or _is_hidden(element):
            element.drop_tree()


def drop_navigation(page: Element) -> Element:
    """The part of the page that holds its content, without menus, banners and footers."""
    for element in list(page.iterdescendants()):
        if element.tag not in ("body", "main") and _is_navigation(element):
            element.drop_tree()
    mains = page.xpath("//main | //*[@role='main']")
    return mains[0] if len(mains) == 1 and _length(mains[0]) > _length(page) / 2 else page


def _is_hidden(element: Element) -> bool:
    if element.tag == "body" or element.get("role") in ("tabpanel", "region") or element.get("hidden") == "until-found":
        return False  # a click or a script shows these
    return "hidden" in element.attrib or bool(_HIDDEN_STYLE.search(element.get("style", "")))


def _is_navigation(element: Element) -> bool:
    names = f"{element.get('class', '')} {element.get('id', '')}"
    if element.tag == "nav" or element.get("role") in _NAVIGATION_ROLES:
        return True
    if element.tag == "button":  # one that unfolds a section is its heading
        return "aria-expanded" not in element.attrib or "aria-haspopup" in element.attrib
    if element.tag == "footer" and not element.xpath("ancestor::*[self::article or self::main or self::blockquote]"):
        return True
    if _CONSENT_NAME.search(names) and not element.xpath(".//h1 | .//main"):
        return True
    if element.tag in ("header", "aside", "footer") or _MENU_NAME.search(names):
        titled = element.xpath("ancestor-or-self::*[self::h1 or self::h2 or self::h3 or self::td or self::th] | .//h1")
        linked = sum(_length(link) for link in element.iter("a"))
        return not titled and linked > _length(element) * 0.6 and not _holds_prose(element)
    return False


def _holds_prose(element: Element) -> bool:
    return any(_length(paragraph) > 150 for paragraph in element.iter("p"))


def _length(element: Element) -> int:
    return len("".join(element.text_content().split()))
