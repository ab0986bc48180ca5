"""Small widgets that several sections use."""

from __future__ import annotations

from typing import Any

import ctk
import qt

DOUBT_RGBA = (255, 166, 0, 90)
"""Translucent, to suit the light and the dark theme."""


def paragraph(text: str = "") -> Any:
    """Plain text, so that a file's name or warning is never taken for markup."""
    label = qt.QLabel()
    label.textFormat = qt.Qt.PlainText
    label.wordWrap = True
    label.textInteractionFlags = qt.Qt.TextSelectableByMouse
    label.text = text
    return label


def row(*widgets: Any) -> Any:
    holder = qt.QWidget()
    layout = qt.QHBoxLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    for widget in widgets:
        layout.addWidget(widget)
    return holder


def section(layout: Any, title: str) -> tuple[Any, Any]:
    """A collapsed section at the end of ``layout``, and its form layout."""
    box = ctk.ctkCollapsibleButton()
    box.text = title
    box.collapsed = True
    layout.addWidget(box)
    return box, qt.QFormLayout(box)
