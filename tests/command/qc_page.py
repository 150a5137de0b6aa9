"""Reads a QC page as a user would: events are located by the labels on the axes."""

import base64
import io
import re
from dataclasses import dataclass, field
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
from PIL import Image


@dataclass
class Node:
    tag: str
    attributes: dict
    children: list = field(default_factory=list)

    def walk(self):
        yield self
        for child in self.children:
            if isinstance(child, Node):
                yield from child.walk()

    def all(self, tag=None, style=None):
        return [
            node
            for node in self.walk()
            if tag in (None, node.tag)
            and style in (None, *node.attributes.get("class", "").split())
        ]

    def __getitem__(self, name):
        (node,) = (node for node in self.walk() if node.attributes.get("id") == name)
        return node

    @property
    def text(self):
        return "".join(getattr(child, "text", child) for child in self.children)

    def rows(self):
        return [[cell.text for cell in row.children] for row in self.all("tr")]

    def ticks(self, side):
        """Where each label of an axis stands, from 0 to 1, and its number."""
        labels = [
            text for text in self.all(style=side)[0].all("text") if not text.all(style="title")
        ]
        places = [float(text.attributes["y" if side == "side" else "x"][:-1]) for text in labels]
        numbers = [float(text.text.replace("−", "-").replace(",", "")) for text in labels]
        return np.array(places) / 100, np.array(numbers)

    def axis(self, side, shares):
        return np.polyval(np.polyfit(*self.ticks(side), 1), shares)

    def curve(self, style):
        outline = self.all("path", style)[0].attributes["d"]
        x, y = np.array(re.findall(r"-?\d+", outline), float).reshape(-1, 2).T / 10000
        return self.axis("bottom", x), self.axis("side", y)

    def pixels(self, gain="balance"):
        address = self.all("image", gain)[0].attributes["href"]
        png = base64.b64decode(address.removeprefix("data:image/png;base64,"), validate=True)
        return np.array(Image.open(io.BytesIO(png)).convert("RGB")).astype(int)

    def trace(self, channel, gain="balance"):
        """The times and colours down one channel."""
        pixels = self.pixels(gain)
        height, width, _ = pixels.shape
        column = np.abs(self.axis("top", (np.arange(width) + 0.5) / width) - channel).argmin()
        return self.axis("side", (np.arange(height) + 0.5) / height), pixels[:, column]

    def times_of(self, colour, channel, gain="balance"):
        times, colours = self.trace(channel, gain)
        return times[(colours == colour).all(axis=1)]


class Parser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.open = [Node("", {})]

    def handle_starttag(self, tag, attributes):
        node = Node(tag, dict(attributes))
        self.open[-1].children.append(node)
        if tag not in ("meta", "input", "br"):
            self.open.append(node)

    def handle_endtag(self, tag):
        assert self.open.pop().tag == tag

    def handle_data(self, data):
        self.open[-1].children.append(data)


def read(name="page.html"):
    """Also checks what holds for every page."""
    parser = Parser()
    parser.feed(Path(name).read_text("utf-8"))
    (page,) = parser.open
    assert not page.all("script") and "url(" not in page.all("style")[0].text
    for node in page.walk():
        for key, value in node.attributes.items():
            assert not key.startswith("on") and key != "src"
            assert key != "href" or value.startswith("data:image/png;base64,")
    for figure in page.all("figure"):
        assert not re.search(r"\b(nan|inf)\b", figure.text)
        for node in figure.walk():
            assert not re.search(
                "nan|inf", node.attributes.get("x", "") + node.attributes.get("y", "")
            )
    return page


def shots(count, channels, first_shot=1, **more):
    return [
        {9: ("i", first_shot + shot), 13: ("i", channel + 1), 37: ("i", 25 * channel - 300)}
        | {int(key[1:]): value for key, value in more.items()}
        for shot in range(count)
        for channel in range(channels)
    ]
