"""Opens the panel in the test host."""

from .desktop import Desktop

desktop = Desktop()
widget = desktop.openModule()
desktop.qt.exec()
widget.cleanup()
