"""Takes the manual's pictures, on simulated series: python run.py pictures --slicer PATH."""

from pathlib import Path

import numpy as np
import slicer
from PIL import Image

from desktop.user import User, drop, pause, saved, segmented
from kidney_unls import simulate_series
from kidney_unls.core.labels import LEFT, TRANSPLANT

RESOURCES = Path(__file__).resolve().parents[2] / "Resources"
WINDOW = (1400, 900)
ANIMATION_WIDTH = 480


def grab(widget, folder):
    pause(0.3)
    widget.grab().save(str(folder / "grab.png"))
    return Image.open(folder / "grab.png").convert("RGB")


def save(widget, folder, name):
    grab(widget, folder).save(RESOURCES / name, optimize=True, quality=80, subsampling=0)


def window():
    slicer.util.setDataProbeVisible(False)
    slicer.util.setStatusBarVisible(False)
    slicer.util.mainWindow().resize(*WINDOW)
    return slicer.util.mainWindow()


def test_the_panel_and_the_contact_sheet(folder):
    main = window()
    phantom = simulate_series(slices=16, frames=50, step_s=4, obstructed=LEFT, pelvis_mm=(4, 11))
    user = segmented(phantom, folder, "simulated")
    user.click(user.ui.plotCheck)
    save(main, folder, "panel.png")
    user.click(user.ui.plotCheck)
    user.click(user.ui.sheetButton)
    (sheet,) = (one for one in slicer.app.topLevelWidgets() if one.windowTitle == "Contact sheet")
    sheet.resize(1030, 405)
    save(sheet, folder, "contact-sheet.jpg")
    sheet.close()


def test_a_contour_on_a_graft(folder):
    main, phantom = window(), simulate_series(graft=True, size=256)
    drop(saved(phantom, folder / "simulated.nii.gz"))
    user = User()
    user.contour(TRANSPLANT, phantom)
    user.wait()
    save(main, folder, "contour.jpg")


def test_the_level_set(folder):
    window()
    user = segmented(simulate_series(size=256), folder)
    view, pictures = slicer.app.layoutManager().sliceWidget("Green").sliceView(), []
    frame, player = user.logic.frame, user.widget.panel.controller.player
    user.click(user.ui.stepButton)
    while player.active and user.logic.frame == frame:  # the other frames follow
        picture = grab(view, folder)
        width, height = picture.size
        picture = picture.crop((0.2 * width, 0.22 * height, 0.8 * width, 0.75 * height))
        picture.thumbnail((ANIMATION_WIDTH, ANIMATION_WIDTH))
        pictures.append(picture)
        player.step()
    palette = Image.fromarray(np.hstack([pictures[0], pictures[-1]]))
    palette = palette.quantize(255, Image.Quantize.MAXCOVERAGE, kmeans=4)
    first, *rest = (one.quantize(palette=palette, dither=Image.Dither.NONE) for one in pictures)
    durations = [80] * len(rest) + [1500]
    first.save(
        RESOURCES / "evolution.gif", save_all=True, append_images=rest, duration=durations, loop=0
    )
