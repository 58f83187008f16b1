"""A builder of self-contained HTML reports, without scripts or external resources."""

from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files
from pathlib import Path

from matplotlib.figure import Figure

from zorbi.plotting.figures import encode_data_url

_CONTENT_SECURITY_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


class Page:
    """An HTML report. Each method except `html` and `write` appends an element, with escaping."""

    def __init__(self, title: str, subtitle: str = "") -> None:
        self._title = title
        self._elements = [_render_element("h1", title)]
        if subtitle:
            self._elements.append(_render_element("p", subtitle, "subtitle"))

    def heading(self, text: str) -> None:
        self._elements.append(_render_element("h2", text))

    def lead(self, text: str) -> None:
        """Append the main result, in a large font."""
        self._elements.append(_render_element("p", text, "lead"))

    def paragraph(self, text: str) -> None:
        self._elements.append(_render_element("p", text))

    def warning(self, text: str) -> None:
        self._elements.append(_render_element("p", text, "warning"))

    def bullets(self, items: Iterable[str]) -> None:
        self._elements.append(f"<ul>{_render_elements('li', items)}</ul>")

    def key_figures(self, figures: dict[str, str]) -> None:
        """Append a grid of large values. `figures` maps each label to its value."""
        tiles = "".join(
            f"<div>{_render_element('dt', label)}{_render_element('dd', value)}</div>"
            for label, value in figures.items()
        )
        self._elements.append(f"<dl>{tiles}</dl>")

    def table(self, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        """Append a table. The first column labels the rows, and the others are right-aligned."""
        header_html = f"<tr>{_render_elements('th', headings)}</tr>"
        rows_html = "\n".join(f"<tr>{_render_elements('td', row)}</tr>" for row in rows)
        self._elements.append(
            f'<div class="table"><table><thead>{header_html}</thead>\n'
            f"<tbody>{rows_html}</tbody></table></div>"
        )

    def figure(self, figure: Figure, caption: str = "") -> None:
        """Append a matplotlib figure as an embedded PNG image."""
        title = figure.axes[0].get_title("left") if figure.axes else ""
        image_html = f'<img alt="{escape(title or caption)}" src="{encode_data_url(figure)}">'
        caption_html = _render_element("figcaption", caption) if caption else ""
        self._elements.append(f"<figure>{image_html}{caption_html}</figure>")

    def html(self) -> str:
        """Return the whole document, with page.css inlined."""
        stylesheet = files("zorbi.reports").joinpath("page.css").read_text("utf-8")
        lines = [
            "<!doctype html>",
            '<html lang="en">',
            '<meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f'<meta http-equiv="Content-Security-Policy" content="{_CONTENT_SECURITY_POLICY}">',
            _render_element("title", self._title),
            f"<style>\n{stylesheet}</style>",
            "<body>",
            *self._elements,
            "</html>\n",
        ]
        return "\n".join(lines)

    def write(self, path: Path) -> None:
        # The text may include a file name with surrogates, which UTF-8 cannot encode.
        path.write_text(self.html(), encoding="utf-8", errors="replace")


def _render_element(tag: str, content: object, css_class: str = "") -> str:
    attribute = f' class="{css_class}"' if css_class else ""
    return f"<{tag}{attribute}>{escape(str(content))}</{tag}>"


def _render_elements(tag: str, contents: Iterable[object]) -> str:
    return "".join(_render_element(tag, content) for content in contents)
