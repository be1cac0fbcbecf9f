"""The README and docs/*.md as pages, in the order of the README's table of the manual."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name

from osnrbench.files.places import bundled

PICTURES = (".png", ".jpg", ".jpeg", ".svg")
# What a code block or a linked file is coloured as, by its language or suffix. The rest stay plain.
LEXERS = {"py": "python", "python": "python", "sh": "bash", "console": "bash", "toml": "toml", "m": "matlab"}
LARGEST_LISTING = 100_000  # bytes; a larger file is left to the repository
LISTINGS = ("", ".py", ".m", ".toml", ".json", ".cff", ".csv", ".txt", ".yml", ".sh")


@dataclass(frozen=True)
class Page:
    """A page of the manual, without the site's frame."""

    title: str
    content: Markup


def _highlighted(code: str, language: str, _options: str = "") -> str:
    return highlight(code, get_lexer_by_name(LEXERS.get(language, "text")), HtmlFormatter(nowrap=True))


def _anchor(heading: str) -> str:
    """The name that GitHub gives a heading, so that one link works there and here."""
    return re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")


def _plain(inline: Token) -> str:
    return "".join(child.content for child in inline.children or ())


class Manual:
    """The manual of the installed version, which a wheel carries with it.

    Attributes:
        contents: The title of each page that the menu lists, by file name, in order.
        pages: Those pages, and one for each example or other file that they link to.
        pictures: The source of each figure, by file name.
        cover: The README's first picture: its file name and its description.
    """

    def __init__(self, repository: str | None) -> None:
        self.contents: dict[str, str] = {}
        self.pages: dict[str, Page] = {}
        self.pictures: dict[str, Path] = {}
        self.cover: tuple[str, str] | None = None
        self._readme = bundled("README.md").resolve()
        self._project = self._readme.parent
        self._repository = repository
        self._markdown = MarkdownIt("commonmark", {"highlight": _highlighted}).enable("table")
        self._begun: set[Path] = set()

        listed = self._listed_in_readme()
        others = sorted(set((self._project / "docs").glob("*.md")) - set(listed))
        for source in self._readme, *listed, *others:
            name = self._add(source)
            self.contents[name] = listed.get(source) or self.pages[name].title
        self.contents["index.html"] = "Overview"

    def _listed_in_readme(self) -> dict[Path, str]:
        """The pages and their titles: the links in the README's tables, where these lead to docs/."""
        readme = self._readme.read_text(encoding="utf-8")
        links = re.findall(r"^\|\s*\[([^\]]+)\]\((docs/[^)#]+\.md)\)", readme, re.MULTILINE)
        titles = {self._project / target: title.replace("`", "") for title, target in links}
        return {source: title for source, title in titles.items() if source.is_file()}

    def _add(self, source: Path) -> str:
        """Publish a file of the project, unless that is done; the result is its name in the manual's folder."""
        if source == self._readme:
            name = "index.html"
        else:
            relative = source.relative_to(self._project).as_posix()
            name = relative.removeprefix("docs/").removesuffix(".md").replace("/", "-").lstrip(".")
            name += "" if source.suffix in PICTURES else ".html"
        if source not in self._begun:
            self._begun.add(source)
            if source.suffix in PICTURES:
                self.pictures[name] = source
            else:
                self.pages[name] = self._page(source) if source.suffix == ".md" else self._listing(source)
        return name

    def _listing(self, source: Path) -> Page:
        title = source.relative_to(self._project).as_posix()
        code = Markup(_highlighted(source.read_text(encoding="utf-8"), source.suffix[1:]))
        return Page(title, Markup("<h1>{}</h1>\n<pre><code>{}</code></pre>").format(title, code))

    def _page(self, source: Path) -> Page:
        tokens = self._markdown.parse(source.read_text(encoding="utf-8"))
        headings = []
        for token, following in zip(tokens, tokens[1:], strict=False):
            if token.type == "heading_open":
                headings.append(_plain(following))
                token.attrSet("id", _anchor(headings[-1]))
            if alignment := token.attrs.pop("style", None):  # the pages' policy forbids inline styles
                token.attrSet("class", str(alignment).removeprefix("text-align:"))
            for child in token.children or ():
                self._redirect(child, source)
        html = self._markdown.renderer.render(tokens, self._markdown.options, {})
        html = html.replace("<table>", '<div class="scroll"><table>').replace("</table>", "</table></div>")
        return Page(headings[0] if headings else source.stem, Markup(html))

    def _redirect(self, token: Token, source: Path) -> None:
        """Point a link or a picture at the published copy of its target."""
        attribute = {"link_open": "href", "image": "src"}.get(token.type)
        if attribute is None:
            return
        address = urlsplit(str(token.attrs[attribute]))
        if address.scheme or not address.path:
            return
        target = (source.parent / unquote(address.path)).resolve()
        fragment = f"#{address.fragment}" if address.fragment else ""
        if self._can_publish(target):
            name = self._add(target)
            token.attrSet(attribute, quote(name) + fragment)
            if token.type == "image" and source == self._readme and self.cover is None:
                self.cover = name, token.content
        elif self._repository and token.type == "link_open":
            relative = Path(os.path.relpath(target, self._project)).as_posix()
            token.attrSet(attribute, f"{self._repository}/blob/HEAD/{quote(relative)}{fragment}")
        else:
            del token.attrs[attribute]  # its text stays

    def _can_publish(self, target: Path) -> bool:
        if not (target.is_relative_to(self._project) and target.is_file()):
            return False
        if target.suffix in LISTINGS:
            return target.stat().st_size <= LARGEST_LISTING
        return target.suffix in (".md", *PICTURES)
