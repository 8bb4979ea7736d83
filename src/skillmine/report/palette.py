"""Colours that stay apart for colour-blind readers."""

# Okabe and Ito's set, without its yellow, which is lost on white.
SERIES = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
INK, MUTED, RULE = "#1b2430", "#566170", "#d5dae1"
LOW, UNSURE, HIGH = "#b84a00", "#d5dae1", "#0b5c99"
BLANK = "#e6dfd0"  # warm, so that "not answered" never reads as a shade of the blue scale

SHARE = ("#f7fafd", "#8dbbde", HIGH)  # 0 to 1
SIGNED = (LOW, "#f7f7f7", HIGH)  # -1 to 1
DARK_FROM = 0.78  # a shade of this size needs white text


def text_on(value: float) -> str:
    """Return the colour of a number printed on the shade of this value."""
    return "#ffffff" if abs(value) > DARK_FROM else INK
