"""What the manual's pictures share."""

from matplotlib.figure import Figure

BLUE, ORANGE, GREY = "#0072b2", "#d55e00", "#777777"


def new_figure(height: float) -> Figure:
    """About as wide as a README's column, so that the text is shown at its own size."""
    return Figure(figsize=(8, height), layout="constrained")
