import pytest

from host.scene import Application, loggedErrors
from KidneyUNLSLib import KidneyUNLSLogic
from support import phantom


@pytest.fixture
def application():
    return Application()


@pytest.fixture
def logic(application):
    return KidneyUNLSLogic(application.scene)


@pytest.fixture(scope="session")
def desktop():
    import host.user  # noqa: F401  it chooses the off-screen platform
    from host.desktop import Desktop

    desktop = Desktop()
    yield desktop
    desktop.widget.cleanup()


@pytest.fixture
def user(desktop):
    """Whatever they do must raise nothing, show no unread message, and leave Slicer's log clean."""
    from host.user import User, pythonqt

    pythonqt.faults.clear()
    with loggedErrors() as errors:
        yield (user := User(desktop))
    assert (pythonqt.faults, user.messages, errors) == ([], [], [])


@pytest.fixture
def segmented(user):
    """A short series, segmented without the animation."""
    user.ui.watchCheck.checked = False
    user.logic.addSeries(phantom().series)
    user.waitUntilIdle()
    user.click("segmentButton")
    return user
