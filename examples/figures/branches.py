"""The pictures of the manual's page on following a critical point."""

import numpy as np
import popgrad
from matplotlib.figure import Figure
from style import new_figure


def turning_teacher(quick: bool) -> Figure:
    """The branch of examples/turning_teacher.cpp, and its height above the minimum."""

    def turned(angle: float) -> popgrad.Landscape:
        teachers = np.eye(8)
        teachers[[0, 7], 7] = np.sin(angle), np.cos(angle)
        return popgrad.Landscape(teachers)

    stuck = popgrad.descend(turned(0), np.diag([1.0] * 7 + [-1])).point
    branch = popgrad.follow(turned, stuck, 0, 0.3, back_to=0, longest_step=0.2 if quick else 0.01)
    figure = new_figure(3.4)
    axes = popgrad.plot(branch, figure.subplots())
    axes.set(title="The spurious minimum at k = 8, and its saddle", xlabel="angle by which one teacher has turned")
    return figure


def specialisation(quick: bool) -> Figure:
    """The two branches of examples/specialisation.cpp."""
    erf = popgrad.NetworkLandscape(popgrad.Network(np.eye(2)), popgrad.Erf())

    def decayed(decay: float) -> popgrad.CustomLandscape:
        return popgrad.with_weight_decay(erf, decay)

    together = popgrad.follow(decayed, popgrad.descend(decayed(0.06), np.full((2, 2), 0.3)).point, 0.06, 0)
    event = together.events[0]
    apart = popgrad.follow(decayed, event.point, event.parameter, 0, direction=event.directions[0])
    figure = new_figure(3.4)
    losses, overlaps = figure.subplots(1, 2)
    for branch in (together, apart):
        popgrad.plot(branch, losses)
    for branch, label in ((together, "equal students"), (apart, "specialised students")):
        overlaps.plot(branch.parameters, branch.points[:, :, 0], color="black" if branch is apart else "grey")[
            0
        ].set_label(label)
    losses.set(title="Two erf students on two teachers", xlabel="weight decay")
    overlaps.set(title="One student's overlaps with them", xlabel="weight decay", ylabel="overlap")
    overlaps.legend()
    return figure
