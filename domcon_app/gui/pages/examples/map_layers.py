"""The map's layers as pictures. They are kept, so that pointing at the map draws little."""

import numpy as np
from PySide6.QtCore import QLineF, QRectF, QSize, Qt
from PySide6.QtGui import QBitmap, QBrush, QColor, QImage, QPainter, QPen, QRegion

from domcon_app.gui.theme import colour

HEAD, HEAD_ANGLE = 6.0, 0.42
# How much of what lies beneath one point lets through, and the most that a heap of them hides.
TRANSPARENCY, MOST_OPACITY = 0.72, 0.5


def points_image(pixels: np.ndarray, tones: np.ndarray, size: QSize, radius: int) -> QImage:
    """Set with NumPy, which takes a tenth of the time that a painter does."""
    width, height = size.width(), size.height()
    shown = ((pixels >= radius) & (pixels < (width - radius, height - radius))).all(axis=1)
    x, y = pixels[shown].astype(np.intp).T
    dx, dy = np.mgrid[-radius : radius + 1, -radius : radius + 1]
    cells = ((y * width + x)[:, None] + (dy * width + dx)[dx**2 + dy**2 <= radius**2 + 1]).ravel()
    palette = np.array([colour(tone).rgb() & 0xFFFFFF for tone in range(8)], dtype=np.uint32)
    hidden = np.minimum(1 - TRANSPARENCY ** np.arange(8), MOST_OPACITY)
    opacity = (255 * hidden).astype(np.uint32) << 24
    heaped = np.bincount(cells, minlength=1)[cells].clip(max=7)
    image = np.zeros(width * height, dtype=np.uint32)
    image[cells] = np.repeat(palette[tones[shown]], len(cells) // max(1, len(x))) | opacity[heaped]
    return _picture(image.reshape(height, width))


def paint_arrows(
    painter: QPainter, tails: np.ndarray, heads: np.ndarray, ink: QColor, width: float
) -> None:
    """Between pixels. An arrow of no length, whose row moves on other features, is a ring."""
    along = heads - tails
    short = np.hypot(*along.T) < 1
    angle, ends = np.arctan2(along[~short, 1], along[~short, 0]), heads[~short]
    lines = [np.hstack([tails[~short], ends])]
    for turn in (-HEAD_ANGLE, HEAD_ANGLE):
        barb = (HEAD + width) * np.column_stack([np.cos(angle + turn), np.sin(angle + turn)])
        lines.append(np.hstack([ends - barb, ends]))
    painter.setPen(QPen(ink, width, c=Qt.PenCapStyle.RoundCap))
    painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.drawLines([QLineF(*line) for line in np.vstack(lines).tolist()])
    for x, y in heads[short].tolist():
        painter.drawEllipse(QRectF(x - 3, y - 3, 6, 6))


def paint_shading(
    painter: QPainter, area: QRectF, fills: np.ndarray, forbidden: np.ndarray
) -> None:
    """Grids from the bottom up: each cell's colour as ARGB, and those to hatch."""
    painter.drawImage(area, _picture(fills[::-1]))
    shown = area.toRect()
    if forbidden.any() and 0 < shown.width() * shown.height() < 16_000_000:
        mask = _picture(np.where(forbidden[::-1], 0xFF000000, 0xFFFFFFFF).astype(np.uint32))
        bits = mask.convertToFormat(QImage.Format.Format_Mono).scaled(shown.size())
        painter.save()
        region = QRegion(QBitmap.fromImage(bits)).translated(shown.topLeft())
        painter.setClipRegion(region, Qt.ClipOperation.IntersectClip)
        painter.fillRect(area, QBrush(colour("muted", 0.3), Qt.BrushStyle.BDiagPattern))
        painter.restore()


def _picture(cells: np.ndarray) -> QImage:
    height, width = cells.shape
    data = np.ascontiguousarray(cells).data
    return QImage(data, width, height, 4 * width, QImage.Format.Format_ARGB32).copy()
