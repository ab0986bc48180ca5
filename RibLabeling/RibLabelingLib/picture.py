"""A picture that fits its space and reports which of its pixels is clicked."""

from __future__ import annotations

import io
from collections.abc import Callable
from typing import Any

import qt


class Picture(qt.QLabel):
    def __init__(self, on_click: Callable[[float, float], None]) -> None:
        qt.QLabel.__init__(self)
        self._on_click = on_click
        self._full: Any = None
        self.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Ignored)
        self.alignment = qt.Qt.AlignCenter
        self.textFormat = qt.Qt.PlainText
        self.objectName = "Picture"
        self.styleSheet = "#Picture { background: black; color: white; }"

    def display(self, image: Any) -> None:
        """Show a Pillow image, or nothing for None."""
        self._full = None
        self.clear()
        if image is not None:
            data = io.BytesIO()
            image.save(data, "BMP")
            self._full = qt.QPixmap()
            self._full.loadFromData(qt.QByteArray(data.getvalue()), "BMP")
            self._fit()

    def resizeEvent(self, event: Any) -> None:
        if self._full is not None:
            self._fit()

    def mousePressEvent(self, event: Any) -> None:
        if self._full is not None and event.button() == qt.Qt.LeftButton:
            width, height = self._shown_size()
            # Qt centres by halving each size by itself, which is a pixel away from halving their difference.
            x = event.pos().x() - (self.width // 2 - width // 2)
            y = event.pos().y() - (self.height // 2 - height // 2)
            self._on_click((x + 0.5) * self._full.width() / width - 0.5, (y + 0.5) * self._full.height() / height - 0.5)

    def _shown_size(self) -> tuple[int, int]:
        scale = min(self.width / self._full.width(), self.height / self._full.height())
        return max(int(scale * self._full.width()), 1), max(int(scale * self._full.height()), 1)

    def _fit(self) -> None:
        self.setPixmap(self._full.scaled(*self._shown_size(), qt.Qt.IgnoreAspectRatio, qt.Qt.SmoothTransformation))
