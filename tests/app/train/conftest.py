import pytest

from slidelight_app.jobs.queue import Queue
from support.window import wait


@pytest.fixture
def view(window):
    return window.show_training()


@pytest.fixture
def checked(qtbot, window):
    """Wait until a cohort page has checked what was dropped on it."""

    def checked(page):
        state = page.preparation
        qtbot.wait(1)  # The window takes a drop on the next turn of the event loop.
        wait(
            qtbot,
            lambda: not window.jobs.is_busy(Queue.BROWSING) and (state.check or state.error or state.must_choose),
        )
        return page

    return checked
