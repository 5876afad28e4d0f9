"""Draws the README's screenshot and animation, from the simulated sample."""

import numpy as np

from host.user import User  # isort: skip  first: it chooses the off-screen platform
from PIL import Image

from host.desktop import Desktop
from support import ROOT


def main():
    user = User(Desktop())
    user.click("sampleButton")
    user.click("watchCheck")
    user.click("segmentButton")
    user.pause(300)
    user.desktop.window.grab().save(str(ROOT / "Resources/panel.png"))
    pictures = []
    for _ in range(70):
        user.click("stepButton")
        user.waitUntil(lambda: user.panel.player.status)
        pictures.append(Image.fromarray(user.view.picture()).reduce(2))
    palette = Image.fromarray(np.hstack(pictures[::10])).quantize(
        255, Image.Quantize.MAXCOVERAGE, kmeans=3
    )
    first, *rest = (
        picture.quantize(palette=palette, dither=Image.Dither.NONE) for picture in pictures
    )
    first.save(
        ROOT / "Resources/evolution.gif", save_all=True, append_images=rest, duration=70, loop=0
    )
    user.widget.cleanup()


if __name__ == "__main__":
    main()
